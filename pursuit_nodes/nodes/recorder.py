"""Recording live topics into a bag, for machines that have no rosbag2."""

from collections.abc import Mapping
from functools import partial

from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node

from pursuit_nodes.nodes.wiring import Inlet, installed
from pursuit_nodes.recordings.bag_writer import BagWriter

QUEUE = 50


class Recorder(Node):
    """`topics` gives each topic's type. Nothing is written until `recording` is set."""

    def __init__(self, topics: Mapping[str, str], bag: BagWriter) -> None:
        super().__init__("recorder")
        self.recording = False
        self.last: dict[str, bytes] = {}
        self._bag = bag
        self._inlets = [
            Inlet(self, kind, topic, partial(self._write, topic, kind), QUEUE, raw=True)
            for topic, kind in topics.items()
            if installed(kind)
        ]
        self._spinner = SingleThreadedExecutor()
        self._spinner.add_node(self)

    def spin_once(self, seconds: float) -> None:
        self._spinner.spin_once(seconds)

    def _write(self, topic: str, kind: str, data: bytes) -> None:
        self.last[topic] = data
        if self.recording:
            self._bag.write_serialised(topic, kind, self.get_clock().now().nanoseconds, data)
