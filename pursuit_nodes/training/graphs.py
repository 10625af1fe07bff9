"""The depth networks' wiring as ONNX graphs, for any size of picture and any weights.

They ship beside the weights, because importing `onnx` would add half a second to every start. After a change of
wiring, `python -m pursuit_nodes.training.graphs` rewrites them.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from onnx import ModelProto, TensorProto, helper, numpy_helper

from pursuit_nodes.depth.paper import network as thesis
from pursuit_nodes.depth.plane_sweep import network as default
from pursuit_nodes.depth.plane_sweep.packets import CHANNELS
from pursuit_nodes.weights import graph_path

RUNTIME = "com.microsoft"  # the domain of ONNX Runtime's own operators
OPSETS, IR_VERSION = {"": 13, RUNTIME: 1}, 7


class Graph:
    """Tensors are names."""

    def __init__(self) -> None:
        self._nodes: list[Any] = []
        self._constants: list[TensorProto] = []

    def node(self, kind: str, *inputs: str, **attributes: Any) -> str:
        self._nodes.append(helper.make_node(kind, inputs, [name := f"node{len(self._nodes)}"], **attributes))
        return name

    def constant(self, values: Sequence[int], dtype: type) -> str:
        name = f"constant{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.array(values, dtype), name))
        return name

    def weights(self, name: str, shape: Sequence[int], kind: int = TensorProto.FLOAT) -> str:
        """An array that `open_session` is given."""
        self._constants.append(TensorProto(name=name, dims=shape, data_type=kind, data_location=TensorProto.EXTERNAL))
        self._constants[-1].external_data.add(key="location", value="none")
        return name

    def model(self, source: str, kind: int, shape: Sequence[int | str], result: str) -> ModelProto:
        inputs = [helper.make_tensor_value_info(source, kind, shape)]
        outputs = [helper.make_tensor_value_info(result, TensorProto.FLOAT, None)]
        graph = helper.make_graph(self._nodes, "dbn", inputs, outputs, self._constants)
        opsets = [helper.make_opsetid(*opset) for opset in OPSETS.items()]
        return helper.make_model(graph, opset_imports=opsets, ir_version=IR_VERSION)


class ContextGraph(Graph):
    """`network.Operations` that record themselves."""

    def drive(self, layer: str, below: str) -> str:
        stride, pad, shapes = default.LAYERS[layer].stride, default.LAYERS[layer].window // 2, default.array_shapes()
        arrays = (self.weights(name, shapes[name]) for name in (f"{layer}.weight", f"{layer}.bias"))
        return self.node("Conv", below, *arrays, strides=[stride] * 2, pads=[pad] * 4)

    def fire(self, drive: str) -> str:
        return self.node("Tanh", drive)

    def add(self, first: str, second: str) -> str:
        return self.node("Add", first, second)

    def enlarge(self, coarse: str, like: str) -> str:
        fine = self.node("Resize", coarse, "", self.constant((1, 1, 2, 2), np.float32), mode="linear")
        origin, axes = self.constant((0, 0), np.int64), self.constant((2, 3), np.int64)
        return self.node("Slice", fine, origin, self.node("Gather", self.node("Shape", like), axes), axes)


def default_graph() -> ModelProto:
    """From `evidence` to the outputs' drives."""
    graph = ContextGraph()
    drives = default.wiring(graph, graph.node("Cast", "evidence", to=TensorProto.FLOAT))
    return graph.model("evidence", TensorProto.UINT8, (1, CHANNELS, "rows", "columns"), drives)


def thesis_graph() -> ModelProto:
    """`top_layer` from standardised `inputs`, with the products in 8-bit integers."""
    graph, layer, below = Graph(), "inputs", thesis.INPUTS
    for number, units in enumerate(thesis.HIDDEN):
        weights = graph.weights(f"hidden.{number}.weight", (below, units), TensorProto.INT8)
        scale, bias = (graph.weights(f"hidden.{number}.{part}", (units,)) for part in ("scale", "bias"))
        drive = graph.node("DynamicQuantizeMatMul", layer, weights, scale, "", bias, domain=RUNTIME)
        layer, below = graph.node("Sigmoid", drive), units
    return graph.model("inputs", TensorProto.FLOAT, ("cells", thesis.INPUTS), layer)


GRAPHS = {default.MODEL: default_graph, thesis.MODEL: thesis_graph}

if __name__ == "__main__":
    for model, build in GRAPHS.items():
        graph_path(model).write_bytes(build().SerializeToString())
