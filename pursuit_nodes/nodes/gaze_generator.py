"""The gaze_generator node: motion codes to the target's box and the twist that follows it."""

from dataclasses import replace

import numpy as np

from pursuit_nodes.control.following.follower import Follower, FollowerSettings, GazeRate
from pursuit_nodes.geometry.frame_info import NANOSECONDS, FrameInfo
from pursuit_nodes.messages.gaze import GazeOutputSettings, GazeResult, gaze_outputs, twist_message
from pursuit_nodes.nodes.head_inputs import listen_to_head
from pursuit_nodes.nodes.packets import Packet
from pursuit_nodes.nodes.stage_node import Links, StageNode
from pursuit_nodes.control.staleness import Staleness
from pursuit_nodes.nodes.target_inputs import TargetInputs
from pursuit_nodes.nodes.warm_up import warm_up_pursuit
from pursuit_nodes.parameters import TargetSettings, WatchdogSettings
from pursuit_nodes.settings import Settings
from pursuit_nodes.tracking.gaze import Box, Gaze
from pursuit_nodes.tracking.gaze_generator import GazeGenerator
from pursuit_nodes.tracking.settings import TrackerSettings


class GazeGeneratorNode(StageNode):
    STAGE = "gaze_generator"

    def __init__(self, links: Links) -> None:
        super().__init__(links)
        warm_up_pursuit(self.settings[TrackerSettings])
        self._send_fixation = self.packet_sender("pursuit/fixation")
        self._watchdog = self.steady_timer(self.settings[WatchdogSettings].image_timeout, self.halt)
        self._turning = False
        self._inputs = TargetInputs(self, self._select, lambda x, y: self._generator.select_pixel(x, y))
        listen_to_head(
            self, lambda *at: self._follower.observe_head(*at), lambda *at: self._follower.observe_command(*at)
        )
        self.receive_packets("pursuit/motion_code", self._on_code)
        self.open()
        self.reconfigure({TargetSettings})

    def restart(self) -> None:
        self._gaze = Gaze(0.0, "idle")
        self._staleness = Staleness()
        self.reconfigure({TrackerSettings, FollowerSettings})

    def reconfigure(self, changed: set[type[Settings]]) -> None:
        if TrackerSettings in changed:
            self._generator = GazeGenerator(self.settings[TrackerSettings])
        if FollowerSettings in changed:
            self._follower = Follower(self.settings[FollowerSettings])
        if TargetSettings in changed:
            x, y, w, h = self.settings[TargetSettings].target
            self._select((x, y, w, h) if w or h else None)
        self._outputs = self.offer(gaze_outputs(self.settings[GazeOutputSettings]))
        self._watchdog.timer_period_ns = round(self.settings[WatchdogSettings].image_timeout * NANOSECONDS)

    def halt(self) -> None:
        self._watchdog.cancel()
        if self._turning and self._inputs.info:
            settings = self.settings[GazeOutputSettings]
            self.send("gaze/twist", twist_message(self._inputs.info.header, GazeRate(), settings))
        self._turning = False

    def status(self) -> tuple[str, list[str], dict[str, object]]:
        details = {"confidence": f"{self._gaze.confidence:.2f}", "loop delay (ms)": 1e3 * self._follower.delay}
        return self._gaze.state, ["the target is lost"] * (self._gaze.state == "lost"), details

    def _select(self, box: Box | None) -> None:
        if box is None:
            self._generator.release()
        else:
            self._generator.select(box)

    def _on_code(self, packet: Packet) -> None:
        info = self._inputs.info = packet.info
        self._watchdog.reset()
        try:
            self._gaze = self._generator.update(packet.content)
            self._steer(info, packet.content.frame)
        finally:
            self._send_fixation(Packet(info, self._generator.fixation))
        self.health.handled(info.header)

    def _steer(self, info: FrameInfo, frame: np.ndarray) -> None:
        now = self.now()
        rate = self._follower.update(replace(self._gaze, stamp=info.sensor_time), info.camera, now)
        # The watchdog has stopped the head meanwhile, and the camera may have stopped too.
        if self._staleness.is_stale(info.sensor_time, now, self.settings[WatchdogSettings].image_timeout):
            rate = GazeRate()
        self._turning = any(rate)
        self.publish(self._outputs, GazeResult(info, frame, self._gaze, rate))
