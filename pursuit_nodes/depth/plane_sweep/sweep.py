"""The plane sweep: each cell's response to each tuning, against one earlier frame.

A response is kept as a matching cost, so the strongest response is the smallest number.
"""

import numpy as np

from pursuit_nodes.depth.plane_sweep.patches import FRACTION_BITS, patch_difference
from pursuit_nodes.depth.retina import CELL_PX
from pursuit_nodes.kernels import kernel

OUT_OF_VIEW_COST = 255
_SUBPIXELS = 1 << FRACTION_BITS


@kernel(fastmath=True, error_model="numpy")
def sweep(
    now: np.ndarray,
    then: np.ndarray,
    turned: np.ndarray,
    epipole: np.ndarray,
    inverse_depth: np.ndarray,
    aside: np.ndarray,
) -> np.ndarray:
    """The cost of each cell of `now` with `then` (both strips), uint8 (n, cells).

    A cell's centre lay at `turned` (3, cells) + inverse depth * `epipole` (3,) in `then`, homogeneously.
    `inverse_depth` (n, cells) says where on that flow line each cell is tried, and `aside` (n,) how many pixels
    beside it. All float32.
    """
    trials, cells = inverse_depth.shape
    height, width = now.shape[:2]
    cost = np.empty((trials, cells), np.uint8)
    corners, right, down = np.empty(cells, np.int32), np.empty(cells, np.int16), np.empty(cells, np.int16)
    zero, one, steps = np.float32(0), np.float32(1), np.float32(_SUBPIXELS)
    to_corner = np.float32((CELL_PX - 1) / 2 - 0.5 / _SUBPIXELS)
    last_x, last_y = np.float32(width - CELL_PX - 1 / _SUBPIXELS), np.float32(height - CELL_PX)
    last_corner = np.uint32((height - CELL_PX + 1) * width)
    ex, ey, ez = epipole
    for trial in range(trials):
        near, beside, out = inverse_depth[trial], aside[trial], cost[trial]
        for cell in range(cells):
            shrink = one / max(turned[2, cell] + near[cell] * ez, np.float32(1e-3))
            x, y = (turned[0, cell] + near[cell] * ex) * shrink, (turned[1, cell] + near[cell] * ey) * shrink
            if beside != 0:
                along_x, along_y = ex - x * ez, ey - y * ez
                across = beside / np.sqrt(along_x * along_x + along_y * along_y + np.float32(1e-9))
                x, y = x - along_y * across, y + along_x * across
            x, y = x - to_corner, y - to_corner
            inside_x, inside_y = min(max(x, zero), last_x), min(max(y, zero), last_y)
            out[cell] = OUT_OF_VIEW_COST * (abs(x - inside_x) + abs(y - inside_y) > one)
            fine_x, fine_y = np.int32(inside_x * steps), np.int32(inside_y * steps)
            # Capped again as an integer, so that not even a NaN reads outside the picture.
            corners[cell] = min(np.uint32((fine_y >> FRACTION_BITS) * width + (fine_x >> FRACTION_BITS)), last_corner)
            right[cell], down[cell] = fine_x & (_SUBPIXELS - 1), fine_y & (_SUBPIXELS - 1)
        cell = 0
        for row in range(0, height, CELL_PX):
            for column in range(0, width, CELL_PX):
                at = np.uint32(cell)
                out[at] |= patch_difference(now, row * width + column, then, corners[at], right[at], down[at]) >> 2
                cell += 1
    return cost
