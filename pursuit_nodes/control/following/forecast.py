"""Where a target will be: linear prediction, fitted afresh to the last seconds of its path."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

ORDER = 32  # steps from which the next is predicted; a second's worth shows a base's sway
PRIOR_WEIGHTS = np.array([0.3, 0.3, 0.3])  # before anything is learned: the target goes on, and slows down
RIDGE = 10.0  # the pull towards those weights, in units of the path's roughness
JUMP_RATIO = 6.0  # a step is a jump if it differs from the last ones by this many times the usual
RESOLUTION_RAD = 1e-4
SHORTEST_PERIOD_S = 1 / 120


class Forecast:
    """Continues `directions` (n, 2), pan and tilt in rad, which were seen at two or more rising `times` (n,).

    `time` is the last of those. `weights`, oldest first, give each frame's step from the steps before it.
    """

    def __init__(self, times: np.ndarray, directions: np.ndarray) -> None:
        self.time = times[-1]
        self._period = max(float(np.median(np.diff(times))), SHORTEST_PERIOD_S)
        frames = np.arange(-round((self.time - times[0]) / self._period) - len(PRIOR_WEIGHTS), 1)
        self._path = _resampled(self.time + frames * self._period, times, directions)
        self._steps = _without_jumps(np.diff(self._path, axis=0))
        self.weights = _autoregression(self._steps)

    def at(self, time: float) -> tuple[np.ndarray, np.ndarray]:
        """The direction (2,) and its rate (2,) in rad/s."""
        order = len(self.weights)
        frames_ahead = max((time - self.time) / self._period, 0.5)
        count = int(frames_ahead) + 2
        steps = np.concatenate([self._steps[-order:], np.empty((count, 2))])
        for index in range(count):
            steps[order + index] = self.weights @ steps[index : order + index]
        future = np.cumsum([self._path[-1], *steps[order:]], axis=0)
        before, direction, after = _resampled(frames_ahead + np.array([-0.5, 0, 0.5]), np.arange(count + 1), future)
        return direction, (after - before) / self._period


def _resampled(new_times: np.ndarray, times: np.ndarray, path: np.ndarray) -> np.ndarray:
    return np.column_stack([np.interp(new_times, times, axis) for axis in path.T])


def _without_jumps(steps: np.ndarray) -> np.ndarray:
    """A Hampel filter over each of `steps` (n, 2) and the two before it, so that a box that jumps gets no speed."""
    first, second, third = steps[:-2], steps[1:-1], steps[2:]
    medians = np.clip(third, np.minimum(first, second), np.maximum(first, second))
    usual = np.median(np.hypot(*(third - second).T)) + RESOLUTION_RAD
    jumped = np.hypot(*(third - medians).T) > JUMP_RATIO * usual
    return np.concatenate([steps[:2], np.where(jumped[:, None], medians, third)])


def _autoregression(steps: np.ndarray) -> np.ndarray:
    """Ridge regression of each of `steps` (n, 2) on those before it, for both axes alike.

    It runs forwards and backwards in time, which doubles the data and keeps a swing from growing.
    """
    order = min(ORDER, len(steps) // 2)
    if order < len(PRIOR_WEIGHTS):
        return PRIOR_WEIGHTS
    rows = sliding_window_view(steps, order + 1, axis=0).reshape(-1, order + 1).copy()  # BLAS cannot multiply the view
    gram = rows.T @ rows
    gram = gram + gram[::-1, ::-1]
    prior = np.concatenate([np.zeros(order - len(PRIOR_WEIGHTS)), PRIOR_WEIGHTS])
    ridge = RIDGE * (np.square(np.diff(steps, 2, axis=0)).sum(axis=1).mean() + RESOLUTION_RAD**2)
    return np.linalg.solve(gram[:-1, :-1] + ridge * np.eye(order), gram[:-1, -1] + ridge * prior)
