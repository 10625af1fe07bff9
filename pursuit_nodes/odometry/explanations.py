"""Weighs the ways in which the lens and the poses could be wrong, by how well each explains the pictures.

Each input is either as it is being used, or off by any amount at a cost (a spike-and-slab prior). The clock and the
mount are searched for; the lens and the scale are then fitted under each combination, by reweighted least squares.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np

from pursuit_nodes.geometry.poses import OPTICAL_TO_BODY, turn_angle
from pursuit_nodes.odometry.chords import Chords
from pursuit_nodes.odometry.pose_track import PoseTrack
from pursuit_nodes.odometry.priors import nominal_sigmas

CLOCK_OFFSETS_S = np.linspace(-1, 1, 81)
# Minus the log odds of each fault. Those of the clock and the mount include that of their particular value.
LENS_COSTS = np.array([4.5, 3.0])  # of the focal length, and of distortion
INVERTED_COST = 6.0
CLOCK_COST = 6.0
MOUNT_COST = 9.0
REVISION_COST = 3.0  # of another value for either, once it has been found wrong
# A body's pose for the optical frame's, and the reverse. A straight path does not show their roll.
USUAL_MOUNTS = OPTICAL_TO_BODY[:3, :3], OPTICAL_TO_BODY[:3, :3].T
USUAL_MOUNT_COST_SHARE = 0.6
WRONG_LENS_SIGMAS = np.array([0.5, 0.2])  # of `log_focal` and `bulge`
UNCHECKED_LENS_ERRORS = WRONG_LENS_SIGMAS * np.exp(-LENS_COSTS / 2)  # by those odds alone
SCALE_SIGMA = 0.3
# Tracking errors persist, so the bundle adjustment's variances are too small and chords are not independent.
VISUAL_VARIANCE_RATIO = 9.0
CHORD_WEIGHT = 2.2
MAX_INDEPENDENT_CHORDS = 8.0
PICTURE_WEIGHT = 12.0  # of the share by which a window's cost falls, beside the logarithm of a chord's residual
SUSPECT_COST = 1.5  # the mean of the chords' turns and shifts
REWEIGHTINGS = 3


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


def explain(
    chords: Chords, track: PoseTrack, shifts: bool, repair: PoseRepair, lens_sigmas: np.ndarray, thorough: bool
) -> Explanation:
    """`repair` and `lens_sigmas` (2,) describe what is in use. Without `shifts` the track holds attitudes.

    Unless `thorough`, other repairs are searched for only if the one in use fits badly.
    """
    problem = _Problem(chords, track, shifts, repair)
    repairs, given, costs = problem.candidates(thorough)
    wrong = np.array(list(product((False, True), repeat=2)))
    sigmas = np.column_stack([np.where(wrong, WRONG_LENS_SIGMAS, lens_sigmas), np.full(len(wrong), SCALE_SIGMA)])
    states, covariances, fitted = problem.fit(given.repeat(len(wrong), 0), np.tile(sigmas, (len(repairs), 1)))
    costs = np.add.outer(costs, wrong @ LENS_COSTS).ravel() + fitted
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
        self._lengths = np.where(self._sizes[:, 1] > chords.baselines / 2, self._sizes[:, 1], np.nan)
        self._costs_in_use = np.log1p(_squares(chords.motions - self._in_unit(self._in_use)[0]) / self._variances)

    def candidates(self, thorough: bool) -> tuple[list[PoseRepair], np.ndarray, np.ndarray]:
        """The best repair of each kind that could win, its chords (repairs, n, 2, 3), and its prior cost."""
        repair = self._repair
        found = [(repair, self._in_use, 0.0)]
        costs = self._costs_in_use[np.isfinite(self._costs_in_use)]
        if self._weight * costs.sum() > REVISION_COST and (thorough or costs.mean() > SUSPECT_COST):
            found += self._searched()
        repairs, chords, priors = zip(*found, strict=True)
        return list(repairs), np.array(chords), np.array(priors)

    def _searched(self) -> Iterator[tuple[PoseRepair, np.ndarray, float]]:
        repair, seen = self._repair, self._chords.motions
        offsets = np.r_[repair.late, CLOCK_OFFSETS_S]
        given = self._given(offsets)
        clock_cost, remounted = REVISION_COST if repair.late else CLOCK_COST, turn_angle(repair.mount) > 0
        fitted, fitted_cost = self._mounts(given), REVISION_COST if remounted else MOUNT_COST
        choices = [(repair.mount, 0.0), (fitted, fitted_cost), *[(np.eye(3), 0.0)] * remounted]
        if turn_angle(fitted[int(repair.inverted), 0]) > 1:
            choices += [(usual, USUAL_MOUNT_COST_SHARE * fitted_cost) for usual in USUAL_MOUNTS]
        for mount, mount_cost in choices:
            mounts = np.broadcast_to(mount, (2, len(offsets), 3, 3))
            turned = (given.reshape(2, len(offsets), -1, 3) @ mounts).reshape(given.shape)
            gains = -self._cost(seen - self._in_unit(turned)[0])[0]
            for inverted, retimed in product((False, True), repeat=2):
                best = int(inverted), int(gains[int(inverted)].argmax()) * retimed
                prior = INVERTED_COST * (inverted != repair.inverted) + clock_cost * retimed + mount_cost
                # One that earns half its cost cannot win, but adds to the error.
                if gains[best] < prior / 2 + 1e-6:
                    continue
                if not retimed or self._gain_over_noise(turned[best]) > clock_cost:
                    yield PoseRepair(float(offsets[best[1]]), inverted, mounts[best]), turned[best], prior

    def _gain_over_noise(self, given: np.ndarray) -> float:
        """What these chords gain, if their own misses are all noise. Among many offsets, some fit noise by chance."""
        squares, in_use = (_squares(self._chords.motions - self._in_unit(each)[0]) for each in (given, self._in_use))
        noise = _median(squares.T)
        # Between two poses, interpolation takes up to half of their noise away.
        gains = np.log((self._variances + noise + in_use) / (self._variances + 2 * noise + squares))
        return float(self._weight * np.maximum(np.nansum(gains, axis=0), 0).sum())

    def _in_unit(self, given: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Chords (..., n, 2, 3) with their shifts in the pictures' unit, and the metres (...) in that."""
        scales = _median(np.sqrt(_squares(given[..., 1, :])) / self._lengths)
        scales = np.where(scales > 1e-6, scales, 1)
        return given / np.stack([np.ones_like(scales), scales], axis=-1)[..., None, :, None], scales

    def fit(self, given: np.ndarray, sigmas: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each set of chords (m, n, 2, 3) and priors (m, 3): changes of lens and scale, covariances, costs."""
        chords, (given, scales) = self._chords, self._in_unit(given)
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
        states[:, 2] += np.log(scales)
        return states, covariances, costs + np.log(sigmas).sum(axis=1) - np.log(np.linalg.det(covariances)) / 2

    def _given(self, offsets: np.ndarray) -> np.ndarray:
        given = self._track.motions(self._chords.spans + offsets[:, None, None])
        if not self._shifts:
            given[..., 1, :] = np.nan
        return given

    def _cost(self, misses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The robust cost (...) of misses (..., n, 2, 3), and their weights (..., n, 2) in the next least squares."""
        totals = self._variances + _squares(misses)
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


def _squares(vectors: np.ndarray) -> np.ndarray:
    return np.einsum("...i,...i->...", vectors, vectors)


def _median(values: np.ndarray) -> np.ndarray:
    """Along the last axis, of those that are not NaN; `np.nanmedian` is many times slower."""
    middle = np.isfinite(values).sum(axis=-1, keepdims=True) // 2
    return np.take_along_axis(np.sort(values), middle, -1)[..., 0]
