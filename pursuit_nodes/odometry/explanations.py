"""Weighs the ways in which the lens and the poses could be wrong, by how well each explains the pictures.

Each input is either as it is being used, or off by any amount at a cost (a spike-and-slab prior). The clock and the
mount are searched for; the lens and the scale are then fitted under each combination, by reweighted least squares.
"""

from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from pursuit_nodes.odometry.chords import Chords
from pursuit_nodes.odometry.pose_track import PoseTrack
from pursuit_nodes.odometry.priors import nominal_sigmas

CLOCK_OFFSETS_S = np.linspace(-1, 1, 81)
# Minus the log odds of each fault. Those of the clock and the mount include that of their particular value.
LENS_COST = 4.0
INVERTED_COST = 6.0
CLOCK_COST = 6.0
MOUNT_COST = 9.0
WRONG_LENS_SIGMAS = np.array([0.5, 0.2])  # of `log_focal` and `bulge`
SCALE_SIGMA = 0.3
# Tracking errors persist, so the bundle adjustment's variances are too small and chords are not independent.
VISUAL_VARIANCE_RATIO = 9.0
CHORD_WEIGHT = 1.5
MAX_INDEPENDENT_CHORDS = 8.0
PICTURE_WEIGHT = 15.0  # of the share by which a window's cost falls, beside the logarithm of a chord's residual
REWEIGHTINGS = 4


@dataclass(frozen=True)
class PoseRepair:
    """The camera at time t is the given pose at t + `late`, inverted if `inverted`, and then turned by `mount`."""

    late: float
    inverted: bool
    mount: np.ndarray  # 3x3


@dataclass(frozen=True)
class Explanation:
    """The likeliest one. The errors are root mean squares over all explanations, about this one."""

    repair: PoseRepair
    given: np.ndarray  # (n, 2, 3) the chords by the repaired poses; NaN where these do not tell
    lens_change: np.ndarray  # (2,)
    lens_errors: np.ndarray  # (2,)
    scale_error: float  # from not knowing which explanation holds


def explain(chords: Chords, track: PoseTrack, shifts: bool, repair: PoseRepair, lens_sigmas: np.ndarray) -> Explanation:
    """`repair` and `lens_sigmas` (2,) describe what is in use. Without `shifts` the track holds attitudes."""
    problem = _Problem(chords, track, shifts, repair)
    repairs, given, costs = problem.candidates()
    wrong = np.array(list(product((False, True), repeat=2)))
    sigmas = np.column_stack([np.where(wrong, WRONG_LENS_SIGMAS, lens_sigmas), np.full(len(wrong), SCALE_SIGMA)])
    states, covariances, fitted = problem.fit(given.repeat(len(wrong), 0), np.tile(sigmas, (len(repairs), 1)))
    costs = np.add.outer(costs, LENS_COST * wrong.sum(axis=1)).ravel() + fitted
    best, odds = int(costs.argmin()), np.exp(costs.min() - costs)
    spread = (states - states[best]) ** 2
    spread[:, :2] += covariances.diagonal(axis1=1, axis2=2)[:, :2]
    errors = np.sqrt(odds @ spread / odds.sum())
    chosen = best // len(wrong)
    return Explanation(repairs[chosen], given[chosen], states[best, :2], errors[:2], float(errors[2]))


