"""The velocity that keeps a distance from the target, and the nose on it."""

import math

import numpy as np

from pursuit_nodes.control.flight.avoidance import turn_gain
from pursuit_nodes.control.flight.settings import GuardSettings
from pursuit_nodes.control.flight.velocity import STOP, Velocity
from pursuit_nodes.obstacles.situation import Situation

DISTANCE_GAIN_SHARE = 0.4  # of the turn's, since the range is noisier than the bearing
MAX_RETREAT_ANGLE_RAD = 1.0
RETREAT_BLIND_SPEEDS = 2.5


def following_velocity(situation: Situation, age: float, settings: GuardSettings) -> Velocity:
    """Without the target's range it only turns. `situation` is `age` seconds old."""
    if situation.target_bearing is None:
        return STOP
    bearing, gain = situation.target_bearing - situation.yaw_rate * age, turn_gain(settings)
    speed = bearing_rate = 0.0
    if situation.target is not None:
        distance, relative = (
            max(float(np.hypot(*situation.target)), 0.1),
            situation.target_velocity - situation.velocity,
        )
        (x, y), gap = situation.target / distance, distance - settings.follow_distance
        speed = float(situation.target_velocity @ (x, y)) + DISTANCE_GAIN_SHARE * gain * gap
        bearing_rate = float(relative @ (-y, x)) / max(distance, settings.min_distance)
    speed = min(max(speed, -settings.follow_speed), settings.follow_speed)
    yaw_rate = min(max(gain * bearing + bearing_rate, -settings.turn_rate), settings.turn_rate)
    ahead, left = speed * math.cos(bearing), speed * math.sin(bearing)
    return Velocity(ahead, left * settings.moves_sideways, 0.0, yaw_rate)


def along_trail(wanted: Velocity, way_back: float | None, settings: GuardSettings) -> Velocity | None:
    """A retreat, turned onto the way that the vehicle came; None if that leads elsewhere, or would be no faster."""
    speed = math.hypot(wanted.ahead, wanted.left)
    if way_back is None or wanted.ahead >= 0 or speed <= settings.blind_speed or not settings.moves_sideways:
        return None
    if math.cos(way_back - math.atan2(wanted.left, wanted.ahead)) < math.cos(MAX_RETREAT_ANGLE_RAD):
        return None
    return wanted._replace(ahead=min(speed, RETREAT_BLIND_SPEEDS * settings.blind_speed), left=0.0).turned(way_back)
