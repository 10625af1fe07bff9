"""The appearance memory: a small network matches initial and recent templates of the target to a search region.

A view is one such region, resampled. Boxes here are centre x, y, width, height.
"""

from collections import deque
from dataclasses import dataclass

import cv2
import numpy as np

from pursuit_nodes.frames import as_bgr
from pursuit_nodes.sessions import open_session
from pursuit_nodes.tracking.boxes import bounds_of, iou, side_of
from pursuit_nodes.tracking.retina import glimpse
from pursuit_nodes.weights import load_weights

MODEL = "pursuit_default"
VIEW_PX = 128  # a view's side, as the network's input
VIEW_CELLS = 16  # and as its output
VIEW_SIZES = 4.0  # and in target sizes
FEATURE_CHANNELS = 64
TEMPLATE_PAIRS = 2  # each of an initial and a recent template
FULL_CONFIDENCE_PROBABILITY = 0.75  # what the network gives a target in plain sight
BOX_VOTING_IOU = 0.6  # from which two cells' boxes are averaged
SHARP_BOX_FACTOR = 1.3  # an isolated template is sharp within this many times its box
SURROUND_SIGMA_PX = 6.0  # and blurred by this beyond
CLICK_BOX_RADII = 0.06  # the box that stands for a click
CLICK_SCALES = 10
MIN_CLICK_SIDE_PX = 8.0
CLICK_SIZE_POWER = 0.2  # of a box's side, as its prior
MAX_UPRIGHT_RATIO = 3.0  # a standing person's height over width

Template = tuple[np.ndarray, np.ndarray]  # a view's features, and the target's box there in radii from its centre


@dataclass(frozen=True)
class View:
    """The network's output for one square search region, in frame pixels."""

    centre: np.ndarray
    radius: float  # half its side
    features: np.ndarray  # (cells, FEATURE_CHANNELS)
    confidences: np.ndarray  # (cells,) from 0 to about 1, that the target is centred in the cell
    ious: np.ndarray  # (cells,) predicted IoU of the cell's box with the true one
    boxes: np.ndarray  # (cells, 4)

    def box_at(self, cell: int) -> np.ndarray:
        """Box voting: the cell's box averaged with those that overlap it, so it does not jump from cell to cell."""
        near = self.confidences >= 0.02 * self.confidences[cell]
        boxes = self.boxes[near]
        weights = self.confidences[near] * np.maximum(iou(boxes, self.boxes[cell]) - BOX_VOTING_IOU, 0) + 1e-12
        return weights @ boxes / weights.sum()

    def template(self, centre: np.ndarray, size: np.ndarray) -> Template:
        """Moved by whole cells to bring the target to the centre, where the memory has full resolution."""
        place = (centre - self.centre) / self.radius
        shift = np.rint(place * VIEW_CELLS / 2)
        columns, rows = (np.arange(VIEW_CELLS) + shift.astype(int)[:, None]).clip(0, VIEW_CELLS - 1)
        cells = (VIEW_CELLS * rows[:, None] + columns).ravel()
        return self.features[cells], np.concatenate([place - shift * 2 / VIEW_CELLS, size / self.radius])


def view_radius(size: np.ndarray) -> float:
    return VIEW_SIZES / 2 * side_of(size)


def merged_memory(keys: np.ndarray, values: np.ndarray, emphasis: np.ndarray) -> dict[str, np.ndarray]:
    """The memories of several pairs of templates as one, with the first pair's feature weights (`emphasis`)."""
    return {
        "keys": np.concatenate(keys, -1)[None],
        "values": np.concatenate(values, -2)[None],
        "emphasis": emphasis[:1],
    }


