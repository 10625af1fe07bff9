"""Where a target will be: linear prediction, fitted afresh to the last seconds of its path."""

from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

ORDER = 45  # steps from which the next is predicted; so many show a base's sway
PRIOR_WEIGHTS = np.array([0.3, 0.3, 0.3])  # before anything is learned: the target goes on, and slows down
# The pulls towards those weights at each lag, in units of the path's roughness: for a path that repeats itself, and
# for one that does not.
RIDGES = 4.0 * np.arange(ORDER, 0, -1) ** np.array([[0], [2]])
ROUGHEST_RAD = 0.007  # a path that is rougher owes it to its target, not to noise
JUMP_RATIO = 6.0  # a step is a jump if it differs from the last ones by this many times the usual
SPEED_AFTER_JUMP = 0.4  # of that before it, until the next frame shows whether it has changed
RESOLUTION_RAD = 1e-4
SHORTEST_PERIOD_S = 1 / 120


class Forecast:
    """Continues `directions` (n, 2), pan and tilt in rad, which were seen at two or more rising `times` (n,).

    `time` is the last of those. `weights`, oldest first, give each frame's step from the steps before it.
    """

    def __init__(self, times: np.ndarray, directions: np.ndarray, weights: np.ndarray) -> None:
        self.time, self._direction = times[-1], directions[-1]
        self._period = max(_median(np.diff(times)), SHORTEST_PERIOD_S)
        frames = np.arange(-round((self.time - times[0]) / self._period) - len(PRIOR_WEIGHTS), 1)
        steps = np.diff(_resampled(self.time + frames * self._period, times, directions), axis=0)
        self._steps, self._weights = _without_jumps(steps), weights[-len(steps) :]
        self._speed_kept = 1.0 if (self._steps[-1] == steps[-1]).all() else SPEED_AFTER_JUMP

    @cached_property
    def fitted_weights(self) -> np.ndarray:
        """For the next frame's forecast, so that no twist need wait for a fit."""
        return _autoregression(self._steps)

    def at(self, time: float) -> tuple[np.ndarray, np.ndarray]:
        """The direction (2,) and its rate (2,) in rad/s."""
        order = len(self._weights)
        frames_ahead = max((time - self.time) / self._period, 0.5)
        count = int(frames_ahead) + 2
        steps = np.concatenate([self._steps[-order:], np.empty((count, 2))])
        for index in range(count):
            steps[order + index] = self._weights @ steps[index : order + index]
        future = np.cumsum([self._direction, *self._speed_kept * steps[order:]], axis=0)
        before, direction, after = _resampled(frames_ahead + np.array([-0.5, 0, 0.5]), np.arange(count + 1), future)
        return direction, (after - before) / self._period


def _median(values: np.ndarray) -> float:
    return np.sort(values).item(len(values) // 2)  # in a tenth of np.median's time


def _resampled(new_times: np.ndarray, times: np.ndarray, path: np.ndarray) -> np.ndarray:
    return np.column_stack([np.interp(new_times, times, axis) for axis in path.T])


def _without_jumps(steps: np.ndarray) -> np.ndarray:
    """A Hampel filter over each of `steps` (n, 2) and the two before it, so that a box that jumps gets no speed."""
    first, second, third = steps[:-2], steps[1:-1], steps[2:]
    medians = np.clip(third, np.minimum(first, second), np.maximum(first, second))
    usual = _median(np.hypot(*(third - second).T)) + RESOLUTION_RAD
    jumped = np.hypot(*(third - medians).T) > JUMP_RATIO * usual
    return np.concatenate([steps[:2], np.where(jumped[:, None], medians, third)])


def _autoregression(steps: np.ndarray) -> np.ndarray:
    """Ridge regression of each of `steps` (n, 2) on those before it, for both axes alike.

    It runs forwards and backwards in time, which doubles the data and keeps a swing from growing. Rough stretches
    count for less, or a slip of the tracker would be learned.
    """
    order = min(ORDER, len(steps) // 2)
    if order < len(PRIOR_WEIGHTS):
        return PRIOR_WEIGHTS
    bends = np.square(np.diff(steps, 2, axis=0)).sum(axis=1) + RESOLUTION_RAD**2
    scales = np.convolve(bends + bends.mean() / 10, np.ones(order - 1), "valid") ** -0.5
    rows = (sliding_window_view(steps, order + 1, axis=0) * scales[:, None, None] / scales.mean()).reshape(
        -1, order + 1
    )
    gram = rows.T @ rows
    return _averaged_fit(
        gram + gram[::-1, ::-1], 2 * len(rows), min(bends.mean(), ROUGHEST_RAD**2) * RIDGES[:, -order:]
    )


def _averaged_fit(gram: np.ndarray, count: int, ridges: np.ndarray) -> np.ndarray:
    """The weights under each of `ridges` (k, order), averaged by their marginal likelihood over `count` samples."""
    order = len(gram) - 1
    prior = np.concatenate([np.zeros(order - len(PRIOR_WEIGHTS)), PRIOR_WEIGHTS])
    systems, moments = gram[:-1, :-1] + ridges[..., None] * np.eye(order), gram[:-1, -1] + ridges * prior
    weights = np.linalg.solve(systems, moments[..., None])[..., 0]
    residuals = np.maximum(gram[-1, -1] + ridges @ prior**2 - (weights * moments).sum(axis=1), RESOLUTION_RAD**2)
    costs = (count * np.log(residuals) + np.linalg.slogdet(systems)[1] - np.log(ridges).sum(axis=1)) / 2
    return np.average(weights, axis=0, weights=np.exp(costs.min() - costs))
