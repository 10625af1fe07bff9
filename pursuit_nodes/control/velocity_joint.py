"""A joint that is commanded by rate."""

import math
from collections import deque
from itertools import takewhile

from pursuit_nodes.control.joint import LONGEST_LAG_S, NEAR_GOAL_RAD, Joint, clamp

Bounds = tuple[float, float]
MARGIN_RESOLUTIONS = 1.5  # past a bound that may be too cautious: enough for a working encoder to show motion
NEAR_LIMIT_RAD = 0.25
RETRY_DOUBLINGS = 2


class VelocityJoint(Joint):
    """Brakes for wherever the head may end up.

    Any command since a joint state may have been obeyed or not, so each widens the bounds on that place. A joint state
    that stands still may come from a stuck encoder, so the bounds from the last one that moved are kept as well.
    """

    def __init__(self) -> None:
        super().__init__()
        self._steps: deque[tuple[float, float]] = deque(maxlen=1000)  # times and commanded moves
        self._bounds: Bounds | None = None
        self._confirmed_bounds: Bounds = (-math.inf, math.inf)  # at the last joint state that moved
        self._unconfirmed: Bounds = (0.0, 0.0)  # the largest moves down and up that end here, since then
        self._confirmed_at, self._integrated_at, self._retry_step = -math.inf, 0.0, 0.0

    @property
    def position(self) -> float:
        least, most = self._bounds or (self.angle, self.angle)
        return clamp(clamp((least + most) / 2, self.low, self.high), least, most)

    @property
    def moves_unplaced(self) -> bool:
        return math.isinf(self.high)

    @property
    def _margin(self) -> float:
        return MARGIN_RESOLUTIONS * self.feedback.resolution

    def observe(self, now: float, angle: float, publishers: int) -> None:
        self._integrate(now)
        super().observe(now, angle, publishers)

    def move(self, now: float, elapsed: float, wanted: float, ceiling: float) -> None:
        self._integrate(now)
        self.rate = self._limited(wanted, *self._room(), elapsed, ceiling)

    def _integrate(self, now: float) -> None:
        step, self._integrated_at = self.rate * max(now - self._integrated_at, 0.0), now
        self.angle += step
        if step and self._bounds:
            self._steps.append((now, step))
            self._bounds = _widened(self._bounds, step)
            self._unconfirmed = min(self._unconfirmed[0] + step, 0.0), max(self._unconfirmed[1] + step, 0.0)
        # A head that has used up its allowance far from a limit can be told no more, so what it was told must show.
        rooms = zip(self._allowance(), self._reported_room(), strict=True)
        blocked = any(allowance < NEAR_GOAL_RAD and room > NEAR_LIMIT_RAD for allowance, room in rooms)
        self._response.command(now, step, 0.0 if blocked else self._visible_move)

    def _retry_goal(self, way: float) -> float:
        """Back and forth in turn, so that a head whose encoder is stuck goes no further; each time a little more."""
        if not self._retry:
            return self.angle
        if self._retry.tries % 2:
            return self._retry.goal - self._retry_step
        unconfirmed = self._response.unconfirmed.real
        behind = abs(self._confirmed + unconfirmed - (self.low if unconfirmed > 0 else self.high))
        size = self._margin * 2 ** min(self._retry.tries // 2, RETRY_DOUBLINGS)
        self._retry_step = -math.copysign(clamp(behind, self._margin, size), unconfirmed)
        return self._retry.goal + self._retry_step

    def _believe(self, now: float, angle: float, moved: bool) -> None:
        self._bounds = self._reach(angle, now - LONGEST_LAG_S)
        if moved:
            # The encoder may have stuck at any time since it last moved, and now differ only by noise.
            least, most = self._reach(angle, min(self._confirmed_at, now) - LONGEST_LAG_S)
            earlier = _widened(self._confirmed_bounds, *self._unconfirmed) if self.known else (least, most)
            self._confirmed_bounds = clamp(earlier[0], least, self._bounds[0]), clamp(earlier[1], self._bounds[1], most)
            self._confirmed_at, self._unconfirmed = now, (0.0, 0.0)

    def _reach(self, angle: float, since: float) -> Bounds:
        recent = takewhile(lambda entry: entry[0] >= since, reversed(self._steps))
        return _widened((angle, angle), *(step for _, step in recent))

    def _room(self) -> Bounds:
        """Below and above."""
        if self.moves_unplaced or not self.known:
            return (math.inf, math.inf) if self.moves_unplaced else (0.0, 0.0)
        below, above = self._reported_room()
        if self._response.failed:
            return max(below, self._margin), max(above, self._margin)
        down, up = self._allowance()
        return clamp(below, -up, down), clamp(above, -down, up)

    def _reported_room(self) -> Bounds:
        """Only a head that is surely out of bounds is driven back; one that may be is just held."""
        least, most = self._bounds or (self.angle, self.angle)
        return max(least - self.low, min(most - self.low, 0.0)), max(self.high - most, min(self.high - least, 0.0))

    def _allowance(self) -> Bounds:
        """How far down and up the head may go before a joint state moves again."""
        if not self._bounds or math.isinf(self.high):
            return math.inf, math.inf
        (least, most), (down, up) = self._confirmed_bounds, self._unconfirmed
        below, above = max(least - self.low, 0.0) + down, max(self.high - most, 0.0) - up
        return max(below + self._margin, 0.0), max(above + self._margin, 0.0)


def _widened(bounds: Bounds, *steps: float) -> Bounds:
    return bounds[0] + sum(min(step, 0.0) for step in steps), bounds[1] + sum(max(step, 0.0) for step in steps)
