"""Recording live topics into a bag, for machines that have no rosbag2."""

from collections.abc import Mapping
from functools import partial

from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.serialization import deserialize_message

from pursuit_nodes.interfaces import Message
from pursuit_nodes.nodes.conversions import installed, ros_type
from pursuit_nodes.recordings.bag_writer import BagWriter

QUEUE_MESSAGES = 50


class Recorder(Node):
    """`topics` gives each topic's type. Nothing is written until `recording` is set."""

    def __init__(self, topics: Mapping[str, str], bag: BagWriter) -> None:
        super().__init__("recorder")
        self.recording, self._bag = False, bag
        self._kinds, self._last = topics, dict[str, bytes]()
        for topic, kind in topics.items():
            if installed(kind):
                self.create_subscription(ros_type(kind), topic, partial(self._write, topic), QUEUE_MESSAGES, raw=True)
        self._spinner = SingleThreadedExecutor()
        self._spinner.add_node(self)

    def spin_once(self, seconds: float) -> None:
        self._spinner.spin_once(seconds)

    def last(self, topic: str) -> Message | None:
        return deserialize_message(self._last[topic], ros_type(self._kinds[topic])) if topic in self._last else None

    def _write(self, topic: str, data: bytes) -> None:
        self._last[topic] = data
        if self.recording:
            self._bag.write_serialised(topic, self._kinds[topic], self.get_clock().now().nanoseconds, data)
