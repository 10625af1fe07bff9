"""Exports the depth networks as ONNX graphs without their weights, for any size of picture.

The graphs ship beside the weights, so inference needs neither torch nor `onnx`. After a change to a network's layers,
`python -m pursuit_nodes.training.graphs` rewrites them.
"""

import warnings
from pathlib import Path

import onnx
import torch
from onnxruntime.quantization import quantize_dynamic

from pursuit_nodes.depth.paper import network as paper
from pursuit_nodes.depth.plane_sweep import network as default
from pursuit_nodes.depth.plane_sweep.packets import CHANNELS
from pursuit_nodes.training.context_dbn.model import TorchDbn
from pursuit_nodes.training.paper_dbn.network import Network
from pursuit_nodes.weights import graph_path


class _DefaultLayers(TorchDbn):
    def forward(self, evidence: torch.Tensor) -> torch.Tensor:  # type: ignore[override]
        return self.logits(evidence.float())


class _PaperLayers(Network):
    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        return self.top_layer(inputs)


def export(default_path: Path, paper_path: Path) -> None:
    layers = _DefaultLayers.load()
    _trace(layers, torch.zeros(1, CHANNELS, 16, 16, dtype=torch.uint8), "evidence", [2, 3], default_path)
    inputs = torch.zeros(2, paper.INPUT_UNITS)
    _trace(_PaperLayers(inputs, torch.zeros(1)), inputs, "inputs", [0], paper_path)
    # 8-bit products save 46 % of the stage's time.
    quantize_dynamic(paper_path, paper_path, per_channel=True)
    for path in (default_path, paper_path):
        _remove_weights(path)


def _trace(layers: torch.nn.Module, example: torch.Tensor, name: str, axes: list[int], path: Path) -> None:
    """`name` is the input's, and `axes` are those of it whose size is free."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the tracing exporter is deprecated, but needs only the onnx package
        torch.onnx.export(
            layers, (example,), path, input_names=[name], dynamic_axes={name: axes}, opset_version=13, dynamo=False
        )


def _remove_weights(path: Path) -> None:
    """Marks them as external, so that `open_session` can supply any."""
    model = onnx.load(path)
    # Some versions of the quantiser put this word in the names.
    for node in model.graph.node:
        node.input[:] = [name.replace("_Transposed", "") for name in node.input]
    for array in model.graph.initializer:
        array.name = array.name.replace("_Transposed", "")
        if not array.name.endswith("zero_point"):
            array.CopyFrom(onnx.TensorProto(name=array.name, dims=array.dims, data_type=array.data_type))
            array.data_location = onnx.TensorProto.EXTERNAL
            array.external_data.add(key="location", value="none")
    del model.graph.value_info[:]
    path.write_bytes(model.SerializeToString())


if __name__ == "__main__":
    export(graph_path(default.MODEL), graph_path(paper.MODEL))
