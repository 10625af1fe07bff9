"""The learning rate over a run."""

import math

import torch


def set_rate(optimizer: torch.optim.Optimizer, peak: float, done: float, warm_up: float) -> None:
    """A linear rise to about `peak`, then a cosine's fall to zero. `done` and `warm_up` are shares of the run."""
    optimizer.param_groups[0]["lr"] = peak * min(done / warm_up, (1 + math.cos(math.pi * done)) / 2)
