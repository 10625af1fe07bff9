"""The depth_dbn node: motion energy to each pixel's raw depth."""

from dataclasses import replace

from pursuit_nodes.depth.dbn import DepthDbn
from pursuit_nodes.nodes.hand_over import HandOver
from pursuit_nodes.nodes.stage_node import StageNode
from pursuit_nodes.packet import Packet
from pursuit_nodes.settings import NetworkSettings


class DepthDbnNode(StageNode):
    def __init__(self, hand_over: HandOver) -> None:
        super().__init__("depth_dbn")
        self._send = hand_over.sender(self, "depth_stages/raw")
        hand_over.receive(self, "depth_stages/energy", self._on_energy)
        self.start()

    def restart(self) -> None:
        self._dbn = DepthDbn(self.settings[NetworkSettings])

    def _on_energy(self, packet: Packet) -> None:
        self._send(replace(packet, content=self._dbn.update(packet.content)))
        self.diagnostics.handled(packet.info.header)