class _Problem:
    """Costs are minus log likelihoods, less that of the repair in use, so that a chord without poses adds nothing."""

    def __init__(self, chords: Chords, track: PoseTrack, shifts: bool, repair: PoseRepair) -> None:
        self._chords, self._track, self._shifts, self._repair = chords, track, shifts, repair
        self._weight = CHORD_WEIGHT / (1 + len(chords.spans) / MAX_INDEPENDENT_CHORDS)
        self._sizes = np.linalg.norm(chords.motions, axis=2)
        nominal = nominal_sigmas(self._sizes[:, 0], self._sizes[:, 1], chords.baselines)
        self._variances = 3 * (nominal**2 + VISUAL_VARIANCE_RATIO * chords.variances)
        self._in_use = self._given(np.array([repair.late]))[int(repair.inverted), 0] @ repair.mount
        self._costs_in_use = np.log1p(((chords.motions - self._in_use) ** 2).sum(axis=2) / self._variances)

    def candidates(self) -> tuple[list[PoseRepair], np.ndarray, np.ndarray]:
        """The best repair of each kind that could win, its chords (repairs, n, 2, 3), and its prior cost."""
        repair = self._repair
        found, reach = [(repair, self._in_use, 0.0)], self._weight * np.nansum(self._costs_in_use)
        if reach > min(INVERTED_COST, CLOCK_COST):
            offsets = np.r_[repair.late, CLOCK_OFFSETS_S]
            given = self._given(offsets)
            for remounted, mounts in enumerate((np.tile(repair.mount, (2, len(offsets), 1, 1)), self._mounts(given))):
                turned = (given.reshape(2, len(offsets), -1, 3) @ mounts).reshape(given.shape)
                costs = self._cost(self._chords.motions - turned)[0]
                for inverted, retimed in product((0, 1), repeat=2):
                    best = int(costs[inverted].argmin()) * retimed
                    prior = (
                        INVERTED_COST * (inverted != repair.inverted) + CLOCK_COST * retimed + MOUNT_COST * remounted
                    )
                    if 0 < prior < -costs[inverted, best] + CLOCK_COST:
                        other = replace(repair, late=float(offsets[best]), inverted=bool(inverted))
                        found.append((replace(other, mount=mounts[inverted, best]), turned[inverted, best], prior))
        repairs, chords, priors = zip(*found, strict=True)
        return list(repairs), np.array(chords), np.array(priors)

    def fit(self, given: np.ndarray, sigmas: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each set of chords (m, n, 2, 3) and priors (m, 3): changes of lens and scale, covariances, costs."""
        chords = self._chords
        slopes = np.concatenate([chords.slopes, (chords.motions * [[0], [1]])[..., None]], axis=3).reshape(-1, 3)
        pictures, pull = np.zeros((3, 3)), np.zeros(3)
        pictures[:2, :2] = 2 * PICTURE_WEIGHT * self._weight * chords.lens_normal.sum(axis=0)
        pull[:2] = 2 * PICTURE_WEIGHT * self._weight * chords.lens_gradient.sum(axis=0)
        prior, misses = pictures + np.eye(3) / sigmas[:, None] ** 2, chords.motions - given
        known, states = np.nan_to_num(misses).reshape(len(given), -1, 1), np.zeros((len(given), 3))
        costs, weights = self._cost(misses)
        for _ in range(REWEIGHTINGS):
            weighted = slopes.T * weights.repeat(3).reshape(len(given), 1, -1)
            covariances = np.linalg.inv(prior + weighted @ slopes)
            states = -(covariances @ (weighted @ known + pull[:, None]))[..., 0]
            costs, weights = self._cost(misses + (states @ slopes.T).reshape(misses.shape))
        costs += states @ pull + np.einsum("mi,mij,mj->m", states, prior, states) / 2
        return states, covariances, costs + np.log(sigmas).sum(axis=1) - np.log(np.linalg.det(covariances)) / 2

    def _given(self, offsets: np.ndarray) -> np.ndarray:
        given = self._track.motions(self._chords.spans + offsets[:, None, None])
        if not self._shifts:
            given[..., 1, :] = np.nan
        return given

    def _cost(self, misses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The robust cost (...) of misses (..., n, 2, 3), and their weights (..., n, 2) in the next least squares."""
        totals = self._variances + np.einsum("...i,...i->...", misses, misses)
        gains = np.log(totals / self._variances) - self._costs_in_use
        counted = np.isfinite(gains)
        costs = self._weight * np.where(counted, gains, 0).sum(axis=(-2, -1))
        return costs, np.where(counted, 2 * self._weight / totals, 0)

    def _mounts(self, given: np.ndarray) -> np.ndarray:
        """The rotations (..., 3, 3) that best align these chords (..., n, 2, 3) with the pictures' (Kabsch)."""
        # Only directions count, so that a jump of the poses weighs no more than any other chord.
        given = np.nan_to_num(given / (np.linalg.norm(given, axis=-1, keepdims=True) + 1e-12))
        seen = self._chords.motions * (self._sizes / (self._variances + 0.01 * self._sizes**2))[..., None]
        moments = given.reshape(*given.shape[:-3], -1, 3).swapaxes(-1, -2) @ seen.reshape(-1, 3)
        # An axis that the motion does not show stays as it is.
        left, _, right = np.linalg.svd(moments + self._repair.mount)
        left[..., 2] *= np.linalg.det(left @ right)[..., None]
        return left @ right
