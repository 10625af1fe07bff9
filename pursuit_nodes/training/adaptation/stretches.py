"""A bounded, random choice of contiguous stretches from a recording of any length."""

import heapq
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from pursuit_nodes.depth.retina import Retina
from pursuit_nodes.errors import InputError
from pursuit_nodes.evaluation.true_depth import LabelledFrame
from pursuit_nodes.geometry.camera import Camera
from pursuit_nodes.geometry.navigation import NavState

LENGTH, SHORTEST = 48, 24  # frames
# A camera whose thumbnails differ by fewer grey levels than this stands still, and teaches nothing.
THUMBNAIL, STILL = (40, 30), 1.5


@dataclass(frozen=True)
class Moment:
    """`grey` is the working picture. `label` is float16 inverse metres at the depth map's size, or None.

    It is 0 for sky and NaN where unknown.
    """

    grey: np.ndarray
    stamp: float
    nav: NavState
    label: np.ndarray | None


@dataclass(frozen=True)
class Stretch:
    """`camera` is the recording's pinhole, at its own size, which fixes the grid. `seen` is as in `Retina`."""

    camera: Camera
    seen: np.ndarray | None
    moments: list[Moment]

    @property
    def labelled(self) -> bool:
        return any(moment.label is not None for moment in self.moments)

    @property
    def posed(self) -> bool:
        return sum(moment.nav.pose is not None for moment in self.moments) >= 0.9 * len(self.moments)

    @property
    def moving(self) -> bool:
        first, *rest = (cv2.resize(m.grey, THUMBNAIL, interpolation=cv2.INTER_AREA) for m in self.moments[::6])
        return any(cv2.absdiff(first, other).mean() > STILL for other in rest)


def choose_stretches(frames: Iterable[LabelledFrame], width: int, most: int, seed: int) -> list[Stretch]:
    """Up to `most`, in the recording's order: those with true depth if there are any, else those with poses."""
    rng = np.random.default_rng(seed)
    kept: list[tuple[bool, float, int, Stretch]] = []
    for number, stretch in enumerate(_cut(frames, width)):
        if len(stretch.moments) >= SHORTEST and (stretch.labelled or stretch.posed) and stretch.moving:
            add = heapq.heappush if len(kept) < most else heapq.heappushpop
            add(kept, (stretch.labelled, rng.random(), number, stretch))
    stretches = [entry[-1] for entry in sorted(kept, key=lambda entry: entry[2])]
    stretches = [stretch for stretch in stretches if stretch.labelled] or stretches
    if len(stretches) < 2:
        raise InputError(
            f"adapting needs {LENGTH + SHORTEST} frames or more in which the camera moves, with true depth or poses"
        )
    if len({stretch.moments[0].grey.shape for stretch in stretches}) > 1:
        raise InputError("the pictures change their shape midway; adapt to a recording of one shape")
    return stretches


def _cut(frames: Iterable[LabelledFrame], width: int) -> Iterator[Stretch]:
    """A stretch also ends where the calibration changes or time jumps back."""
    camera: Camera | None = None
    stretch: Stretch | None = None
    for labelled in frames:
        _, _, frame, info, nav = labelled.posed
        if stretch and (
            len(stretch.moments) == LENGTH or info.camera != camera or info.stamp < stretch.moments[-1].stamp
        ):
            yield stretch
            stretch = None
        if info.camera != camera:
            camera, retina = info.camera, Retina(info.camera, width)
        stretch = stretch or Stretch(info.camera.pinhole(), retina.seen, [])
        stretch.moments.append(Moment(retina.picture(frame), info.stamp, nav, _label(labelled.truth, retina.output)))
    if stretch:
        yield stretch


def _label(truth: np.ndarray | None, output: Camera) -> np.ndarray | None:
    """A sparse truth, such as a lidar's, keeps a point in every pixel that holds one."""
    if truth is None or not (truth > 0).any():
        return None
    size, known = (output.width, output.height), truth > 0
    inverse = np.where(known, 1 / np.maximum(truth, 0.01), -1).astype(np.float32)
    reach = [-(-have // want) for have, want in zip(truth.shape, size[::-1], strict=True)]
    filled = np.where(known, inverse, cv2.dilate(inverse, np.ones(reach, np.uint8)))
    small = cv2.resize(filled, size, interpolation=cv2.INTER_NEAREST_EXACT)
    return np.where(small < 0, np.nan, small).astype(np.float16)
