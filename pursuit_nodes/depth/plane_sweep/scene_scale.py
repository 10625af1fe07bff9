"""The scene's inverse depth: a quantile of what is in view.

The tunings are in units of it, so a room and a valley look alike to the DBN.
"""

import math

import numpy as np

from pursuit_nodes.depth.plane_sweep.tunings import INFINITY_TUNING, inverse_depth_of
from pursuit_nodes.geometry.quantile import quantile

INITIAL_PER_M = 1 / 5
RANGE_PER_M = (1e-4, 1e2)
SCENE_QUANTILE = 0.6
# Plain ground nearby has few features, so this quantile of theirs may be at most this many times the scene's.
NEAR_QUANTILE = 0.95
MAX_NEAR_RATIO = 2.3
NEAR_PEAK_QUANTILE = 0.8  # the same for the peaks, of which more are false
MIN_DEPTH_POINTS = 12
FEATURE_RATIO_RANGE = (0.8, 2.5)  # multiples of the features' value; false peaks could lead the estimate anywhere


def clamp_to_features(scene_inverse_depth: float, depths: np.ndarray) -> float:
    """Bring it near the depths (n,) of the tracked features, if there are enough."""
    inverse_depths = 1 / depths[np.isfinite(depths) & (depths > 0)]
    if len(inverse_depths) < MIN_DEPTH_POINTS:
        return scene_inverse_depth
    tracked = quantile(inverse_depths, SCENE_QUANTILE)
    farthest = FEATURE_RATIO_RANGE[0] * max(tracked, quantile(inverse_depths, NEAR_QUANTILE) / MAX_NEAR_RATIO)
    return max(min(scene_inverse_depth, FEATURE_RATIO_RANGE[1] * tracked), farthest)


def update_from_peaks(scene_inverse_depth: float, peak: np.ndarray) -> float:
    """Move it halfway to where the last sweep's `peak` tunings put the scene."""
    finite = peak[peak > INFINITY_TUNING + 1]
    if len(finite) > peak.size / 10:
        found = inverse_depth_of(finite)
        near = quantile(found, NEAR_PEAK_QUANTILE) / MAX_NEAR_RATIO
        scene_inverse_depth *= math.sqrt(max(quantile(found, SCENE_QUANTILE), near))
    return min(max(scene_inverse_depth, RANGE_PER_M[0]), RANGE_PER_M[1])
