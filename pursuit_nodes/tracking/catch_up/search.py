"""Re-detection of a lost target: where to search, and how to tell it from distractors."""

from collections import deque
from collections.abc import Iterator
from itertools import cycle

import cv2
import numpy as np

from pursuit_nodes.frames import as_bgr
from pursuit_nodes.tracking.catch_up.appearance import view_radius
from pursuit_nodes.tracking.retina import glimpse

SWEEP_SPACING_RADII = 1.4  # views overlap, as the network is less accurate at a view's edge
SWEEP_SCALES = (1.0, 1.6, 1.0, 0.6)  # of successive sweeps: the target may come back nearer or farther
GALLERY_SIDE_PX = 24
GALLERY_SLACK_PX = 2  # the misalignment that matching allows
GALLERY_CROPS = 8
COLOURED_SHARE = 0.8  # of a box's sides; its rim is mostly background


def sweeps(centre: np.ndarray, size: np.ndarray, bounds: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Endless places and sizes that cover an image of `bounds` (w, h), from the last known `centre` outward."""
    for scale in cycle(SWEEP_SCALES):
        counts = np.ceil(bounds / (SWEEP_SPACING_RADII * view_radius(scale * size))).astype(int)
        places = (np.indices(counts).reshape(2, -1).T + 0.5) * bounds / counts
        for place in places[np.linalg.norm(places - centre, axis=1).argsort(kind="stable")]:
            yield place, scale * size


class Gallery:
    """Small crops of the target, the first and the latest, for re-identification.

    The network is trained to ignore changes of light and pose, so in a whole image it finds distractors too.
    """

    def __init__(self, frame: np.ndarray, centre: np.ndarray, size: np.ndarray) -> None:
        self._first = _crop(frame, centre, size)
        self._latest: deque[np.ndarray] = deque(maxlen=GALLERY_CROPS)

    def add(self, frame: np.ndarray, centre: np.ndarray, size: np.ndarray) -> None:
        self._latest.append(_crop(frame, centre, size))

    def similarity(self, frame: np.ndarray, centre: np.ndarray, size: np.ndarray) -> float:
        """Up to 1: the mean of the best normalised correlation and the best Bhattacharyya coefficient of colours."""
        seen, known = _crop(frame, centre, size), (self._first, *self._latest)
        inner = np.s_[GALLERY_SLACK_PX:-GALLERY_SLACK_PX, GALLERY_SLACK_PX:-GALLERY_SLACK_PX]
        pattern = max(cv2.matchTemplate(seen, crop[inner], cv2.TM_CCOEFF_NORMED).max() for crop in known)
        colours = _root_histogram(seen[inner])
        return float(pattern + max(colours @ _root_histogram(crop[inner]) for crop in known)) / 2


def colours_of(frame: np.ndarray, centre: np.ndarray, size: np.ndarray) -> np.ndarray:
    """A unit vector of the colours in a box's upper and lower half. A product of two is a Bhattacharyya coefficient."""
    halves = np.split(_crop(frame, centre, COLOURED_SHARE * size), 2)
    return np.concatenate([_root_histogram(half) for half in halves]) / 2**0.5


def _crop(frame: np.ndarray, centre: np.ndarray, size: np.ndarray) -> np.ndarray:
    return as_bgr(glimpse(frame, centre, size / GALLERY_SIDE_PX, (GALLERY_SIDE_PX, GALLERY_SIDE_PX)))


def _root_histogram(picture: np.ndarray) -> np.ndarray:
    counts = cv2.calcHist([picture], [0, 1, 2], None, [8, 8, 8], [0, 256] * 3).ravel()
    return np.sqrt(counts / counts.sum())
