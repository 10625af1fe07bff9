"""The centre of the picture as a retina, and its shift from a keyframe."""

import cv2
import numpy as np

from pursuit_nodes.frames import as_grey
from pursuit_nodes.geometry.camera import Camera
from pursuit_nodes.tracking.catch_up.pyramid import FAIR_CONSTANCY
from pursuit_nodes.tracking.retina import normalised_constancy, positive_contrast

SIDE_PX = 96
MAX_COVERED_SHARE = 0.8  # of the picture's shorter side
WIDEST_PIXEL_RAD = 0.007
SEARCH_RADIUS_PX = 14


class Retina:
    """Its pixels are all `pixel_rad` wide, so a turn of the head shifts the view evenly, whatever the lens."""

    def __init__(self, camera: Camera) -> None:
        self.camera = camera
        shorter_side_rad = min(camera.width / camera.fx, camera.height / camera.fy)
        self.pixel_rad = min(MAX_COVERED_SHARE * shorter_side_rad / SIDE_PX, WIDEST_PIXEL_RAD)
        zoom = min(1.5 / (self.pixel_rad * camera.fx), 1.0)
        self._size = max(round(camera.width * zoom), 1), max(round(camera.height * zoom), 1)
        right, down = np.meshgrid(*[(np.arange(SIDE_PX) - (SIDE_PX - 1) / 2) * self.pixel_rad] * 2)
        rays = np.dstack([np.tan(right), np.tan(down) / np.cos(right), np.ones_like(right)])
        self._sources = camera.resized(*self._size).project(rays).reshape(SIDE_PX, SIDE_PX, 2).astype(np.float32)

    def view(self, frame: np.ndarray) -> np.ndarray:
        """Positive contrast, (SIDE_PX, SIDE_PX)."""
        small = cv2.resize(as_grey(frame), self._size, interpolation=cv2.INTER_AREA)
        return positive_contrast(cv2.remap(small, self._sources, None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE))


def image_shift(keyframe: np.ndarray, view: np.ndarray) -> np.ndarray | None:
    """The shift (x, y in retinal pixels) at which `view` matches `keyframe` best; None if it matches at none."""
    template = keyframe[SEARCH_RADIUS_PX:-SEARCH_RADIUS_PX, SEARCH_RADIUS_PX:-SEARCH_RADIUS_PX]
    change = cv2.matchTemplate(view, template, cv2.TM_SQDIFF)  # the sum in eq. 14, for every shift
    x, y = cv2.minMaxLoc(change)[2]
    found = view[y : y + len(template), x : x + len(template)]
    on_edge = min(x, y) == 0 or max(x, y) == 2 * SEARCH_RADIUS_PX
    if on_edge or not normalised_constancy(template, found) > FAIR_CONSTANCY:
        return None
    refinement = _subpixel_minimum(*change[y, x - 1 : x + 2]), _subpixel_minimum(*change[y - 1 : y + 2, x])
    return np.add((x, y), refinement) - SEARCH_RADIUS_PX


def _subpixel_minimum(before: float, least: float, after: float) -> float:
    """Where the point of a V through three neighbouring values lies, from the central one."""
    return (before - after) / (2 * max(before - least, after - least, 1.0))
