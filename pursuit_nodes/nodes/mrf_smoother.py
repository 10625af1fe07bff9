"""The mrf_smoother node: raw depth to depth images, clouds and scans."""

from dataclasses import replace

from geometry_msgs.msg import PolygonStamped
from std_msgs.msg import UInt8MultiArray

from pursuit_nodes.depth.settings import SmootherSettings
from pursuit_nodes.depth.smoother import MrfSmoother
from pursuit_nodes.depth.warm_up import warm_up_smoother
from pursuit_nodes.geometry.frame_info import Header
from pursuit_nodes.messages.depth import DepthOutputSettings, depth_outputs
from pursuit_nodes.messages.flight import SITUATION_TOPIC
from pursuit_nodes.messages.gaze import box_from, confidence_from
from pursuit_nodes.messages.packets import packet_fields
from pursuit_nodes.messages.surroundings import Surroundings, warm_up_surroundings
from pursuit_nodes.nodes.conversions import to_ros
from pursuit_nodes.nodes.diagnostics import Status
from pursuit_nodes.nodes.hand_over import HandOver
from pursuit_nodes.nodes.stage_node import StageNode
from pursuit_nodes.nodes.topics import OutputPublishers, advertise
from pursuit_nodes.packet import Packet
from pursuit_nodes.settings import Settings

NO_SCALE = "nothing gives the scale (odom, pose, velocity, TF or speed), so depth is under depth_relative/"


class MrfSmootherNode(StageNode):
    def __init__(self, hand_over: HandOver) -> None:
        super().__init__("mrf_smoother")
        warm_up_smoother(self.settings[SmootherSettings])
        warm_up_surroundings()
        self._outputs = OutputPublishers(self, depth_outputs(self.settings[DepthOutputSettings]))
        self._situations = advertise(self, UInt8MultiArray, SITUATION_TOPIC, depth=1)
        self._boxes = self.subscribe(PolygonStamped, "gaze/box", self._on_box)
        hand_over.receive(self, "depth_stages/raw", self._on_raw)
        self.start()

    def restart(self) -> None:
        self._smoother = MrfSmoother(self.settings[SmootherSettings])
        self._surroundings = Surroundings(self.settings[DepthOutputSettings])
        self._state, self._reason = "running", ""

    def reconfigure(self, changed: set[type[Settings]]) -> None:
        self._surroundings.settings = self.settings[DepthOutputSettings]
        self._outputs.outputs = depth_outputs(self.settings[DepthOutputSettings])

    def status(self) -> Status:
        return Status(self._state, [NO_SCALE] * (self._state == "relative"), {"reason": self._reason})

    def _on_box(self, box: PolygonStamped) -> None:
        self._surroundings.boxes.add(Header.of(box).seconds, box_from(box), confidence_from(box))

    def _on_raw(self, packet: Packet) -> None:
        depth_map, header = self._smoother.update(packet.content), packet.info.header
        self._state, self._reason = "metric" if depth_map.metric else "relative", depth_map.reason
        for box in self._boxes.queued():  # this frame's is among them
            self._on_box(box)
        result = self._surroundings.update(replace(packet, content=depth_map))
        if self._situations.get_subscription_count():  # first, as a vehicle waits on it
            situation = replace(packet, content=self._surroundings.situation(result))
            self._situations.publish(to_ros(UInt8MultiArray, packet_fields(situation)))
        self._outputs.publish(result)
        self.diagnostics.handled(header)
