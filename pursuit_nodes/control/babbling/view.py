"""The middle of the picture as a retina, and how far it has slid from where it started."""

import cv2
import numpy as np

from pursuit_nodes.frames import as_grey
from pursuit_nodes.geometry.camera import Camera
from pursuit_nodes.tracking.catch_up.pyramid import FAIR_CONSTANCY
from pursuit_nodes.tracking.retina import normalised_constancy, positive_contrast

SIDE = 96  # retinal pixels
FILLED = 0.8  # the share of the picture's shorter side that the retina may cover
WIDEST_PIXEL = 0.007  # rad
SEARCH = 14  # retinal pixels each way


class Retina:
    """Its pixels are all `pixel` rad wide, so a turn of the head slides the view evenly, whatever the lens."""

    def __init__(self, camera: Camera) -> None:
        self.camera = camera
        self.pixel = min(FILLED * min(camera.width / camera.fx, camera.height / camera.fy) / SIDE, WIDEST_PIXEL)
        zoom = min(1.5 / (self.pixel * camera.fx), 1.0)
        self._size = max(round(camera.width * zoom), 1), max(round(camera.height * zoom), 1)
        right, down = np.meshgrid(*[(np.arange(SIDE) - (SIDE - 1) / 2) * self.pixel] * 2)
        rays = np.dstack([np.tan(right), np.tan(down) / np.cos(right), np.ones_like(right)])
        self._sources = camera.resized(*self._size).project(rays).reshape(SIDE, SIDE, 2).astype(np.float32)

    def view(self, frame: np.ndarray) -> np.ndarray:
        """Positive contrast, (SIDE, SIDE)."""
        small = cv2.resize(as_grey(frame), self._size, interpolation=cv2.INTER_AREA)
        return positive_contrast(cv2.remap(small, self._sources, None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE))


def slide(first: np.ndarray, view: np.ndarray) -> np.ndarray | None:
    """The shift (x, y in retinal pixels) under which `view` is most constant with `first`; None if it is under none."""
    middle = first[SEARCH:-SEARCH, SEARCH:-SEARCH]
    change = cv2.matchTemplate(view, middle, cv2.TM_SQDIFF)  # the sum in eq. 14, for every shift
    x, y = cv2.minMaxLoc(change)[2]
    found = view[y : y + len(middle), x : x + len(middle)]
    if not (0 < x < 2 * SEARCH and 0 < y < 2 * SEARCH and normalised_constancy(middle, found) > FAIR_CONSTANCY):
        return None
    return np.array([x + _tip(*change[y, x - 1 : x + 2]), y + _tip(*change[y - 1 : y + 2, x])]) - SEARCH


def _tip(before: float, least: float, after: float) -> float:
    """Where the point of a V through three neighbouring values lies, from the middle one."""
    return (before - after) / (2 * max(before - least, after - least, 1.0))
