"""The recent poses as they were given, and the motion that they show over any span of time."""

from bisect import bisect_left, bisect_right

import cv2
import numpy as np

from pursuit_nodes.geometry.poses import between, inverse, turned
from pursuit_nodes.geometry.quantile import quantile
from pursuit_nodes.odometry.readings import JumpDetector

HISTORY_S = 20.0
MAX_POSES = 1200
JITTER_POSES = 30


def twist(motion: np.ndarray) -> np.ndarray:
    """A 4x4 motion as (2, 3): its rotation vector, and its shift along the axes halfway through the turn."""
    turn = cv2.Rodrigues(motion[:3, :3])[0].ravel()
    return np.array([turn, motion[:3, 3] @ turned(turn / 2)])


class PoseTrack:
    """Sums the twists from pose to pose, which is accurate over spans that turn little, and quick to read."""

    def __init__(self) -> None:
        self.stamps: list[float] = []
        self._poses: list[np.ndarray] = []
        self._sums: list[np.ndarray] = []  # each (2, 2, 3): of the poses as given, and of their inverses
        self._jumps: list[int] = []  # counts the steps that were left out of the sums
        self._detectors = JumpDetector(), JumpDetector()

    def add(self, stamp: float, pose: np.ndarray) -> None:
        """Stamps never fall."""
        # Inverted poses seem to jump at every turn, so a step is a jump only if it is one both ways.
        jumped = self._detectors[0].jumped(stamp, pose) & self._detectors[1].jumped(stamp, inverse(pose))
        if not self.stamps:
            self._sums, self._jumps = [np.zeros((2, 2, 3))], [0]
        else:
            last = self._poses[-1]
            steps = [] if jumped else [twist(inverse(last) @ pose), twist(last @ inverse(pose))]
            self._sums.append(self._sums[-1] + (steps or 0))
            self._jumps.append(self._jumps[-1] + jumped)
        self.stamps.append(stamp)
        self._poses.append(pose)
        stale = max(bisect_left(self.stamps, stamp - HISTORY_S), len(self.stamps) - MAX_POSES)
        del self.stamps[:stale], self._poses[:stale], self._sums[:stale], self._jumps[:stale]

    def at(self, stamp: float) -> np.ndarray:
        """The pose at `stamp`; the first one before the track, and extrapolated after it."""
        later = min(bisect_right(self.stamps, stamp), len(self.stamps) - 1)
        if later == 0 or self.stamps[later] in (stamp, self.stamps[later - 1]):
            return self._poses[later]
        share = (stamp - self.stamps[later - 1]) / (self.stamps[later] - self.stamps[later - 1])
        return between(self._poses[later - 1], self._poses[later], min(share, 3.0))

    def speed(self, inverted: bool) -> float | None:
        """Between the last two poses."""
        if len(self.stamps) < 2 or self.stamps[-1] == self.stamps[-2] or self._jumps[-1] != self._jumps[-2]:
            return None
        shift = (self._sums[-1] - self._sums[-2])[int(inverted), 1]
        return float(np.linalg.norm(shift)) / (self.stamps[-1] - self.stamps[-2])

    def turn_jitter(self) -> float:
        """The mean square, in radians², that white noise in the poses adds to a turn between two of them."""
        third = np.diff(np.reshape(self._sums[-JITTER_POSES:], (-1, 4, 3))[:, 0], 3, axis=0)
        return quantile((third**2).sum(axis=1)) / 10

    def motions(self, spans: np.ndarray) -> np.ndarray:
        """Over spans (..., 2) of time: (2, ..., 2, 3), as given and inverted. NaN off the track or across a jump."""
        if not self.stamps:
            return np.full((2, *spans.shape[:-1], 2, 3), np.nan)
        stamps, sums = np.array(self.stamps), np.array(self._sums)
        places = np.interp(spans, stamps, np.arange(len(stamps)), np.nan, np.nan)
        jumps = np.interp(spans, stamps, self._jumps)
        places[jumps[..., 0] != jumps[..., 1]] = np.nan
        before = np.nan_to_num(places).astype(int)
        slopes = np.diff(sums, axis=0, append=sums[-1:])
        summed = sums[before] + (places - before)[..., None, None, None] * slopes[before]
        return np.moveaxis(summed[..., 1, :, :, :] - summed[..., 0, :, :, :], -3, 0)
