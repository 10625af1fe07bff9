"""The motion_encoder node: images to motion codes."""

import numpy as np
from sensor_msgs.msg import CameraInfo

from pursuit_nodes.geometry.pixel_layout import AS_SHOWN
from pursuit_nodes.messages.camera_feed import CameraFeed
from pursuit_nodes.messages.lens import CameraSettings
from pursuit_nodes.nodes.camera_input import AnyImage, CameraInput
from pursuit_nodes.nodes.diagnostics import Status
from pursuit_nodes.nodes.hand_over import HandOver
from pursuit_nodes.nodes.stage_node import StageNode
from pursuit_nodes.nodes.topics import info_topic
from pursuit_nodes.packet import Packet
from pursuit_nodes.settings import ModelSettings
from pursuit_nodes.tracking.motion_encoder import MotionEncoder
from pursuit_nodes.tracking.warm_up import warm_up_tracker

REPLY_TIMEOUT_S = 0.1


class MotionEncoderNode(StageNode):
    """Encodes a frame only once the gaze generator has answered the last one, as `Tracker` does."""

    def __init__(self, hand_over: HandOver) -> None:
        super().__init__("motion_encoder")
        warm_up_tracker(self.settings[ModelSettings].preset)
        self._camera_info: CameraInfo | None = None
        self._timeout = self.steady_timer(REPLY_TIMEOUT_S, self._encode_waiting)
        self._send = hand_over.sender(self, "pursuit/motion_code")
        hand_over.receive(self, "pursuit/fixation", self._on_fixation, required=False)
        self.subscribe(CameraInfo, info_topic(self), self._on_camera_info, depth=1, lasting=True)
        self.camera = CameraInput(self, self._on_image)
        self.start()

    def restart(self) -> None:
        self._feed = CameraFeed(self.settings[CameraSettings], self.resolve_topic_name("image"))
        self._encoder = MotionEncoder(self.settings[ModelSettings])
        self._fixation = None
        self._waiting: tuple[AnyImage, float] | None = None
        self._unanswered: float | None = None
        if self._camera_info is not None:
            self._on_camera_info(self._camera_info)

    def halt(self) -> None:
        self._timeout.cancel()
        self._waiting = self._unanswered = None

    def status(self) -> Status:
        return Status(concerns=self._feed.remarks)

    def _on_camera_info(self, camera_info: CameraInfo) -> None:
        self._feed.lens.observe_info(camera_info)
        self._camera_info = camera_info

    def _on_image(self, image: AnyImage) -> np.ndarray | None:
        self._waiting = image, self.now()
        return self._encode_waiting() if self._unanswered is None else None

    def _on_fixation(self, packet: Packet) -> None:
        self._fixation = packet.content
        if packet.info.stamp == self._unanswered:
            self._encode_waiting()

    def _encode_waiting(self) -> np.ndarray | None:
        self._timeout.cancel()
        waiting, self._waiting, self._unanswered = self._waiting, None, None
        if waiting is None:
            return None
        frame, info = self._feed.read(*waiting)
        code = self._encoder.encode(frame, info.stamp, self._fixation)
        self._unanswered = info.stamp
        self._timeout.reset()
        self._send(Packet(info, code))
        self.diagnostics.handled(info.header)
        return frame if self._feed.lens.layout == AS_SHOWN else None  # else the others need its metadata too
