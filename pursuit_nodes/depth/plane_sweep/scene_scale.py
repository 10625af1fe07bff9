"""The scene's typical inverse depth. The tunings lie around it, so a room and a valley look alike to the DBN."""

import math

import numpy as np

from pursuit_nodes.depth.plane_sweep.tunings import AT_INFINITY, nearness_of
from pursuit_nodes.geometry.quantile import quantile

FIRST_GUESS = 1 / 5
LIMITS = (1e-4, 1e2)
# It is this quantile of what is seen.
TYPICAL = 0.6
# Features shun plain ground nearby, so the nearest few must be no more than HEADROOM times as near as it.
NEAREST, HEADROOM = 0.95, 2.3
ENOUGH_POINTS = 12
# It stays within these multiples of the features', since false peaks could lead it anywhere.
LEASH = (0.8, 2.5)


def leashed(typical: float, depths: np.ndarray) -> float:
    """Brought near the depths (n,) of the tracked features, if there are enough."""
    inverse_depths = 1 / depths[np.isfinite(depths) & (depths > 0)]
    if len(inverse_depths) < ENOUGH_POINTS:
        return typical
    tracked = quantile(inverse_depths, TYPICAL)
    farthest = LEASH[0] * max(tracked, quantile(inverse_depths, NEAREST) / HEADROOM)
    return max(min(typical, LEASH[1] * tracked), farthest)


def followed(typical: float, peak: np.ndarray) -> float:
    """Moved halfway to where the last sweep's `peak` tunings put the scene."""
    grounded = peak[peak > AT_INFINITY + 1]
    if len(grounded) > peak.size / 10:
        typical *= math.sqrt(quantile(nearness_of(grounded), TYPICAL))
    return min(max(typical, LIMITS[0]), LIMITS[1])
