"""The scene's typical inverse depth. The tunings lie around it, so a room and a valley look alike to the DBN."""

import math

import numpy as np

from pursuit_nodes.depth.sweep import AT_INFINITY, nearness_of

FIRST_GUESS = 1 / 5
LIMITS = (1e-4, 1e2)
# It is this quantile of what is seen, unless that would leave the nearest tenth over HEADROOM times as near.
TYPICAL, NEAREST, HEADROOM = 0.6, 0.9, 2.2
ENOUGH_POINTS = 12
# It stays within these multiples of the tracked features', which shun the plain ground nearby.
LEASH = (0.4, 8.0)


def leashed(typical: float, depths: np.ndarray) -> float:
    """Brought near the depths (n,) of the tracked features, if there are enough."""
    depths = depths[np.isfinite(depths) & (depths > 0)]
    if len(depths) < ENOUGH_POINTS:
        return typical
    tracked = _typical_of(1 / depths)
    return min(max(typical, LEASH[0] * tracked), LEASH[1] * tracked)


def followed(typical: float, peak: np.ndarray) -> float:
    """Moved halfway to where the last sweep's `peak` tunings put the scene."""
    grounded = peak[peak > AT_INFINITY + 1]
    if len(grounded) > peak.size / 10:
        typical *= math.sqrt(_typical_of(nearness_of(grounded)))
    return min(max(typical, LIMITS[0]), LIMITS[1])


def _typical_of(values: np.ndarray) -> float:
    ordered = np.sort(values)
    return float(max(ordered[int(TYPICAL * len(values))], ordered[int(NEAREST * len(values))] / HEADROOM))
