"""The appearance memory: a small network finds the target again from its first look and its recent ones.

Boxes here are centre x, y, width, height.
"""

from collections import deque
from dataclasses import dataclass

import cv2
import numpy as np

from pursuit_nodes.frames import as_bgr
from pursuit_nodes.sessions import open_session
from pursuit_nodes.tracking.boxes import agreement, bounds_of, side_of
from pursuit_nodes.tracking.retina import glimpse
from pursuit_nodes.weights import load_weights

MODEL = "pursuit_default"
VIEW, CELLS, FEATURES = 128, 16, 64  # the network sees 128x128 pixels and answers for 16x16 cells
LOOKS = 2  # of each kind, first and recent
CONTEXT = 4.0  # a view's side over the target's size
POINT_SIZE = 0.06  # the box that stands for a click, in half views
SURE_SCORE = 0.75  # what the network gives a target in plain sight
SAME_THING = 0.6  # overlap from which two cells' boxes are averaged
KEPT_SHARP, SURROUND_BLUR = 1.3, 6.0  # times the box; pixels of the view
CLICK_SIZES, SMALLEST_CLICK_SIZE = 10, 8.0

Look = tuple[np.ndarray, np.ndarray]  # a view's features, and the target's box there in half views from its middle


@dataclass(frozen=True)
class View:
    """What the network makes of one square of the frame, in frame pixels."""

    centre: np.ndarray
    radius: float  # half its side
    features: np.ndarray  # (cells, FEATURES)
    confidences: np.ndarray  # (cells,) from 0 to about 1, that the target is centred in the cell
    fits: np.ndarray  # (cells,) expected overlap of the cell's box with the true one
    boxes: np.ndarray  # (cells, 4)

    def box_at(self, cell: int) -> np.ndarray:
        """The cell's box, averaged with those that agree, so that it does not jump from cell to cell."""
        near = self.confidences >= 0.02 * self.confidences[cell]
        boxes = self.boxes[near]
        weights = self.confidences[near] * np.maximum(agreement(boxes, self.boxes[cell]) - SAME_THING, 0) + 1e-12
        return weights @ boxes / weights.sum()

    def look(self, centre: np.ndarray, size: np.ndarray) -> Look:
        """Moved by whole cells to bring the target to the middle, which is where the network remembers detail."""
        place = (centre - self.centre) / self.radius
        shift = np.rint(place * CELLS / 2)
        columns, rows = (np.arange(CELLS) + shift.astype(int)[:, None]).clip(0, CELLS - 1)
        cells = (CELLS * rows[:, None] + columns).ravel()
        return self.features[cells], np.concatenate([place - shift * 2 / CELLS, size / self.radius])


def view_radius(size: np.ndarray) -> float:
    return CONTEXT / 2 * side_of(size)


def merged_memory(keys: np.ndarray, values: np.ndarray, emphasis: np.ndarray) -> dict[str, np.ndarray]:
    """The memories of several pairs of looks as one, in which the first pair sets the emphasis."""
    return {
        "keys": np.concatenate(keys, -1)[None],
        "values": np.concatenate(values, -2)[None],
        "emphasis": emphasis[:1],
    }


class AppearanceMemory:
    def __init__(self, folder: str = "", device: str = "cpu") -> None:
        graphs = load_weights(MODEL, folder).arrays
        self._remember, self._search = (open_session(graphs[name].tobytes(), device) for name in ("remember", "search"))
        blank = np.zeros((CELLS**2, FEATURES)), np.ones(4)
        self._begin([blank] * LOOKS, blank)

    def view(self, frame: np.ndarray, centre: np.ndarray, size: np.ndarray) -> View:
        """Search for a target of about `size` (w, h) around `centre`."""
        radius = view_radius(size)
        features, probabilities, boxes = self._run(_picture(frame, centre, radius))
        boxes = boxes.astype(float) * radius
        boxes[:, :2] += centre
        return View(centre, radius, features, probabilities[:, 0] / SURE_SCORE, probabilities[:, 1], boxes)

    def memorise(self, frame: np.ndarray, centre: np.ndarray, size: np.ndarray) -> None:
        """Take the first looks at a new target.

        One has its surroundings blurred and one lies on its side. So neither draws the gaze back to the scenery
        that the target has left, and the target is known when it turns.
        """
        radius = view_radius(size)
        picture, box = _picture(frame, centre, radius), np.concatenate([(0, 0), size / radius])
        alone, turned, plain = (self._run(p)[0] for p in (_isolated(picture, box), np.rot90(picture).copy(), picture))
        self._begin([(alone, box), (turned, box[[0, 1, 3, 2]])], (plain, box))

    def refresh(self, look: Look) -> None:
        """Add a recent look, in place of the oldest."""
        self._recent.appendleft(look)
        self._recall()

    def extent_at(self, frame: np.ndarray, pixel: np.ndarray) -> np.ndarray:
        """The box of the thing at `pixel` on which views of many sizes agree most. Forgets the target."""
        found = []
        for side in np.geomspace(SMALLEST_CLICK_SIZE, bounds_of(frame).min() / 2, CLICK_SIZES):
            size = np.full(2, side)
            click = self.view(frame, pixel, size).look(pixel, np.full(2, POINT_SIZE * view_radius(size)))
            self._begin([click] * LOOKS, click)
            view = self.view(frame, pixel, size)
            holds_pixel = (np.abs(view.boxes[:, :2] - pixel) < view.boxes[:, 2:] / 2).all(1)
            cell = int(((view.confidences + 1e-6) * holds_pixel).argmax())
            found.append((view.box_at(cell), view.confidences[cell], view.fits[cell]))
        boxes, confidences, fits = map(np.array, zip(*found, strict=True))
        support = np.array([agreement(boxes, box) ** 2 @ (confidences * fits) for box in boxes])
        return boxes[(support * confidences).argmax()]

    def _run(self, picture: np.ndarray) -> list[np.ndarray]:
        return self._search.run(None, {"image": picture, **self._memory})

    def _begin(self, first: list[Look], recent: Look) -> None:
        self._first, self._recent = first, deque([recent] * LOOKS, LOOKS)
        self._recall()

    def _recall(self) -> None:
        pairs = list(zip(self._first, self._recent, strict=True))
        features, boxes = (np.array([[look[part] for look in pair] for pair in pairs], np.float32) for part in (0, 1))
        self._memory = merged_memory(*self._remember.run(None, {"looks": features, "look_boxes": boxes}))


def _picture(frame: np.ndarray, centre: np.ndarray, radius: float) -> np.ndarray:
    return as_bgr(glimpse(frame, centre, 2 * radius / VIEW, (VIEW, VIEW)))


def _isolated(picture: np.ndarray, box: np.ndarray) -> np.ndarray:
    """The picture, fading within a few pixels into a blur around its centred `box`."""
    from_middle = np.abs(np.arange(VIEW) - (VIEW - 1) / 2)
    across, down = ((KEPT_SHARP * side * VIEW / 4 + 4 - from_middle).clip(0, 5) / 5 for side in box[2:])
    sharp = np.outer(down, across).astype(np.float32)
    return cv2.blendLinear(picture, cv2.GaussianBlur(picture, (0, 0), SURROUND_BLUR), sharp, 1 - sharp)
