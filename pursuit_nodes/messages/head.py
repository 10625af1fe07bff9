"""What heads report, and what the commander tells the other nodes of the head."""

import math

from pursuit_nodes.control.limits import GazeLimits
from pursuit_nodes.geometry.frame_info import Header
from pursuit_nodes.interfaces import Fields, Message

HEAD_JOINTS = ("pan", "tilt")


def joint_angles(state: Message, joints: tuple[str, str] = HEAD_JOINTS) -> tuple[float, float]:
    """Two joints' positions in a JointState; NaN for one that it leaves out."""
    positions = dict(zip(state.name, state.position, strict=False))
    return float(positions.get(joints[0], math.nan)), float(positions.get(joints[1], math.nan))


def stamped_angles(state: Message) -> tuple[float, float, float]:
    """The seconds, pan and tilt of one of the commander's JointStates."""
    return Header.of(state).seconds, *joint_angles(state)


def head_fields(header: Header, angles: tuple[float, float]) -> Fields:
    """A JointState."""
    return {"header": header, "name": HEAD_JOINTS, "position": angles}


def limits_fields(limits: GazeLimits) -> Fields:
    """A Float64MultiArray."""
    return {"data": [*limits.speed, *limits.acceleration]}


def limits_from(message: Message) -> GazeLimits | None:
    values = list(message.data)
    valid = len(values) == 4 and all(0 < value < math.inf for value in values)
    return GazeLimits((values[0], values[1]), (values[2], values[3])) if valid else None
