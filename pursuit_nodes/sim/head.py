"""A pan-tilt head with dead time and a servo's lag. Angles are rad; +pan turns left, +tilt looks down."""

import math
from collections import deque
from dataclasses import dataclass

import numpy as np

from pursuit_nodes.geometry.poses import OPTICAL_TO_BODY, pan_tilt

HISTORY_S = 2.0  # seconds into the past for which the angles can still be asked


@dataclass(frozen=True)
class _Move:
    """What one joint does from `start` on: it chases `goal`, which is an angle or a rate."""

    start: float
    angle: float
    rate: float
    goal: float
    is_position: bool


class SimulatedHead:
    """Obeys each command `delay` seconds late, through a first-order `lag` (s), at up to `max_speed` (rad/s).

    Like a real driver it has no watchdog: a velocity holds until the next command. The motion is solved in
    closed form, so it does not depend on when or how often it is asked for.
    """

    def __init__(
        self, delay: float = 0.05, lag: float = 0.015, max_speed: float = 4.0, start: tuple[float, float] = (0.0, 0.0)
    ) -> None:
        self.delay, self.lag, self.max_speed = delay, max(lag, 1e-6), max_speed
        self._joints = [deque([_Move(-math.inf, angle, 0.0, angle, True)]) for angle in start]

    def command_position(self, now: float, pan: float, tilt: float) -> None:
        self._command(now, (pan, tilt), is_position=True)

    def command_velocity(self, now: float, pan_rate: float, tilt_rate: float) -> None:
        self._command(now, (pan_rate, tilt_rate), is_position=False)

    def angles(self, now: float) -> tuple[float, float]:
        pan, tilt = (self._state(moves, now)[0] for moves in self._joints)
        return pan, tilt

    def _command(self, now: float, goals: tuple[float, float], is_position: bool) -> None:
        if not all(map(math.isfinite, (now, *goals))):
            return
        start = now + self.delay
        for moves, goal in zip(self._joints, goals, strict=True):
            move = _Move(start, *self._state(moves, start), goal, is_position)
            while moves and moves[-1].start > start:
                moves.pop()
            moves.append(move)
            while len(moves) > 1 and moves[1].start < now - HISTORY_S:
                moves.popleft()

    def _state(self, moves: deque[_Move], now: float) -> tuple[float, float]:
        move = next((move for move in reversed(moves) if move.start <= now), moves[0])
        elapsed = max(now - move.start, 0.0)
        if not move.is_position:
            goal = min(max(move.goal, -self.max_speed), self.max_speed)
            fading = (move.rate - goal) * math.exp(-elapsed / self.lag)
            return move.angle + goal * elapsed + (move.rate - goal - fading) * self.lag, goal + fading
        gap = move.goal - move.angle
        slewing = max(abs(gap) / self.max_speed - self.lag, 0.0)
        speed = math.copysign(self.max_speed, gap)
        if elapsed < slewing:
            return move.angle + speed * elapsed, speed
        left = (gap - speed * slewing) * math.exp((slewing - elapsed) / self.lag)
        return move.goal - left, left / self.lag


def head_rotation(pan: float, tilt: float) -> np.ndarray:
    """The camera's optical frame to the head's base (x ahead, y left, z up), 3x3."""
    return (pan_tilt(pan, tilt) @ OPTICAL_TO_BODY)[:3, :3]
