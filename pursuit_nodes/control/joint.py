"""One joint's set-point, moved within its limits. Angles are rad, in the driver's signs."""

import math
from abc import ABC, abstractmethod
from collections import deque
from dataclasses import dataclass

from pursuit_nodes.settings import Settings, setting

LONGEST_LAG = 0.35  # seconds by which a head is assumed to trail its commands at most
LEASH = 0.25  # how far a position command may lead a head that stands still
RETURN_SPEED = 0.3  # rad/s at which a set-point that lies out of bounds comes back
STILL = 0.002  # a joint that moved less between reports stood still
DROOP = 0.02  # a resting joint further than this from its set-point has been moved by someone else
SPIKE = 0.1  # a report that is this much further than the joint can have moved needs a second one
ARRIVED = 1e-6


@dataclass(frozen=True)
class SpeedSettings(Settings):
    """The follower plans with the limits that the commander enforces: give both the same."""

    max_speed: float = setting(2.0, "Speed limit of each joint, rad/s", 0.01, 50)
    max_acceleration: float = setting(20.0, "Acceleration limit of each joint, rad/s^2", 0.01, 1000)


def clamp(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)


def stopping_speed(room: float, deceleration: float, reaction: float) -> float:
    """The highest speed that, held for `reaction` seconds and then braked, stops within `room`."""
    coast = deceleration * reaction
    return math.sqrt(coast**2 + 2 * deceleration * max(room, 0.0)) - coast


def remember(samples: deque[tuple[float, float]], now: float, value: float, seconds: float) -> None:
    """Append to (time, value) samples, keeping just enough of them to reach `seconds` back."""
    if samples and now < samples[-1][0]:
        samples.clear()
    samples.append((now, value))
    while len(samples) > 1 and samples[1][0] < now - seconds:
        samples.popleft()


class Joint(ABC):
    """A rate within the limits, and its integral, `angle`. A command may stand for up to `hold` seconds."""

    def __init__(self, ends: tuple[float, float], limits: SpeedSettings, hold: float, start: float | None) -> None:
        self.low, self.high = ends
        self._limits, self._hold = limits, hold
        self.rate = 0.0
        self.angle = start or 0.0
        self.known = start is not None
        self.resting = True
        self.measured: float | None = None
        self.suspect: float | None = None
        self._reported_at = -math.inf

    def observe(self, now: float, angle: float) -> None:
        """A joint state. One far beyond the limits is dropped; a sudden one is `suspect` until the next agrees."""
        if not self.low - math.pi <= angle <= self.high + math.pi:
            return
        reach = SPIKE + self._limits.max_speed * abs(now - self._reported_at)
        suspect, self.suspect, self._reported_at = self.suspect, None, now
        leap = 0.0 if self.measured is None else abs(angle - self.measured)
        confirmed = suspect is not None and abs(angle - suspect) < min(leap, reach)
        if leap > (DROOP if self.resting else reach) and not confirmed:
            self.suspect = angle
            return
        self._believe(now, angle)
        self.known, self.measured = True, angle

    @abstractmethod
    def _believe(self, now: float, angle: float) -> None:
        """Take in a joint state that has passed the checks."""

    @property
    @abstractmethod
    def position(self) -> float:
        """Where the joint is bound for."""

    @abstractmethod
    def move(self, now: float, elapsed: float, wanted: float, ceiling: float) -> None:
        """Advance by `elapsed` seconds and take the rate nearest to `wanted` that the limits allow.

        `ceiling` is a speed that outranks the acceleration limit.
        """

    def _limited(self, wanted: float, below: float, above: float, elapsed: float, ceiling: float) -> float:
        """The next rate, with `below` and `above` as the room left on each side (negative when out of bounds)."""
        acceleration = self._limits.max_acceleration
        slowest = -stopping_speed(below, acceleration, self._hold)
        fastest = stopping_speed(above, acceleration, self._hold)
        if above < 0:
            fastest = -min(RETURN_SPEED, stopping_speed(-above, acceleration, self._hold))
        elif below < 0:
            slowest = min(RETURN_SPEED, stopping_speed(-below, acceleration, self._hold))
        top = min(self._limits.max_speed, ceiling)
        gentle = RETURN_SPEED if self.known and not self.low <= self.position <= self.high else top
        wanted = clamp(clamp(wanted, slowest, fastest), -gentle, gentle)
        change = acceleration * min(elapsed, self._hold)
        return clamp(clamp(wanted, self.rate - change, self.rate + change), -top, top)


