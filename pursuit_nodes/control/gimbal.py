"""MAVLink's gimbal protocol v2, as MAVROS passes it on: x ahead, y right, z down, so +yaw is right and +pitch up."""

import math
from typing import Any

from pursuit_nodes.geometry.poses import from_quaternion, pan_tilt, to_quaternion
from pursuit_nodes.interfaces import Fields, Message, xyz

# ArduPilot and PX4 both obey SET_ATTITUDE; only ArduPilot is known to obey SET_PITCHYAW.
COMMAND = "mavros_msgs/msg/GimbalManagerSetAttitude"
STATUS = "mavros_msgs/msg/GimbalDeviceAttitudeStatus"
MANAGER_STATUS = "mavros_msgs/msg/GimbalManagerStatus"
STATUS_TOPICS = ("device/attitude_status", "manager/status")
AUTOPILOT = 1
ROLL_LOCK, PITCH_LOCK, YAW_LOCK, YAW_IN_VEHICLE_FRAME, YAW_IN_EARTH_FRAME = 4, 8, 16, 32, 64


def sibling_topic(command_topic: str, name: str) -> str:
    return f"{command_topic.removesuffix('/manager/set_attitude')}/{name}"


def attitude_fields(system: int, yaw: float, pitch: float) -> Fields:
    return _fields(system, to_quaternion(pan_tilt(yaw, pitch)), (math.nan,) * 3)


def rate_fields(system: int, yaw_rate: float, pitch_rate: float) -> Fields:
    return _fields(system, (math.nan,) * 4, (0.0, pitch_rate, yaw_rate))


def reported_angles(status: Message, from_nose: bool = False) -> tuple[float, float]:
    """Yaw from the vehicle's nose and pitch from the horizon; NaN if unknown, or if the yaw is counted from north.

    The vehicle's heading cannot mend that: PX4 sets YAW_LOCK for a servo gimbal, yet reports the servo's own angle.
    """
    from_north = status.flags & (YAW_LOCK | YAW_IN_EARTH_FRAME) and not status.flags & YAW_IN_VEHICLE_FRAME
    xyzw = [status.q.x, status.q.y, status.q.z, status.q.w]
    if (from_north and not from_nose) or not 0.5 < math.hypot(*xyzw) < 2:
        return math.nan, math.nan
    pose = from_quaternion(xyzw)
    # From the sideways axis, which still shows the yaw when the camera looks straight down.
    return math.atan2(-pose[0, 1], pose[1, 1]), math.atan2(-pose[2, 0], pose[2, 2])


def other_owner(status: Message, own_component: int) -> str:
    """Who has primary control of the gimbal, if that is neither we nor nobody."""
    if status.compid_primary in (0, own_component):
        return ""
    pilot = status.compid_primary == AUTOPILOT  # which takes it in the name of the sticks, or of a mission
    return "the pilot or a mission" if pilot else f"MAVLink component {status.sysid_primary}/{status.compid_primary}"


def _fields(system: int, quaternion: Any, rates: tuple[float, ...]) -> Fields:
    """NaN marks the unused half: ArduPilot drops a command that has both an attitude and rates."""
    return {
        "target_system": system,
        "target_component": AUTOPILOT,
        "flags": ROLL_LOCK | PITCH_LOCK,
        "q": xyz(quaternion),
        **{f"angular_velocity_{axis}": rate for axis, rate in xyz(rates).items()},
    }
