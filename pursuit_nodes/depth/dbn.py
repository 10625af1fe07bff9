"""The second depth stage: motion energy in, each pixel's depth and its uncertainty out."""

from collections.abc import Callable

from pursuit_nodes.depth.paper.packets import BankEnergy, DbnDepth
from pursuit_nodes.depth.plane_sweep.packets import Energy, RawDepth
from pursuit_nodes.errors import InputError
from pursuit_nodes.settings import NetworkSettings


class DepthDbn:
    """The stage, in either preset."""

    def __init__(self, settings: NetworkSettings) -> None:
        self._paper = settings.preset == "paper"
        if self._paper:
            from pursuit_nodes.depth.paper.dbn import PaperDbn

            self._update: Callable[..., RawDepth | DbnDepth] = PaperDbn(settings.weights).update
        else:
            from pursuit_nodes.depth.plane_sweep.dbn import ContextDbn

            self._update = ContextDbn(settings.weights, settings.device).update

    def update(self, energy: Energy | BankEnergy) -> RawDepth | DbnDepth:
        if isinstance(energy, BankEnergy) != self._paper:
            raise InputError("the motion energy and the DBN are set to different presets")
        return self._update(energy)
