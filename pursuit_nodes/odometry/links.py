"""What the readings say about each view of a window and the next, and how well that has agreed with the pictures."""

import math
from itertools import accumulate, pairwise

import numpy as np

from pursuit_nodes.geometry.quantile import quantile
from pursuit_nodes.odometry.readings import STANDING, Reading

FREE_TURN = 0.1  # slack of a link that nothing measured, radians
FREE_SHIFT = 10.0  # the same in strides
TURN_SLACK = (0.001, 0.02)  # of a measured link at doubt 1: radians, and a share of the turn
SHIFT_SLACK = 0.04  # a share of the shift
DOUBT_RANGE = (0.03, 100.0)
DOUBT_RATE = 0.5  # share of the way to what a lesson shows
BINDING_DOUBT, LOOSE_DOUBT, USELESS_DOUBT = 0.5, 2.0, 15.0
ODD_LENGTH = 1.5  # times more, or less, than the other links' metres for each fitted length
SCALE_REACH = 30.0  # strides over which lengths are compared, at doubt 1 and above


def steps_of(poses: np.ndarray) -> np.ndarray:
    """Each of the poses (n + 1, 4, 4) in the one before."""
    return np.linalg.inv(poses[:-1]) @ poses[1:]


class Links:
    """The measured motion between the consecutive views of a window.

    A stride is the shift that moves a typical feature by a keyframe's parallax. Lengths are the window's.
    """

    def __init__(self, readings: list[Reading]) -> None:
        count = len(readings) - 1
        self._readings = readings
        self.motions = np.tile(np.eye(4), (count, 1, 1))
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

    def lengths(self, poses: np.ndarray, stride: float) -> np.ndarray:
        """(n, 2) from each view onward: a distance as measured, in metres, and as fitted. Zero if not measured.

        Poses are compared with the farthest later view, where their noise counts least. Distances shorter than a stride
        are shrunk, so that they weigh less.
        """
        fitted = np.linalg.norm(poses[:, None, :3, 3] - poses[:, :3, 3], axis=2)
        lengths, end = np.zeros((len(self.motions), 2)), len(poses)
        sound = self._sound(fitted.diagonal(1), stride)
        for view in reversed(range(len(lengths))):
            if sound[view] and self.has_shift[view]:
                other = view + 1 + int(fitted[view, view + 1 : end].argmax())
                lengths[view] = self._readings[view].distance_to(self._readings[other]), fitted[view, other]
            else:
                end = view + 1
                if sound[view]:
                    lengths[view] = self.distances[view], fitted[view, view + 1]
        return lengths * np.minimum(lengths[:, 1:] / stride, 1)

    def standing_since(self) -> int | None:
        """The earliest view from which the readings show no move up to the last, if there is one."""
        since = None
        for view in reversed(range(len(self.motions))):
            distance = self._readings[view].distance_to(self._readings[-1])
            if distance is None or distance >= STANDING:
                break
            since = view
        return since

    def _sound(self, fitted: np.ndarray, stride: float) -> np.ndarray:
        """Which links have a measured distance that is neither a spike nor a stall, beside their fitted lengths."""
        measured = self.has_shift | (self.distances > 0)
        telling = (self.distances >= STANDING) & (fitted > stride / 2)
        if not telling.any():
            return measured
        usual = quantile(self.distances[telling] / fitted[telling])
        spiked = self.distances > usual * (ODD_LENGTH * fitted + stride)
        # Elsewhere a short distance is noise, which the long chords absorb.
        suspect = (self.distances < STANDING) | (np.arange(len(fitted)) == len(fitted) - 1)
        return measured & ~spiked & ~(suspect & (self.distances * ODD_LENGTH < usual * fitted))

    def slack(self, stride: float) -> np.ndarray:
        """(n, 2) standard deviations of the measured turns and shifts, at doubt 1."""
        angles = np.sqrt(np.maximum(3 - self.motions[:, :3, :3].trace(axis1=1, axis2=2), 0))
        shifts = np.hypot(self.distances, stride)
        return np.column_stack([TURN_SLACK[0] + TURN_SLACK[1] * angles, SHIFT_SLACK * shifts])


class Trust:
    """Learns how far the readings are off, so that exact poses are kept and noisy ones only give the scale."""

    def __init__(self) -> None:
        self.doubt = np.ones(2)  # multiplies the slack of turns and of shifts
        self.scaled = False  # whether the readings have given a scale yet
        self._lessons = 0
        self._metres = self._length = 0.0  # of the links that have left the window

    @property
    def binds(self) -> bool:
        """Whether the readings are trusted so far that the pictures can hardly move them."""
        return bool(self.doubt.max() < BINDING_DOUBT)

    @property
    def misleads(self) -> bool:
        """Whether the readings are so far off that only their distances are of use."""
        return bool(self.doubt.max() > USELESS_DOUBT)

    def priors(self, links: Links, poses: np.ndarray, stride: float, loose: bool) -> tuple[np.ndarray, np.ndarray]:
        """What to hold the links (n, 4, 4) to, and the slack (n, 2). `loose` lets the pictures have their say."""
        targets = steps_of(poses)
        targets[links.has_turn, :3, :3] = links.motions[links.has_turn, :3, :3]
        targets[links.has_shift, :3, 3] = links.motions[links.has_shift, :3, 3]
        measured = np.column_stack([links.has_turn, links.has_shift]) & (not self.misleads)
        slack = links.slack(stride) * (np.maximum(self.doubt, LOOSE_DOUBT) if loose else self.doubt)
        return targets, np.where(measured, slack, (FREE_TURN, FREE_SHIFT * stride))

    def learn(self, links: Links, poses: np.ndarray | None, stride: float) -> None:
        """From the poses as the pictures have them, or None if they fit the readings just as well."""
        seen = np.full(2, DOUBT_RANGE[0])
        if poses is not None:
            misses = steps_of(poses) - links.motions
            turns, shifts = np.linalg.norm(misses[:, :3, :3], axis=(1, 2)), np.linalg.norm(misses[:, :3, 3], axis=1)
            misses = np.column_stack([turns / math.sqrt(2), shifts]) / links.slack(stride)
            seen = np.clip(misses.mean(axis=0), *DOUBT_RANGE)
        self._lessons += 1
        self.doubt *= (seen / self.doubt) ** max(DOUBT_RATE, 1 / self._lessons)

    def scale(self, links: Links, poses: np.ndarray, carried: float | None, stride: float) -> float | None:
        """Metres per unit of these fitted links, if measured. `carried` takes their unit to the one used so far."""
        if carried is None:
            self._metres = self._length = 0.0
        metres, length = links.lengths(poses, stride).sum(axis=0).tolist()
        metres, length = metres + self._metres, length + self._length / (carried or 1)
        if min(metres, length) <= 1e-6:
            return None
        self.scaled = True
        self._length *= metres / length / (carried or 1)
        return metres / length

    def retire(self, links: Links, poses: np.ndarray, stride: float) -> None:
        """Remember the lengths from the first view, which leaves the window."""
        metres, length = links.lengths(poses, stride)[0].tolist()
        kept = math.exp(-math.dist(poses[0, :3, 3], poses[1, :3, 3]) / (stride * SCALE_REACH * min(self.doubt[1], 1)))
        self._metres, self._length = kept * (self._metres + metres), kept * (self._length + length)
