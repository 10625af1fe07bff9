"""A joint that is commanded by angle."""

import math
from collections import deque

from pursuit_nodes.control.joint import LONGEST_LAG_S, Joint, clamp

MAX_LEAD_RAD = 0.25  # of the set-point over a head that stands still
JOINT_SPEED_SPAN_S = 0.09
ROUNDING_RAD = 1e-6


class PositionJoint(Joint):
    """The set-point stays near the measured angle, so it cannot wind up."""

    def __init__(self) -> None:
        super().__init__()
        self._history: deque[tuple[float, float]] = deque(maxlen=1000)  # times and joint states
        self._measured_speed = 0.0
        self._displaced = False  # by someone else, while it rests

    def observe(self, now: float, angle: float, publishers: int) -> None:
        self.known = self.known and self._is_heard(now)
        super().observe(now, angle, publishers)

    def placed(self, now: float) -> bool:
        """Whether the set-point is still where the head is. A driver that restarts must not be sent an old one."""
        return self.known and self._is_heard(now) and not (self.resting and self.feedback.outlier is not None)

    def _is_heard(self, now: float) -> bool:
        return not self.feedback.disputed(now) and self.feedback.overdue(now) < LONGEST_LAG_S

    def _retry_goal(self, way: float) -> float:
        """A set-point that lies ahead of the head moves it as soon as it is free, so that one stays."""
        lead = clamp(self.angle - self._confirmed, -MAX_LEAD_RAD, MAX_LEAD_RAD)
        if way and lead * math.copysign(1, way) < self._visible_move:
            lead = math.copysign(min(self._visible_move, MAX_LEAD_RAD), way)
        return self._confirmed + lead

    def _believe(self, now: float, angle: float, moved: bool) -> None:
        self._displaced = self.resting and (self._displaced or abs(angle - self.angle) > self.feedback.resolution)
        if self._displaced or not self.known:
            self.angle, self.rate = angle, 0.0
        if not self.known or (self._history and now < self._history[-1][0]):
            self._history.clear()
        self._history.append((now, angle))
        while len(self._history) > 1 and self._history[1][0] < now - JOINT_SPEED_SPAN_S:
            self._history.popleft()
        then, before = self._history[0]
        self._measured_speed = abs(angle - before) / (now - then) if now > then else 0.0

    def move(self, now: float, elapsed: float, wanted: float, ceiling: float) -> None:
        low, high = self.low, self.high
        if self._history:
            time, measured = self._history[-1]
            unseen = min(self._settings.max_speed * clamp(now - time, 0.0, self.feedback.period), MAX_LEAD_RAD)
            lead = MAX_LEAD_RAD + self._measured_speed * LONGEST_LAG_S + unseen
            low, high = (clamp(measured + side, low, high) for side in (-lead, lead))
        self.rate = self._limited(wanted, self.angle - low, high - self.angle, elapsed, ceiling)
        before, free = self.angle, self.angle + self.rate * min(elapsed, self._hold)
        inside = clamp(free, self.low, self.high)
        if abs(free - inside) < ROUNDING_RAD:
            self.angle = inside
        else:
            self.angle = clamp(free, min(self.low, self.angle), max(self.high, self.angle))

        # A set-point that the lead holds back moves no more, yet the head still owes that motion.
        held = self._history and abs(self.angle - self._history[-1][1]) > MAX_LEAD_RAD - self.feedback.resolution
        self._response.command(now, wanted * elapsed if held else self.angle - before, self._visible_move)
