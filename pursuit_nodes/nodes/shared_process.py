"""What nodes share when they run in one process."""

from collections.abc import Callable
from dataclasses import dataclass, field

from rclpy.node import Node

from pursuit_nodes.messages.types import Message
from pursuit_nodes.nodes.camera_input import CameraInput
from pursuit_nodes.nodes.packets import Packet
from pursuit_nodes.nodes.precedence import Precedence


class Shortcut:
    """Takes a topic's messages straight to a listener in this process, on the sender's thread.

    They are still published. As soon as anyone else publishes too, the listener hears all through the middleware.
    """

    def __init__(self, node: Node, topic: str, callback: Callable[[Message], None]) -> None:
        self._node, self._name, self._callback = node, node.resolve_topic_name(topic), callback
        self._taken = False

    def from_sender(self, message: Message) -> None:
        self._taken = self._has_one_publisher()
        if self._taken:
            self._callback(message)

    def from_middleware(self, message: Message) -> None:
        if not (self._taken and self._has_one_publisher()):
            self._callback(message)

    def _has_one_publisher(self) -> bool:
        return bool(self._node.count_publishers(self._name) == 1)


@dataclass
class SharedProcess:
    """By topic: who takes its packets, who has subscribed to that camera, and, with its type, the short way in."""

    receivers: dict[str, Callable[[Packet], None]] = field(default_factory=dict)
    cameras: dict[str, CameraInput] = field(default_factory=dict)
    shortcuts: dict[tuple[str, str], Shortcut] = field(default_factory=dict)
    precedence: Precedence = field(default_factory=Precedence)
