"""Publishing a recording as the camera and the robot did. Like rosbag2, it sends the serialised messages."""

import math
import time
from dataclasses import replace
from fractions import Fraction

import numpy as np
from rclpy.node import Node
from rclpy.publisher import Publisher

from pursuit_nodes.errors import InputError
from pursuit_nodes.geometry.frame_info import NANOSECONDS, Header
from pursuit_nodes.interfaces import (
    CAMERA_INFO,
    COMPRESSED_IMAGE,
    DETECTIONS,
    JOINT_STATE,
    STAMPED_TWIST,
    Fields,
    Message,
)
from pursuit_nodes.messages.camera_info import camera_info_fields
from pursuit_nodes.messages.detections import detections_fields, header_of, report_from
from pursuit_nodes.messages.head import head_fields
from pursuit_nodes.messages.lens import Lens, is_rectified
from pursuit_nodes.nodes.conversions import installed, ros_type
from pursuit_nodes.nodes.topics import advertise, camera_topic, info_topic
from pursuit_nodes.recordings.calibration import camera_from_info
from pursuit_nodes.recordings.recording import Event, Recording
from pursuit_nodes.recordings.typestore import build, serialise
from pursuit_nodes.stages import STAGES

CLOCK = "rosgraph_msgs/msg/Clock"
CLOCK_PERIOD_S = 0.01  # a faster /clock keeps Python nodes busy for nothing
DISCOVERY_S = 1.5
LONGEST_PAUSE_S = 5.0
LAP_PAUSE_S = 0.05  # or the next lap's first frame would overtake the last one
DRAIN_S = 0.5
QUEUE_MESSAGES = 10
# Keeps the nodes from making metres of their `speed` and made-up stamps.
UNKNOWN_VELOCITY = build(STAMPED_TWIST, twist={"linear": {"x": math.nan}})


