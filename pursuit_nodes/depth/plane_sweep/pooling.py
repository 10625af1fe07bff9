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
BINOMIAL = np.array([1, 2, 1], np.float32)


def add_baseline(total: np.ndarray, cost: np.ndarray) -> np.ndarray:
    """Add one baseline's `cost` (tunings, cells) to `total` (int16); a tuning out of view counts as a middling match.

    Returns uint8 (3, cells): the least cost, the mean one and the number of tunings in view.
    """
    unseen = (cost == OUT_OF_VIEW_COST).view(np.uint8)
    least, unseen_count = cost.min(0), unseen.sum(0, dtype=np.uint8)
    in_view = len(cost) - unseen_count
    summed = cost.sum(0, dtype=np.int16) - np.int16(OUT_OF_VIEW_COST) * unseen_count
    mean = (summed / np.maximum(in_view, 1)).astype(np.uint8)
    fallback = np.minimum(least.astype(np.int16) + UNSEEN_COST, mean).astype(np.uint8)
    total += cost - unseen * (OUT_OF_VIEW_COST - fallback)
    return np.stack([least, mean, in_view])


def pool_neighbours(cost: np.ndarray) -> np.ndarray:
    """A 3x3 binomial mean of each tuning of int16 (tunings, rows, columns)."""
    sums = [cv2.sepFilter2D(each, -1, BINOMIAL, BINOMIAL, borderType=cv2.BORDER_REPLICATE) for each in cost]
    return np.stack(sums) // 16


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


def find_peak(cost: np.ndarray, avoid: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
    """The best fractional tuning (float32) of each cell of int16 (tunings, cells), and its cost (int16).

    Tunings near `avoid` (float32, a tuning a cell) are passed over.
    """
    count, cells = cost.shape
    tunings, allowed = np.arange(count, dtype=np.int16)[:, None], cost
    if avoid is not None:
        near = np.abs(tunings - (avoid + 0.5).astype(np.int16)) < MIN_PEAK_DISTANCE_TUNINGS
        allowed = np.maximum(cost, near * np.int16(32767))
    least = allowed.min(0)
    best = count - ((allowed == least) * (count - tunings)).max(0)  # `argmin` is slow along the first axis
    neighbours = np.clip(best + np.array([[-1], [1]]), 0, count - 1)
    farther, nearer = cost.take(neighbours * cells + np.arange(cells)) - least
    # The tip of a V with equal slopes, which is how an absolute difference grows.
    offset = 0.5 * (farther - nearer) / np.maximum(np.maximum(farther, nearer), 1)
    return (best + offset.clip(-0.5, 0.5)).astype(np.float32), least