class PositionJoint(Joint):
    """Commanded by angle. The set-point stays on a leash from the measured angle, so it cannot wind up."""

    def __init__(self, ends: tuple[float, float], limits: SpeedSettings, hold: float, start: float | None) -> None:
        super().__init__(ends, limits, hold, start)
        self._reports: deque[tuple[float, float]] = deque(maxlen=1000)
        self._speed = 0.0
        self._stalled = self._moved = False

    @property
    def position(self) -> float:
        return self.angle

    def _believe(self, now: float, angle: float) -> None:
        self._moved = self.resting and (self._moved or abs(angle - self.angle) > DROOP)
        if self._moved or not self.known:
            self.angle = angle
        remember(self._reports, now, angle, LONGEST_LAG / 4)
        then, before = self._reports[0]
        self._speed = min(abs(angle - before) / (now - then), self._limits.max_speed) if now > then else 0.0
        self._stalled = abs(angle - before) < STILL and (self._stalled or abs(self.angle - angle) > LEASH / 2)

    def move(self, now: float, elapsed: float, wanted: float, ceiling: float) -> None:
        low, high = self.low, self.high
        if self._reports:
            reported_at, measured = self._reports[-1]
            unseen = 0.0 if self._stalled else self._limits.max_speed * max(now - reported_at, 0.0)
            leash = LEASH + self._speed * LONGEST_LAG + unseen
            low, high = (clamp(measured + side, low, high) for side in (-leash, leash))
        self.rate = self._limited(wanted, self.angle - low, high - self.angle, elapsed, ceiling)
        free = self.angle + self.rate * min(elapsed, self._hold)
        inside = clamp(free, self.low, self.high)
        if abs(free - inside) < ARRIVED:
            self.angle = inside
        else:
            self.angle = clamp(free, min(self.low, self.angle), max(self.high, self.angle))


class VelocityJoint(Joint):
    """Commanded by rate. It brakes for where the head will be once the commands on their way have acted."""

    def __init__(self, ends: tuple[float, float], limits: SpeedSettings, hold: float, start: float | None) -> None:
        super().__init__(ends, limits, hold, start)
        self._path: deque[tuple[float, float]] = deque(maxlen=1000)
        self._offsets = (0.0, 0.0)  # the least and the most by which the head may end up beyond `angle`

    @property
    def position(self) -> float:
        least, most = (self.angle + offset for offset in self._offsets)
        return clamp(clamp((least + most) / 2, self.low, self.high), least, most)

    def _believe(self, now: float, angle: float) -> None:
        recent = [self.angle]
        if self._path and not self.resting:
            recent += [self.angle + self.rate * max(now - self._path[-1][0], 0.0), *(sent for _, sent in self._path)]
        self._offsets = (angle - max(recent), angle - min(recent))

    def move(self, now: float, elapsed: float, wanted: float, ceiling: float) -> None:
        self.angle += self.rate * elapsed
        remember(self._path, now, self.angle, LONGEST_LAG)
        least, most = (self.angle + offset for offset in self._offsets)
        # Only a head that is surely out of bounds is driven back; one that may be is just held.
        below = max(least - self.low, min(most - self.low, 0.0)) if self.known else math.inf
        above = max(self.high - most, min(self.high - least, 0.0)) if self.known else math.inf
        self.rate = self._limited(wanted, below, above, elapsed, ceiling)
