"""Gradient descent, as every network here is trained."""

import math
from collections.abc import Iterator

import numpy as np
from torch import Tensor, nn
from torch.optim import Optimizer

from pursuit_nodes.training.checkpoints import Checkpoints


def descend(
    checkpoints: Checkpoints, name: str, model: nn.Module, *optimizers: Optimizer, steps: int, warm_up: float
) -> Iterator[np.random.Generator]:
    """Yield a generator for each step, in which the caller computes the gradients; the optimizers then step.

    Each one's rate rises over the share `warm_up` of the steps to about its own, then falls to zero along a cosine.
    """
    for step, rng in checkpoints.steps(name, model.state_dict(), *optimizers, count=steps):
        yield rng
        done = (step + 0.5) / steps
        share = min(done / warm_up, (1 + math.cos(math.pi * done)) / 2)
        for optimizer in optimizers:
            optimizer.param_groups[0]["lr"] = share * optimizer.defaults["lr"]
            optimizer.step()


def backpropagate(model: nn.Module, loss: Tensor, max_norm: float = math.inf) -> None:
    """The gradients are replaced in place, which a CUDA graph needs."""
    model.zero_grad(set_to_none=False)
    loss.backward()
    nn.utils.clip_grad_norm_(model.parameters(), max_norm)
