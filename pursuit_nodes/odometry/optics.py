"""The lens as the pictures show it: the stated pinhole with another focal length, and radial distortion."""

import math
from dataclasses import astuple, dataclass, replace

import numpy as np

from pursuit_nodes.geometry.camera import Camera

NEWTON_STEPS = 5
SAMPLES = 12  # along each side of the picture, to fit one camera model to another


@dataclass(frozen=True)
class Optics(Camera):
    """A pixel at `d` focal lengths from the centre has the ray `d * (1 + barrel * |d|²)`.

    Unlike plumb_bob's first term alone, this fits a wide lens out to its corners.
    """

    barrel: float = 0.0

    @classmethod
    def of(cls, pinhole: Camera, log_focal: float = 0.0, bulge: float = 0.0) -> "Optics":
        """With a focal length `exp(log_focal)` times the pinhole's, and corner rays longer by the share `bulge`."""
        stated = cls(*astuple(pinhole)[:6])
        return replace(stated, barrel=bulge * math.exp(2 * log_focal) / stated.corner**2).zoomed(log_focal)

    @property
    def corner(self) -> float:
        """Half the picture's diagonal, in focal lengths."""
        return math.hypot(self.width / self.fx, self.height / self.fy) / 2

    def zoomed(self, log_zoom: float) -> "Optics":
        return replace(self, fx=self.fx * math.exp(log_zoom), fy=self.fy * math.exp(log_zoom))

    def rays(self, pixels: np.ndarray) -> np.ndarray:
        rays = super().rays(pixels)
        if self.barrel:
            rays[:, :2] *= 1 + self.barrel * (rays[:, :1] ** 2 + rays[:, 1:2] ** 2)
        return rays

    def project(self, points: np.ndarray) -> np.ndarray:
        flat = points[:, :2] / points[:, 2:]
        return flat / self.stretch(flat)[:, None] * (self.fx, self.fy) + (self.cx, self.cy)

    def stretch(self, rays: np.ndarray) -> np.ndarray:
        """How many times farther from the axis rays (..., 2) are than their pixels."""
        stretch = np.ones(rays.shape[:-1])
        if self.barrel:
            # Far outside the picture a pincushion folds back on itself.
            bent = np.maximum(self.barrel * (rays[..., 0] ** 2 + rays[..., 1] ** 2), -0.14)
            for _ in range(NEWTON_STEPS):
                stretch -= (stretch - 1 - bent / stretch**2) / (1 + 2 * bent / stretch**3)
        return stretch

    def stretch_to(self, other: "Optics", rays: np.ndarray) -> np.ndarray:
        """How many times farther from the axis `other` puts the rays (..., 2) of the same pixels."""
        ratio = self.fx / other.fx / self.stretch(rays)
        return ratio * (1 + other.barrel * ratio**2 * (rays[..., 0] ** 2 + rays[..., 1] ** 2))

    def derivatives(self, rays: np.ndarray) -> np.ndarray:
        """The share (..., 2) by which rays (..., 2) lengthen, for a unit of `log_focal` and of `bulge`."""
        bulge = (rays[..., 0] ** 2 + rays[..., 1] ** 2) / (self.stretch(rays) ** 3 * self.corner**2)
        return np.stack([np.full_like(bulge, -1), bulge], axis=-1)

    def pinhole(self) -> Camera:
        """The pinhole in which things stay nearest to their pixels."""
        shrink = 1.0
        if self.barrel:
            pixels = _grid(self)
            rays, flat = self.rays(pixels)[:, :2], super().rays(pixels)[:, :2]
            shrink = float(np.vdot(rays, flat) / np.vdot(rays, rays))
        return Camera(self.width, self.height, shrink * self.fx, shrink * self.fy, self.cx, self.cy)

    def undistortion_maps(self) -> tuple[np.ndarray, np.ndarray]:
        pixels = np.indices((self.height, self.width))[::-1].reshape(2, -1).T
        x, y = self.project(self.pinhole().rays(pixels)).T.astype(np.float32, order="C")
        return x.reshape(self.height, self.width), y.reshape(self.height, self.width)

    def calibration(self, stated: Camera) -> Camera:
        """The whole lens in `stated`'s size and terms, if these are the optics of its undistorted picture."""
        working, pixels = stated.resized(self.width, self.height), _grid(stated)
        rays = self.rays(working.pinhole().project(stated.rays(pixels)))
        ratio, fisheye = self.fx / working.fx, stated.model == "equidistant"
        plain = replace(stated, fx=ratio * stated.fx, fy=ratio * stated.fy, distortion=(0.0,) * (4 if fisheye else 5))
        plain = plain if fisheye else replace(plain, model="plumb_bob")
        if not (self.barrel or stated.distorted):
            return plain
        # A projection is linear in each coefficient.
        origin = plain.project(rays)
        columns = [replace(plain, distortion=unit).project(rays) - origin for unit in np.eye(len(plain.distortion))]
        fitted = np.linalg.lstsq(np.reshape(columns, (len(columns), -1)).T, (pixels - origin).ravel(), rcond=None)[0]
        return replace(plain, distortion=fitted)


def _grid(camera: Camera) -> np.ndarray:
    shares = (np.arange(SAMPLES) + 0.5) / SAMPLES
    return np.stack(np.meshgrid(shares * camera.width, shares * camera.height), -1).reshape(-1, 2) - 0.5
