"""One joint's set-point, moved within its limits. Angles are rad, in the driver's signs."""

import math
from abc import ABC, abstractmethod
from enum import Enum, auto
from typing import NamedTuple

from pursuit_nodes.control.feedback import Feedback
from pursuit_nodes.control.response import ResponseCheck
from pursuit_nodes.control.settings import CommanderSettings

LONGEST_LAG_S = 0.35  # by which a head is assumed to trail its commands
CREEP_RAD_S = 0.3  # back within the limits, and when a stuck joint is tried again
VISIBLE_RESOLUTIONS = 5  # a commanded move that joint states must show
RETRY_PERIOD_S = 2.0
NEAR_GOAL_RAD = 0.003


class Fault(Enum):
    """Why a joint's states are no basis for motion."""

    DISPUTED = auto()
    SILENT = auto()
    STUCK = auto()


class Retry(NamedTuple):
    """A stuck joint's set-point from `time` on. Before the first try it only waits there."""

    time: float
    goal: float
    tries: int


def clamp(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)


def stopping_speed(room: float, deceleration: float, reaction: float) -> float:
    """The highest speed that, held for `reaction` seconds and then braked, stops within `room`."""
    coast = deceleration * reaction
    return math.sqrt(coast**2 + 2 * deceleration * max(room, 0.0)) - coast


class Joint(ABC):
    """A rate within the limits, and its integral, `angle`. Call `configure` before anything else."""

    def __init__(self) -> None:
        self.rate = self.angle = self._braking = 0.0
        self.known, self.resting = False, True
        self.feedback, self._response = Feedback(), ResponseCheck()
        self._confirmed = math.inf  # the joint state from which motion is measured
        self._retry: Retry | None = None

    def configure(self, settings: CommanderSettings, ends: tuple[float, float], hold: float) -> None:
        """A command may stand for up to `hold` seconds. What is known of the joint is kept."""
        self._braking = max(self._braking, settings.max_acceleration)
        self._settings, (self.low, self.high), self._hold = settings, ends, hold

    def start_at(self, angle: float) -> None:
        """State where the joint stands, unless that has ever been known."""
        if not self.known and math.isinf(self._confirmed):
            self.angle, self.known = angle, True

    def forget_joint_states(self) -> None:
        if self.feedback.angle is not None:
            self.feedback, self.known = Feedback(), False

    def observe(self, now: float, angle: float, publishers: int) -> None:
        """A joint state. One far beyond the limits is dropped."""
        if not self.low - math.pi <= angle <= self.high + math.pi:
            return
        if math.isinf(self.high) and (before := self.feedback.angle) is not None:
            angle = before + math.remainder(angle - before, math.tau)
        if not self.feedback.observe(now, angle, 0.0 if self.resting else self._settings.max_speed, publishers):
            return
        if moved := abs(angle - self._confirmed) > self.feedback.resolution or not self.known:
            self._confirmed = angle
            self.clear_fault()
        else:
            self._response.deny(now)
        self._believe(now, angle, moved)
        self.known = True

    def clear_fault(self) -> None:
        self._response.confirm()
        self._retry = None

    def fault(self, now: float) -> Fault | None:
        if self.feedback.disputed(now):
            return Fault.DISPUTED
        if self.feedback.overdue(now) > 0:
            return Fault.SILENT
        return Fault.STUCK if self._response.failed else None

    def retry_rate(self, now: float, wanted: float) -> float:
        """Only motion can show that a stuck joint works again, so now and then it is asked for a little."""
        if not self._response.failed:
            return 0.0
        blocked_way = math.copysign(1.0, self._response.unconfirmed.real)
        self._retry = self._retry or Retry(now, self._retry_goal(0.0), tries=0)
        if abs(now - self._retry.time) > RETRY_PERIOD_S or (not self._retry.tries and wanted * blocked_way < 0):
            self._confirmed = self.feedback.angle or 0.0
            self._retry = Retry(now, self._retry_goal(wanted or blocked_way), self._retry.tries + 1)
        gap = self._retry.goal - self.angle
        speed = min(CREEP_RAD_S, stopping_speed(abs(gap), self._settings.max_acceleration, self._hold))
        return math.copysign(speed, gap) if abs(gap) > NEAR_GOAL_RAD else 0.0

    @abstractmethod
    def move(self, now: float, elapsed: float, wanted: float, ceiling: float) -> None:
        """Advance by `elapsed` seconds and take the rate nearest to `wanted` that the limits allow.

        `ceiling` is a speed that outranks the acceleration limit.
        """

    @property
    def position(self) -> float:
        """Where the joint is bound for."""
        return self.angle

    @property
    def _visible_move(self) -> float:
        return VISIBLE_RESOLUTIONS * self.feedback.resolution

    @property
    def moves_unplaced(self) -> bool:
        """Whether it may move while its position is unknown."""
        return False

    @abstractmethod
    def _retry_goal(self, way: float) -> float:
        """A stuck joint's set-point for a try, while motion is wanted this `way`; with zero, until the first try."""

    @abstractmethod
    def _believe(self, now: float, angle: float, moved: bool) -> None:
        """Take in a joint state that has passed the checks."""

    def _limited(self, wanted: float, below: float, above: float, elapsed: float, ceiling: float) -> float:
        """The next rate, with `below` and `above` as the room left on each side (negative when out of bounds)."""
        acceleration = self._settings.max_acceleration
        slowest = -stopping_speed(below, acceleration, self._hold)
        fastest = stopping_speed(above, acceleration, self._hold)
        if above < 0:
            fastest = -min(CREEP_RAD_S, stopping_speed(-above, acceleration, self._hold))
        elif below < 0:
            slowest = min(CREEP_RAD_S, stopping_speed(-below, acceleration, self._hold))
        top = min(self._settings.max_speed, ceiling)
        gentle = CREEP_RAD_S if self.known and not self.low <= self.position <= self.high else top
        wanted = clamp(clamp(wanted, slowest, fastest), -gentle, gentle)
        if slowest <= self.rate <= fastest:  # until then, a lowered limit must not keep it from braking in time
            self._braking = acceleration
        change = self._braking * min(elapsed, self._hold)
        return clamp(clamp(wanted, self.rate - change, self.rate + change), -top, top)
