"""One joint's set-point, moved within its limits. Angles are rad, in the driver's signs."""

import math
from collections import deque
from dataclasses import dataclass

from pursuit_nodes.settings import Settings, setting

LONGEST_LAG = 0.35  # seconds by which a head is assumed to trail its commands at most
LEASH = 0.25  # how far a position command may lead a head that stands still
RETURN_SPEED = 0.3  # rad/s at which a set-point that lies out of bounds comes back
STILL = 0.002  # a joint that moved less between two reports stood still


def clamp(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)


def stopping_speed(room: float, deceleration: float, reaction: float) -> float:
    """The highest speed that, held for `reaction` seconds and then braked, stops within `room`."""
    if math.isinf(room):
        return room
    coast = deceleration * reaction
    return math.sqrt(coast**2 + 2 * deceleration * max(room, 0.0)) - coast


@dataclass(frozen=True)
class SpeedSettings(Settings):
    """The follower plans with the limits that the commander enforces: give both the same."""

    max_speed: float = setting(2.0, "Speed limit of each joint, rad/s.", 0.01, 50)
    max_acceleration: float = setting(20.0, "Acceleration limit of each joint, rad/s^2.", 0.01, 1000)


@dataclass(frozen=True)
class Limits:
    low: float
    high: float
    speed: float
    acceleration: float


class Joint:
    """What both kinds of joint share: a rate within the limits, and its integral, `angle`."""

    def __init__(self, limits: Limits, start: float | None) -> None:
        self.limits = limits
        self.rate = 0.0
        self.angle = start or 0.0
        self.known = start is not None
        self.measured: float | None = None
        self._measured_at = -math.inf

    def observe(self, now: float, angle: float) -> None:
        if self.measured is None and not (self.known and self.rate):
            self.angle = angle
        self.known, self.measured, self._measured_at = True, angle, now

    def rest(self) -> None:
        """Stand still, and leave the head to whoever else may move it."""
        self.rate = 0.0

    @property
    def position(self) -> float:
        """The best guess of where the joint is heading to be."""
        return self.angle

    def move(self, now: float, elapsed: float, wanted: float, ceiling: float, hold: float) -> None:
        """Advance by `elapsed` seconds and take the rate nearest to `wanted` that the limits allow.

        `ceiling` is a speed that overrides the acceleration limit; the command may stand for `hold` seconds.
        """
        raise NotImplementedError

    def _limited(self, wanted: float, below: float, above: float, elapsed: float, ceiling: float, hold: float) -> float:
        """The next rate, with `below` and `above` as the room left on each side (negative when out of bounds)."""
        acceleration = self.limits.acceleration
        slowest, fastest = -stopping_speed(below, acceleration, hold), stopping_speed(above, acceleration, hold)
        if above < 0 <= below:
            fastest = -min(RETURN_SPEED, -above / hold)
            slowest = max(slowest, -RETURN_SPEED) if self.position > self.limits.high else slowest
        elif below < 0 <= above:
            slowest = min(RETURN_SPEED, -below / hold)
            fastest = min(fastest, RETURN_SPEED) if self.position < self.limits.low else fastest
        change = acceleration * min(elapsed, hold)
        rate = clamp(clamp(wanted, slowest, fastest), self.rate - change, self.rate + change)
        top = min(self.limits.speed, ceiling)
        return clamp(rate, -top, top)


class PositionJoint(Joint):
    """Commanded by angle. The set-point stays on a leash from the measured angle, so it cannot wind up."""

    def __init__(self, limits: Limits, start: float | None) -> None:
        super().__init__(limits, start)
        self._reports: deque[tuple[float, float]] = deque(maxlen=1000)
        self._speed = 0.0
        self._stalled = False

    def observe(self, now: float, angle: float) -> None:
        super().observe(now, angle)
        while len(self._reports) > 1 and self._reports[1][0] < now - LONGEST_LAG / 4:
            self._reports.popleft()
        then, before = self._reports[0] if self._reports else (now, angle)
        self._reports.append((now, angle))
        self._speed = min(abs(angle - before) / (now - then), self.limits.speed) if now > then else 0.0
        self._stalled = abs(angle - before) < STILL and (self._stalled or abs(self.angle - angle) > LEASH / 2)

    def rest(self) -> None:
        super().rest()
        # A head that reports a hair past its stop is not thereby out of bounds.
        if self.measured is not None and abs(self.measured - self.angle) > 10 * STILL:
            self.angle = self.measured

    def move(self, now: float, elapsed: float, wanted: float, ceiling: float, hold: float) -> None:
        low, high = self.limits.low, self.limits.high
        if self.measured is not None:
            unseen = 0.0 if self._stalled else self.limits.speed * max(now - self._measured_at, 0.0)
            leash = LEASH + self._speed * LONGEST_LAG + unseen
            low, high = (clamp(self.measured + side, low, high) for side in (-leash, leash))
        elapsed = min(elapsed, hold)
        self.rate = self._limited(wanted, self.angle - low, high - self.angle, elapsed, ceiling, hold)
        free = self.angle + self.rate * elapsed
        self.angle = clamp(free, min(self.limits.low, self.angle), max(self.limits.high, self.angle))
        if self.angle != free:
            self.rate = 0.0


class VelocityJoint(Joint):
    """Commanded by rate. It brakes for where the head will be once the commands on their way have acted."""

    def __init__(self, limits: Limits, start: float | None) -> None:
        super().__init__(limits, start)
        self._path: deque[tuple[float, float]] = deque(maxlen=1000)
        self._offsets = (0.0, 0.0)  # the least and the most by which the head may end up beyond `angle`

    def observe(self, now: float, angle: float) -> None:
        super().observe(now, angle)
        while len(self._path) > 1 and self._path[1][0] < now - LONGEST_LAG:
            self._path.popleft()
        recent = [self.angle, *(sent for _, sent in self._path)]
        self._offsets = (angle - max(recent), angle - min(recent))

    def rest(self) -> None:
        super().rest()
        self._path.clear()

    @property
    def position(self) -> float:
        return self.angle + sum(self._offsets) / 2

    def move(self, now: float, elapsed: float, wanted: float, ceiling: float, hold: float) -> None:
        self.angle += self.rate * elapsed
        self._path.append((now, self.angle))
        below = above = math.inf
        if self.known:
            least, most = (self.angle + offset for offset in self._offsets)
            below = max(least - self.limits.low, min(most - self.limits.low, 0.0))
            above = max(self.limits.high - most, min(self.limits.high - least, 0.0))
        self.rate = self._limited(wanted, below, above, elapsed, ceiling, hold)
