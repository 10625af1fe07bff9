"""The thesis's second stage: the network of `network.py`, run by ONNX Runtime in 8-bit integers."""

from pathlib import Path

import numpy as np

from pursuit_nodes.depth.paper.network import HIDDEN_UNITS, MODEL, depth_and_error, standardised, windows
from pursuit_nodes.depth.paper.packets import BankEnergy, DbnDepth
from pursuit_nodes.sessions import open_session
from pursuit_nodes.weights import graph_path, load_weights

MAX_INTEGER_WEIGHT = 63  # with a bit more, sums of products would saturate on x86 processors that lack VNNI


class PaperDbn:
    def __init__(self, weights_folder: str | Path = "") -> None:
        self._arrays, rounded = load_weights(MODEL, weights_folder).arrays, {}
        for layer in (f"hidden.{number}" for number in range(len(HIDDEN_UNITS))):
            weights = self._arrays.pop(f"{layer}.weight").T
            rounded[f"{layer}.weight_scale"] = scale = (np.abs(weights).max(0) + 1e-12) / MAX_INTEGER_WEIGHT
            rounded[f"{layer}.weight_quantized"] = np.rint(weights / scale).astype(np.int8, order="C")
            rounded[f"{layer}.bias"] = self._arrays[f"{layer}.bias"]
        self._session = open_session(graph_path(MODEL).read_bytes(), "cpu", rounded)

    def update(self, energy: BankEnergy) -> DbnDepth:
        if energy.c2 is None:
            return DbnDepth(energy.stamp, energy.clip)
        (top,) = self._session.run(None, {"inputs": standardised(self._arrays, windows(energy.c2))})
        return DbnDepth(energy.stamp, energy.clip, *depth_and_error(self._arrays, top, energy.c2.shape[2:]))
