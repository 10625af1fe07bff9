"""The photometric error: at the right depth, earlier and later source views line up with the present one."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import torch
from torch.nn import functional

from pursuit_nodes.depth.plane_sweep.packets import Viewpoint
from pursuit_nodes.depth.plane_sweep.tunings import inverse_depth_of
from pursuit_nodes.depth.retina import MIN_CONTRAST_LEVELS, SURROUND_PX
from pursuit_nodes.geometry.flow import flow_lines
from pursuit_nodes.geometry.poses import inverse

SOURCE_SCENE_DEPTHS = (0.03, 0.06, 0.12, 0.22)  # the source views' distances from the present one, on either side
BLUR_SIGMA_PX = 0.7
# Near a depth edge, pictures line up best if the nearer thing is drawn too thick, so those pixels are left out.
EDGE_STEP_TUNINGS = 2.5
EDGE_KERNEL = np.ones((5, 5), np.uint8)


@dataclass(frozen=True)
class SourceViews:
    """`present` (h, w) and `pictures` (2, n, h, w), earlier then later, are from `texture`.

    `lines` (2, n, 3, 4) are their flow lines. `sees` (2, n, h, w) marks the pixels that each has in view. It is
    fixed beforehand, so that no depth can escape a mismatch by sending a pixel out of the picture.
    """

    present: torch.Tensor
    pictures: torch.Tensor
    lines: torch.Tensor
    sees: torch.Tensor

    def mismatch(self, inverse_depth: torch.Tensor) -> torch.Tensor:
        """For each pixel that a source view sees, (m,). The better side counts, since the other may be occluded."""
        present, pictures, lines, sees = (part.to(inverse_depth.device) for part in vars(self).values())
        places = _places(lines.flatten(0, 1), inverse_depth)
        found = functional.grid_sample(pictures.flatten(0, 1)[:, None].float(), places, "bilinear", "border", True)
        apart = torch.log1p((found.view(sees.shape) - present).abs())
        counts = sees.sum(1)
        sides = torch.where(counts > 0, (apart * sees).sum(1) / counts.clamp(min=1), torch.inf)
        return sides.amin(0)[counts.any(0)]


def texture(view: Viewpoint) -> torch.Tensor:
    """The view's picture, freed of brightness and contrast."""
    small = np.asarray(view.picture, np.float32)
    detail = cv2.GaussianBlur(small, (0, 0), BLUR_SIGMA_PX) - cv2.blur(small, SURROUND_PX)
    return torch.from_numpy(detail / (cv2.blur(np.abs(detail), SURROUND_PX) + MIN_CONTRAST_LEVELS)).half()


def choose_source_views(
    now: int, views: Sequence[Viewpoint], textures: Sequence[torch.Tensor], tuning: np.ndarray
) -> SourceViews | None:
    """For frame `now` of a segment, whose depth is about `tuning` (h, w). None if a side has no parallax."""
    view, sides = views[now], (range(now), range(now + 1, len(views)))
    found = [[frame_at_distance(views, now, side, wanted) for wanted in SOURCE_SCENE_DEPTHS] for side in sides]
    if min(side[-1][1] for side in found) < SOURCE_SCENE_DEPTHS[0] / 2:
        return None
    chosen = [[index for index, _ in side] for side in found]

    def lines_to(source: Viewpoint) -> np.ndarray:
        return flow_lines(view.camera, inverse(source.pose) @ view.pose, view.scene_inverse_depth)

    lines = torch.tensor(np.array([[lines_to(views[index]) for index in side] for side in chosen]))
    inverse_depth = torch.from_numpy(np.maximum(inverse_depth_of(tuning), 0))
    sees = (_places(lines.flatten(0, 1), inverse_depth).abs() < 0.97).all(-1).unflatten(0, (2, -1))
    sees &= torch.from_numpy(cv2.morphologyEx(tuning, cv2.MORPH_GRADIENT, EDGE_KERNEL) < EDGE_STEP_TUNINGS)
    if view.seen is not None:
        sees &= torch.tensor(view.seen)
    pictures = torch.stack([torch.stack([textures[index] for index in side]) for side in chosen])
    return SourceViews(textures[now], pictures, lines, sees) if sees.any() else None


def frame_at_distance(views: Sequence[Viewpoint], now: int, among: range, wanted: float) -> tuple[int, float]:
    """The frame that was taken nearest to `wanted` scene depths from frame `now`, and how far; `now` if none."""
    same = views[now].epoch, views[now].camera
    usable = (index for index in among if (views[index].epoch, views[index].camera) == same and not views[index].reason)
    distances = {index: views[now].distance_to(views[index]) for index in usable}
    return min(distances.items(), key=lambda pair: abs(pair[1] - wanted), default=(now, 0.0))


def _places(lines: torch.Tensor, inverse_depth: torch.Tensor) -> torch.Tensor:
    """Where each pixel lies in each source view, (n, h, w, 2), from -1 to 1 across the picture."""
    height, width = inverse_depth.shape
    y, x = torch.meshgrid(*(torch.arange(n).to(inverse_depth) for n in (height, width)), indexing="ij")
    u, v, w = torch.einsum("nij,jhw->inhw", lines, torch.stack([x, y, torch.ones_like(x), inverse_depth]))
    w = w.clamp(min=0.05)
    return torch.stack([2 * u / w / (width - 1) - 1, 2 * v / w / (height - 1) - 1], -1)
