"""From a camera's frame to the small, undistorted picture that the first stage reads."""

import math

import cv2
import numpy as np

from pursuit_nodes.frames import as_grey
from pursuit_nodes.geometry.camera import Camera
from pursuit_nodes.odometry.optics import Optics

CELL_PX = 4  # a cell's side in the working picture
MAP_CELL_PX = 2  # and in the depth map
# Height over width, beyond which the pixels are stretched: the DBN has never seen fewer than about 36 rows.
ASPECT_RANGE = (1 / 4, 2.0)
SURROUND_PX = (9, 9)
MIN_CONTRAST_LEVELS = 3.0  # below it a picture is mostly noise, and is amplified no further
CONTRAST_GAIN = 26.0

Maps = tuple[np.ndarray, np.ndarray]


class Retina:
    """`camera` is the pinhole of the working picture, `output` that of the depth map.

    `seen` marks the depth map's pixels that the lens covers; it is None if it covers all.
    """

    def __init__(self, camera: Camera, width: int) -> None:
        columns, rows = _grid(camera, width)
        lens = camera.resized(columns * CELL_PX, rows * CELL_PX)
        self.camera = lens.pinhole()
        self.output = self.camera.resized(columns * MAP_CELL_PX, rows * MAP_CELL_PX)
        self._maps = lens.undistortion_maps() if lens.distorted else None
        self.seen = _seen(self._maps, self.output)

    def picture(self, frame: np.ndarray) -> np.ndarray:
        """A checked frame of any size as uint8 grey in `camera`; never the caller's buffer."""
        grey, width, height = as_grey(frame), self.camera.width, self.camera.height
        # Halving is OpenCV's quick case, and after it bilinear sampling skips no pixel.
        while grey.shape[1] > 2 * width and grey.shape[0] > 2 * height:
            grey = cv2.resize(grey, (grey.shape[1] // 2, grey.shape[0] // 2))
        return _remapped(cv2.resize(grey, (width, height)), self._maps)


class Correction:
    """Takes a retina's picture on to the pinhole of the `optics` found in flight. The attributes are a retina's."""

    def __init__(self, retina: Retina, optics: Optics) -> None:
        self.optics, self.camera = optics, optics.pinhole()
        self.output = self.camera.resized(retina.output.width, retina.output.height)
        self._maps = optics.undistortion_maps() if optics.barrel else None
        self.seen = retina.seen if self._maps is None else _seen(self._maps, self.output, retina.seen)

    def picture(self, grey: np.ndarray, zoomed_since: float = 0.0) -> np.ndarray:
        """`zoomed_since` is the logarithm of the zoom from when the picture was taken to now."""
        if zoomed_since:
            zoom = cv2.getRotationMatrix2D((self.camera.cx, self.camera.cy), 0, math.exp(zoomed_since))
            grey = cv2.warpAffine(grey, zoom, grey.shape[::-1], borderMode=cv2.BORDER_REPLICATE)
        return _remapped(grey, self._maps)


def normalised_contrast(grey: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Centre minus surround over the local contrast (uint8 about 128), and that contrast in grey levels (float32)."""
    centre = cv2.GaussianBlur(grey.astype(np.float32), (3, 3), 0.65)
    detail: np.ndarray = centre - cv2.blur(centre, SURROUND_PX)
    contrast = cv2.blur(np.abs(detail), SURROUND_PX)
    scaled = cv2.divide(detail, contrast + MIN_CONTRAST_LEVELS, scale=CONTRAST_GAIN)
    return cv2.add(scaled, 128.0, dtype=cv2.CV_8U), contrast


def _remapped(grey: np.ndarray, maps: Maps | None) -> np.ndarray:
    return grey if maps is None else cv2.remap(grey, *maps, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def _seen(maps: Maps | None, output: Camera, source: np.ndarray | None = None) -> np.ndarray | None:
    """The pixels of `output` that the maps take from inside the picture, and from its `source` part; None for all."""
    if maps is None:
        return None
    (height, width), (x, y) = maps[0].shape, (cv2.resize(axis, (output.width, output.height)) for axis in maps)
    seen = (x >= -1) & (x <= width) & (y >= -1) & (y <= height)
    if source is not None:
        seen &= _remapped(source.astype(np.uint8), (x * output.width / width, y * output.height / height)) > 0
    return None if seen.all() else seen


def _grid(camera: Camera, width: int) -> tuple[int, int]:
    """Columns and rows of cells: as many as a 4:3 map of this width has, and never fewer columns."""
    aspect = min(max(camera.height / camera.width, ASPECT_RANGE[0]), ASPECT_RANGE[1])
    columns = math.ceil(width / MAP_CELL_PX)
    if aspect < 0.75:
        # Whole vector registers a row.
        columns = max(columns, 16 * round(columns * math.sqrt(0.75 / aspect) / 16))
    return columns, round(columns * aspect)
