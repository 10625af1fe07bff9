"""The motion_energy node: images and the robot's motion to motion energy, and the camera's pose."""

import math
from functools import partial

from sensor_msgs.msg import CameraInfo

from pursuit_nodes.depth.pipeline import EnergyStage
from pursuit_nodes.depth.settings import EnergySettings
from pursuit_nodes.depth.warm_up import warm_up_motion_energy
from pursuit_nodes.geometry.frame_info import NANOSECONDS
from pursuit_nodes.interfaces import MOTION_TOPICS, POSE_TOPICS, Message
from pursuit_nodes.messages.depth import ENERGY_OUTPUTS
from pursuit_nodes.messages.pairing import Pairing, PairingSettings
from pursuit_nodes.messages.route import ROUTE_OUTPUTS, WORLD_LINK, Route, viewpoint_of
from pursuit_nodes.nodes.camera_input import CameraInput
from pursuit_nodes.nodes.conversions import installed, ros_type
from pursuit_nodes.nodes.diagnostics import Status
from pursuit_nodes.nodes.hand_over import HandOver
from pursuit_nodes.nodes.stage_node import StageNode
from pursuit_nodes.nodes.topics import OutputPublishers, info_topic, is_remapped
from pursuit_nodes.odometry.findings import NO_FINDINGS
from pursuit_nodes.recordings.recording import Event

MOTION_QUEUE_MESSAGES = 100


class MotionEnergyNode(StageNode):
    """`camera` is another node's subscription, which this one shares if both want the same images."""

    def __init__(self, hand_over: HandOver, camera: CameraInput | None = None) -> None:
        super().__init__("motion_energy")
        warm_up_motion_energy(self.settings[EnergySettings])
        self._lasting: dict[object, Event] = {}
        self._timeout = self.steady_timer(1.0, partial(self._process_newest, math.inf))
        self._outputs = OutputPublishers(self, ENERGY_OUTPUTS)
        self._route_outputs = OutputPublishers(self, ROUTE_OUTPUTS + [WORLD_LINK] * installed(WORLD_LINK.kind))
        self._send = hand_over.sender(self, "depth_stages/energy")
        self._motion = {
            topic: self.subscribe(
                ros_type(kind), topic, partial(self._observe, topic), MOTION_QUEUE_MESSAGES, topic == "/tf_static"
            )
            for topic, kind in MOTION_TOPICS.items()
            if installed(kind)
        }
        on_camera_info, on_image = partial(self._observe, "camera_info"), partial(self._observe, "image")
        self._camera_info = self.subscribe(CameraInfo, info_topic(self), on_camera_info, depth=1, lasting=True)
        if camera and camera.topic == self.resolve_topic_name("image"):
            camera.share(self, on_image)
        else:
            CameraInput(self, on_image)
        self.start()

    def restart(self) -> None:
        self._pairing = Pairing(self.settings[PairingSettings], self.resolve_topic_name("image"))
        self._timeout.timer_period_ns = round(self.settings[PairingSettings].pose_timeout * NANOSECONDS)
        self._stage, self._source = EnergyStage(self.settings[EnergySettings]), ""
        self._route, self._findings = Route(), NO_FINDINGS
        for event in self._lasting.values():
            self._pairing.observe(event)

    def status(self) -> Status:
        silent = [
            each.why_silent()
            for topic, each in self._motion.items()
            if each.silent and (is_remapped(self, topic) or (topic in POSE_TOPICS and each.offered))
        ]
        concerns = [*self._pairing.remarks, *self._findings.remarks, *silent]
        return Status(concerns=concerns, details={"motion from": self._source})

    def _observe(self, topic: str, message: Message) -> None:
        if topic == "image":
            if not self._source and not self._pairing.waiting:
                self._expect_offered_sources()
            # Or a node that is slower than its camera would never catch up with poses that have fallen behind.
            for name, source in self._motion.items():
                for earlier in source.queued():
                    self.guarded(self._keep, name, earlier)
        self._keep(topic, message)
        if self._pairing.waiting:
            self._process_newest(self.now())

    def _keep(self, topic: str, message: Message) -> None:
        event = Event(topic, self.get_clock().now().nanoseconds, message)
        self._pairing.observe(event)
        if topic == "camera_info":
            self._lasting[topic] = event
        elif topic == "/tf_static":  # sent once, so it must outlive a reset
            self._lasting[tuple(link.child_frame_id for link in message.transforms)] = event

    def _expect_offered_sources(self) -> None:
        """Or the first frames would be taken for uncalibrated and without poses."""
        inputs = {"camera_info": self._camera_info} | {t: each for t, each in self._motion.items() if t in POSE_TOPICS}
        self._pairing.expect(topic for topic, each in inputs.items() if self.count_publishers(each.name))

    def _process_newest(self, now: float) -> None:
        due = list(self._pairing.due(now))
        if self._pairing.waiting:
            self._timeout.reset()
        else:
            self._timeout.cancel()
        if not due:
            return
        frame, info, nav = self._pairing.read(due[-1])
        energy = self._stage.update(frame, info, nav)
        self._source = energy.nav.source
        if not energy.repeats:
            self._send(energy)
            self._outputs.publish(energy)
            if location := self._route.update(energy):
                self._route_outputs.publish(location)
        if view := viewpoint_of(energy):
            self._findings = view.findings
        self.diagnostics.handled(info.header)
