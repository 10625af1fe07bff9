"""The motion_energy node: images and the robot's motion to motion energy."""

from functools import partial

from pursuit_nodes.depth.settings import DepthSettings
from pursuit_nodes.depth.warm_up import warm_up_motion_energy
from pursuit_nodes.geometry.joints import JointSettings
from pursuit_nodes.geometry.navigation import MountSettings
from pursuit_nodes.messages.camera_feed import CameraFeed, CameraSettings
from pursuit_nodes.messages.energy import ENERGY_OUTPUTS, EnergyStep
from pursuit_nodes.messages.motion_feed import MOTION_TOPICS, POSE_TOPICS, MotionFeed
from pursuit_nodes.messages.pairing import Pairing
from pursuit_nodes.messages.types import Message
from pursuit_nodes.nodes.packets import Packet
from pursuit_nodes.nodes.stage_node import Links, StageNode
from pursuit_nodes.nodes.wiring import installed, is_remapped
from pursuit_nodes.recordings.recording import Event

PATIENCE = 0.25  # seconds that a frame waits for the pose after it
MOTION_QUEUE = 100


class MotionEnergyNode(StageNode):
    STAGE = "motion_energy"

    def __init__(self, links: Links) -> None:
        super().__init__(links)
        warm_up_motion_energy(self.settings[DepthSettings])
        self._send = self.packet_sender("depth_stages/energy")
        self._outputs = self.offer(ENERGY_OUTPUTS)
        self._patience = self.steady_timer(PATIENCE, self._flush)
        self._lasting: dict[object, Event] = {}
        self._sources = {
            topic: self.listen(kind, topic, partial(self._observe, topic), MOTION_QUEUE)
            for topic, kind in MOTION_TOPICS.items()
            if installed(kind)
        }
        self._sources["camera_info"] = self.listen_to_camera_info(partial(self._observe, "camera_info"))
        self.listen_to_camera(partial(self._observe, "image"))
        self.open()

    def restart(self) -> None:
        camera = CameraFeed(self.settings[CameraSettings], self.resolve_topic_name("image"))
        motion = MotionFeed(self.settings[MountSettings], self.settings[JointSettings])
        self._pairing = Pairing(camera, motion, PATIENCE)
        self._step = EnergyStep(self.settings[DepthSettings])
        self._source = ""
        for event in self._lasting.values():
            self._pairing.observe(event)

    def status(self) -> tuple[str, list[str], dict[str, object]]:
        wanted = [
            inlet
            for topic, inlet in self._sources.items()
            if is_remapped(self, topic) or (topic in POSE_TOPICS and inlet.offered)
        ]
        # A calibration may be sent just once.
        silent = [inlet.why_silent() for inlet in wanted if inlet.silent and inlet is not self._sources["camera_info"]]
        return "running", self._pairing.remarks + silent, {"motion from": self._source}

    def _observe(self, topic: str, message: Message) -> None:
        event = Event(topic, self.get_clock().now().nanoseconds, message)
        if topic == "image" and not self._source and not self._pairing.waiting:
            self._expect_offered_sources()
        self._pairing.observe(event)
        if topic == "camera_info":
            self._lasting[topic] = event
        elif topic == "/tf_static":  # sent once, so it must outlive a reset
            self._lasting[tuple(link.child_frame_id for link in message.transforms)] = event
        if topic == "image" or self._pairing.waiting:
            self._process_newest(list(self._pairing.due(event.seconds)))

    def _expect_offered_sources(self) -> None:
        """Or the first frames would be taken for uncalibrated and without poses."""
        names = {topic: self._sources[topic].name for topic in ("camera_info", *POSE_TOPICS) if topic in self._sources}
        self._pairing.expect(topic for topic, name in names.items() if self.count_publishers(name))

    def _flush(self) -> None:
        self._process_newest(list(self._pairing.due(float("inf"))))

    def _process_newest(self, events: list[Event]) -> None:
        if self._pairing.waiting:
            self._patience.reset()
        else:
            self._patience.cancel()
        if not events:
            return
        frame, info, nav = self._pairing.read(events[-1])
        result = self._step.update(frame, info, nav)
        self._source = result.nav.source
        if not result.repeats:
            self._send(Packet(result.info, result.energy, result.nav))
            self.publish(self._outputs, result)
        self.health.handled(info.header)
