"""Odometry that freezes under fresh stamps. The pictures take about a metre to show that, and physics none."""

import math

import numpy as np

LEAST_SPEED_M_PER_S = 0.4  # from which no vehicle stops dead between two frames
SUSPICION_S = 1.5  # after which the pictures have shown whether it moved on


class FreezeCheck:
    def __init__(self) -> None:
        self._place: np.ndarray | None = None
        self._stamp, self._speed, self._frozen_at = 0.0, 0.0, -math.inf

    def is_frozen(self, stamp: float, body: np.ndarray | None) -> bool:
        """`body` is the odometry's own pose, 4x4."""
        last, elapsed = self._place, stamp - self._stamp
        self._place, self._stamp = None if body is None else body[:3, 3], stamp
        if last is None or self._place is None or elapsed <= 0:
            return False
        speed = math.dist(last, self._place) / elapsed
        if speed > 1e-6:
            self._frozen_at = -math.inf
        elif self._speed > LEAST_SPEED_M_PER_S:
            self._frozen_at = stamp
        self._speed = speed
        return 0 <= stamp - self._frozen_at < SUSPICION_S
