"""The tracker's boxes, as depth sees them. A box is x, y, w, h in the pixels of the camera's own frame."""

from collections import deque
from typing import NamedTuple

import numpy as np

from pursuit_nodes.geometry.camera import Camera

Box = tuple[float, float, float, float]

HISTORY_FRAMES = 32
MAX_BOX_OFFSET_S = 0.1  # how far a box's stamp may be from the depth's
EDGE_PX = 2.0
# The middles of a box's left, top, right and bottom edges, and its centre.
OUTLINE = np.array([[0, 0.5], [0.5, 0], [1, 0.5], [0.5, 1], [0.5, 0.5]])


class Sighting(NamedTuple):
    box: Box
    confidence: float


class BoxHistory:
    """The recent boxes, since depth may describe an earlier frame than the tracker's last."""

    def __init__(self) -> None:
        self._boxes: deque[tuple[float, Sighting | None]] = deque(maxlen=HISTORY_FRAMES)

    def add(self, stamp: float, box: Box | None, confidence: float) -> None:
        self._boxes.appendleft((stamp, box and Sighting(box, confidence)))

    def at(self, stamp: float) -> Sighting | None:
        time, sighting = min(self._boxes, key=lambda entry: abs(entry[0] - stamp), default=(stamp, None))
        return sighting if abs(time - stamp) <= MAX_BOX_OFFSET_S else None


def box_centre(box: Box) -> np.ndarray:
    """As Camera counts pixels, (1, 2). A box's edges lie half a pixel outside its pixels' centres."""
    return np.array([[box[0] + (box[2] - 1) / 2, box[1] + (box[3] - 1) / 2]])


class Outline:
    """A box as rays (z = 1). `size` is its width and height over its depth; each is `whole` unless an edge cuts it."""

    def __init__(self, box: Box, camera: Camera) -> None:
        corner, sides = np.array(box[:2]), np.array(box[2:])
        left, top, right, self.foot, self.centre = camera.rays(corner + OUTLINE * sides - 0.5)
        self.size = np.maximum([right[0] - left[0], self.foot[1] - top[1]], 1e-6)
        self.whole = (corner > EDGE_PX) & (corner + sides < np.array([camera.width, camera.height]) - EDGE_PX)
        self.shows_foot = corner[1] + sides[1] < camera.height - EDGE_PX
