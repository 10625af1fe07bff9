"""What the readings say about each view of a window and the next, and how well that has agreed with the pictures."""

import math
from itertools import accumulate, pairwise

import numpy as np

from pursuit_nodes.geometry.motion_readings import Reading

FREE_TURN = 0.1  # slack of a link that nothing measured, radians
FREE_SHIFT = 10.0  # the same in strides
TURN_SLACK = (0.001, 0.02)  # of a measured link at doubt 1: radians, and a share of the turn
SHIFT_SLACK = 0.04  # a share of the shift
DOUBT_RANGE = (0.03, 20.0)
DOUBT_GAIN = 1.0
DOUBT_RATE = 0.5
SCALE_REACH = 30.0  # strides over which lengths are compared, at doubt 1 and above


def steps_of(poses: np.ndarray) -> np.ndarray:
    return np.linalg.inv(poses[:-1]) @ poses[1:]


class Links:
    """The measured motion between the consecutive views of a window.

    A stride is the shift that moves a typical feature by a keyframe's parallax. Lengths are the window's.
    """

    def __init__(self, readings: list[Reading]) -> None:
        self._readings, count = readings, len(readings) - 1
        self.motions = np.tile(np.eye(4), (count, 1, 1))
        self.has_turn, self.has_shift, self.travelled = np.zeros(count, bool), np.zeros(count, bool), np.zeros(count)
        for link, (earlier, later) in enumerate(pairwise(readings)):
            if (motion := earlier.motion_to(later)) is not None:
                self.motions[link], self.has_turn[link], self.has_shift[link] = motion, True, True
            elif (turn := earlier.turn_to(later)) is not None:
                self.motions[link, :3, :3], self.has_turn[link] = turn, True
            if later.has_speed:
                self.travelled[link] = later.odometer - earlier.odometer

    def chained(self, first: np.ndarray) -> np.ndarray:
        """The views' poses (n + 1, 4, 4) as measured, from this one on."""
        return np.array(list(accumulate(self.motions, np.matmul, initial=first)))

    def lengths(self, poses: np.ndarray) -> np.ndarray:
        """(n, 2) from each view onward: a distance as measured, in metres, and as fitted. Zero if not measured.

        Poses are compared with the farthest later view, where their noise counts least.
        """
        fitted = np.linalg.norm(poses[:, None, :3, 3] - poses[:, :3, 3], axis=2)
        lengths, end = np.zeros((len(self.motions), 2)), len(poses)
        for view in reversed(range(len(lengths))):
            if self.has_shift[view]:
                other = view + 1 + int(fitted[view, view + 1 : end].argmax())
                first, second = self._readings[view].pose, self._readings[other].pose
                lengths[view] = math.dist(first[:3, 3], second[:3, 3]), fitted[view, other]
            else:
                end = view + 1
                if self.travelled[view] > 0:
                    lengths[view] = self.travelled[view], fitted[view, view + 1]
        return lengths

    def slack(self, stride: float) -> np.ndarray:
        """(n, 2) standard deviations of the measured turns and shifts, at doubt 1."""
        angles = np.sqrt(np.maximum(3 - self.motions[:, :3, :3].trace(axis1=1, axis2=2), 0))
        shifts = np.hypot(np.linalg.norm(self.motions[:, :3, 3], axis=1), stride)
        return np.column_stack([TURN_SLACK[0] + TURN_SLACK[1] * angles, SHIFT_SLACK * shifts])


class Trust:
    """Learns how far the readings are off, so that exact poses are kept and noisy ones only give the scale."""

    def __init__(self) -> None:
        self.doubt = np.ones(2)  # multiplies the slack of turns and of shifts
        self._lessons = 0
        self._metres = self._length = 0.0  # of the links that have left the window

    @property
    def binds(self) -> bool:
        """Whether the readings are trusted so far that the pictures can hardly move them."""
        return bool(self.doubt.max() < 0.5)

    def priors(self, links: Links, poses: np.ndarray, stride: float, loose: bool) -> tuple[np.ndarray, np.ndarray]:
        """What to hold the links (n, 4, 4) to, and the slack (n, 2). The scale is left to `scale`."""
        targets = steps_of(poses)
        targets[links.has_turn, :3, :3] = links.motions[links.has_turn, :3, :3]
        targets[links.has_shift, :3, 3] = links.motions[links.has_shift, :3, 3]
        measured = np.column_stack([links.has_turn, links.has_shift])
        return targets, np.where(
            measured,
            links.slack(stride) * (np.maximum(self.doubt, 2) if loose else self.doubt),
            (FREE_TURN, FREE_SHIFT * stride),
        )

    def learn(self, links: Links, poses: np.ndarray | None, stride: float) -> None:
        """From the poses as the pictures have them, or None if they fit the readings just as well."""
        seen = np.full(2, DOUBT_RANGE[0])
        if poses is not None:
            misses = steps_of(poses) - links.motions
            turns, shifts = np.linalg.norm(misses[:, :3, :3], axis=(1, 2)), np.linalg.norm(misses[:, :3, 3], axis=1)
            misses = np.column_stack([turns / math.sqrt(2), shifts]) / links.slack(stride)
            seen = np.clip(DOUBT_GAIN * misses.mean(axis=0), *DOUBT_RANGE)
        self._lessons += 1
        self.doubt *= (seen / self.doubt) ** max(DOUBT_RATE, 1 / self._lessons)

    def scale(self, links: Links, poses: np.ndarray, carried: float | None) -> float | None:
        """Metres per unit of these fitted links, if measured. `carried` takes their unit to the one used so far."""
        if carried is None:
            self._metres = self._length = 0.0
        metres, length = links.lengths(poses).sum(axis=0).tolist()
        metres, length = metres + self._metres, length + self._length / (carried or 1)
        if min(metres, length) <= 1e-6:
            return None
        self._length *= metres / length / (carried or 1)
        return metres / length

    def retire(self, links: Links, poses: np.ndarray, stride: float) -> None:
        """Remember the lengths from the first view, which leaves the window."""
        metres, length = links.lengths(poses)[0].tolist()
        kept = math.exp(-math.dist(poses[0, :3, 3], poses[1, :3, 3]) / (stride * SCALE_REACH * min(self.doubt[1], 1)))
        self._metres, self._length = kept * (self._metres + metres), kept * (self._length + length)
