"""Tells when the lens zooms. A steady zoom looks like flying ahead, so it is followed from where it begins."""

import math

import numpy as np

from pursuit_nodes.geometry.quantile import quantile
from pursuit_nodes.odometry.bundle import Fit
from pursuit_nodes.odometry.readings import Reading
from pursuit_nodes.odometry.window_fit import OVERRIDE_COST_RATIO, WindowFit

SUSPECT_ERROR_RATIO = 1.3  # by which the newest view's errors must rise for a zoom to be suspected
SUSPECT_LINK_SHARE = 0.2
SUDDEN_GROWTH_SHARE = 0.008  # of the picture, beyond what the expected move gives, that calls for a test
ONSET_LINKS = 2  # along which it is looked for; with more, the rate before it would be as free as its own
# How many times lower it must make the cost: to stay suspected, to begin if it is, and to begin if it is not.
SUSPECT_COST_RATIO = 1.04
ONSET_COST_RATIOS = {True: 1.1, False: 1.25}
OVERFIT_COEFFICIENT = 300.0  # added to those, over the square of the number of features
MIN_RATE_SHARE = 0.3  # of the rate so far, below which a zoom has stopped
MAX_UNDONE_SHARE = 0.5
LARGE_STEP_SHARE, LEFT_OVER_SHARE = 0.05, 0.3
UPDATE_SHARE = 0.3  # of the rate and of the usual error, in a frame
MAX_PAUSE_S = 0.35  # after which it must begin again


class ZoomDetector:
    def __init__(self) -> None:
        self._zoomed_at, self._rate = -math.inf, 0.0  # the logarithm's change in a second
        self._suspected = False
        self._error = 0.0  # the usual one of the newest view

    def tested(
        self, problem: WindowFit, fit: Fit, poses: np.ndarray, readings: list[Reading], settled: bool, due: bool
    ) -> Fit:
        """A fit from `poses` with `zooms` if the lens zooms, else `fit`.

        A zoom can begin once the window has `settled`: when the errors rise, the picture grows, or a test is `due`.
        """
        stamp, tracked = readings[-1].stamp, problem.landmarks.tracked
        suspected = self._suspected or _newest_error(fit, tracked) > SUSPECT_ERROR_RATIO * self._error
        # Exact poses show a zoom even where the pictures are content with a move ahead.
        suspected = suspected or (problem.noise.negligible and problem.link_cost(fit) > SUSPECT_LINK_SHARE * fit.cost)
        due = due or abs(_growth(problem, fit.poses, fit) - _growth(problem, poses, fit)) > SUDDEN_GROWTH_SHARE
        self._suspected, zoomed = False, self._continued(problem, fit, poses, stamp)
        if zoomed is None and settled and (suspected or due) and stamp > readings[-2].stamp:
            zoomed = self._begun(problem, fit, poses, suspected)
            if zoomed is not None:
                self._rate = (zoomed.zooms[-1] - zoomed.zooms[-2]) / (stamp - readings[-2].stamp)
        if zoomed is not None and _excuses_a_pose(problem, zoomed):
            zoomed = None
        if zoomed is not None and not _is_dolly_zoom(problem, zoomed, self._rate * (stamp - readings[-2].stamp)):
            fit, self._zoomed_at = zoomed, stamp
        error = _newest_error(fit, tracked)
        self._error += UPDATE_SHARE * (error - self._error) if self._error else error
        return fit

    def _continued(self, problem: WindowFit, fit: Fit, poses: np.ndarray, stamp: float) -> Fit | None:
        if not 0 < stamp - self._zoomed_at < MAX_PAUSE_S:
            return None
        zoomed = problem.zoomed(poses, links=1)
        rate = zoomed.zooms[-1] / (stamp - self._zoomed_at)
        if _cost_ratio(problem, fit, zoomed) <= 1 or rate * self._rate <= MIN_RATE_SHARE * self._rate**2:
            return None
        self._rate += UPDATE_SHARE * (rate - self._rate)
        return zoomed

    def _begun(self, problem: WindowFit, fit: Fit, poses: np.ndarray, suspected: bool) -> Fit | None:
        zoomed = problem.zoomed(poses, ONSET_LINKS)
        needed = ONSET_COST_RATIOS[suspected] + OVERFIT_COEFFICIENT / problem.landmarks.tracked.sum() ** 2
        needed += abs(zoomed.zooms[-1])  # a large zoom that gains little makes up for a wrong lens
        ratio = _cost_ratio(problem, fit, zoomed)
        suspicious = ratio > (SUSPECT_COST_RATIO if suspected else ONSET_COST_RATIOS[True])
        # The second test is for a `fit` that had merely stopped short of its minimum.
        begun = ratio > needed and _cost_ratio(problem, problem.refined(zoomed.poses), zoomed) > needed
        self._suspected = suspicious and not begun
        return zoomed if begun else None


def _newest_error(fit: Fit, tracked: np.ndarray) -> float:
    return float(np.log1p(fit.errors[tracked, -1]).mean())


def _is_dolly_zoom(problem: WindowFit, zoomed: Fit, zoom: float) -> bool:
    """Whether a move that no pose vouches for undoes the last link's `zoom`. Before a flat scene any such pair fits."""
    return (
        not problem.links.has_shift[-1] and -_growth(problem, zoomed.poses, zoomed) * zoom > MAX_UNDONE_SHARE * zoom**2
    )


def _excuses_a_pose(problem: WindowFit, zoomed: Fit) -> bool:
    """Whether its largest step just undoes the stated move. Then the picture is as it was, and a pose is wrong."""
    link = int(np.abs(steps := np.diff(zoomed.zooms)).argmax())
    left = steps[link] + _growth(problem, np.array([np.eye(4), problem.links.motions[link]]), zoomed)
    return bool(abs(steps[link]) > LARGE_STEP_SHARE and abs(left) < LEFT_OVER_SHARE * abs(steps[link]))


def _growth(problem: WindowFit, poses: np.ndarray, fit: Fit) -> float:
    """The share by which the move along the last link of `poses` enlarges the fit's landmarks."""
    ahead = (poses[-1, :3, 3] - poses[-2, :3, 3]) @ poses[-1, :3, 2]
    return float(ahead * quantile(fit.inverse_depth[problem.landmarks.tracked]))


def _cost_ratio(problem: WindowFit, fit: Fit, zoomed: Fit) -> float:
    """Before a flat scene only the poses tell a zoom from a move ahead; but not if they may have stalled."""
    costs = np.array([fit.cost, zoomed.cost]) + 1e-9
    if problem.links.standing_since() is None and zoomed.cost < OVERRIDE_COST_RATIO * fit.cost:
        costs += problem.link_cost(fit), problem.link_cost(zoomed)
    return float(costs[0] / costs[1])
