"""Where to look for a lost target, and how to tell it from things of its kind."""

from collections import deque
from collections.abc import Iterator
from itertools import cycle

import cv2
import numpy as np

from pursuit_nodes.frames import as_bgr
from pursuit_nodes.tracking.catch_up.appearance import view_radius
from pursuit_nodes.tracking.retina import glimpse

SPACING = 1.4  # between views, in half views; they overlap, as the network sees less well at a view's edge
ZOOMS = (1.0, 1.6, 1.0, 0.6)  # of successive sweeps: the target may come back nearer or farther
PORTRAIT, PLAY = 24, 2  # pixels: a portrait's side, and the misalignment that is forgiven
PORTRAITS = 8


def sweeps(centre: np.ndarray, size: np.ndarray, bounds: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Endless places and sizes that cover an image of `bounds` (w, h), from the last known `centre` outward."""
    for zoom in cycle(ZOOMS):
        counts = np.ceil(bounds / (SPACING * view_radius(zoom * size))).astype(int)
        places = (np.indices(counts).reshape(2, -1).T + 0.5) * bounds / counts
        for place in places[np.linalg.norm(places - centre, axis=1).argsort(kind="stable")]:
            yield place, zoom * size


class Portraits:
    """Small pictures of the target, the first and the latest.

    The network was taught to forgive changes of light and pose, so in a whole image it finds look-alikes too.
    """

    def __init__(self, frame: np.ndarray, centre: np.ndarray, size: np.ndarray) -> None:
        self._first = _portrait(frame, centre, size)
        self._latest: deque[np.ndarray] = deque(maxlen=PORTRAITS)

    def add(self, frame: np.ndarray, centre: np.ndarray, size: np.ndarray) -> None:
        self._latest.append(_portrait(frame, centre, size))

    def resemblance(self, frame: np.ndarray, centre: np.ndarray, size: np.ndarray) -> float:
        """Up to 1: the mean of the best correlation of pattern and the best overlap of colours."""
        seen, known = _portrait(frame, centre, size), (self._first, *self._latest)
        inner = np.s_[PLAY:-PLAY, PLAY:-PLAY]
        pattern = max(cv2.matchTemplate(seen, portrait[inner], cv2.TM_CCOEFF_NORMED).max() for portrait in known)
        colours = _root_histogram(seen[inner])
        return float(pattern + max(colours @ _root_histogram(portrait[inner]) for portrait in known)) / 2


def _portrait(frame: np.ndarray, centre: np.ndarray, size: np.ndarray) -> np.ndarray:
    return as_bgr(glimpse(frame, centre, size / PORTRAIT, (PORTRAIT, PORTRAIT)))


def _root_histogram(picture: np.ndarray) -> np.ndarray:
    counts = cv2.calcHist([picture], [0, 1, 2], None, [8, 8, 8], [0, 256] * 3).ravel()
    return np.sqrt(counts / counts.sum())
