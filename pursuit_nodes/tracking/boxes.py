"""Boxes (x, y, w, h in pixels from the frame's top-left corner): checks and conversions."""

from collections.abc import Sequence

import numpy as np

from pursuit_nodes.errors import InputError
from pursuit_nodes.tracking.gaze import Box

EDGE_MARGIN_SHARE = 0.01  # of the image's size


def checked_numbers(values: Sequence[float], names: str, what: str = "a target") -> np.ndarray:
    """One finite number for each of the comma-separated `names`."""
    try:
        numbers = np.array(values, float)
    except (TypeError, ValueError):
        numbers = np.empty(0)
    if numbers.shape != (names.count(",") + 1,) or not np.isfinite(numbers).all():
        raise InputError(f"{what} must be the finite numbers {names}, not {' '.join(repr(values).split())}")
    return numbers


def check_in_view(target: np.ndarray, bounds: np.ndarray) -> None:
    """Refuse a pixel (x, y) or a box whose centre lies outside an image of `bounds` (w, h)."""
    centre = centre_of(target) if len(target) == 4 else target
    if (centre < 0).any() or (centre >= bounds).any():
        numbers = ",".join(f"{number:g}" for number in target)
        raise InputError(f"the target {numbers} lies outside the {bounds[0]:g}x{bounds[1]:g} image")


def bounds_of(frame: np.ndarray) -> np.ndarray:
    """Width and height."""
    return np.array(frame.shape[1::-1], float)


def centre_of(box: np.ndarray) -> np.ndarray:
    return box[:2] + box[2:] / 2


def centred(box: Box) -> np.ndarray:
    """As centre x, y, width, height."""
    x, y, width, height = box
    return np.array([x + width / 2, y + height / 2, width, height])


def side_of(size: np.ndarray) -> float:
    """One number for a size (w, h): the side of a square of the same area."""
    return float(size[0] * size[1]) ** 0.5


def touches_edge(box: np.ndarray, bounds: np.ndarray) -> bool:
    """Whether the box reaches the edge of an image of `bounds` (w, h), or nearly."""
    margin = EDGE_MARGIN_SHARE * side_of(bounds)
    return bool((box[:2] < margin).any() or (box[:2] + box[2:] > bounds - margin).any())


def box_around(centre: np.ndarray, size: np.ndarray) -> Box:
    (x, y), (width, height) = centre.tolist(), size.tolist()
    return x - width / 2, y - height / 2, width, height


def iou(boxes: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Intersection over union of (n, 4) boxes with one other, all given as centre x, y, width, height."""
    common = (boxes[:, 2:] + other[2:]) / 2 - np.abs(boxes[:, :2] - other[:2])
    sides = np.maximum(np.minimum(common, np.minimum(boxes[:, 2:], other[2:])), 0)
    shared = sides[:, 0] * sides[:, 1]
    return shared / (boxes[:, 2] * boxes[:, 3] + other[2] * other[3] - shared)
