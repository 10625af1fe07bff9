"""Relative-pose priors from the readings, and an estimate of their noise from how they agree with the pictures."""

import math
from itertools import accumulate, pairwise

import numpy as np

from pursuit_nodes.geometry.quantile import quantile
from pursuit_nodes.odometry.readings import STANDING_M, Reading

# Standard deviations of a link that nothing measured.
FREE_TURN_RAD = 0.1
FREE_SHIFT_BASELINES = 10.0
# Those of a measured link, at a noise factor of 1.
TURN_SIGMA_RAD = 0.001
TURN_SIGMA_SHARE = 0.02
SHIFT_SIGMA_SHARE = 0.04
NOISE_FACTOR_RANGE = (0.03, 100.0)
NOISE_UPDATE_SHARE = 0.5  # of the way to the latest residuals
RIGID_NOISE_FACTOR = 0.5  # below it the pictures can hardly move the poses
LOOSE_NOISE_FACTOR = 2.0  # the least that a loose fit assumes
ORDINARY_NOISE_FACTOR = 5.0
USELESS_NOISE_FACTOR = 15.0  # above it only the readings' distances are used
OUTLIER_LENGTH_RATIO = 1.5  # times more, or less, than the other links' metres for each fitted length
SCALE_WINDOW_BASELINES = 30.0  # over which lengths are compared, at a noise factor of 1 and above


def steps_of(poses: np.ndarray) -> np.ndarray:
    """Each of the poses (n + 1, 4, 4) in the one before."""
    return np.linalg.inv(poses[:-1]) @ poses[1:]


def nominal_sigmas(angles: np.ndarray, distances: np.ndarray, baseline: float | np.ndarray) -> np.ndarray:
    """(n, 2) standard deviations of turns and shifts of these sizes, as a good sensor measures them."""
    shifts = np.hypot(distances, baseline)
    return np.array([TURN_SIGMA_RAD + TURN_SIGMA_SHARE * angles, SHIFT_SIGMA_SHARE * shifts]).T


class Links:
    """The measured motion between the consecutive views of a window.

    `baseline` is the shift that calls for a new keyframe. Lengths are in the window's unit.
    """

    def __init__(self, readings: list[Reading]) -> None:
        count = len(readings) - 1
        self._readings = readings
        self.motions = np.zeros((count, 1, 1)) + np.eye(4)
        self.has_turn, self.has_shift, self.distances = np.zeros(count, bool), np.zeros(count, bool), np.zeros(count)
        for link, (earlier, later) in enumerate(pairwise(readings)):
            if (motion := earlier.motion_to(later)) is not None:
                self.motions[link], self.has_turn[link], self.has_shift[link] = motion, True, True
            elif (turn := earlier.turn_to(later)) is not None:
                self.motions[link, :3, :3], self.has_turn[link] = turn, True
            self.distances[link] = earlier.distance_to(later) or 0

    def chained(self, first: np.ndarray) -> np.ndarray:
        """The views' poses (n + 1, 4, 4) as measured, from this one on."""
        return np.array(list(accumulate(self.motions, np.matmul, initial=first)))

    def lengths(self, poses: np.ndarray, baseline: float) -> np.ndarray:
        """(n, 2) from each view onward: a distance as measured, in metres, and as fitted. Zero if not measured.

        Poses are compared with the farthest later view, where their noise counts least. Distances shorter than the
        baseline are shrunk, so that they weigh less.
        """
        fitted = np.linalg.norm(poses[:, None, :3, 3] - poses[:, :3, 3], axis=2)
        lengths, end = np.zeros((len(self.motions), 2)), len(poses)
        inlier = self._inliers(fitted.diagonal(1), baseline)
        for view in reversed(range(len(lengths))):
            if inlier[view] and self.has_shift[view]:
                other = view + 1 + int(fitted[view, view + 1 : end].argmax())
                lengths[view] = self._readings[view].distance_to(self._readings[other]), fitted[view, other]
            else:
                end = view + 1
                if inlier[view]:
                    lengths[view] = self.distances[view], fitted[view, view + 1]
        return lengths * np.minimum(lengths[:, 1:] / baseline, 1)

    def standing_since(self) -> int | None:
        """The earliest view from which the readings show no move up to the last, if there is one."""
        since = None
        for view in reversed(range(len(self.motions))):
            distance = self._readings[view].distance_to(self._readings[-1])
            if distance is None or distance >= STANDING_M:
                break
            since = view
        return since

    def _inliers(self, fitted: np.ndarray, baseline: float) -> np.ndarray:
        """Which links have a measured distance that is neither a spike nor a stall, beside their fitted lengths."""
        measured = self.has_shift | (self.distances > 0)
        informative = (self.distances >= STANDING_M) & (fitted > baseline / 2)
        if not informative.any():
            return measured
        median = quantile(self.distances[informative] / fitted[informative])
        spiked = self.distances > median * (OUTLIER_LENGTH_RATIO * fitted + baseline)
        # Elsewhere a short distance is noise, which the long chords absorb.
        suspect = (self.distances < STANDING_M) | (np.arange(len(fitted)) == len(fitted) - 1)
        return measured & ~spiked & ~(suspect & (self.distances * OUTLIER_LENGTH_RATIO < median * fitted))

    def sigmas(self, baseline: float) -> np.ndarray:
        """(n, 2) standard deviations of the measured turns and shifts, at a noise factor of 1."""
        angles = np.sqrt(np.maximum(3 - self.motions[:, :3, :3].trace(axis1=1, axis2=2), 0))
        return nominal_sigmas(angles, self.distances, baseline)


