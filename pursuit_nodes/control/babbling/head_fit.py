"""The signs, gain and delay that best explain how the view turned after the head was told to."""

from dataclasses import dataclass

import numpy as np

from pursuit_nodes.control.following.head_path import LAGS, Series, fade

DRIFT_MEMORY = 1.0  # seconds; slower changes are the mount's or the driver's drift
LEAST_MOTION = 1e-4  # rad; keeps an axis that has not moved from being given any gain


@dataclass(frozen=True)
class HeadResponse:
    """`turns` (2, 2) takes a change of pan and tilt to the view's turn, left and down, `delay` seconds later.

    `explained` (2,) is the share of the view's motion on each axis that this accounts for.
    """

    turns: np.ndarray
    delay: float
    explained: np.ndarray


class HeadFit:
    """Least squares at every delay, from running sums. Add the head's angles to `angles`."""

    def __init__(self) -> None:
        self.angles = Series()
        self._mean: np.ndarray | None = None
        self._sums = np.zeros((len(LAGS), 4, 4))

    def observe(self, stamp: float, turn: np.ndarray, period: float) -> None:
        """At `stamp`, `period` seconds after the last frame, the view stood `turn` (left, down; rad) from the first."""
        signals = np.hstack([self.angles.at(stamp - LAGS), np.tile(turn, (len(LAGS), 1))])
        self._mean = signals if self._mean is None else self._mean + fade(period, DRIFT_MEMORY) * (signals - self._mean)
        moved = signals - self._mean
        self._sums += moved[:, :, None] * moved[:, None, :]

    def response(self) -> HeadResponse:
        sums = self._sums + LEAST_MOTION**2 * np.eye(4)
        turns = np.linalg.solve(sums[:, :2, :2], sums[:, :2, 2:])
        explained = (turns * sums[:, :2, 2:]).sum(1) / sums[:, [2, 3], [2, 3]]
        best = int(explained.sum(1).argmax())
        return HeadResponse(turns[best].T, float(LAGS[best]), explained[best])
