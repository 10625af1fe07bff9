"""MAVLink's gimbal protocol v2, as MAVROS passes it on: x ahead, y right, z down, so +yaw is right and +pitch up."""

import math
from typing import Any

from pursuit_nodes.geometry.poses import pan_tilt, to_quaternion
from pursuit_nodes.messages.motion_feed import pose_from
from pursuit_nodes.messages.types import Message, xyz

# ArduPilot and PX4 both obey SET_ATTITUDE; only ArduPilot is known to obey SET_PITCHYAW.
COMMAND = "mavros_msgs/msg/GimbalManagerSetAttitude"
STATUS = "mavros_msgs/msg/GimbalDeviceAttitudeStatus"
AUTOPILOT = 1
ROLL_LOCK, PITCH_LOCK, YAW_LOCK, YAW_IN_VEHICLE_FRAME, YAW_IN_EARTH_FRAME = 4, 8, 16, 32, 64


def status_topic(command_topic: str) -> str:
    return command_topic.removesuffix("/manager/set_attitude") + "/device/attitude_status"


def attitude_fields(system: int, yaw: float, pitch: float) -> dict[str, Any]:
    return _fields(system, to_quaternion(pan_tilt(yaw, pitch)), (math.nan,) * 3)


def rate_fields(system: int, yaw_rate: float, pitch_rate: float) -> dict[str, Any]:
    return _fields(system, (math.nan,) * 4, (0.0, pitch_rate, yaw_rate))


def reported_angles(status: Message) -> tuple[float, float] | None:
    """Yaw from the vehicle's nose and pitch from the horizon. None if the yaw is counted from north."""
    from_north = status.flags & (YAW_LOCK | YAW_IN_EARTH_FRAME) and not status.flags & YAW_IN_VEHICLE_FRAME
    if from_north or (pose := pose_from(status.q)) is None:
        return None
    # From the sideways axis, which still shows the yaw when the camera looks straight down.
    return math.atan2(-pose[0, 1], pose[1, 1]), math.atan2(-pose[2, 0], pose[2, 2])


def _fields(system: int, quaternion: Any, rates: tuple[float, ...]) -> dict[str, Any]:
    """NaN marks the unused half: ArduPilot drops a command that has both an attitude and rates."""
    return {
        "target_system": system,
        "target_component": AUTOPILOT,
        "flags": ROLL_LOCK | PITCH_LOCK,
        "q": xyz(quaternion),
        **{f"angular_velocity_{axis}": rate for axis, rate in xyz(rates).items()},
    }
