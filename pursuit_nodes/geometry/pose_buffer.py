"""Poses in time."""

import math
from bisect import bisect_left

import numpy as np

from pursuit_nodes.geometry.poses import between

POSE_HISTORY_S = 10.0
KEPT_POSES = 5000
MAX_LATENESS_S = 0.5  # a pose older than this is not late: the clock has jumped back
MAX_POSE_GAP_S = 2.5  # nothing is interpolated across a longer gap
MIN_EXTRAPOLATION_S = 0.25  # how far a fast source is extrapolated past its newest pose


class PoseBuffer:
    """The recent 4x4 poses of one frame, at any rate, read at any stamp in seconds."""

    def __init__(self) -> None:
        self._stamps: list[float] = []
        self._poses: list[np.ndarray] = []

    @property
    def newest(self) -> float:
        """The newest stamp; minus infinity when empty."""
        return self._stamps[-1] if self._stamps else -math.inf

    def lead(self, stamp: float) -> float:
        """Seconds from `stamp` to the newest pose, if that is too far for one clock and a running source; else 0."""
        lead = self.newest - stamp if self._stamps else 0.0
        behind = lead < 0 and len(self._stamps) > 1 and self.at(stamp) is None
        return lead if behind or abs(lead) > MAX_POSE_GAP_S else 0.0

    def add(self, stamp: float, pose: np.ndarray) -> None:
        if not (math.isfinite(stamp) and np.isfinite(pose).all()):
            return
        if stamp < self.newest - MAX_LATENESS_S:
            self._stamps, self._poses = [], []
        index = bisect_left(self._stamps, stamp)
        same = index < len(self._stamps) and self._stamps[index] == stamp
        self._stamps[index : index + same], self._poses[index : index + same] = [stamp], [pose]
        stale = max(bisect_left(self._stamps, stamp - POSE_HISTORY_S), len(self._stamps) - KEPT_POSES)
        del self._stamps[:stale], self._poses[:stale]

    def at(self, stamp: float) -> np.ndarray | None:
        """The pose at `stamp`: interpolated, or extrapolated a little past either end. None if unknown."""
        stamps, poses = self._stamps, self._poses
        index = bisect_left(stamps, stamp)
        if index < len(stamps) and stamps[index] == stamp:
            return poses[index]
        if len(stamps) < 2:
            return poses[0] if stamps and abs(stamp - stamps[0]) <= MIN_EXTRAPOLATION_S else None
        beyond = max(stamps[0] - stamp, stamp - stamps[-1], 0)
        first, last = index - 1, index
        # Outside the buffer the slope comes from a span as long as the reach, or noise would be amplified.
        if index == 0:
            first, last = 0, min(max(bisect_left(stamps, stamps[0] + beyond), 1), len(stamps) - 1)
        elif index == len(stamps):
            first, last = max(min(bisect_left(stamps, stamps[-1] - beyond) - 1, index - 2), 0), index - 1
            if stamps[last] - stamps[first] > MAX_POSE_GAP_S:
                first = min(first + 1, last - 1)
        span = stamps[last] - stamps[first]
        if span > MAX_POSE_GAP_S or beyond > max(MIN_EXTRAPOLATION_S, 1.5 * span / (last - first)):
            return None
        share = (stamp - stamps[first]) / span
        return between(poses[first], poses[last], min(max(share, -2.0), 3.0))
