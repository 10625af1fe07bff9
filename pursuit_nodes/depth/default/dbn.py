"""The second stage: the network of `network.py`, run by ONNX Runtime."""

from functools import lru_cache, partial

import numpy as np

from pursuit_nodes.depth.default.graph import build_session
from pursuit_nodes.depth.default.network import MODEL, array_shapes, read_out
from pursuit_nodes.depth.default.packets import Energy, RawDepth
from pursuit_nodes.sessions import check_provider
from pursuit_nodes.weights import load_weights


class ContextDbn:
    def __init__(self, weights_folder: str, device: str = "cpu") -> None:
        check_provider(device)
        arrays = load_weights(MODEL, weights_folder, array_shapes()).arrays
        self._session_for = lru_cache(1)(partial(build_session, arrays, device))

    def update(self, energy: Energy) -> RawDepth:
        if energy.evidence is None or energy.peaks is None:
            return RawDepth(energy.stamp, energy.viewpoint)
        (drives,) = self._session_for(energy.evidence.shape[1:]).run(None, {"evidence": energy.evidence[None]})
        return RawDepth(energy.stamp, energy.viewpoint, np.concatenate(read_out(drives, energy.peaks[None], np)))
