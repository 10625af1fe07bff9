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


def tuning_of(nearness: np.ndarray) -> np.ndarray:
    return AT_INFINITY + np.log1p(nearness / KNEE) / GROWTH


def flow_lines(camera: Camera, step: np.ndarray, typical: float) -> np.ndarray:
    """3x4 float32: takes (x, y, 1, nearness) of a pixel to its homogeneous place in an earlier frame.

    `step` is 4x4, from the present optical frame to the earlier one; `typical` is the inverse depth of nearness 1.
    """
    matrix = camera.matrix
    turn = matrix @ step[:3, :3] @ np.linalg.inv(matrix)
    return np.column_stack([turn, typical * matrix @ step[:3, 3]]).astype(np.float32)


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def sweep(now: np.ndarray, then: np.ndarray, lines: np.ndarray, nearness: np.ndarray, aside: np.ndarray) -> np.ndarray:
    """The mismatch of each cell of `now` with `then` (both strips), uint8 (n, rows, columns).

    `nearness` (n, rows, columns) float32 says where on its flow line each cell is tried,
    and `aside` (n,) float32 how many pixels beside the line.
    """
    count, rows, columns = nearness.shape
    height, width = now.shape[:2]
    mismatch = np.empty((count, rows, columns), np.uint8)
    corner = np.empty(columns, np.int32)
    right, down = np.empty(columns, np.int16), np.empty(columns, np.int16)
    outside = np.empty(columns, np.uint8)
    middle, zero, steps = np.float32((CELL - 1) / 2), np.float32(0), np.float32(_STEPS)
    last_x, last_y = np.float32(width - CELL - 0.05), np.float32(height - CELL)
    (xx, xy, x0, ex), (yx, yy, y0, ey), (zx, zy, z0, ez) = lines[0], lines[1], lines[2]
    for row in range(rows):
        v = np.float32(row * CELL) + middle
        for trial in range(count):
            near, beside = nearness[trial, row], aside[trial]
            for column in range(columns):
                u = np.float32(np.int32(column * CELL)) + middle
                shrink = np.float32(1) / max(zx * u + zy * v + z0 + near[column] * ez, np.float32(1e-3))
                x = (xx * u + xy * v + x0 + near[column] * ex) * shrink
                y = (yx * u + yy * v + y0 + near[column] * ey) * shrink
                if beside != 0:
                    along_x, along_y = ex - x * ez, ey - y * ez
                    across = beside / np.sqrt(along_x * along_x + along_y * along_y + np.float32(1e-9))
                    x, y = x - along_y * across, y + along_x * across
                x, y = x - middle, y - middle
                inside_x, inside_y = min(max(x, zero), last_x), min(max(y, zero), last_y)
                outside[column] = OUT_OF_VIEW * (abs(x - inside_x) + abs(y - inside_y) > np.float32(1))
                fine_x, fine_y = (
                    np.int32(inside_x * steps + np.float32(0.5)),
                    np.int32(inside_y * steps + np.float32(0.5)),
                )
                corner[column] = (fine_y >> FRACTION_BITS) * np.int32(width) + (fine_x >> FRACTION_BITS)
                right[column], down[column] = fine_x & (_STEPS - 1), fine_y & (_STEPS - 1)
            out = mismatch[trial, row]
            for column in range(columns):
                at = (row * width + column) * CELL
                out[column] = (
                    patch_difference(now, at, then, corner[column], right[column], down[column]) >> 2
                ) | outside[column]
    return mismatch
