"""How a scan is laid out, for ROS and for an autopilot."""

import math

import numpy as np

BEARINGS = 360  # from behind, counter-clockwise
BEARING_RAD = math.tau / BEARINGS
ANGLES_RAD = -math.pi + BEARING_RAD * np.arange(BEARINGS)
RANGE_M = (0.05, 80.0)
SECTORS = 72  # as many as MAVLink's OBSTACLE_DISTANCE holds
CLEAR_M = RANGE_M[1] + 0.02  # MAVROS sends +Inf as unknown, and just past the range as clear


def autopilot_sectors(ranges: np.ndarray) -> np.ndarray:
    """A scan as `SECTORS`, clockwise from ahead.

    Each reaches to the middle of its neighbours, since some PX4 releases read only every other one.
    """
    width = BEARINGS // SECTORS
    within = BEARINGS // 2 - width * np.arange(SECTORS)[:, None] + np.arange(-width, width + 1)
    return np.minimum(np.fmin.reduce(ranges[within % BEARINGS], axis=1), CLEAR_M)
