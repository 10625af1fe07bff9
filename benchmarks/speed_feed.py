"""A camera for the live benchmark, and ears for the answers. Neither runs Python while a frame is being answered."""

import struct
import time
from typing import NamedTuple

import rclpy
from rclpy.executors import SingleThreadedExecutor
from ros_graph import Graph
from scenes import head_message
from speed_footage import FPS, FRAME, RENDERED, Footage

from pursuit_nodes.geometry.frame_info import NANOSECONDS, Header
from pursuit_nodes.interfaces import Message
from pursuit_nodes.nodes.conversions import ros_type
from pursuit_nodes.recordings.typestore import build, serialise

STAMP = slice(4, 12)  # of a serialised message that starts with a header
PERIOD = NANOSECONDS // FPS
PREPARING = 12_000_000  # nanoseconds before its stamp at which a frame's messages are made
QUEUE = 3000


class Feed:
    """Publishes the footage, raw or jpeg, at 30 Hz. As from a driver, each image leaves at its stamp."""

    def __init__(self, graph: Graph, footage: Footage, form: str = "raw") -> None:
        self.graph, self._footage, self._index = graph, footage, 0
        self.joint_states = True
        self._topic = "image" if form == "raw" else "image/compressed"
        images = [footage.image(index, Header(0, FRAME), form) for index in range(RENDERED)]
        self._images = [memoryview(serialise(image)) for image in images]
        kinds = {self._topic: images[0], **self._companions(0)}
        self._publishers = {topic: graph.advertise(m.__msgtype__, topic, 0, depth=2) for topic, m in kinds.items()}

    def send(self, count: int) -> list[int]:
        """Gives the stamps, in nanoseconds of the wall clock."""
        stamps = [time.time_ns()]
        for _ in range(count):
            _sleep_until(stamps[-1] + PERIOD - PREPARING)
            stamps.append(stamp := max(stamps[-1] + PERIOD, time.time_ns() + PREPARING // 2))
            image = self._images[self._footage.place(self._index)]
            packed = struct.pack("<iI", *divmod(stamp, NANOSECONDS))
            messages = {self._topic: b"".join([image[: STAMP.start], packed, image[STAMP.stop :]])}
            messages |= {topic: serialise(message) for topic, message in self._companions(stamp).items()}
            _sleep_until(stamp)
            for topic, data in messages.items():
                self._publishers[topic].publish(data)
            self._index += 1
        return stamps[1:]

    def target(self) -> Message:
        """The ball's box in the next frame, for the topic `target`."""
        x, y, width, height = map(round, self._footage.box(self._index))
        return build("sensor_msgs/msg/RegionOfInterest", x_offset=x, y_offset=y, width=width, height=height)

    def _companions(self, stamp: int) -> dict:
        head = {"joint_states": head_message(Header(stamp, ""), (0, 0))} if self.joint_states else {}
        return self._footage.companions(self._index, stamp) | head


class Heard(NamedTuple):
    """Nanoseconds of the wall clock, and the message's first eight bytes."""

    sent: int
    came: int
    start: bytes


class Ear:
    """Leaves a topic's messages with the middleware, which notes when each came."""

    def __init__(self, graph: Graph, kind: str, topic: str) -> None:
        self._heard: list[Heard] = []
        node = rclpy.create_node("ear_" + topic.replace("/", "_"), context=graph.node.context)
        node.create_subscription(ros_type(kind), topic, self._note, QUEUE, raw=True)
        self._executor = SingleThreadedExecutor(context=node.context)
        self._executor.add_node(node)

    def first_answers(self) -> dict[int, Heard]:
        """The first message under each stamp."""
        stamps = ((struct.unpack("<iI", heard.start), heard) for heard in reversed(self.taken()))
        return {sec * NANOSECONDS + nanosec: heard for (sec, nanosec), heard in stamps}

    def taken(self) -> list[Heard]:
        counts = [-2, -1]
        while counts[-2] < len(self._heard):  # after each message, one turn ends without any
            counts.append(len(self._heard))
            self._executor.spin_once(0)
        return self._heard

    def _note(self, data: bytes, info: dict) -> None:
        self._heard.append(Heard(info["source_timestamp"], info["received_timestamp"], data[STAMP]))


def _sleep_until(nanoseconds: int) -> None:
    time.sleep(max(nanoseconds - time.time_ns(), 0) / NANOSECONDS)
