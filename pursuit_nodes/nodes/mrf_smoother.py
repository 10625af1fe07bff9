"""The mrf_smoother node: raw depth to depth images, clouds and scans."""

from collections import deque

from pursuit_nodes.depth.settings import DepthSettings
from pursuit_nodes.depth.smoother import MrfSmoother
from pursuit_nodes.depth.warm_up import warm_up_smoother
from pursuit_nodes.geometry.frame_info import Header
from pursuit_nodes.messages.depth import DepthOutputSettings, DepthResult, depth_outputs
from pursuit_nodes.messages.gaze import BOX, box_from
from pursuit_nodes.messages.types import Message
from pursuit_nodes.nodes.packets import Packet
from pursuit_nodes.nodes.stage_node import Links, StageNode
from pursuit_nodes.settings import Settings
from pursuit_nodes.tracking.gaze import Box

BOXES_KEPT = 32
BOX_SECONDS = 0.1  # how far a box's stamp may be from the depth's


class MrfSmootherNode(StageNode):
    STAGE = "mrf_smoother"

    def __init__(self, links: Links) -> None:
        super().__init__(links)
        warm_up_smoother(self.settings[DepthSettings])
        self._boxes: deque[tuple[Header, Box | None]] = deque(maxlen=BOXES_KEPT)
        self.listen(BOX, "gaze/box", self._on_box)
        self.receive_packets("depth_stages/raw", self._on_raw)
        self.open()

    def restart(self) -> None:
        self._state, self._reason = "running", ""
        self.reconfigure({DepthSettings})

    def reconfigure(self, changed: set[type[Settings]]) -> None:
        if DepthSettings in changed:
            self._smoother = MrfSmoother(self.settings[DepthSettings])
        self._outputs = self.offer(depth_outputs(self.settings[DepthOutputSettings]))

    def status(self) -> tuple[str, list[str], dict[str, object]]:
        relative = "nothing gives the scale (odom, pose, velocity, TF or speed), so depth is under depth_relative/"
        return self._state, [relative] * (self._state == "relative"), {"reason": self._reason}

    def _on_box(self, message: Message) -> None:
        self._boxes.append((Header.of(message), box_from(message)))

    def _on_raw(self, packet: Packet) -> None:
        depth_map, header = self._smoother.update(packet.content), packet.info.header
        self._state, self._reason = "metric" if depth_map.metric else "relative", depth_map.reason
        assert packet.nav is not None
        self.publish(self._outputs, DepthResult(packet.info, packet.nav, depth_map, self._box_at(header)))
        self.health.handled(header)

    def _box_at(self, header: Header) -> Box | None:
        gaps = [(abs(seen.seconds - header.seconds), box) for seen, box in reversed(self._boxes)]
        gap, box = min(gaps, key=lambda pair: pair[0], default=(0.0, None))
        return box if gap <= BOX_SECONDS else None
