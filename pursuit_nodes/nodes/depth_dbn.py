"""The depth_dbn node: motion energy to each pixel's raw depth."""

from dataclasses import replace

from pursuit_nodes.depth.dbn import DepthDbn
from pursuit_nodes.depth.settings import DepthSettings
from pursuit_nodes.nodes.packets import Packet
from pursuit_nodes.nodes.stage_node import Links, StageNode


class DepthDbnNode(StageNode):
    STAGE = "depth_dbn"

    def __init__(self, links: Links) -> None:
        super().__init__(links)
        self._send = self.packet_sender("depth_stages/raw")
        self.receive_packets("depth_stages/energy", self._on_energy)
        self.open()

    def restart(self) -> None:
        self._dbn = DepthDbn(self.settings[DepthSettings])

    def _on_energy(self, packet: Packet) -> None:
        self._send(replace(packet, content=self._dbn.update(packet.content)))
        self.health.handled(packet.info.header)
