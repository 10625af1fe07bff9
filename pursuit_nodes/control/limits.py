"""How fast the gaze may turn. The commander states it, and the follower plans with it."""

from typing import NamedTuple

MAX_SPEED_RAD_S = 2.0
MAX_ACCELERATION_RAD_S2 = 20.0


class GazeLimits(NamedTuple):
    """Of the view, in pan and tilt: rad/s and rad/s^2."""

    speed: tuple[float, float] = (MAX_SPEED_RAD_S, MAX_SPEED_RAD_S)
    acceleration: tuple[float, float] = (MAX_ACCELERATION_RAD_S2, MAX_ACCELERATION_RAD_S2)
