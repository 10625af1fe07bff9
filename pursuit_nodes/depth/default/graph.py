"""The DBN as an ONNX Runtime session, built from its weights for one size of grid."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

from pursuit_nodes.depth.default.network import LAYERS, wiring
from pursuit_nodes.depth.default.packets import CHANNELS
from pursuit_nodes.sessions import open_session

OPSET, IR_VERSION = 13, 7


@dataclass(frozen=True)
class _Tensor:
    name: str
    size: tuple[int, int]


class _Graph:
    """`network.Operations` that record themselves as ONNX nodes."""

    def __init__(self, arrays: Mapping[str, np.ndarray]) -> None:
        self._arrays = arrays
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def node(self, kind: str, size: tuple[int, int], *inputs: _Tensor | np.ndarray, **attributes: Any) -> _Tensor:
        names = [given.name if isinstance(given, _Tensor) else self._constant(given) for given in inputs]
        result = _Tensor(f"node{len(self.nodes)}", size)
        self.nodes.append(helper.make_node(kind, names, [result.name], **attributes))
        return result

    def drive(self, layer: str, below: _Tensor) -> _Tensor:
        stride, pad = LAYERS[layer].stride, LAYERS[layer].window // 2
        size = -(-below.size[0] // stride), -(-below.size[1] // stride)
        weights, bias = self._arrays[f"{layer}.weight"], self._arrays[f"{layer}.bias"]
        return self.node("Conv", size, below, weights, bias, strides=[stride] * 2, pads=[pad] * 4)

    def fire(self, drive: _Tensor) -> _Tensor:
        return self.node("Tanh", drive.size, drive)

    def add(self, first: _Tensor, second: _Tensor) -> _Tensor:
        return self.node("Add", first.size, first, second)

    def enlarge(self, coarse: _Tensor, like: _Tensor) -> _Tensor:
        size = 2 * coarse.size[0], 2 * coarse.size[1]
        fine = self.node(
            "Resize", size, coarse, np.zeros(0, np.float32), np.array([1, 1, 2, 2], np.float32), mode="linear"
        )
        if size == like.size:
            return fine
        return self.node("Slice", like.size, fine, *np.array([(0, 0), like.size, (2, 3)], np.int64))

    def _constant(self, array: np.ndarray) -> str:
        self.constants.append(numpy_helper.from_array(array, f"constant{len(self.constants)}"))
        return self.constants[-1].name


def build_session(arrays: Mapping[str, np.ndarray], device: str, size: tuple[int, int]) -> onnxruntime.InferenceSession:
    """A one-thread session from `evidence`, uint8 (1, CHANNELS, *size), to the outputs' drives."""
    # Standardising the evidence is folded into the first layer.
    weights = arrays["cell.weight"] / arrays["spread"]
    bias = arrays["cell.bias"] - (weights * arrays["mean"]).sum((1, 2, 3))
    graph = _Graph({**arrays, "cell.weight": weights, "cell.bias": bias})
    drives = wiring(graph, graph.node("Cast", size, _Tensor("evidence", size), to=TensorProto.FLOAT))
    inputs = [helper.make_tensor_value_info("evidence", TensorProto.UINT8, (1, CHANNELS, *size))]
    outputs = [helper.make_tensor_value_info(drives.name, TensorProto.FLOAT, None)]
    model = helper.make_model(
        helper.make_graph(graph.nodes, "dbn", inputs, outputs, graph.constants),
        opset_imports=[helper.make_opsetid("", OPSET)],
        ir_version=IR_VERSION,
    )
    return open_session(model.SerializeToString(), device)
