"""Aggregation of matching costs over baselines, neighbours and scanlines, and each cell's best tuning."""

import cv2
import numpy as np

from pursuit_nodes.depth.plane_sweep.sweep import OUT_OF_VIEW_COST
from pursuit_nodes.kernels import kernel

# Semi-global matching's P1 and P2, in costs summed over baselines: to move to the next tuning, and to jump to any.
SLOPE_COST = 80
JUMP_COST = 900
UNSEEN_COST = 18  # a tuning out of view counts as this much worse than the best in view, and at most as the mean
MIN_PEAK_DISTANCE_TUNINGS = 3  # between the best peak and the second


# This kernel, `pool_neighbours` and `find_peak` together save a tenth of the first stage's time over NumPy.
@kernel(error_model="numpy")
def add_baseline(total: np.ndarray, cost: np.ndarray) -> np.ndarray:
    """Add one baseline's `cost` (tunings, cells) to `total` (int16); a tuning out of view counts as a middling match.

    Returns uint8 (3, cells): the least cost, the mean one and the number of tunings in view.
    """
    tunings, cells = cost.shape
    summary, summed, fallback = np.zeros((3, cells), np.uint8), np.zeros(cells, np.int16), np.empty(cells, np.uint8)
    least, mean, in_view = summary[0], summary[1], summary[2]
    least[:] = OUT_OF_VIEW_COST
    for tuning in range(tunings):
        for cell in range(cells):
            value = cost[tuning, cell]
            least[cell] = min(least[cell], value)
            summed[cell] += value * (value != OUT_OF_VIEW_COST)
            in_view[cell] += value != OUT_OF_VIEW_COST
    for cell in range(cells):
        mean[cell] = np.float32(summed[cell]) / np.float32(max(in_view[cell], 1))
        fallback[cell] = min(least[cell] + UNSEEN_COST, mean[cell])
    for tuning in range(tunings):
        for cell in range(cells):
            value, instead = cost[tuning, cell], fallback[cell]
            total[tuning, cell] += instead if value == OUT_OF_VIEW_COST else value
    return summary


@kernel()
def pool_neighbours(cost: np.ndarray) -> np.ndarray:
    """A 3x3 binomial mean of each tuning of int16 (tunings, rows, columns)."""
    tunings, rows, columns = cost.shape
    pooled, sums = np.empty_like(cost), np.empty(columns + 2, np.int16)
    for tuning in range(tunings):
        for y in range(rows):
            above, below = max(y - 1, 0), min(y + 1, rows - 1)
            for x in range(columns):
                sums[x + 1] = cost[tuning, above, x] + 2 * cost[tuning, y, x] + cost[tuning, below, x]
            sums[0], sums[-1] = sums[1], sums[-2]
            for x in range(columns):
                pooled[tuning, y, x] = np.int16(sums[x] + 2 * sums[x + 1] + sums[x + 2]) >> 4
    return pooled


def pool_scanlines(cost: np.ndarray) -> np.ndarray:
    """Semi-global matching (Hirschmüller 2008) in four directions, on int16 (tunings, rows, columns)."""
    tunings, rows, columns = cost.shape
    # Each pass runs down the middle axis and is vectorised over the last, so the picture is turned for the second.
    down = _both_ways(cost)
    turned = cv2.transpose(cost.reshape(-1, columns)).reshape(columns, tunings, rows)
    across = _both_ways(turned.transpose(1, 0, 2).copy()).transpose(1, 0, 2).copy()
    return down + cv2.transpose(across.reshape(columns, -1)).reshape(cost.shape)


@kernel()
def _both_ways(cost: np.ndarray) -> np.ndarray:
    tunings, steps, lanes = cost.shape
    pooled = np.zeros((tunings, steps, lanes), np.int16)
    for backward in range(2):
        before, after = np.zeros((tunings, lanes), np.int16), np.zeros((tunings, lanes), np.int16)
        best_before, best = np.zeros(lanes, np.int16), np.zeros(lanes, np.int16)
        for count in range(steps):
            step = steps - 1 - count if backward else count
            for lane in range(lanes):
                best_before[lane], best[lane] = best[lane], 32767
            for tuning in range(tunings):
                farther, nearer = max(tuning - 1, 0), min(tuning + 1, tunings - 1)
                for lane in range(lanes):
                    slope = np.int16(min(before[farther, lane], before[nearer, lane]) + SLOPE_COST)
                    way = min(min(before[tuning, lane], slope), np.int16(best_before[lane] + JUMP_COST))
                    path_cost = np.int16(cost[tuning, step, lane] + way - best_before[lane])
                    after[tuning, lane] = path_cost
                    best[lane] = min(best[lane], path_cost)
                    pooled[tuning, step, lane] += path_cost
            before, after = after, before
    return pooled


@kernel(error_model="numpy")
def find_peak(cost: np.ndarray, avoid: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
    """The best fractional tuning (float32) of each cell of int16 (tunings, cells), and its cost (int16).

    Tunings near `avoid` (float32, a tuning a cell) are passed over.
    """
    tunings, cells = cost.shape
    least, best, peak = np.full(cells, 32767, np.int16), np.zeros(cells, np.int16), np.empty(cells, np.float32)
    avoided = np.full(cells, -tunings, np.int16) if avoid is None else (avoid + np.float32(0.5)).astype(np.int16)
    for tuning in range(tunings):
        for cell in range(cells):
            value, old, chosen = cost[tuning, cell], least[cell], best[cell]
            better = (value < old) & (np.int16(abs(np.int16(tuning - avoided[cell]))) >= MIN_PEAK_DISTANCE_TUNINGS)
            least[cell], best[cell] = value if better else old, np.int16(tuning) if better else chosen
    for cell in range(cells):
        tuning = best[cell]
        farther = cost[max(tuning - 1, 0), cell] - least[cell]
        nearer = cost[min(tuning + 1, tunings - 1), cell] - least[cell]
        # The tip of a V with equal slopes, which is how an absolute difference grows.
        peak[cell] = tuning + min(max(0.5 * (farther - nearer) / max(farther, nearer, 1), -0.5), 0.5)
    return peak, least
