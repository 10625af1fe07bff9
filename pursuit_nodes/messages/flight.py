"""The flight guard's topics: its command, the same as a driver takes it, and arrows for rviz."""

import math
from typing import NamedTuple

from pursuit_nodes.control.flight.guard import Decision
from pursuit_nodes.control.flight.settings import VehicleSettings
from pursuit_nodes.control.flight.velocity import Velocity
from pursuit_nodes.geometry.frame_info import Header
from pursuit_nodes.interfaces import STAMPED_TWIST, TWIST, Fields, Message, xyz
from pursuit_nodes.messages.arrows import MARKER, arrow_fields
from pursuit_nodes.messages.output import Output
from pursuit_nodes.obstacles.situation import Situation

SITUATION_TOPIC = "depth_stages/situation"
WANTED_RGB, ALLOWED_RGB = (0.7, 0.7, 0.7), (0.2, 0.6, 1.0)


class GuardResult(NamedTuple):
    """`header` has ROS time and the body's frame. `situation` is the last good one, whose place is in `world_frame`."""

    header: Header
    decision: Decision
    situation: Situation
    world_frame: str


def flight_outputs(vehicle: VehicleSettings) -> list[Output[GuardResult]]:
    def for_driver(result: GuardResult) -> Fields:
        header, velocity = result.header, result.decision.allowed
        if vehicle.vehicle_frame:
            header = Header(header.nanoseconds, vehicle.vehicle_frame)
            velocity = velocity.turned(result.decision.heading)
        if any(vehicle.full_stick):
            velocity = _sticks(velocity, *vehicle.full_stick)
        return _stamped(header, velocity) if vehicle.vehicle_stamped else _twist(velocity)

    def wanted_arrow(result: GuardResult) -> Fields:
        return _arrow(result, result.decision.wanted, WANTED_RGB)

    def allowed_arrow(result: GuardResult) -> Fields:
        return _arrow(result, result.decision.allowed, ALLOWED_RGB)

    driver = Output(vehicle.vehicle_topic, STAMPED_TWIST if vehicle.vehicle_stamped else TWIST, for_driver)
    return [
        *([driver] if vehicle.vehicle_topic else []),
        Output("flight/cmd_vel", STAMPED_TWIST, lambda result: _stamped(result.header, result.decision.allowed)),
        Output("flight/wanted_arrow", MARKER, wanted_arrow, on_demand=True),
        Output("flight/cmd_arrow", MARKER, allowed_arrow, on_demand=True),
    ]


def velocity_from(twist: Message) -> Velocity:
    return Velocity(twist.linear.x, twist.linear.y, twist.linear.z, twist.angular.z)


def _twist(velocity: Velocity) -> Fields:
    return {"linear": xyz(velocity[:3]), "angular": {"z": velocity.yaw_rate}}


def _stamped(header: Header, velocity: Velocity) -> Fields:
    return {"header": header, "twist": _twist(velocity)}


def _sticks(velocity: Velocity, level: float, vertical: float, yaw_rate: float) -> Velocity:
    """The two level sticks saturate together, which keeps the direction."""
    level = max(level, math.hypot(velocity.ahead, velocity.left))
    up, turn = (min(max(share, -1), 1) for share in (velocity.up / vertical, velocity.yaw_rate / yaw_rate))
    return Velocity(velocity.ahead / level, velocity.left / level, up, turn)


def _arrow(result: GuardResult, velocity: Velocity, colour: tuple[float, float, float]) -> Fields:
    """One second's way. It is in the obstacles' frame, since many drivers publish no TF from there to the body."""
    here, way = result.situation.position, velocity.turned(result.situation.heading)[:3]
    return arrow_fields(Header(0, result.world_frame), "flight", (here, here + way) if any(way) else (), colour, 0.04)
