"""Motion energy tuned along the flow lines that the camera's motion predicts: one tuning for each inverse depth.

A tuning's response is kept as a mismatch, so the strongest response is the smallest number.
"""

import math

import numpy as np
from numba import njit

from pursuit_nodes.depth.patches import CELL, FRACTION_BITS, patch_difference
from pursuit_nodes.geometry.camera import Camera

TUNINGS = 32
# Tunings lie evenly in inverse depth for far things and evenly in its logarithm for near ones.
GROWTH = 0.115
# The tunings before this one are for things that recede, as nothing that stands still can.
AT_INFINITY = 2
TYPICAL_TUNING = 16
OUT_OF_VIEW = 255

KNEE = 1 / math.expm1(GROWTH * (TYPICAL_TUNING - AT_INFINITY))
_STEPS = 1 << FRACTION_BITS


def nearness_of(tuning: np.ndarray) -> np.ndarray:
    """Inverse depth, in units of the scene's typical one, of (fractional) tunings."""
    return KNEE * (np.exp(GROWTH * (tuning - AT_INFINITY)) - 1)


def flow_lines(camera: Camera, step: np.ndarray, typical: float) -> np.ndarray:
    """3x4 float32: takes (x, y, 1, nearness) of a pixel to its homogeneous place in an earlier frame.

    `step` is 4x4, from the present optical frame to the earlier one; `typical` is the inverse depth of nearness 1.
    """
    unproject = np.array(
        [
            [1 / camera.fx, 0, -camera.cx / camera.fx, 0],
            [0, 1 / camera.fy, -camera.cy / camera.fy, 0],
            [0, 0, 1, 0],
            [0, 0, 0, typical],
        ]
    )
    return (camera.matrix @ step[:3] @ unproject).astype(np.float32)


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def sweep(
    now: np.ndarray, then: np.ndarray, turned: np.ndarray, epipole: np.ndarray, nearness: np.ndarray, aside: np.ndarray
) -> np.ndarray:
    """The mismatch of each cell of `now` with `then` (both strips), uint8 (n, cells).

    A cell's centre lay at `turned` (3, cells) + nearness * `epipole` (3,) in `then`, homogeneously. `nearness`
    (n, cells) says where on that flow line each cell is tried, and `aside` (n,) how many pixels beside it. All float32.
    """
    trials, cells = nearness.shape
    height, width = now.shape[:2]
    mismatch = np.empty((trials, cells), np.uint8)
    corners, right, down = np.empty(cells, np.int32), np.empty(cells, np.int16), np.empty(cells, np.int16)
    zero, one, steps = np.float32(0), np.float32(1), np.float32(_STEPS)
    to_corner = np.float32((CELL - 1) / 2 - 0.5 / _STEPS)
    last_x, last_y = np.float32(width - CELL - 1 / _STEPS), np.float32(height - CELL)
    last_corner = np.uint32((height - CELL + 1) * width)
    ex, ey, ez = epipole
    for trial in range(trials):
        near, beside, out = nearness[trial], aside[trial], mismatch[trial]
        for cell in range(cells):
            shrink = one / max(turned[2, cell] + near[cell] * ez, np.float32(1e-3))
            x, y = (turned[0, cell] + near[cell] * ex) * shrink, (turned[1, cell] + near[cell] * ey) * shrink
            if beside != 0:
                along_x, along_y = ex - x * ez, ey - y * ez
                across = beside / np.sqrt(along_x * along_x + along_y * along_y + np.float32(1e-9))
                x, y = x - along_y * across, y + along_x * across
            x, y = x - to_corner, y - to_corner
            inside_x, inside_y = min(max(x, zero), last_x), min(max(y, zero), last_y)
            out[cell] = OUT_OF_VIEW * (abs(x - inside_x) + abs(y - inside_y) > one)
            fine_x, fine_y = np.int32(inside_x * steps), np.int32(inside_y * steps)
            # Capped again as an integer, so that not even a NaN reads outside the picture.
            corners[cell] = min(np.uint32((fine_y >> FRACTION_BITS) * width + (fine_x >> FRACTION_BITS)), last_corner)
            right[cell], down[cell] = fine_x & (_STEPS - 1), fine_y & (_STEPS - 1)
        cell = 0
        for row in range(0, height, CELL):
            for column in range(0, width, CELL):
                at = np.uint32(cell)
                out[at] |= patch_difference(now, row * width + column, then, corners[at], right[at], down[at]) >> 2
                cell += 1
    return mismatch
