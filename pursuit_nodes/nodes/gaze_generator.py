"""The gaze_generator node: motion codes to the target's box and the twist that follows it."""

from collections.abc import Callable

from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray

from pursuit_nodes.control.following.follower import Follower, FollowerSettings, GazeRate
from pursuit_nodes.control.limits import GazeLimits
from pursuit_nodes.control.settings import WatchdogSettings
from pursuit_nodes.control.steering import Steering
from pursuit_nodes.geometry.frame_info import NANOSECONDS
from pursuit_nodes.messages.detections import Report
from pursuit_nodes.messages.gaze import DETECTION_OUTPUT, GazeOutputSettings, GazeResult, gaze_outputs, twist_fields
from pursuit_nodes.messages.head import limits_from, stamped_angles
from pursuit_nodes.messages.output import Output
from pursuit_nodes.nodes.conversions import installed, to_ros
from pursuit_nodes.nodes.detection_input import DetectionInput
from pursuit_nodes.nodes.diagnostics import Status
from pursuit_nodes.nodes.hand_over import HandOver
from pursuit_nodes.nodes.stage_node import StageNode
from pursuit_nodes.nodes.target_inputs import TargetInputs
from pursuit_nodes.nodes.topics import OutputPublishers
from pursuit_nodes.packet import Packet
from pursuit_nodes.parameters import TargetSettings
from pursuit_nodes.settings import Settings
from pursuit_nodes.tracking.gaze import Box, Gaze
from pursuit_nodes.tracking.guidance.detection import DetectionSettings
from pursuit_nodes.tracking.guidance.generator import GuidedGenerator
from pursuit_nodes.tracking.settings import TrackerSettings
from pursuit_nodes.tracking.warm_up import warm_up_tracker


class GazeGeneratorNode(StageNode):
    def __init__(self, hand_over: HandOver) -> None:
        super().__init__("gaze_generator")
        warm_up_tracker(self.settings[TrackerSettings].preset)
        self._limits, self._turning = GazeLimits(), False
        self._watchdog = self.steady_timer(self.settings[WatchdogSettings].image_timeout, self.halt)
        self._outputs = OutputPublishers(self, self._available_outputs())
        self._send_fixation = hand_over.sender(self, "pursuit/fixation")
        self._targets = TargetInputs(self, self._select, self._select_pixel)
        self._detections = DetectionInput(self, self._on_report)
        self.subscribe(JointState, "pan_tilt/measured", lambda m: self._steering.observe_head(*stamped_angles(m)))
        self.subscribe(JointState, "pan_tilt/commanded", lambda m: self._steering.observe_command(*stamped_angles(m)))
        self.subscribe(Float64MultiArray, "pan_tilt/limits", self._on_limits, lasting=True)
        hand_over.receive(self, "pursuit/motion_code", self._on_code)
        self.start()
        self.reconfigure({TargetSettings})

    def restart(self) -> None:
        self._gaze, self._steering = Gaze(0.0, "idle"), Steering(Follower())
        self.reconfigure({TrackerSettings, FollowerSettings})

    def reconfigure(self, changed: set[type[Settings]]) -> None:
        if TrackerSettings in changed:
            self._generator = GuidedGenerator(self.settings[TrackerSettings], self.settings[DetectionSettings])
        if DetectionSettings in changed:
            self._generator.follow(self.settings[DetectionSettings])
        if FollowerSettings in changed:
            self._steering.follower = Follower(self.settings[FollowerSettings])
        if TargetSettings in changed:
            x, y, w, h = self.settings[TargetSettings].target
            self._select((x, y, w, h) if w or h else None)
        self._steering.watchdog, self._steering.follower.limits = self.settings[WatchdogSettings], self._limits
        self._watchdog.timer_period_ns = round(self._steering.watchdog.image_timeout * NANOSECONDS)
        self._outputs.outputs = self._available_outputs()

    def halt(self) -> None:
        self._watchdog.cancel()
        if self._turning and self._targets.info:
            twists, settings = self._outputs.publishers["gaze/twist"], self.settings[GazeOutputSettings]
            twists.publish(to_ros(twists.msg_type, twist_fields(self._targets.info.header, GazeRate(), settings)))
        self._turning = False

    def status(self) -> Status:
        concerns = [self._steering.fault, "the target is lost" * (self._gaze.state == "lost"), self._generator.remark]
        concerns += [self._gaze.reason * (self._gaze.state == "idle")]
        if self.settings[DetectionSettings].chooses:
            concerns.append(self._detections.why_silent())
        details = {"confidence": f"{self._gaze.confidence:.2f}", "loop delay (ms)": 1e3 * self._steering.follower.delay}
        return Status(self._gaze.state, concerns, details)

    def _available_outputs(self) -> list[Output[GazeResult]]:
        return gaze_outputs(self.settings[GazeOutputSettings]) + [DETECTION_OUTPUT] * installed(DETECTION_OUTPUT.kind)

    def _select(self, box: Box | None) -> None:
        if box is None:
            self._generator.release()
        else:
            self._generator.select(box)

    def _select_pixel(self, x: float, y: float, stamp: float | None) -> None:
        self._guide(lambda: self._generator.select_pixel(x, y, stamp=stamp))

    def _on_report(self, report: Report) -> None:
        if self.enabled:
            self._guide(lambda: self._generator.observe(*report))

    def _guide(self, step: Callable[[], None]) -> None:
        """A step between frames may start a new track, of which the encoder must hear before the next one."""
        before = self._generator.fixation
        step()
        if self._generator.fixation is not before and self._targets.info:
            self._send_fixation(Packet(self._targets.info, self._generator.fixation))

    def _on_limits(self, message: Float64MultiArray) -> None:
        self._limits = self._steering.follower.limits = limits_from(message) or self._limits

    def _on_code(self, packet: Packet) -> None:
        info = self._targets.observe(packet.info)
        self._watchdog.reset()
        try:
            self._gaze = self._generator.update(packet.content)
            rate = self._steering.update(packet.content.frame, info, self._gaze, self.now())
            self._turning = any(rate or ())
            self._outputs.publish(GazeResult(info, packet.content.frame, self._gaze, rate, self._generator.detection))
            self._generator.apply_detections()
        finally:
            self._send_fixation(Packet(info, self._generator.fixation))
        self.diagnostics.handled(info.header)
        self._steering.follower.prepare()
