"""The thesis's network in torch: pre-trained as a stack of RBMs (section 5), then fine-tuned (section 4.4)."""

from itertools import pairwise

import numpy as np
import torch
from torch import nn

from pursuit_nodes.depth.paper.network import HIDDEN_UNITS
from pursuit_nodes.training.checkpoints import Checkpoints
from pursuit_nodes.training.descent import backpropagate, descend
from pursuit_nodes.training.paper_dbn.clips import Clips
from pursuit_nodes.training.stacking import pretrain_stack

BATCH = 5000
LEARNING_RATE = 4e-4
MOMENTUM = 0.9
SQUARE_DECAY = 0.95
WARM_UP_SHARE = 0.03  # of the steps, over which the rate rises
DROPOUT = 0.05
HYPERPARAMETERS = {"batch": BATCH, "rate": LEARNING_RATE, "momentum": MOMENTUM, "dropout": DROPOUT}


class Standardise(nn.Module):
    mean: torch.Tensor
    spread: torch.Tensor

    def __init__(self, inputs: torch.Tensor) -> None:
        super().__init__()
        self.register_buffer("mean", inputs.mean(0))
        self.register_buffer("spread", inputs.std(0))

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        return (inputs - self.mean) / self.spread


class Network(nn.Module):
    """Windows (n, 648) to log depths (n,). It is scaled to a sample of each, and starts by answering the mean."""

    def __init__(self, inputs: torch.Tensor, log_depths: torch.Tensor) -> None:
        super().__init__()
        self.input = Standardise(inputs)
        self.hidden = nn.ModuleList(nn.Linear(*sizes) for sizes in pairwise((inputs.shape[1], *HIDDEN_UNITS)))
        self.depth = nn.Linear(HIDDEN_UNITS[-1], 1)
        nn.init.zeros_(self.depth.weight)
        nn.init.constant_(self.depth.bias, float(log_depths.mean()))

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        layer = self.input(inputs)
        with torch.autocast(inputs.device.type, torch.bfloat16, enabled=_has_bfloat16(inputs.device)):
            layer = self.top_layer(layer)
        return self.depth(layer.float())[:, 0]

    def top_layer(self, layer: torch.Tensor) -> torch.Tensor:
        """Standardised windows to the last hidden layer's units, (n, 800)."""
        for linear in self.hidden:
            layer = nn.functional.dropout(linear(layer).sigmoid(), DROPOUT, self.training)
        return layer


def pretrain(network: Network, inputs: torch.Tensor, checkpoints: Checkpoints, steps: int) -> None:
    """Set the hidden layers by greedy CD-1 on `inputs`, without labels."""
    stack = pretrain_stack(network.input(inputs), HIDDEN_UNITS, checkpoints, steps)
    for linear, rbm in zip(network.hidden, stack, strict=True):
        linear.load_state_dict({"weight": rbm.weights.T, "bias": rbm.hidden_bias})


def fine_tune(network: Network, clips: Clips, checkpoints: Checkpoints, steps: int) -> None:
    """Backpropagate the squared error, with RMSprop, momentum and dropout."""
    device = network.depth.weight.device
    optimizer = torch.optim.RMSprop(network.parameters(), LEARNING_RATE, SQUARE_DECAY, momentum=MOMENTUM)
    for rng in descend(checkpoints, "fine_tune", network, optimizer, steps=steps, warm_up=WARM_UP_SHARE):
        inputs, log_depths = clips.sample(BATCH, rng)
        backpropagate(network, nn.functional.mse_loss(network(inputs.to(device)), log_depths.to(device)))


def linear_fit(inputs: np.ndarray, targets: np.ndarray, ridge: float = 1e-6) -> tuple[np.ndarray, np.ndarray]:
    """Least squares from `inputs` (n, k) to `targets` (n,): float32 weights (k,) and a bias."""
    mean = inputs.mean(0, dtype=float)
    centred = inputs - mean
    covariance = centred.T @ centred / len(inputs) + ridge * np.eye(len(mean))
    weights = np.linalg.solve(covariance, centred.T @ targets / len(inputs))
    return weights.astype(np.float32), np.array(targets.mean() - mean @ weights, np.float32)


def _has_bfloat16(device: torch.device) -> bool:
    """It is several times quicker where the processor has it, and far slower where it is emulated."""
    capabilities: dict[str, object] = getattr(torch.cpu, "get_capabilities", dict)()
    return device.type == "cpu" and bool(capabilities.get("avx512_bf16"))
