"""The second stage: the exported network, run by ONNX Runtime."""

import cv2
import numpy as np

from pursuit_nodes.depth.plane_sweep.network import MODEL, read_out
from pursuit_nodes.depth.plane_sweep.packets import Energy, RawDepth
from pursuit_nodes.sessions import open_session
from pursuit_nodes.weights import graph_path, load_weights


class ContextDbn:
    def __init__(self, weights_folder: str, device: str = "cpu") -> None:
        arrays = load_weights(MODEL, weights_folder).arrays
        # Standardising the evidence is folded into the first layer.
        arrays["cell.weight"] = arrays["cell.weight"] / arrays.pop("spread")
        arrays["cell.bias"] = arrays["cell.bias"] - (arrays["cell.weight"] * arrays.pop("mean")).sum((1, 2, 3))
        self._session = open_session(graph_path(MODEL).read_bytes(), device, arrays)

    def update(self, energy: Energy) -> RawDepth:
        if energy.evidence is None or energy.peaks is None:
            return RawDepth(energy.stamp, energy.viewpoint)
        (logits,) = self._session.run(None, {"evidence": energy.evidence[None]})
        prediction = np.concatenate(read_out(logits, energy.peaks[None], np, cv2.exp))  # five times as fast
        return RawDepth(energy.stamp, energy.viewpoint, prediction, energy.peaks[0])
