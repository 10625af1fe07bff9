"""Where the tracked target is in space. Boxes are x, y, w, h in the pixels of the camera's own frame."""

from collections import deque

import numpy as np

from pursuit_nodes.geometry.camera import Camera

Box = tuple[float, float, float, float]

CORE_SHARE = 0.5  # of the box's sides that is surely target
HISTORY_FRAMES = 32
MAX_BOX_OFFSET_S = 0.1  # how far a box's stamp may be from the depth's


class BoxHistory:
    """The recent boxes, since depth may describe an earlier frame than the tracker's last."""

    def __init__(self) -> None:
        self._boxes: deque[tuple[float, Box | None]] = deque(maxlen=HISTORY_FRAMES)

    def add(self, stamp: float, box: Box | None) -> None:
        self._boxes.appendleft((stamp, box))

    def at(self, stamp: float) -> Box | None:
        time, box = min(self._boxes, key=lambda entry: abs(entry[0] - stamp), default=(stamp, None))
        return box if abs(time - stamp) <= MAX_BOX_OFFSET_S else None


def box_centre(box: Box) -> np.ndarray:
    """As Camera counts pixels, (1, 2). A box's edges lie half a pixel outside its pixels' centres."""
    return np.array([[box[0] + (box[2] - 1) / 2, box[1] + (box[3] - 1) / 2]])


def target_point(box: Box, camera: Camera, depth: np.ndarray, depth_camera: Camera) -> np.ndarray | None:
    """In the optical frame, at the median depth in the middle of the box. None if most of `depth` there is NaN."""
    reach = CORE_SHARE * np.array(box[2:]) / 2
    rays = camera.rays(box_centre(box) + np.outer([-1, 1, 0], reach))
    (left, top), (right, bottom) = np.maximum(depth_camera.project(rays[:2]).round(), 0).astype(int)
    core = depth[top : bottom + 1, left : right + 1]
    known = core[np.isfinite(core)]
    return rays[2] * np.median(known) if 2 * known.size >= core.size > 0 else None
