"""The vehicle's poses, speed and attitude, with jumps and stalls detected."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pursuit_nodes.geometry.poses import inverse, rigid

MAX_SPEED_M_S = 60.0
POSE_JUMP_M = 0.25  # beyond three times the step that the last speed would give
STANDING_M = 0.01  # a move too short to give the scale
MAX_ACCELERATION_M_S2 = 10.0


@dataclass(frozen=True)
class Reading:
    """The inputs that came with one frame."""

    index: int
    stamp: float
    pose: np.ndarray | None
    attitude: np.ndarray | None
    has_speed: bool
    odometer: float  # metres, from `speed`
    jumps: int  # poses compare only between readings that agree in this

    @cached_property
    def _inverse(self) -> np.ndarray:
        assert self.pose is not None
        return inverse(self.pose)

    @cached_property
    def _place(self) -> list[float]:
        assert self.pose is not None
        return self.pose[:3, 3].tolist()

    def motion_to(self, later: "Reading") -> np.ndarray | None:
        """The later camera in this one, 4x4, if the poses tell."""
        return None if self._pose_distance_to(later) is None else self._inverse @ later.pose

    def _pose_distance_to(self, later: "Reading") -> float | None:
        if self.pose is None or later.pose is None or self.jumps != later.jumps:
            return None
        # A pose that was moved to another moment has brought its jump along.
        distance = math.dist(self._place, later._place)
        return distance if distance <= MAX_SPEED_M_S * (abs(later.stamp - self.stamp) + 1) else None

    def unscaled(self) -> "Reading":
        """Without what tells distances."""
        return replace(self, pose=None, has_speed=False)

    def distance_to(self, later: "Reading") -> float | None:
        """Metres to the later camera, by the poses or else the speed."""
        if (distance := self._pose_distance_to(later)) is not None:
            return distance
        return later.odometer - self.odometer if later.has_speed else None

    def turn_to(self, later: "Reading") -> np.ndarray | None:
        """The same for the rotation alone, 3x3, from the attitudes."""
        return None if self.attitude is None or later.attitude is None else self.attitude.T @ later.attitude

    def completed(self, later: "Reading", guess: np.ndarray) -> np.ndarray:
        """The motion to the later camera, 4x4, with whatever was not measured taken from `guess`."""
        if (motion := self.motion_to(later)) is not None:
            return motion
        return guess if (turn := self.turn_to(later)) is None else rigid(turn, guess[:3, 3])


class JumpDetector:
    """Tells a step that the vehicle cannot have made, at the speed that it had."""

    def __init__(self) -> None:
        self._last: tuple[float, list[float]] | None = None
        self._speed = MAX_SPEED_M_S

    def jumped(self, stamp: float, pose: np.ndarray) -> bool:
        last, self._last = self._last, (stamp, pose[:3, 3].tolist())
        if last is None:
            return False
        elapsed, step = stamp - last[0] if stamp > last[0] else 0.1, math.dist(self._last[1], last[1])
        allowed = min(3 * self._speed + MAX_ACCELERATION_M_S2 * elapsed, MAX_SPEED_M_S) * elapsed + POSE_JUMP_M
        self._speed = step / elapsed if step <= allowed else min(2 * self._speed + 1, MAX_SPEED_M_S)
        return step > allowed


class Readings:
    """Numbers the frames, sums the speed and notices poses that jump."""

    def __init__(self) -> None:
        self.latest = Reading(-1, -math.inf, None, None, False, 0.0, 0)
        self._jumps, self._speed = JumpDetector(), 0.0
        self._stalled: Reading | None = None

    def stall(self) -> None:
        """The poses or the speed stand still while the camera moves: leave them out until they move too."""
        self._stalled = self.latest

    @property
    def stalled(self) -> bool:
        return self._stalled is not None

    def restart_poses(self) -> None:
        """The poses have been repaired, so the next is no jump however far it is from the last."""
        self._jumps = JumpDetector()

    def add(self, stamp: float, pose: np.ndarray | None, speed: float | None, attitude: np.ndarray | None) -> Reading:
        last, has_speed = self.latest, speed is not None
        self._speed = self._speed if speed is None else speed
        odometer = last.odometer + (self._speed * max(stamp - last.stamp, 0) if last.index >= 0 else 0)
        jumps = last.jumps + (pose is not None and self._jumps.jumped(stamp, pose))
        self.latest = Reading(last.index + 1, stamp, pose, attitude, has_speed, odometer, jumps)
        if self._stalled is not None:
            distance = self._stalled.distance_to(self.latest)
            if jumps == self._stalled.jumps and (distance or 0) < 2 * STANDING_M:
                return self.latest.unscaled()
            self._stalled, self.latest = None, replace(self.latest, jumps=jumps + 1)
        return self.latest
