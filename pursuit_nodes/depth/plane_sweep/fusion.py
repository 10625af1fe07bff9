"""Fusion in time: an earlier map is carried to the new viewpoint and weighed against the new one.

A map is float32 (3, h, w): inverse depth, its expected relative error, and the probability of sky.
"""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from pursuit_nodes.depth.plane_sweep.packets import Viewpoint
from pursuit_nodes.geometry.flow import flow_lines
from pursuit_nodes.geometry.poses import inverse
from pursuit_nodes.kernels import kernel

# The expected error of a pixel that nothing is known of.
UNKNOWN = 1e3
# What a remembered pixel's squared error gains for each typical depth travelled, and for each second.
WEAR_BY_TRAVEL, WEAR_BY_SECOND = 0.005, 0.0002
# Successive maps share most of their error, so the memory counts for no more than this many new maps.
MEMORY = 3.0
# How much of a difference between the two is blamed on the memory, and how much stays as doubt of the result.
BLAME, DOUBT = 0.1, 4.0
# Differences are relative to inverse depth plus this share of the typical one.
FAR = 0.1


@dataclass(frozen=True)
class Memory:
    stamp: float
    viewpoint: Viewpoint
    fused: np.ndarray

    def travel_to(self, view: Viewpoint) -> float:
        """In typical depths."""
        return math.dist(self.viewpoint.pose[:3, 3], view.pose[:3, 3]) * view.typical

    def seen_from(self, view: Viewpoint, stamp: float, guess: np.ndarray) -> np.ndarray:
        """The map as it would look from `view`. `guess` (h, w) is the inverse depth at which to start looking."""
        lines = flow_lines(view.camera, inverse(self.viewpoint.pose) @ view.pose)
        wear = WEAR_BY_TRAVEL * self.travel_to(view) + WEAR_BY_SECOND * (stamp - self.stamp)
        # Where a pixel was depends on its depth, so look once by the guess and again by what was found there.
        found = _sample(self.fused[0], _places(lines, guess))
        places = _places(lines, _carried(lines, found))
        inverse_depth, error, sky = (_sample(layer, places) for layer in self.fused)
        return np.stack([_carried(lines, inverse_depth), _worn(error, places, wear), sky])


@kernel(fastmath=True, error_model="numpy")
def merge(old: np.ndarray, new: np.ndarray, typical: float) -> np.ndarray:
    """The two maps weighed by their errors. Where they disagree, the new one gains and the result is less sure."""
    fused = np.empty_like(new)
    one, far = np.float32(1), np.float32(FAR * typical)
    for y in range(new.shape[1]):
        for x in range(new.shape[2]):
            change = new[0, y, x] - old[0, y, x]
            apart = (change / (max(new[0, y, x], old[0, y, x]) + far)) ** 2
            old_variance, new_variance = old[1, y, x] ** 2, new[1, y, x] ** 2
            kept = new_variance / (new_variance + old_variance / np.float32(MEMORY) + np.float32(BLAME) * apart)
            variance = new_variance + kept * (min(old_variance, one) - new_variance)
            fused[0, y, x] = new[0, y, x] - kept * change
            fused[1, y, x] = np.sqrt(variance + np.float32(DOUBT) * kept * (one - kept) * apart)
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
            places[1, row, column] = min(
                max((yx * x + yy * y + y0 + near * ey) * shrink, outside), np.float32(height + 1)
            )
    return places


@kernel(fastmath=True, error_model="numpy")
def _carried(lines: np.ndarray, earlier: np.ndarray) -> np.ndarray:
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
def _worn(error: np.ndarray, places: np.ndarray, wear: float) -> np.ndarray:
    height, width = error.shape
    worn = np.empty_like(error)
    for row in range(height):
        for column in range(width):
            x, y = places[0, row, column], places[1, row, column]
            inside = (x > -1) & (x < np.float32(width)) & (y > -1) & (y < np.float32(height))
            grown = np.sqrt(error[row, column] ** 2 + np.float32(wear))
            worn[row, column] = grown if inside else np.float32(UNKNOWN)
    return worn
