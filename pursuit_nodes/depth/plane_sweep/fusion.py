"""Fusion in time: an earlier map is warped to the new viewpoint and weighed against the new one.

A map is float32 (3, h, w): inverse depth, its expected relative error, and the probability of sky.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from pursuit_nodes.depth.plane_sweep.packets import Viewpoint
from pursuit_nodes.geometry.flow import flow_lines
from pursuit_nodes.geometry.poses import inverse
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
        return (self.viewpoint.epoch, self.viewpoint.camera) == (view.epoch, view.camera) and self.stamp <= stamp

    def seen_from(self, view: Viewpoint, stamp: float, guess: np.ndarray) -> np.ndarray:
        """The map as it would look from `view`. `guess` (h, w) is the inverse depth at which to start looking."""
        lines = flow_lines(view.camera, inverse(self.viewpoint.pose) @ view.pose)
        noise = VARIANCE_PER_SCENE_DEPTH * view.distance_to(self.viewpoint) + VARIANCE_PER_S * (stamp - self.stamp)
        # Where a pixel was depends on its depth, so look once by the guess and again by what was found there.
        found = _sample(self.fused[0], _places(lines, guess))
        places = _places(lines, _inverse_depth_now(lines, found))
        inverse_depth, error, sky = (_sample(layer, places) for layer in self.fused)
        return np.stack([_inverse_depth_now(lines, inverse_depth), _propagated_error(error, places, noise), sky])


@kernel(fastmath=True, error_model="numpy")
def merge(old: np.ndarray, new: np.ndarray, scene_inverse_depth: float) -> np.ndarray:
    """The inverse-variance mean of two maps. Where they disagree, the new one weighs more and the variance rises."""
    fused = np.empty_like(new)
    one, far = np.float32(1), np.float32(INNOVATION_FLOOR_SHARE * scene_inverse_depth)
    for y in range(new.shape[1]):
        for x in range(new.shape[2]):
            change = new[0, y, x] - old[0, y, x]
            innovation = (change / (max(new[0, y, x], old[0, y, x]) + far)) ** 2
            old_variance, new_variance = old[1, y, x] ** 2, new[1, y, x] ** 2
            kept = new_variance / (
                new_variance
                + old_variance / np.float32(MAX_INDEPENDENT_MAPS)
                + np.float32(PRIOR_INNOVATION_GAIN) * innovation
            )
            variance = new_variance + kept * (min(old_variance, one) - new_variance)
            fused[0, y, x] = new[0, y, x] - kept * change
            fused[1, y, x] = np.sqrt(
                variance + np.float32(POSTERIOR_INNOVATION_GAIN) * kept * (one - kept) * innovation
            )
            fused[2, y, x] = new[2, y, x] + kept * (old[2, y, x] - new[2, y, x])
    return fused


def _sample(layer: np.ndarray, places: np.ndarray) -> np.ndarray:
    return cv2.remap(layer, places[0], places[1], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


@kernel(fastmath=True, error_model="numpy")
def _places(lines: np.ndarray, inverse_depth: np.ndarray) -> np.ndarray:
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


@kernel(fastmath=True, error_model="numpy")
def _propagated_error(error: np.ndarray, places: np.ndarray, noise: float) -> np.ndarray:
    height, width = error.shape
    propagated = np.empty_like(error)
    for row in range(height):
        for column in range(width):
            x, y = places[0, row, column], places[1, row, column]
            inside = (x > -1) & (x < np.float32(width)) & (y > -1) & (y < np.float32(height))
            grown = np.sqrt(error[row, column] ** 2 + np.float32(noise))
            propagated[row, column] = grown if inside else np.float32(UNKNOWN_ERROR)
    return propagated
