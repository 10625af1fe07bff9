"""A bounded, random choice of contiguous segments from a recording of any length."""

import heapq
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from pursuit_nodes.depth.retina import Retina
from pursuit_nodes.depth.telemetry import Telemetry
from pursuit_nodes.errors import InputError
from pursuit_nodes.evaluation.true_depth import LabelledFrame
from pursuit_nodes.geometry.camera import Camera

SEGMENT_FRAMES = 48
MIN_SEGMENT_FRAMES = 24
THUMBNAIL_PX = (40, 30)
MIN_CHANGE_LEVELS = 1.5  # a camera whose thumbnails differ by less stands still, and gives no parallax


@dataclass(frozen=True)
class SegmentFrame:
    """`grey` is the working picture. `label` is float16 inverse metres at the depth map's size, or None.

    It is 0 for sky and NaN where unknown.
    """

    grey: np.ndarray
    telemetry: Telemetry
    label: np.ndarray | None


@dataclass(frozen=True)
class Segment:
    """`camera` is the recording's pinhole, at its own size, which fixes the grid. It may be only `assumed`."""

    camera: Camera
    assumed: bool
    frames: list[SegmentFrame]

    @property
    def labelled(self) -> bool:
        return any(each.label is not None for each in self.frames)

    @property
    def posed(self) -> bool:
        return sum(each.telemetry.pose is not None for each in self.frames) >= 0.9 * len(self.frames)

    @property
    def moving(self) -> bool:
        first, *rest = (cv2.resize(m.grey, THUMBNAIL_PX, interpolation=cv2.INTER_AREA) for m in self.frames[::6])
        return any(cv2.absdiff(first, other).mean() > MIN_CHANGE_LEVELS for other in rest)


def choose_segments(frames: Iterable[LabelledFrame], width: int, most: int, seed: int) -> list[Segment]:
    """Up to `most`, in the recording's order: those with true depth if there are any, else those with poses."""
    rng = np.random.default_rng(seed)
    kept: list[tuple[bool, float, int, Segment]] = []
    for number, segment in enumerate(_cut(frames, width)):
        if len(segment.frames) >= MIN_SEGMENT_FRAMES and (segment.labelled or segment.posed) and segment.moving:
            add = heapq.heappush if len(kept) < most else heapq.heappushpop
            add(kept, (segment.labelled, rng.random(), number, segment))
    segments = [entry[-1] for entry in sorted(kept, key=lambda entry: entry[2])]
    segments = [segment for segment in segments if segment.labelled] or segments
    if len(segments) < 2:
        needed = SEGMENT_FRAMES + MIN_SEGMENT_FRAMES
        raise InputError(f"adapting needs {needed} frames or more in which the camera moves, with true depth or poses")
    if len({segment.frames[0].grey.shape for segment in segments}) > 1:
        raise InputError("the pictures change their shape midway; adapt to a recording of one shape")
    return segments


def _cut(frames: Iterable[LabelledFrame], width: int) -> Iterator[Segment]:
    """A segment also ends where the calibration changes or time jumps back."""
    camera: Camera | None = None
    segment: Segment | None = None
    last_stamp = 0.0
    for labelled in frames:
        _, _, frame, info, nav = labelled.posed
        if segment and (len(segment.frames) == SEGMENT_FRAMES or info.camera != camera or info.stamp < last_stamp):
            yield segment
            segment = None
        if info.camera != camera:
            camera, retina = info.camera, Retina(info.camera, width)
        segment = segment or Segment(info.camera.pinhole(), info.assumed, [])
        last_stamp, telemetry = info.stamp, Telemetry(info.stamp, nav.pose, nav.speed, nav.attitude)
        segment.frames.append(SegmentFrame(retina.picture(frame), telemetry, _label(labelled.truth, retina.output)))
    if segment:
        yield segment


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
