"""From each depth map to what is published of it. `mrf_smoother` and `pursuit replay` both run this."""

from pursuit_nodes.messages.depth import DepthOutputSettings, DepthResult
from pursuit_nodes.obstacles.target import BoxHistory
from pursuit_nodes.packet import Packet


class Surroundings:
    """`boxes` takes the tracker's."""

    def __init__(self, settings: DepthOutputSettings) -> None:
        self.settings = settings
        self.boxes = BoxHistory()

    def update(self, packet: Packet) -> DepthResult:
        """`packet` holds a DepthMap."""
        return DepthResult(packet.info, packet.nav, packet.content, self.boxes.at(packet.info.header.seconds))
