"""Tells when the lens zooms. A steady zoom looks like flying ahead, so it is followed from where it begins."""

import math

import numpy as np

from pursuit_nodes.geometry.quantile import quantile
from pursuit_nodes.odometry.bundle import Fit
from pursuit_nodes.odometry.readings import Reading
from pursuit_nodes.odometry.window_fit import OVERRIDE_COST_RATIO, WindowFit

SUSPECT_ERROR_RATIO = 1.5  # by which the newest view's errors must rise for a zoom to be tried
MIN_RATE_SHARE = 0.3  # of the rate so far, below which a zoom has stopped
RATE_UPDATE_SHARE = 0.3
MAX_PAUSE_S = 0.35  # after which it must begin again


class ZoomDetector:
    def __init__(self) -> None:
        self._zoomed_at, self._rate = -math.inf, 0.0  # the logarithm's change in a second
        self._error = math.inf

    def tested(
        self, problem: WindowFit, fit: Fit, poses: np.ndarray, readings: list[Reading], settled: bool, due: bool
    ) -> Fit:
        """A fit from `poses` with `zooms` if the lens zooms, else `fit`.

        A zoom can begin once the window has `settled`: when the errors rise, or when a test is `due`.
        """
        stamp, tracked = readings[-1].stamp, problem.landmarks.tracked
        error, paused = quantile(fit.errors[tracked, -1]), stamp - self._zoomed_at
        if 0 < paused < MAX_PAUSE_S:
            other = problem.zoomed(poses, links=1)
            rate = other.last_zoom / paused
            if other.cost < fit.cost and rate * self._rate > MIN_RATE_SHARE * self._rate**2:
                fit, self._zoomed_at, self._rate = other, stamp, self._rate + RATE_UPDATE_SHARE * (rate - self._rate)
        elif settled and (due or error > SUSPECT_ERROR_RATIO * self._error):
            other = problem.zoomed(poses, links=len(poses) - 1)
            if OVERRIDE_COST_RATIO * other.cost < fit.cost and stamp > readings[-2].stamp:
                fit, self._zoomed_at, self._rate = other, stamp, other.last_zoom / (stamp - readings[-2].stamp)
        self._error = quantile(fit.errors[tracked, -1])
        return fit