class ReadingNoise:
    """Estimates how noisy the readings are, so that exact poses are kept and noisy ones only give the scale."""

    def __init__(self, scaled: bool = False) -> None:
        self.factors = np.ones(2)  # multiply the standard deviations of turns and of shifts
        self.scaled = scaled  # whether the readings have given a scale yet
        self._updates = 0
        self._metres = self._length = 0.0  # of the links that have left the window

    @property
    def negligible(self) -> bool:
        """Whether the readings are so exact that the pictures can hardly move them."""
        return bool(self.factors.max() < RIGID_NOISE_FACTOR)

    @property
    def excessive(self) -> bool:
        """Whether the readings are so far off that only their distances are of use."""
        return bool(self.factors.max() > USELESS_NOISE_FACTOR)

    @property
    def usable(self) -> np.ndarray:
        """Whether the turns, and the shifts, can guide the fit. Shifts are measured along the turned axes."""
        return np.array([self.factors[0] <= USELESS_NOISE_FACTOR, not self.excessive])

    @property
    def excess_share(self) -> float:
        """The share of a link's length by which the shifts are off, beyond what good sensors are."""
        return SHIFT_SIGMA_SHARE * max(float(self.factors[1]) - ORDINARY_NOISE_FACTOR, 0)

    def priors(self, links: Links, poses: np.ndarray, baseline: float, loose: bool) -> tuple[np.ndarray, np.ndarray]:
        """The priors (n, 4, 4) and their standard deviations (n, 2). `loose` widens them, so the pictures can win."""
        targets = links.motions.copy()
        if not links.has_shift.all():
            steps = steps_of(poses)
            targets[~links.has_turn], targets[~links.has_shift, :3, 3] = (
                steps[~links.has_turn],
                steps[~links.has_shift, :3, 3],
            )
        measured = np.array([links.has_turn, links.has_shift]).T & self.usable
        sigmas = links.sigmas(baseline) * (np.maximum(self.factors, LOOSE_NOISE_FACTOR) if loose else self.factors)
        return targets, np.where(measured, sigmas, (FREE_TURN_RAD, FREE_SHIFT_BASELINES * baseline)).copy()

    def update(self, links: Links, poses: np.ndarray | None, baseline: float) -> None:
        """Update from the poses as fitted to the pictures, or None if those fit the readings just as well."""
        seen = np.full(2, NOISE_FACTOR_RANGE[0])
        if poses is not None:
            residuals = steps_of(poses) - links.motions
            turns = np.linalg.norm(residuals[:, :3, :3], axis=(1, 2))
            shifts = np.linalg.norm(residuals[:, :3, 3], axis=1)
            residuals = np.column_stack([turns / math.sqrt(2), shifts]) / links.sigmas(baseline)
            seen = np.clip(residuals.mean(axis=0), *NOISE_FACTOR_RANGE)
        self._updates += 1
        self.factors *= (seen / self.factors) ** max(NOISE_UPDATE_SHARE, 1 / self._updates)

    def scale(
        self, links: Links, poses: np.ndarray, carried: float | None, baseline: float, longer: float | None
    ) -> float | None:
        """Metres per unit of these fitted links, if measured. `carried` takes their unit to the one used so far.

        `longer` is the metres in that unit, if known from a longer path, which noisy readings need.
        """
        if carried and longer and (self.factors[1] > RIGID_NOISE_FACTOR or not links.has_shift.all()):
            self._metres = self._length = 0.0
            return carried * longer
        if carried is None:
            self._metres = self._length = 0.0
        metres, length = links.lengths(poses, baseline).sum(axis=0).tolist()
        metres, length = metres + self._metres, length + self._length / (carried or 1)
        if min(metres, length) <= 1e-6:
            return None
        self.scaled = True
        self._length *= metres / length / (carried or 1)
        return metres / length

    def retire(self, links: Links, poses: np.ndarray, baseline: float) -> None:
        """Remember the lengths from the first view, which leaves the window."""
        metres, length = links.lengths(poses, baseline)[0].tolist()
        window = baseline * SCALE_WINDOW_BASELINES * min(self.factors[1], 1)
        kept = math.exp(-math.dist(poses[0, :3, 3], poses[1, :3, 3]) / window)
        self._metres, self._length = kept * (self._metres + metres), kept * (self._length + length)
