"""The signs, gain and delay that best explain how the view turned after the head was told to."""

import math
from dataclasses import dataclass

import numpy as np

from pursuit_nodes.control.angle_history import AngleHistory

FITTED_DELAYS_S = np.arange(-0.06, 0.6, 0.004)  # below zero for images that are stamped early
DRIFT_MEMORY_S = 1.0  # slower changes are the mount's or the driver's drift
RIDGE_RAD = 1e-4  # keeps an axis that has not moved from being given any gain


@dataclass(frozen=True)
class LinearResponse:
    """`jacobian` (2, 2) takes a change of pan and tilt to the view's turn, left and down, `delay` seconds later.

    `explained` (2,) is the share of the view's variance on each axis that this accounts for.
    """

    jacobian: np.ndarray
    delay: float
    explained: np.ndarray


class HeadFit:
    """Least squares at every delay, from running sums. Add the head's angles to `angles`."""

    def __init__(self) -> None:
        self.angles = AngleHistory()
        self._mean: np.ndarray | None = None
        self._sums = np.zeros((len(FITTED_DELAYS_S), 4, 4))

    def observe(self, stamp: float, turn: np.ndarray, period: float) -> None:
        """At `stamp`, `period` seconds after the last frame, the view was `turn` (left, down; rad) off the keyframe."""
        signals = np.hstack([self.angles.at(stamp - FITTED_DELAYS_S), np.tile(turn, (len(FITTED_DELAYS_S), 1))])
        share = 1 - math.exp(-period / DRIFT_MEMORY_S)
        self._mean = signals if self._mean is None else self._mean + share * (signals - self._mean)
        moved = signals - self._mean
        self._sums += moved[:, :, None] * moved[:, None, :]

    def response(self) -> LinearResponse:
        sums = self._sums + RIDGE_RAD**2 * np.eye(4)
        jacobian = np.linalg.solve(sums[:, :2, :2], sums[:, :2, 2:])
        explained = (jacobian * sums[:, :2, 2:]).sum(1) / sums[:, [2, 3], [2, 3]]
        best = int(explained.sum(1).argmax())
        return LinearResponse(jacobian[best].T, float(FITTED_DELAYS_S[best]), explained[best])
