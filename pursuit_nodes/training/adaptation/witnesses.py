"""Depth judged without truth: the right depth makes earlier and later pictures line up with the present one."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import torch
from torch.nn import functional

from pursuit_nodes.depth.plane_sweep.packets import Viewpoint
from pursuit_nodes.depth.plane_sweep.tunings import nearness_of
from pursuit_nodes.depth.retina import NOISE_FLOOR, SURROUND
from pursuit_nodes.geometry.flow import flow_lines
from pursuit_nodes.geometry.poses import inverse

# In typical depths: how far from the present frame the witnesses should have been taken, on either side.
TRAVELS = (0.03, 0.06, 0.12, 0.22)
BLUR = 0.7  # pixels
# Near a step of this many tunings, pictures line up best if the nearer thing is drawn too thick; no witness counts.
OUTLINE_STEP, OUTLINE = 2.5, np.ones((5, 5), np.uint8)


@dataclass(frozen=True)
class Witnesses:
    """`present` (h, w) and `pictures` (2, n, h, w), earlier then later, are from `texture`.

    `lines` (2, n, 3, 4) are their flow lines. `sees` (2, n, h, w) marks the pixels that each has in view. It is
    fixed beforehand, so that no depth can escape a mismatch by sending a pixel out of the picture.
    """

    present: torch.Tensor
    pictures: torch.Tensor
    lines: torch.Tensor
    sees: torch.Tensor

    def mismatch(self, nearness: torch.Tensor) -> torch.Tensor:
        """For each pixel that a witness sees, (m,). The better side counts, since the other may be occluded."""
        present, pictures, lines, sees = (part.to(nearness.device) for part in vars(self).values())
        places = _places(lines.flatten(0, 1), nearness)
        found = functional.grid_sample(pictures.flatten(0, 1)[:, None].float(), places, "bilinear", "border", True)
        apart = torch.log1p((found.view(sees.shape) - present).abs())
        counts = sees.sum(1)
        sides = torch.where(counts > 0, (apart * sees).sum(1) / counts.clamp(min=1), torch.inf)
        return sides.amin(0)[counts.any(0)]


def texture(grey: np.ndarray, view: Viewpoint) -> torch.Tensor:
    """A working picture at the depth map's size, freed of brightness and contrast."""
    small = cv2.resize(grey.astype(np.float32), (view.camera.width, view.camera.height), interpolation=cv2.INTER_AREA)
    detail = cv2.GaussianBlur(small, (0, 0), BLUR) - cv2.blur(small, SURROUND)
    return torch.from_numpy(detail / (cv2.blur(np.abs(detail), SURROUND) + NOISE_FLOOR)).half()


def call_witnesses(
    now: int,
    views: Sequence[Viewpoint],
    textures: Sequence[torch.Tensor],
    tuning: np.ndarray,
    seen: np.ndarray | None,
) -> Witnesses | None:
    """For frame `now` of a stretch, whose depth is about `tuning` (h, w). None if a side has no parallax."""
    view, sides = views[now], (range(now), range(now + 1, len(views)))
    found = [[nearest_travel(views, now, side, wanted) for wanted in TRAVELS] for side in sides]
    if min(side[-1][1] for side in found) < TRAVELS[0] / 2:
        return None
    chosen = [[index for index, _ in side] for side in found]
    steps = [[inverse(views[index].pose) @ view.pose for index in side] for side in chosen]
    lines = torch.tensor(np.array([[flow_lines(view.camera, step, view.typical) for step in side] for side in steps]))
    nearness = torch.from_numpy(np.maximum(nearness_of(tuning), 0))
    sees = (_places(lines.flatten(0, 1), nearness).abs() < 0.97).all(-1).unflatten(0, (2, -1))
    sees &= torch.from_numpy(cv2.morphologyEx(tuning, cv2.MORPH_GRADIENT, OUTLINE) < OUTLINE_STEP)
    if seen is not None:
        sees &= torch.tensor(seen)
    pictures = torch.stack([torch.stack([textures[index] for index in side]) for side in chosen])
    return Witnesses(textures[now], pictures, lines, sees) if sees.any() else None


def nearest_travel(views: Sequence[Viewpoint], now: int, among: range, wanted: float) -> tuple[int, float]:
    """The frame that was taken nearest to `wanted` typical depths from frame `now`, and how far; `now` if none."""
    view = views[now]
    travels = {
        index: math.dist(views[index].pose[:3, 3], view.pose[:3, 3]) * view.typical
        for index in among
        if views[index].epoch == view.epoch and not views[index].reason
    }
    return min(travels.items(), key=lambda pair: abs(pair[1] - wanted), default=(now, 0.0))


def _places(lines: torch.Tensor, nearness: torch.Tensor) -> torch.Tensor:
    """Where each pixel lies in each witness, (n, h, w, 2), from -1 to 1 across the picture."""
    height, width = nearness.shape
    y, x = torch.meshgrid(*(torch.arange(n).to(nearness) for n in (height, width)), indexing="ij")
    u, v, w = torch.einsum("nij,jhw->inhw", lines, torch.stack([x, y, torch.ones_like(x), nearness]))
    w = w.clamp(min=0.05)
    return torch.stack([2 * u / w / (width - 1) - 1, 2 * v / w / (height - 1) - 1], -1)
