"""A drone whose autopilot holds its height and obeys a level velocity, leaning as it speeds up."""

import math

import numpy as np

from pursuit_nodes.geometry.poses import from_angles
from pursuit_nodes.sim.paths import Ground

RADIUS_M = 0.25
STEP_S = 0.01
START_HEIGHT_M, CRUISING_HEIGHT_M, CLIMB_M_PER_S = 0.8, 1.6, 0.6
VELOCITY_LAG_S, LEAN_LAG_S, TURN_LAG_S = 0.3, 0.1, 0.12
MAX_ACCELERATION_M_PER_S2, GRAVITY_M_PER_S2 = 3.0, 9.81
COMMAND_TIMEOUT_S = 0.5


class SimulatedDrone:
    """Times are seconds, and must not fall. Level vectors are complex: x + i y."""

    def __init__(self, ground: Ground, start: np.ndarray) -> None:
        self._ground, self._place, self._yaw = ground, complex(*start[:2]), 0.0
        self._velocity = self._acceleration = self._wanted = 0j
        self._yaw_rate = self._wanted_yaw_rate = 0.0
        self._time = self._commanded_at = self._climbs_from = math.inf

    def take_off(self, now: float) -> None:
        self._climbs_from = min(self._climbs_from, now)

    def command(self, now: float, ahead: float, left: float, yaw_rate: float) -> None:
        """In the level body frame, m/s and rad/s."""
        self._advance(now)
        self._wanted, self._wanted_yaw_rate, self._commanded_at = complex(ahead, left), yaw_rate, now

    def pose(self, now: float) -> np.ndarray:
        """4x4, body frame to world."""
        self._advance(now)
        place, lean = self._place, self._acceleration / self._heading / GRAVITY_M_PER_S2
        height = min(START_HEIGHT_M + CLIMB_M_PER_S * max(now - self._climbs_from, 0), CRUISING_HEIGHT_M)
        floor = float(self._ground(np.array(place.real), np.array(place.imag)))
        return from_angles(-lean.imag, lean.real, self._yaw, (place.real, place.imag, floor + height))

    @property
    def _heading(self) -> complex:
        return complex(math.cos(self._yaw), math.sin(self._yaw))

    def _advance(self, now: float) -> None:
        self._time = min(self._time, now)
        while (step := min(now - self._time, STEP_S)) > 1e-6:
            obeys = self._time - self._commanded_at < COMMAND_TIMEOUT_S
            push = (obeys * self._wanted * self._heading - self._velocity) / VELOCITY_LAG_S
            push /= max(abs(push) / MAX_ACCELERATION_M_PER_S2, 1)
            self._acceleration += (push - self._acceleration) * step / LEAN_LAG_S
            self._velocity += self._acceleration * step
            self._place += self._velocity * step
            self._yaw_rate += (obeys * self._wanted_yaw_rate - self._yaw_rate) * step / TURN_LAG_S
            self._yaw += self._yaw_rate * step
            self._time += step
