"""The field's usual measures of a depth map against the truth."""

from typing import NamedTuple

import cv2
import numpy as np

MIN_SCORED_DEPTH_M = 0.1
MAX_SCORED_DEPTH_M = 80.0


class DepthErrors(NamedTuple):
    """`abs_rel` counts each pixel's relative error up to 1, and a NaN as 1; `delta1` counts a NaN as a miss.

    The others are over the pixels that have an estimate, which are `coverage` of those scored.
    """

    abs_rel: float
    delta1: float
    coverage: float
    delta2: float
    delta3: float
    rmse: float
    rmse_log: float
    r2: float


def scored_pixels(truth: np.ndarray) -> np.ndarray:
    """A mask of where the truth is known and within 80 m."""
    return (truth > 0) & (truth <= MAX_SCORED_DEPTH_M)


def scored_pairs(depth: np.ndarray, truth: np.ndarray, rescale: bool = False) -> tuple[np.ndarray, np.ndarray]:
    """Estimates and truths, (n,) each, at the scored pixels. `depth` may be of any size.

    `rescale` first brings relative depth to the truth's median. Estimates are clipped to 0.1-80 m; NaN stays.
    """
    scored = scored_pixels(truth)
    depth, truth = resized_like(depth, truth)[scored], truth[scored]
    known = ~np.isnan(depth)
    if rescale and known.any() and np.isfinite(middle := np.median(depth[known])):
        depth = depth * (np.median(truth[known]) / middle)
    return np.clip(depth, MIN_SCORED_DEPTH_M, MAX_SCORED_DEPTH_M), truth


def relative_errors(depth: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Of `scored_pairs`: each up to 1, and 1 for a NaN."""
    return np.fmin(np.abs(depth - truth) / truth, 1)


def resized_like(image: np.ndarray, truth: np.ndarray) -> np.ndarray:
    return cv2.resize(image, truth.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)


def depth_errors(depth: np.ndarray, truth: np.ndarray, rescale: bool = False) -> DepthErrors | None:
    """None if the truth has no pixel to score."""
    depth, truth = scored_pairs(depth, truth, rescale)
    if not truth.size:
        return None
    ratio, known = np.maximum(depth / truth, truth / depth), ~np.isnan(depth)
    overall = relative_errors(depth, truth).mean(), (ratio < 1.25).mean(), known.mean()
    rest = [np.nan] * 5
    if known.any():
        ratio, squared, spread = ratio[known], np.mean((depth - truth)[known] ** 2), truth[known].var()
        deltas = [(ratio < 1.25**power).mean() for power in (2, 3)]
        rest = [*deltas, squared**0.5, np.mean(np.log(ratio) ** 2) ** 0.5, 1 - squared / spread if spread else np.nan]
    return DepthErrors(*map(float, (*overall, *rest)))
