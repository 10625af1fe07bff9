"""From a wanted velocity to a safe one: steer round what is in the way, and brake for the rest."""

import math

import numpy as np

from pursuit_nodes.control.flight.free_space import FreeSpace
from pursuit_nodes.control.flight.settings import GuardSettings
from pursuit_nodes.control.flight.velocity import Velocity

STEERING, BRAKING, BLIND = "steering round an obstacle", "braking for an obstacle", "slowed: that way is not seen"
NOT_SIDEWAYS = "the vehicle cannot move sideways or up"
DETOURS_RAD = np.radians(np.arange(-38, 39) * 2.0)
# Beyond the vehicle's radius: it never passes nearer than the first, passes slowly within the second, and steers for
# the third where there is room.
MARGINS_M = (0.12, 0.28, 0.5)
LEAVING_MARGIN_M = 0.06
SQUEEZE_M_PER_S = 0.5
LOOKAHEAD_M, LOOKAHEAD_S = 1.5, 1.8
DETOUR_COST_PER_RAD, SWERVE_COST_PER_RAD = 0.25, 0.15  # shares of the progress


def turn_gain(settings: GuardSettings) -> float:
    """rad/s for each rad of heading that is wanted, as high as the vehicle's delay leaves well damped."""
    return min(0.8 / settings.vehicle_delay, 2.5)


def _margins(space: FreeSpace) -> tuple[float, ...]:
    """A vehicle that is already within the least gets a smaller one, or it could not even leave a doorway."""
    return (MARGINS_M[0] if space.gap > MARGINS_M[0] else LEAVING_MARGIN_M), *MARGINS_M[1:]


class Avoidance:
    """`limits` names what has changed the last command."""

    def __init__(self) -> None:
        self.limits: list[str] = []
        self._detour = 0.0

    def update(self, wanted: Velocity, space: FreeSpace, settings: GuardSettings) -> Velocity:
        self.limits = []
        if not settings.moves_sideways:
            return self._by_turning(wanted, space, settings)
        up = min(max(wanted.up, -settings.blind_speed), settings.blind_speed)
        self.limits += [BLIND] * bool(up != wanted.up)
        speed, direction = math.hypot(wanted.ahead, wanted.left), math.atan2(wanted.left, wanted.ahead)
        detour = self._choose_detour(speed, direction, space, settings)
        share = self._allowed_share(speed, [direction + detour], space, settings)
        return Velocity(share * wanted.ahead, share * wanted.left, up, wanted.yaw_rate).turned(detour)

    def _by_turning(self, wanted: Velocity, space: FreeSpace, settings: GuardSettings) -> Velocity:
        """The wanted yaw rate is read as a heading to reach, and the detour is added to that."""
        gain = turn_gain(settings)
        self.limits += [NOT_SIDEWAYS] * bool(wanted.left or wanted.up)
        heading = min(max(wanted.yaw_rate / gain, -math.pi / 2), math.pi / 2)
        detour = self._choose_detour(max(wanted.ahead, 0), heading, space, settings)
        most = max(settings.turn_rate, abs(wanted.yaw_rate))
        yaw_rate = min(max(wanted.yaw_rate + gain * detour, -most), most)
        nose = 0.0 if wanted.ahead > 0 else math.pi
        chord = nose + yaw_rate * settings.vehicle_delay / 2
        share = self._allowed_share(abs(wanted.ahead), [nose, chord], space, settings)
        return Velocity(wanted.ahead * share * math.cos(detour), yaw_rate=yaw_rate)

    def _choose_detour(self, speed: float, direction: float, space: FreeSpace, settings: GuardSettings) -> float:
        """The angle from `direction` that gets farthest along it. A wall is as far every way, so that gives none."""
        directions, horizon = direction + DETOURS_RAD, min(LOOKAHEAD_M + LOOKAHEAD_S * speed, space.reach)
        if not speed or space.distances(np.array([direction]), MARGINS_M[-1])[0] >= horizon:
            self._detour = 0.0
            return 0.0
        # Where it must go slowly, it gets less far. Each margin that it keeps counts anew.
        speeds = np.where(space.seen(directions), speed, min(settings.blind_speed, speed))
        horizons = horizon / speed * np.array([np.minimum(speeds, SQUEEZE_M_PER_S), speeds, speeds])
        progress = np.minimum([space.distances(directions, margin) for margin in _margins(space)], horizons).sum(axis=0)
        cost = DETOUR_COST_PER_RAD * np.abs(DETOURS_RAD) + SWERVE_COST_PER_RAD * np.abs(DETOURS_RAD - self._detour)
        self._detour = float(DETOURS_RAD[np.argmax((progress + 1e-6) * np.cos(DETOURS_RAD) * (1 - cost))])
        self.limits += [STEERING] * bool(self._detour)
        return self._detour

    def _allowed_share(self, speed: float, directions: list[float], space: FreeSpace, settings: GuardSettings) -> float:
        tight, easy = (min(space.braking_speed(each, margin) for each in directions) for margin in _margins(space)[:2])
        braking = min(tight, max(easy, SQUEEZE_M_PER_S))
        blind = math.inf if space.seen(np.array(directions)).all() else settings.blind_speed
        if speed <= min(braking, blind):
            return 1.0
        self.limits += [BRAKING if braking < blind else BLIND]
        return min(braking, blind) / speed
