"""Head commands in the form that each driver takes. Angles are rad and rates rad/s, in the driver's signs."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from pursuit_nodes.control import gimbal
from pursuit_nodes.control.commander import HeadCommand
from pursuit_nodes.control.settings import CommanderSettings
from pursuit_nodes.errors import InputError
from pursuit_nodes.geometry.frame_info import Header
from pursuit_nodes.geometry.poses import BODY_FRAME
from pursuit_nodes.interfaces import FLOAT_ARRAY, JOINT_STATE, STAMPED_TWIST, TWIST, Fields
from pursuit_nodes.settings import Settings, setting

TRAJECTORY_NS = 30_000_000  # a little over the time to the next command, so that the joints never pause
AXIS_STEPS = 100
AXIS_ROUNDING_STEPS = 0.01  # of a step: the driver truncates, so a whole step in float32 could become the one below
RELEASE_S = 0.2  # for which a piloted driver's stop is repeated, since its link may drop one


@dataclass(frozen=True)
class Driver:
    """One kind of driver. One that is `piloted` also takes commands from a person."""

    kind: str
    fields: Callable[["Head", HeadCommand, int], Fields]
    modes: tuple[str, ...] = ("position", "velocity")
    piloted: bool = False
    tilts: bool = True


@dataclass(frozen=True)
class Head:
    """A driver with its settings."""

    link: "DriverSettings"
    joints: CommanderSettings

    def __post_init__(self) -> None:
        if self.joints.mode not in self.driver.modes:
            raise InputError(f"the {self.link.driver} driver needs mode {self.driver.modes[0]}, not {self.joints.mode}")
        if self.link.driver == "axis" and not self.link.full_speed:
            raise InputError("the axis driver needs full_speed: the camera node's max_pan_speed")
        if self.link.full_speed and self.joints.max_speed > self.link.full_speed:
            raise InputError(f"max_speed must not be above the driver's full_speed, {self.link.full_speed:g}")

    @property
    def driver(self) -> Driver:
        return DRIVERS[self.link.driver]

    @property
    def by_position(self) -> bool:
        return self.joints.mode == "position"

    def pair(self, command: HeadCommand) -> list[float]:
        """Pan and tilt: angles or rates, as the mode says."""
        return [float(value) for value in (command.positions if self.by_position else command.velocities)]

    def fields(self, command: HeadCommand, nanoseconds: int) -> Fields:
        """The values of a message of type `driver.kind`, sent at that ROS time."""
        return self.driver.fields(self, command, nanoseconds)


class RightOfWay:
    """Keeps commands from a piloted driver unless there is a target: even zeros would override the pilot."""

    def __init__(self) -> None:
        self._turning = False
        self._claimed_at = -math.inf

    def observe_state(self, now: float, state: str) -> None:
        if state in ("pursuing", "coasting"):
            self._claimed_at = now

    def allows(self, now: float, command: HeadCommand) -> bool:
        was_turning, self._turning = self._turning, any(command.velocities)
        if was_turning or self._turning:
            self._claimed_at = now
        return now - self._claimed_at < RELEASE_S


def _array(head: Head, command: HeadCommand, _: int) -> Fields:
    return {"data": head.pair(command)}


def _trajectory(head: Head, command: HeadCommand, _: int) -> Fields:
    """The controller refuses a stamp that is already past and an end velocity, so this has neither."""
    point = {"positions": head.pair(command), "time_from_start": {"nanosec": TRAJECTORY_NS}}
    return {"joint_names": list(head.joints.names), "points": [point]}


def _joint_state(head: Head, command: HeadCommand, nanoseconds: int) -> Fields:
    return {"header": Header(nanoseconds, ""), "name": list(head.joints.names), head.joints.mode: head.pair(command)}


def _twist(head: Head, command: HeadCommand, _: int) -> Fields:
    pan, tilt = (rate / (head.link.full_speed or 1.0) for rate in head.pair(command))
    return {"angular": {"y": tilt, "z": pan} if head.driver.tilts else {"z": pan}}


def _stamped_twist(head: Head, command: HeadCommand, nanoseconds: int) -> Fields:
    return {"header": Header(nanoseconds, BODY_FRAME), "twist": _twist(head, command, nanoseconds)}


def _interbotix(head: Head, command: HeadCommand, _: int) -> Fields:
    return {"name": "turret", "cmd": head.pair(command)}


def _axis(head: Head, command: HeadCommand, _: int) -> Fields:
    """In the camera's own whole steps, because the driver makes an HTTP request for every value that differs."""
    step = head.link.full_speed / AXIS_STEPS
    most = math.floor(head.joints.max_speed / step - AXIS_ROUNDING_STEPS)
    counts = (max(-most, min(round(rate / step), most)) for rate in head.pair(command))
    pan, tilt = (step * (count + math.copysign(AXIS_ROUNDING_STEPS, count)) if count else 0.0 for count in counts)
    return {"pan": pan, "tilt": tilt, "zoom": 0.0}


def _gimbal(head: Head, command: HeadCommand, _: int) -> Fields:
    fields = gimbal.attitude_fields if head.by_position else gimbal.rate_fields
    return fields(head.link.mavlink_system, *head.pair(command))


RATES = ("velocity",)
DRIVERS = {
    "array": Driver(FLOAT_ARRAY, _array),
    "trajectory": Driver("trajectory_msgs/msg/JointTrajectory", _trajectory, ("position",)),
    "joint_state": Driver(JOINT_STATE, _joint_state),
    "twist": Driver(TWIST, _twist, RATES),
    "twist_stamped": Driver(STAMPED_TWIST, _stamped_twist, RATES),
    "yaw": Driver(TWIST, _twist, RATES, piloted=True, tilts=False),
    "yaw_stamped": Driver(STAMPED_TWIST, _stamped_twist, RATES, piloted=True, tilts=False),
    "interbotix": Driver("interbotix_xs_msgs/msg/JointGroupCommand", _interbotix),
    "axis": Driver("ptz_action_server_msgs/msg/Ptz", _axis, RATES),
    "mavros_gimbal": Driver(gimbal.COMMAND, _gimbal, piloted=True),
}


@dataclass(frozen=True)
class DriverSettings(Settings):
    driver: str = setting("array", "The form of the commands", choices=tuple(DRIVERS), fixed=True)
    command_topic: str = setting("pan_tilt/commands", "Where the commands go", fixed=True)
    full_speed: float = setting(
        0.0, "The rad/s of a twist of 1, or of an Axis camera's top speed; 0 if twists are in rad/s", 0, 50, fixed=True
    )
    mavlink_system: int = setting(1, "The MAVLink system id of the vehicle that carries the gimbal", 1, 255, fixed=True)
    mavros_component: int = setting(
        191, "MAVROS's own MAVLink component id, which claims the gimbal", 1, 255, fixed=True
    )
    gimbal_yaw_from_nose: bool = setting(
        False,
        "The gimbal reports its yaw from the vehicle's nose whatever its flags say, as PX4's servos do",
        fixed=True,
    )
