"""Exports the depth networks as ONNX graphs without their weights, for any size of picture.

The graphs ship beside the weights, so inference needs neither torch nor `onnx`. After a change to a network's layers,
`python -m pursuit_nodes.training.graphs` rewrites them.
"""

import io
import warnings
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import onnx
import torch
from onnxruntime.quantization import quantize_dynamic

from pursuit_nodes.depth.paper import network as paper
from pursuit_nodes.depth.plane_sweep import network as default
from pursuit_nodes.depth.plane_sweep.packets import CHANNELS
from pursuit_nodes.training.context_dbn.model import TorchDbn
from pursuit_nodes.training.paper_dbn.network import Network
from pursuit_nodes.weights import graph_path


def export(default_path: Path, paper_path: Path) -> None:
    evidence, inputs = np.zeros((1, CHANNELS, 16, 16), np.uint8), np.zeros((2, paper.INPUT_UNITS), np.float32)
    default_path.write_bytes(traced(TorchDbn.load(), "logits", {"evidence": evidence}, {"evidence": [2, 3]}))
    network = Network(torch.tensor(inputs), torch.zeros(1))
    paper_path.write_bytes(traced(network, "top_layer", {"inputs": inputs}, {"inputs": [0]}))
    # 8-bit products save 46 % of the stage's time.
    quantize_dynamic(paper_path, paper_path, per_channel=True)
    for path in (default_path, paper_path):
        _remove_weights(path)


def traced(
    network: torch.nn.Module, method: str, inputs: dict[str, np.ndarray], free_axes: dict[str, list[int]] | None = None
) -> bytes:
    """One of a network's methods as an ONNX graph. `free_axes` are those of the `inputs` that may have any size."""
    file: Any = io.BytesIO()
    tensors = tuple(map(torch.tensor, inputs.values()))
    with warnings.catch_warnings(), patch.object(network, "forward", getattr(network, method)):
        warnings.simplefilter("ignore")  # the tracing exporter is deprecated, but needs only the onnx package
        torch.onnx.export(
            network, tensors, file, input_names=list(inputs), dynamic_axes=free_axes, opset_version=13, dynamo=False
        )
    return file.getvalue()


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
