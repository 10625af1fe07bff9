"""The plane sweep: each cell's response to each tuning, against one earlier frame.

A response is kept as a matching cost, so the strongest response is the smallest number.
"""

import numpy as np

from pursuit_nodes.depth.plane_sweep.patches import BATCH, FRACTION_BITS, add_differences
from pursuit_nodes.depth.retina import CELL_PX
from pursuit_nodes.kernels import kernel

OUT_OF_VIEW_COST = 255
_SUBPIXELS = 1 << FRACTION_BITS
_TWICE = 0x10001  # puts a weight in both halves of a word, which spreads over a vector at no cost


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
    cost, centres = np.empty((trials, cells), np.uint8), np.empty((2, cells), np.float32)
    places, columns = np.empty((5, cells), np.uint32), width // CELL_PX
    for trial in range(trials):
        out = cost[trial]
        _follow(turned, epipole, inverse_depth[trial], aside[trial], centres)
        _place(centres, width, height, places, out)
        for row in range(height // CELL_PX):
            for start in range(0, columns, BATCH):
                column = min(start, columns - BATCH)
                add_differences(out, row * columns + column, now, CELL_PX * (row * width + column), then, places)
    return cost


@kernel(fastmath=True, error_model="numpy")
def _follow(turned: np.ndarray, epipole: np.ndarray, near: np.ndarray, beside: float, centres: np.ndarray) -> None:
    """Write x and y of each cell's centre in the earlier frame to `centres` (2, cells)."""
    (ex, ey, ez), x, y = epipole, centres[0], centres[1]
    for cell in range(len(near)):
        shrink = np.float32(1) / max(turned[2, cell] + near[cell] * ez, np.float32(1e-3))
        x[cell], y[cell] = (turned[0, cell] + near[cell] * ex) * shrink, (turned[1, cell] + near[cell] * ey) * shrink
    for cell in range(len(near) if beside else 0):
        along_x, along_y = ex - x[cell] * ez, ey - y[cell] * ez
        across = beside / np.sqrt(along_x * along_x + along_y * along_y + np.float32(1e-9))
        x[cell], y[cell] = x[cell] - along_y * across, y[cell] + along_x * across


@kernel(fastmath=True)
def _place(centres: np.ndarray, width: int, height: int, places: np.ndarray, cost: np.ndarray) -> None:
    """Write each patch's `places`, as `add_differences` takes them, and a `cost` if it is out of view."""
    zero, steps, word = np.float32(0), np.float32(_SUBPIXELS), np.uint32
    to_corner = np.float32((CELL_PX - 1) / 2 - 0.5 / _SUBPIXELS)
    last_x, last_y = np.float32(width - CELL_PX - 1 / _SUBPIXELS), np.float32(height - CELL_PX)
    last_corner = word((height - CELL_PX + 1) * width)
    for cell in range(len(cost)):
        x, y = centres[0, cell] - to_corner, centres[1, cell] - to_corner
        inside_x, inside_y = min(max(x, zero), last_x), min(max(y, zero), last_y)
        cost[cell] = OUT_OF_VIEW_COST * (abs(x - inside_x) + abs(y - inside_y) > np.float32(1))
        fine_x, fine_y = word(np.int32(inside_x * steps)), word(np.int32(inside_y * steps))
        # Capped again as an integer, so that not even a NaN reads outside the picture.
        places[0, cell] = min(word((fine_y >> FRACTION_BITS) * width + (fine_x >> FRACTION_BITS)), last_corner)
        right, down = word(fine_x & (_SUBPIXELS - 1)), word((fine_y & (_SUBPIXELS - 1)) * _TWICE)
        left, up = word(_SUBPIXELS - right), word(_SUBPIXELS * _TWICE - down)
        places[1, cell], places[2, cell] = left * up, right * up
        places[3, cell], places[4, cell] = left * down, right * down
