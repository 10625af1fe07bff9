"""The second depth stage: motion energy in, each pixel's depth and its uncertainty out."""

from functools import lru_cache, partial

import numpy as np

from pursuit_nodes.depth.graph import build_session
from pursuit_nodes.depth.network import MODEL, array_shapes, read_out
from pursuit_nodes.depth.packets import Energy, RawDepth
from pursuit_nodes.depth.settings import DepthSettings
from pursuit_nodes.depth.thesis.network import ThesisDbn
from pursuit_nodes.depth.thesis.packets import BankEnergy, DbnDepth
from pursuit_nodes.errors import InputError
from pursuit_nodes.sessions import check_provider
from pursuit_nodes.weights import load_weights


class DepthDbn:
    """The stage, in either preset."""

    def __init__(self, settings: DepthSettings) -> None:
        self._preset = (
            ThesisDbn(settings.weights) if settings.preset == "paper" else ContextDbn(settings.weights, settings.device)
        )

    def update(self, energy: Energy | BankEnergy) -> RawDepth | DbnDepth:
        if isinstance(self._preset, ContextDbn) and isinstance(energy, Energy):
            return self._preset.update(energy)
        if isinstance(self._preset, ThesisDbn) and isinstance(energy, BankEnergy):
            return self._preset.update(energy)
        raise InputError("the motion energy and the DBN are set to different presets")


class ContextDbn:
    """The `default` preset: the network of `network.py`."""

    def __init__(self, weights_folder: str, device: str = "cpu") -> None:
        check_provider(device)
        arrays = load_weights(MODEL, weights_folder, array_shapes()).arrays
        self._session_for = lru_cache(1)(partial(build_session, arrays, device))

    def update(self, energy: Energy) -> RawDepth:
        if energy.evidence is None or energy.peaks is None:
            return RawDepth(energy.stamp, energy.viewpoint)
        (drives,) = self._session_for(energy.evidence.shape[1:]).run(None, {"evidence": energy.evidence[None]})
        return RawDepth(energy.stamp, energy.viewpoint, np.concatenate(read_out(drives, energy.peaks[None], np)))
