"""The trained network as two ONNX graphs, so that inference needs neither torch nor a second definition."""

import logging
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
import onnx
import torch
from onnxruntime.quantization import QuantFormat, QuantType, quantize_static

from pursuit_nodes.tracking.catch_up.appearance import TEMPLATE_PAIRS, merged_memory
from pursuit_nodes.training.appearance.episodes import NOW, Episodes
from pursuit_nodes.training.appearance.network import AppearanceNetwork
from pursuit_nodes.training.graphs import traced

# All convolutions but the last run on 8-bit integers, which nearly halves the time.
INTEGER_LAYERS = ("/backbone/", "/fuse/", "/context/", "/refine/")


@torch.no_grad()
def export(network: AppearanceNetwork, episodes: Episodes) -> dict[str, np.ndarray]:
    """The graphs' bytes. `episodes` calibrate the quantisation. The inputs' names are part of the weights format."""
    examples = []
    for images, boxes in zip(episodes.images, episodes.boxes, strict=True):
        templates = network.describe(images[:NOW]).repeat(TEMPLATE_PAIRS, 1, 1, 1)
        template_boxes = boxes[:NOW].repeat(TEMPLATE_PAIRS, 1, 1)
        memory = merged_memory(*(part.numpy() for part in network.remember(templates, template_boxes)))
        examples.append({"image": images[NOW].byte().numpy(), **memory})
    graphs = {
        "remember": traced(network, "remember", {"looks": templates.numpy(), "look_boxes": template_boxes.numpy()}),
        "search": _quantised(traced(network, "search", examples[0]), examples),
    }
    return {name: np.frombuffer(graph, np.uint8) for name, graph in graphs.items()}


def _quantised(graph: bytes, examples: list[dict[str, np.ndarray]]) -> bytes:
    model = onnx.load_from_string(graph)
    nodes = [
        node.name
        for node in model.graph.node
        if node.name.startswith(INTEGER_LAYERS)
        or node.name == "/Relu"
        or "Resize" in " ".join([node.name, *node.input])
    ]
    with TemporaryDirectory() as folder, patch.object(logging, "warning"):  # it advises a step that is of no use here
        path = Path(folder) / "search.onnx"
        quantize_static(
            model,
            path,
            SimpleNamespace(get_next=partial(next, iter(examples), None)),
            quant_format=QuantFormat.QOperator,
            per_channel=True,
            reduce_range=True,  # sums of products overflow otherwise, on processors without VNNI
            activation_type=QuantType.QUInt8,
            weight_type=QuantType.QInt8,
            nodes_to_quantize=nodes,
        )
        return path.read_bytes()
