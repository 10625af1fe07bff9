"""A depth map's points as a planar scan around the body."""

import math

import numpy as np

BEARINGS = 360  # from behind, counter-clockwise
RANGE_M = (0.05, 80.0)
HORIZON_RAD = math.radians(3)  # sky this low means that nothing stands on that bearing


def scan_ranges(points: np.ndarray, sky: np.ndarray, mount: np.ndarray, heights: tuple[float, ...]) -> np.ndarray:
    """Metres to the nearest point on each bearing: NaN where unseen, +Inf where the view is clear to the horizon.

    `points` and the rays to the `sky` are (n, 3) in the optical frame, which `mount` (4x4) places in the body's.
    Only points between these `heights` above the camera count.
    """
    ranges = np.full(BEARINGS, np.nan)
    sky, points = sky @ mount[:3, :3].T, points @ mount[:3, :3].T
    ranges[_bearings(sky[sky[:, 2] < HORIZON_RAD * np.hypot(sky[:, 0], sky[:, 1])])] = np.inf
    points = points[(heights[0] <= points[:, 2]) & (points[:, 2] <= heights[1])] + mount[:3, 3]
    np.fmin.at(ranges, _bearings(points), np.hypot(points[:, 0], points[:, 1]))
    ranges[ranges > RANGE_M[1]] = np.inf
    return ranges


def _bearings(points: np.ndarray) -> np.ndarray:
    return np.round((np.arctan2(points[:, 1], points[:, 0]) + math.pi) / (math.tau / BEARINGS)).astype(int) % BEARINGS
