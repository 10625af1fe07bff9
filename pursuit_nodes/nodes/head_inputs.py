"""What the commander tells of the head, for the nodes that steer it."""

from collections.abc import Callable
from functools import partial

from pursuit_nodes.geometry.frame_info import Header
from pursuit_nodes.messages.motion_feed import head_angles
from pursuit_nodes.messages.types import JOINT_STATE, Message
from pursuit_nodes.nodes.stage_node import StageNode

# Takes a stamp in seconds, and pan and tilt in radians.
OnAngles = Callable[[float, float, float], None]


def listen_to_head(node: StageNode, measured: OnAngles, commanded: OnAngles) -> None:
    for topic, observe in (("pan_tilt/measured", measured), ("pan_tilt/commanded", commanded)):
        node.listen(JOINT_STATE, topic, partial(_pass_on, observe))


def _pass_on(observe: OnAngles, state: Message) -> None:
    if angles := head_angles(state):
        observe(Header.of(state).seconds, *angles)
