"""The camera model. Pixel centres are at whole numbers; rays are in the optical frame (x right, y down, z ahead)."""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np

from pursuit_nodes.errors import InputError

OPENCV_COUNTS = (4, 5, 8, 12, 14)
COEFFICIENT_COUNTS = {"plumb_bob": OPENCV_COUNTS, "rational_polynomial": OPENCV_COUNTS, "equidistant": (4,)}


@dataclass(frozen=True)
class Camera:
    """Intrinsics in pixels, with the distortion as CameraInfo names and orders it."""

    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float
    distortion: tuple[float, ...] = ()
    model: str = "plumb_bob"

    def __post_init__(self) -> None:
        object.__setattr__(self, "distortion", tuple(float(value) for value in self.distortion))
        numbers = (self.fx, self.fy, self.cx, self.cy, *self.distortion)
        if min(self.width, self.height, self.fx, self.fy) <= 0 or not all(map(math.isfinite, numbers)):
            raise InputError(f"a camera needs a positive size and focal length, and finite numbers: {self}")
        if self.model not in COEFFICIENT_COUNTS:
            raise InputError(f"the distortion model {self.model!r} is not one of {', '.join(COEFFICIENT_COUNTS)}")
        counts, given = COEFFICIENT_COUNTS[self.model], len(self.distortion)
        if self.distorted and given not in counts:
            # Drivers pad the list with zeros, to five or to eight.
            count = max((count for count in counts if count < given), default=0)
            if not count or any(self.distortion[count:]):
                raise InputError(f"the {self.model} model cannot have {given} coefficients")
            object.__setattr__(self, "distortion", self.distortion[:count])

    @classmethod
    def from_field_of_view(cls, width: int, height: int, degrees: float) -> "Camera":
        """A centred pinhole with square pixels and this horizontal field of view."""
        focal = width / 2 / math.tan(math.radians(degrees) / 2)
        return cls(width, height, focal, focal, (width - 1) / 2, (height - 1) / 2)

    @property
    def matrix(self) -> np.ndarray:
        """K, 3x3."""
        return np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1]], float)

    @property
    def distorted(self) -> bool:
        # An equidistant lens with zero coefficients is still no pinhole.
        return self.model == "equidistant" or any(self.distortion)

    def resized(self, width: int, height: int) -> "Camera":
        """The same view at another resolution."""
        sx, sy = width / self.width, height / self.height
        cx, cy = (self.cx + 0.5) * sx - 0.5, (self.cy + 0.5) * sy - 0.5
        return replace(self, width=width, height=height, fx=self.fx * sx, fy=self.fy * sy, cx=cx, cy=cy)

    def pinhole(self) -> "Camera":
        """The camera of the undistorted picture: same size and K."""
        return replace(self, distortion=(), model="plumb_bob")

    def rays(self, pixels: np.ndarray) -> np.ndarray:
        """Pixels (n, 2) to rays (n, 3) with z = 1."""
        points = np.asarray(pixels, float).reshape(-1, 1, 2)
        if not self.distorted:
            flat = (points - (self.cx, self.cy)) / (self.fx, self.fy)
        elif self.model == "equidistant":
            flat = cv2.fisheye.undistortPoints(points, self.matrix, np.array(self.distortion))
        else:
            flat = cv2.undistortPoints(points, self.matrix, np.array(self.distortion))
        return np.column_stack([flat.reshape(-1, 2), np.ones(len(points))])

    def project(self, points: np.ndarray) -> np.ndarray:
        """Points (n, 3) ahead of the camera to pixels (n, 2)."""
        points = np.asarray(points, float).reshape(-1, 1, 3)
        if not self.distorted:
            return points[:, 0, :2] / points[:, 0, 2:] * (self.fx, self.fy) + (self.cx, self.cy)
        project = cv2.fisheye.projectPoints if self.model == "equidistant" else cv2.projectPoints
        still = np.zeros(3)
        return project(points, still, still, self.matrix, np.array(self.distortion))[0].reshape(-1, 2)

    def undistortion_maps(self) -> tuple[np.ndarray, np.ndarray]:
        """For `cv2.remap`: where each pixel of `pinhole()` lies in this camera's picture, x and y, float32 (h, w)."""
        build = cv2.fisheye.initUndistortRectifyMap if self.model == "equidistant" else cv2.initUndistortRectifyMap
        coefficients = np.array(self.distortion if self.distorted else (0.0,) * 4)
        return build(self.matrix, coefficients, np.eye(3), self.matrix, (self.width, self.height), cv2.CV_32FC1)
