"""Fusion in time: an earlier map is warped to the new viewpoint and weighed against the new one.

A map is float32 (3, h, w): inverse depth, its expected relative error, and the probability of sky.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from pursuit_nodes.depth.plane_sweep.packets import Viewpoint
from pursuit_nodes.kernels import kernel

UNKNOWN_ERROR = 1e3  # marks a pixel that nothing is known of
# Process noise: what a pixel's relative variance gains for each scene depth travelled, and for each second.
VARIANCE_PER_SCENE_DEPTH = 0.005
VARIANCE_PER_S = 0.0002
MAX_INDEPENDENT_MAPS = 3.0  # that the fused map counts as, since successive maps share most of their error
# The squared innovation is added to the earlier map's variance, and to the result's, with these gains.
PRIOR_INNOVATION_GAIN = 0.1
POSTERIOR_INNOVATION_GAIN = 4.0
INNOVATION_FLOOR_SHARE = 0.1  # innovations are relative to inverse depth plus this share of the scene's


@dataclass(frozen=True)
class FusedMap:
    stamp: float
    viewpoint: Viewpoint
    fused: np.ndarray

    def precedes(self, view: Viewpoint, stamp: float) -> bool:
        """Whether it is an earlier map of the same camera and epoch."""
        return view.compares_with(self.viewpoint) and self.stamp <= stamp

    def seen_from(self, view: Viewpoint, stamp: float, guess: np.ndarray) -> np.ndarray:
        """The map as it would look from `view`. `guess` (h, w) is the inverse depth at which to start looking."""
        lines = view.lines_to(self.viewpoint)
        noise = VARIANCE_PER_SCENE_DEPTH * view.distance_to(self.viewpoint) + VARIANCE_PER_S * (stamp - self.stamp)
        # Where a pixel was depends on its depth, so look once by the guess and again by what was found there.
        found = sample(self.fused[0], warp_places(lines, guess))
        places = warp_places(lines, _inverse_depth_now(lines, found))
        inverse_depth, error, sky = (sample(layer, places) for layer in self.fused)
        x, y = places
        inside = (x > -1) & (x < view.camera.width) & (y > -1) & (y < view.camera.height)
        error = np.where(inside, np.sqrt(error**2 + np.float32(noise)), np.float32(UNKNOWN_ERROR))
        return np.stack([_inverse_depth_now(lines, inverse_depth), error, sky])


def merge(old: np.ndarray, new: np.ndarray, scene_inverse_depth: float) -> np.ndarray:
    """The inverse-variance mean of two maps. Where they disagree, the new one weighs more and the variance rises."""
    (old_inverse, old_error, old_sky), (new_inverse, new_error, new_sky) = old, new
    change, floor = new_inverse - old_inverse, np.float32(INNOVATION_FLOOR_SHARE * scene_inverse_depth)
    innovation = (change / (np.maximum(new_inverse, old_inverse) + floor)) ** 2
    old_variance, new_variance = old_error**2, new_error**2
    kept = new_variance / (new_variance + old_variance / MAX_INDEPENDENT_MAPS + PRIOR_INNOVATION_GAIN * innovation)
    variance = new_variance + kept * (np.minimum(old_variance, 1) - new_variance)
    variance += POSTERIOR_INNOVATION_GAIN * kept * (1 - kept) * innovation
    return np.stack([new_inverse - kept * change, np.sqrt(variance), new_sky + kept * (old_sky - new_sky)])


def sample(layer: np.ndarray, places: np.ndarray) -> np.ndarray:
    return cv2.remap(layer, places[0], places[1], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


# These two kernels save 32 % of the third stage's time over NumPy.
@kernel(fastmath=True, error_model="numpy")
def warp_places(lines: np.ndarray, inverse_depth: np.ndarray) -> np.ndarray:
    """x and y (2, h, w) of each pixel in the earlier map; just outside it, if it was not in view."""
    height, width = inverse_depth.shape
    places = np.empty((2, height, width), np.float32)
    (xx, xy, x0, ex), (yx, yy, y0, ey), (zx, zy, z0, ez) = lines[0], lines[1], lines[2]
    outside = np.float32(-2)
    for row in range(height):
        for column in range(width):
            x, y, near = np.float32(np.int32(column)), np.float32(row), inverse_depth[row, column]
            z = zx * x + zy * y + z0 + near * ez
            shrink = np.float32(1) / max(z, np.float32(0.05))
            u = min(max((xx * x + xy * y + x0 + near * ex) * shrink, outside), np.float32(width + 1))
            places[0, row, column] = u if z > np.float32(0.05) else outside
            v = min(max((yx * x + yy * y + y0 + near * ey) * shrink, outside), np.float32(height + 1))
            places[1, row, column] = v
    return places


@kernel(fastmath=True, error_model="numpy")
def _inverse_depth_now(lines: np.ndarray, earlier: np.ndarray) -> np.ndarray:
    """The inverse depth now, of things along each pixel's ray that had the inverse depth `earlier` then."""
    now = np.empty_like(earlier)
    zx, zy, z0, ez = lines[2]
    for row in range(earlier.shape[0]):
        for column in range(earlier.shape[1]):
            near = earlier[row, column]
            turned = max(zx * np.float32(np.int32(column)) + zy * np.float32(row) + z0, np.float32(0.05))
            now[row, column] = near * turned / max(np.float32(1) - near * ez, np.float32(0.2))
    return now
