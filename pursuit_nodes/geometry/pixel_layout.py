"""How a picture is stored, by its metadata: turned, mirrored, or with pixels that are not square."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from pursuit_nodes.geometry.camera import Camera
from pursuit_nodes.geometry.poses import rigid

# For each EXIF orientation: the stored picture is shown by transposing it, then reversing x, then reversing y.
EXIF_STEPS = {
    1: (False, False, False),
    2: (False, True, False),
    3: (False, True, True),
    4: (False, False, True),
    5: (True, False, False),
    6: (True, True, False),
    7: (True, True, True),
    8: (True, False, True),
}
DISTORTION_VECTORS = ((3, 2), (8, 10), (9, 11))  # OpenCV's tangential and prism terms that act along x and y


@dataclass(frozen=True)
class PixelLayout:
    """The steps that show the picture upright, in order, and a stored pixel's width over its height."""

    transposed: bool = False
    flip_x: bool = False
    flip_y: bool = False
    stored_aspect: float = 1.0

    @property
    def aspect(self) -> float:
        """A pixel's width over its height in the upright picture."""
        return 1 / self.stored_aspect if self.transposed else self.stored_aspect

    @property
    def turn(self) -> np.ndarray:
        """The upright picture's optical frame in the stored one's, 4x4. A mirror is not a turn, and counts as none."""
        if self.transposed ^ self.flip_x ^ self.flip_y:
            return np.eye(4)
        return rigid(np.eye(3)[:, [1, 0, 2] if self.transposed else [0, 1, 2]] * (*self._signs, 1))

    def upright(self, pixels: np.ndarray) -> np.ndarray:
        pixels = cv2.transpose(pixels) if self.transposed else pixels
        if self.flip_x or self.flip_y:
            return cv2.flip(pixels, -1 if self.flip_x and self.flip_y else int(self.flip_x))
        return pixels

    def upright_camera(self, stored: Camera) -> Camera:
        width, height, fx, fy, cx, cy = stored.width, stored.height, stored.fx, stored.fy, stored.cx, stored.cy
        if self.transposed:
            width, height, fx, fy, cx, cy = height, width, fy, fx, cy, cx
        cx, cy = width - 1 - cx if self.flip_x else cx, height - 1 - cy if self.flip_y else cy
        distortion = list(stored.distortion)
        for x, y in DISTORTION_VECTORS:
            if stored.model != "equidistant" and max(x, y) < len(distortion):
                along = (distortion[y], distortion[x]) if self.transposed else (distortion[x], distortion[y])
                distortion[x], distortion[y] = np.multiply(along, self._signs)
        return replace(stored, width=width, height=height, fx=fx, fy=fy, cx=cx, cy=cy, distortion=tuple(distortion))

    @property
    def _signs(self) -> tuple[int, int]:
        return -1 if self.flip_x else 1, -1 if self.flip_y else 1


AS_SHOWN = PixelLayout()
