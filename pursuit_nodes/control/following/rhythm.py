"""Continues a target's path by linear prediction, which learns any mix of swings from a few seconds."""

import math
from typing import NamedTuple

import numpy as np

WINDOW = 300  # frames that are fitted
MEMORY = 8.0  # seconds over which they fade
FEWEST = 24  # frames before the first fit
ORDER = 45  # frames that a forecast reads,
ORDER_SHARE = 0.6  # but no more than this share of all
SHORTEST_PERIOD = 1 / 120
LEAST_RIDGE = 1e-6  # rad^2
GAP = 3.5  # periods between frames across which a surprise tells only the position
AROUND = np.array([-0.5, 0.0, 0.5])  # periods; the outer two give the rate


class Continuation(NamedTuple):
    """`path` is pan + i tilt (rad) at `times`, a `period` apart; `echo` is how it would answer a unit surprise."""

    period: float
    times: np.ndarray
    path: np.ndarray
    echo: np.ndarray

    def at(self, time: float) -> np.ndarray:
        """Direction and rate (2, 2)."""
        before, direction, after = np.interp(time + AROUND * self.period, self.times, self.path).tolist()
        return np.array([direction, (after - before) / self.period]).view(float).reshape(2, 2)

    def corrected(self, time: float, direction: np.ndarray, jumped: bool) -> "Continuation":
        """By the next frame, without a new fit."""
        surprise = complex(*direction.tolist()) - np.interp(time, self.times, self.path)
        if not jumped and time - self.times[0] < GAP * self.period:
            surprise = self.echo * (surprise / max(np.interp(time, self.times, self.echo), 1.0))
        return Continuation(self.period, self.times, self.path + surprise, self.echo)


class Rhythm:
    """Fits each step of the path to the steps before it, forwards and backwards in time, on both axes at once.

    Signals are (channels, 2), and the direction is a blend of them.
    """

    def __init__(self, time: float, signals: np.ndarray) -> None:
        self._times, self._signals = np.array([time]), signals[None]

    def add(self, time: float, signals: np.ndarray, jump: np.ndarray) -> None:
        """The past is moved by the `jump` (2,) that the first signal has just made, so that the path stays smooth."""
        self._times = np.append(self._times[1 - WINDOW :], time)
        self._signals = np.concatenate([self._signals[1 - WINDOW :], signals[None]])
        self._signals[:-1, 0] += jump

    def continuation(self, blend: np.ndarray, seconds: float) -> Continuation | None:
        """From the last frame on; None while there are too few."""
        if len(self._times) < FEWEST:
            return None
        ages = self._times - self._times[-1]
        period = max(float(np.median(np.diff(ages))), SHORTEST_PERIOD)
        count = min(max(round(-ages[0] / period) + 1, FEWEST), WINDOW)
        path = np.interp(np.arange(1 - count, 1) * period, ages, (blend @ self._signals).view(complex)[:, 0])
        steps = np.diff(path)
        weights = _predictor(np.stack([steps.real, steps.imag]), min(ORDER, int(ORDER_SHARE * count)), period)

        order, ahead = len(weights), math.ceil(seconds / period)
        series = np.zeros((order + ahead, 3))  # the steps of pan, of tilt, and of the echo
        series[:order, :2], series[order, 2] = steps[-order:, None].view(float), 1
        for index in range(ahead):
            series[order + index] += weights.dot(series[index : order + index])
        series[order - 1] = path[-1].real, path[-1].imag, 0
        pan, tilt, echo = series[order - 1 :].T.cumsum(axis=1)
        return Continuation(period, self._times[-1] + np.arange(ahead + 1) * period, pan + 1j * tilt, echo)


def _predictor(steps: np.ndarray, order: int, period: float) -> np.ndarray:
    """The weights, oldest first, that give each of `steps` (2, n) from the `order` before it."""
    rows = np.lib.stride_tricks.sliding_window_view(steps, order + 1, axis=1)
    rows = (rows * np.exp(np.arange(-rows.shape[1], 0) * period / (2 * MEMORY))[:, None]).reshape(-1, order + 1)
    gram = rows.T @ rows
    gram = gram + gram[::-1, ::-1]
    # The ridge is as large as the path is rough, and pulls towards a steady speed.
    ridge = LEAST_RIDGE + np.square(np.diff(steps, 2)).sum(axis=0).mean()
    identity = np.eye(order)
    return np.linalg.solve(gram[:-1, :-1] + ridge * identity, gram[:-1, -1] + ridge * identity[-1])
