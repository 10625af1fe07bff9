"""How a stage's packets reach the next stage: as messages between processes, or by a call within one."""

from collections.abc import Callable

from std_msgs.msg import UInt8MultiArray

from pursuit_nodes.messages.packets import packet_fields, packet_from
from pursuit_nodes.nodes.conversions import to_ros
from pursuit_nodes.nodes.stage_node import StageNode
from pursuit_nodes.nodes.topics import advertise
from pursuit_nodes.packet import Packet

OnPacket = Callable[[Packet], None]


class HandOver:
    """Nodes that share one that is `in_memory` must spin on one thread."""

    def __init__(self, in_memory: bool) -> None:
        self._in_memory = in_memory
        self._receivers: dict[str, OnPacket] = {}

    def sender(self, node: StageNode, topic: str) -> OnPacket:
        if self._in_memory:
            return lambda packet: self._receivers[topic](packet)
        publisher = advertise(node, UInt8MultiArray, topic, depth=1)
        return lambda packet: publisher.publish(to_ros(UInt8MultiArray, packet_fields(packet)))

    def receive(self, node: StageNode, topic: str, callback: OnPacket, required: bool = True) -> None:
        def if_enabled(packet: Packet) -> None:
            if node.enabled:
                callback(packet)

        if self._in_memory:
            self._receivers[topic] = lambda packet: node.guarded(if_enabled, packet)
        else:
            packets = node.subscribe(UInt8MultiArray, topic, lambda message: if_enabled(packet_from(message)), depth=1)
            node.required += [packets] * required