class Player(Node):
    """A calibration in `lens` replaces the recording's. `clock` adds `/clock`, for nodes with `use_sim_time`."""

    def __init__(self, recording: Recording, lens: Lens, rate: float, clock: bool) -> None:
        super().__init__("player")
        self._recording, self._lens, self._rate, self._gives_clock = recording, lens, rate, clock
        self._topics: dict[str, Publisher | None] = {}
        self._static: dict[str, Message] = {}
        self._clock_at, self._image_topic, self._remarks_told = 0.0, "", 0

    def play(self, loop: bool) -> None:
        if not self._recording.live:
            self._advertise_ahead()
            self._await_listeners()
        if self._recording.rate_assumed and (velocity := self._topics["velocity"]):
            velocity.publish(serialise(UNKNOWN_VELOCITY))
            time.sleep(DRAIN_S)  # or the first picture could overtake it
        while True:
            self._warn()
            self._play_once()
            self._warn()
            if not loop:
                break
            time.sleep(LAP_PAUSE_S)
        time.sleep(DRAIN_S)

    def _warn(self) -> None:
        for remark in self._recording.remarks[self._remarks_told :]:
            self.get_logger().warning(remark)
        self._remarks_told = len(self._recording.remarks)

    def _play_once(self) -> None:
        due, recorded = time.monotonic(), None
        for event in self._recording.events():
            if not self._recording.live:
                pause = 0.0 if recorded is None else (event.nanoseconds - recorded) / NANOSECONDS
                # After a stall, carry on at the recording's pace instead of rushing to catch up.
                due = max(due + min(max(pause, 0), LONGEST_PAUSE_S) / self._rate, time.monotonic() - 0.1)
                time.sleep(max(due - time.monotonic(), 0))
                recorded = event.nanoseconds
            for topic, message in self._messages(event):
                if publisher := self._publisher(topic, message.__msgtype__):
                    publisher.publish(serialise(message))

    def _messages(self, event: Event) -> list[tuple[str, Message]]:
        topic, message = event.topic, event.message
        messages: list[tuple[str, Message]] = []
        if self._gives_clock and (topic == "image" or abs(event.seconds - self._clock_at) >= CLOCK_PERIOD_S):
            self._clock_at = event.seconds
            sec, nanosec = divmod(event.nanoseconds, NANOSECONDS)
            messages.append(("/clock", build(CLOCK, clock={"sec": sec, "nanosec": nanosec})))
        replaced = topic == "camera_info" and self._lens.calibration
        if replaced or (topic == "joint_states" and self._a_real_head_speaks()):
            return messages
        if topic == "camera_info":
            topic = info_topic(self)
            # Under our topic's name the nodes cannot tell that the images are rectified.
            if is_rectified(self._recording.camera_topic) and (camera := camera_from_info(message, rectified=True)):
                message = build(CAMERA_INFO, **camera_info_fields(Header.of(message), camera))
        if topic == "detections":
            try:  # the bag's type may be one that cannot be serialised here
                message = build(DETECTIONS, **detections_fields(header_of(message), report_from(message).detections))
            except InputError as error:
                self._recording.remark(f"detections were left out: {error}")
                return messages
        if topic == "/tf_static":  # a late subscriber gets only the last message, so that one holds every link
            self._static |= {link.child_frame_id: link for link in message.transforms}
            message = replace(message, transforms=list(self._static.values()))
        if topic == "image":
            header = Header.of(message)
            if fields := self._camera_info(event):
                messages.append((info_topic(self), build(CAMERA_INFO, **fields)))
            if self._recording.rate_assumed:
                messages.append(("velocity", UNKNOWN_VELOCITY))
            if self._stands_in_for_head():
                messages.append(("joint_states", build(JOINT_STATE, **head_fields(header, (0, 0)))))
            if message.__msgtype__ == COMPRESSED_IMAGE:
                topic = f"{camera_topic(self)}/compressed"
            else:
                topic = camera_topic(self)
            self._image_topic = topic
        return [*messages, (topic, message)]

    def _camera_info(self, image: Event) -> Fields | None:
        """A video's turn goes into the calibration and the poses. Without a calibration, binning is a pixel's shape."""
        lens, header = self._lens, Header.of(image.message)
        lens.layout, camera = image.layout, None
        if image.message.__msgtype__ != COMPRESSED_IMAGE:  # which carries its own metadata
            camera = lens.camera(np.empty((image.message.height, image.message.width, 0)))
        for remark in lens.remarks if lens.calibration else ():
            self._recording.remark(remark)
        self._recording.place_camera(lens.body_mount, lens.turn)
        if lens.calibration is None:
            x, y = Fraction(image.layout.aspect).limit_denominator(1000).as_integer_ratio()
            return None if x == y else {"header": header, "binning_x": x, "binning_y": y}
        # A calibration that does not fit goes out as it is, so that the nodes know to doubt it.
        unfitted = image.layout.upright_camera(lens.calibration.camera)
        return camera_info_fields(header, unfitted if camera is None or lens.assumed else camera)

    def _stands_in_for_head(self) -> bool:
        """A recorded camera with no joint states never turned."""
        return not (self._recording.live or "joint_states" in self._recording.sources or self._a_real_head_speaks())

    def _a_real_head_speaks(self) -> bool:
        """Its commander must never hear of another position than the head's own."""
        return bool(self.count_publishers(self.resolve_topic_name("joint_states")) > ("joint_states" in self._topics))

    def _publisher(self, topic: str, kind: str) -> Publisher | None:
        if topic not in self._topics:
            self._topics[topic] = None
            if installed(kind):
                self._topics[topic] = advertise(
                    self, ros_type(kind), topic, QUEUE_MESSAGES, latched=topic == "/tf_static"
                )
            else:
                self.get_logger().warning(f"{topic} is left out, because {kind.split('/')[0]} is not installed")
        return self._topics[topic]

    def _advertise_ahead(self) -> None:
        """What is published before its subscribers have found it is lost."""
        time.sleep(DISCOVERY_S / 3)  # to see a real head's joint states
        unseen, start = set(self._recording.sources), None
        for event in self._recording.events():
            for topic, message in self._messages(event):
                self._publisher(topic, message.__msgtype__)
            unseen.discard(event.topic)
            start = event.seconds if start is None else start
            if not unseen or ("image" not in unseen and event.seconds - start > LONGEST_PAUSE_S):
                break

    def _await_listeners(self) -> None:
        """Wait for a subscriber to the images, and for those of our nodes that are still starting."""
        ready_since = time.monotonic()
        while time.monotonic() - ready_since < DISCOVERY_S:
            time.sleep(0.05)
            if cause := self._awaited():
                self.get_logger().info(f"waiting for {cause}", throttle_duration_sec=5.0, skip_first=True)
                ready_since = time.monotonic()

    def _awaited(self) -> str:
        if (images := self._topics.get(self._image_topic)) and not images.get_subscription_count():
            return f"a subscriber to {images.topic_name}"
        services = dict(self.get_service_names_and_types())
        for name, namespace in self.get_node_names_and_namespaces():
            if name in STAGES and f"{namespace.rstrip('/')}/{name}/enable" not in services:
                return f"{name} to start"
        return ""
