"""The second depth stage: motion energy in, each pixel's depth and its uncertainty out."""

from collections.abc import Callable

from pursuit_nodes.depth.default.packets import Energy, RawDepth
from pursuit_nodes.depth.settings import DepthSettings
from pursuit_nodes.depth.thesis.packets import BankEnergy, DbnDepth
from pursuit_nodes.errors import InputError


class DepthDbn:
    """The stage, in either preset."""

    def __init__(self, settings: DepthSettings) -> None:
        self._paper = settings.preset == "paper"
        if self._paper:
            from pursuit_nodes.depth.thesis.dbn import ThesisDbn

            self._update: Callable[..., RawDepth | DbnDepth] = ThesisDbn(settings.weights).update
        else:
            from pursuit_nodes.depth.default.dbn import ContextDbn

            self._update = ContextDbn(settings.weights, settings.device).update

    def update(self, energy: Energy | BankEnergy) -> RawDepth | DbnDepth:
        if isinstance(energy, BankEnergy) != self._paper:
            raise InputError("the motion energy and the DBN are set to different presets")
        return self._update(energy)