class AppearanceMemory:
    def __init__(self, folder: str = "", device: str = "cpu") -> None:
        graphs = load_weights(MODEL, folder).arrays
        self._remember, self._search = (open_session(graphs[name].tobytes(), device) for name in ("remember", "search"))
        blank = np.zeros((VIEW_CELLS**2, FEATURE_CHANNELS)), np.ones(4)
        self._set_templates([blank] * TEMPLATE_PAIRS, blank)

    def view(self, frame: np.ndarray, centre: np.ndarray, size: np.ndarray) -> View:
        """Search for a target of about `size` (w, h) around `centre`."""
        radius = view_radius(size)
        features, probabilities, boxes = self._run(_view_image(frame, centre, radius))
        boxes = boxes.astype(float) * radius
        boxes[:, :2] += centre
        presence, ious = probabilities[:, 0], probabilities[:, 1]
        return View(centre, radius, features, presence / FULL_CONFIDENCE_PROBABILITY, ious, boxes)

    def initialise(self, frame: np.ndarray, centre: np.ndarray, size: np.ndarray) -> None:
        """Take the initial templates of a new target.

        One has its surroundings blurred and one is turned by 90°. So neither matches the background
        that the target has left, and the target is still matched when it rotates.
        """
        radius = view_radius(size)
        image, box = _view_image(frame, centre, radius), np.concatenate([(0, 0), size / radius])
        alone, turned, plain = (self._run(each)[0] for each in (_isolated(image, box), np.rot90(image).copy(), image))
        self._set_templates([(alone, box), (turned, box[[0, 1, 3, 2]])], (plain, box))

    def add_template(self, template: Template) -> None:
        """Add a recent template, in place of the oldest."""
        self._recent.appendleft(template)
        self._encode_templates()

    def extent_at(self, frame: np.ndarray, pixel: np.ndarray) -> np.ndarray:
        """The box of the thing at `pixel` on which views of many sizes agree most. Forgets the target.

        Views agree on a shirt as well as on its wearer, so a prior favours larger boxes, and upright ones.
        """
        found = []
        for side in np.geomspace(MIN_CLICK_SIDE_PX, bounds_of(frame).min() / 2, CLICK_SCALES):
            size = np.full(2, side)
            click = self.view(frame, pixel, size).template(pixel, np.full(2, CLICK_BOX_RADII * view_radius(size)))
            self._set_templates([click] * TEMPLATE_PAIRS, click)
            view = self.view(frame, pixel, size)
            holds_pixel = (np.abs(view.boxes[:, :2] - pixel) < view.boxes[:, 2:] / 2).all(1)
            cell = int(((view.confidences + 1e-6) * holds_pixel).argmax())
            found.append((view.box_at(cell), view.confidences[cell], view.ious[cell]))
        boxes, confidences, ious = map(np.array, zip(*found, strict=True))
        support = np.array([iou(boxes, box) ** 2 @ (confidences * ious) for box in boxes])
        widths, heights = boxes[:, 2:].T
        prior = (widths * heights) ** (CLICK_SIZE_POWER / 2) * np.clip(heights / widths, 1, MAX_UPRIGHT_RATIO)
        return boxes[(support * confidences * prior).argmax()]

    def _run(self, image: np.ndarray) -> list[np.ndarray]:
        return self._search.run(None, {"image": image, **self._memory})

    def _set_templates(self, initial: list[Template], recent: Template) -> None:
        self._initial, self._recent = initial, deque([recent] * TEMPLATE_PAIRS, TEMPLATE_PAIRS)
        self._encode_templates()

    def _encode_templates(self) -> None:
        pairs = list(zip(self._initial, self._recent, strict=True))
        features, boxes = (np.array([[each[part] for each in pair] for pair in pairs], np.float32) for part in (0, 1))
        self._memory = merged_memory(*self._remember.run(None, {"looks": features, "look_boxes": boxes}))


def _view_image(frame: np.ndarray, centre: np.ndarray, radius: float) -> np.ndarray:
    return as_bgr(glimpse(frame, centre, 2 * radius / VIEW_PX, (VIEW_PX, VIEW_PX)))


def _isolated(image: np.ndarray, box: np.ndarray) -> np.ndarray:
    """The image, fading within a few pixels into a blur around its centred `box`."""
    from_middle = np.abs(np.arange(VIEW_PX) - (VIEW_PX - 1) / 2)
    across, down = ((SHARP_BOX_FACTOR * side * VIEW_PX / 4 + 4 - from_middle).clip(0, 5) / 5 for side in box[2:])
    sharp = np.outer(down, across).astype(np.float32)
    return cv2.blendLinear(image, cv2.GaussianBlur(image, (0, 0), SURROUND_SIGMA_PX), sharp, 1 - sharp)
