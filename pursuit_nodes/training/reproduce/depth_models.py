"""The six models that the thesis compares. Each turns C2 (speeds, directions, h, w) into log depth (h, w)."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import nn

from pursuit_nodes.boltzmann.rbm import Rbm
from pursuit_nodes.depth.paper.mrf import most_probable
from pursuit_nodes.depth.paper.network import LOG_DEPTH_RANGE, MODEL, read_out, top_layer, windows
from pursuit_nodes.training.checkpoints import Checkpoints, as_arrays
from pursuit_nodes.training.paper_dbn.network import Network, Standardise, fine_tune, linear_fit
from pursuit_nodes.training.paper_dbn.train import Study, train_on
from pursuit_nodes.training.stacking import pretrain_stack
from pursuit_nodes.weights import load_weights

Model = Callable[[np.ndarray], np.ndarray]

LINEAR, RANDOM, RBM = "linear regression", "random features", "RBM features"
SPARSE, DBN, SMOOTHED = "network from sparse random weights", "DBN", "DBN and MRF"
# Section 5.1 says only "a select few" weights, with a deviation below 1.
SPARSE_CONNECTIONS = 15
SPARSE_WEIGHT_SIGMA = 0.5


def train_models(study: Study, folder: Path, device: str) -> dict[str, Model]:
    """The DBN is trained as `pursuit train` does it, and its weights are left in `folder`."""
    train_on(study, folder, device)
    arrays = load_weights(MODEL, folder).arrays
    dbn, standardise = _network_model(arrays), Standardise(study.inputs)

    def on_features(layer: Rbm) -> Model:
        return _linear_model(study, lambda inputs: layer.hidden(standardise(torch.from_numpy(inputs))).numpy())

    return {
        LINEAR: _linear_model(study, lambda inputs: inputs),
        RANDOM: on_features(_random_layer(study)),
        RBM: on_features(_learnt_layer(study, standardise(study.inputs))),
        SPARSE: _network_model(_train_from_sparse_weights(study, device)),
        DBN: dbn,
        SMOOTHED: lambda c2: most_probable(dbn(c2), *arrays["mrf.alphas"]),
    }


def sparse_weights(units: int, inputs: int, rng: np.random.Generator) -> torch.Tensor:
    """Section 5.1: (units, inputs), zero but for a few normal weights into each unit."""
    weights = np.zeros((units, inputs), np.float32)
    weights[:, :SPARSE_CONNECTIONS] = rng.normal(0, SPARSE_WEIGHT_SIGMA, (units, SPARSE_CONNECTIONS))
    return torch.from_numpy(rng.permuted(weights, axis=1))


def _train_from_sparse_weights(study: Study, device: str) -> dict[str, np.ndarray]:
    """The DBN's shape, data and fine-tuning, without its pre-training."""
    network, rng = Network(study.inputs, study.log_depths), np.random.default_rng(study.checkpoints.seed)
    for layer in network.modules():
        if isinstance(layer, nn.Linear):
            weights = sparse_weights(layer.out_features, layer.in_features, rng)
            layer.load_state_dict({"weight": weights, "bias": torch.zeros(layer.out_features)})
    fine_tune(network.to(device), study.training, _apart(study, "sparse"), study.amounts["fine_tuning_steps"])
    return as_arrays(network.state_dict())


def _learnt_layer(study: Study, standardised: torch.Tensor) -> Rbm:
    """Section 5.5: a Gaussian-Bernoulli RBM as wide as its input, which no label touches."""
    steps = study.amounts["pretraining_steps"]
    return pretrain_stack(standardised, standardised.shape[1:], _apart(study, "features"), steps)[0]


def _random_layer(study: Study) -> Rbm:
    """Section 5.5's control, with section 5.1's random weights."""
    width = study.inputs.shape[1]
    weights = sparse_weights(width, width, np.random.default_rng(study.checkpoints.seed))
    return Rbm(weights.T, torch.zeros(width), torch.zeros(width))


def _apart(study: Study, name: str) -> Checkpoints:
    return replace(study.checkpoints, folder=study.checkpoints.folder / name)


def _linear_model(study: Study, features: Callable[[np.ndarray], np.ndarray]) -> Model:
    weights, bias = linear_fit(features(study.inputs.numpy()), study.log_depths.numpy())
    return _cell_by_cell(lambda inputs: features(inputs) @ weights + bias)


def _network_model(arrays: Mapping[str, np.ndarray]) -> Model:
    return _cell_by_cell(lambda inputs: read_out(arrays, "depth", top_layer(arrays, inputs)))


def _cell_by_cell(regress: Callable[[np.ndarray], np.ndarray]) -> Model:
    return lambda c2: np.clip(regress(windows(c2)), *LOG_DEPTH_RANGE).reshape(c2.shape[2:])
