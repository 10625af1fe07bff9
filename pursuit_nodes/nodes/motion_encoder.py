"""The motion_encoder node: images to motion codes."""

import numpy as np
from rclpy.timer import Timer

from pursuit_nodes.messages.camera_feed import CameraFeed, CameraSettings
from pursuit_nodes.messages.types import Message
from pursuit_nodes.nodes.packets import Packet
from pursuit_nodes.nodes.stage_node import Links, StageNode
from pursuit_nodes.nodes.warm_up import warm_up_pursuit
from pursuit_nodes.tracking.motion_encoder import MotionEncoder
from pursuit_nodes.tracking.settings import TrackerSettings

REPLY_SECONDS = 0.1


class MotionEncoderNode(StageNode):
    """Encodes a frame only once the gaze generator has answered the last one, as `Tracker` does."""

    STAGE = "motion_encoder"

    def __init__(self, links: Links) -> None:
        super().__init__(links)
        warm_up_pursuit(self.settings[TrackerSettings])
        self._send = self.packet_sender("pursuit/motion_code")
        self._patience: Timer = self.steady_timer(REPLY_SECONDS, self._carry_on)
        self._info: Message | None = None
        self.receive_packets("pursuit/fixation", self._on_fixation, needed=False)
        self.listen_to_camera_info(self._on_info)
        self.listen_to_camera(self._on_image, self.precedence)
        self.open()

    def restart(self) -> None:
        self._feed = CameraFeed(self.settings[CameraSettings], self.resolve_topic_name("image"))
        self._encoder = MotionEncoder(self.settings[TrackerSettings])
        self._fixation = None
        self._waiting: tuple[Message, float] | None = None
        self._unanswered: float | None = None
        if self._info is not None:
            self._on_info(self._info)

    def halt(self) -> None:
        self._patience.cancel()
        self._waiting = self._unanswered = None

    def status(self) -> tuple[str, list[str], dict[str, object]]:
        return "running", self._feed.remarks, {}

    def _on_info(self, info: Message) -> None:
        self._feed.observe_info(info)
        self._info = info

    def _on_image(self, image: Message) -> np.ndarray | None:
        self._waiting = image, self.now()
        return self._carry_on() if self._unanswered is None else None

    def _on_fixation(self, packet: Packet) -> None:
        self._fixation = packet.content
        if packet.info.stamp == self._unanswered:
            self._carry_on()

    def _carry_on(self) -> np.ndarray | None:
        self._patience.cancel()
        waiting, self._waiting, self._unanswered = self._waiting, None, None
        if waiting is None:
            return None
        frame, info = self._feed.read(*waiting)
        code = self._encoder.encode(frame, info.stamp, self._fixation)
        self._unanswered = info.stamp
        self._patience.reset()
        self._send(Packet(info, code))
        self.health.handled(info.header)
        return frame
