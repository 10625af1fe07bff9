"""The mrf_smoother node: raw depth to depth images, clouds and scans."""

from geometry_msgs.msg import PolygonStamped

from pursuit_nodes.depth.settings import SmootherSettings
from pursuit_nodes.depth.smoother import MrfSmoother
from pursuit_nodes.depth.warm_up import warm_up_smoother
from pursuit_nodes.geometry.frame_info import Header
from pursuit_nodes.messages.depth import DepthOutputSettings, DepthResult, depth_outputs
from pursuit_nodes.messages.gaze import box_from
from pursuit_nodes.nodes.diagnostics import Status
from pursuit_nodes.nodes.hand_over import HandOver
from pursuit_nodes.nodes.stage_node import StageNode
from pursuit_nodes.nodes.topics import OutputPublishers
from pursuit_nodes.obstacles.target import BoxHistory
from pursuit_nodes.packet import Packet
from pursuit_nodes.settings import Settings

NO_SCALE = "nothing gives the scale (odom, pose, velocity, TF or speed), so depth is under depth_relative/"


class MrfSmootherNode(StageNode):
    def __init__(self, hand_over: HandOver) -> None:
        super().__init__("mrf_smoother")
        warm_up_smoother(self.settings[SmootherSettings])
        self._boxes = BoxHistory()
        self._outputs = OutputPublishers(self, depth_outputs(self.settings[DepthOutputSettings]))
        self.subscribe(PolygonStamped, "gaze/box", lambda box: self._boxes.add(Header.of(box).seconds, box_from(box)))
        hand_over.receive(self, "depth_stages/raw", self._on_raw)
        self.start()

    def restart(self) -> None:
        self._smoother = MrfSmoother(self.settings[SmootherSettings])
        self._state, self._reason = "running", ""

    def reconfigure(self, changed: set[type[Settings]]) -> None:
        self._outputs.outputs = depth_outputs(self.settings[DepthOutputSettings])

    def status(self) -> Status:
        return Status(self._state, [NO_SCALE] * (self._state == "relative"), {"reason": self._reason})

    def _on_raw(self, packet: Packet) -> None:
        depth_map, header = self._smoother.update(packet.content), packet.info.header
        self._state, self._reason = "metric" if depth_map.metric else "relative", depth_map.reason
        self._outputs.publish(DepthResult(packet.info, packet.nav, depth_map, self._boxes.at(header.seconds)))
        self.diagnostics.handled(header)
