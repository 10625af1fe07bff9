"""Random tensors, drawn on the training device so that the host never waits for them."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor


@dataclass(frozen=True)
class Draws:
    """Each method returns a tensor of the `shape` given, after the `leading` axes."""

    device: torch.device
    leading: tuple[int, ...]

    def uniform(self, low: float, high: float, *shape: int) -> Tensor:
        return low + (high - low) * torch.rand(*self.leading, *shape, device=self.device)

    def log_uniform(self, low: float, high: float, *shape: int) -> Tensor:
        return self.uniform(math.log(low), math.log(high), *shape).exp()

    def normal(self, sigma: float | Tensor, *shape: int) -> Tensor:
        return sigma * torch.randn(*self.leading, *shape, device=self.device)

    def factor(self, sigma: float | Tensor, *shape: int) -> Tensor:
        """Log-normal, around 1."""
        return self.normal(sigma, *shape).exp()

    def chance(self, probability: float | Tensor, *shape: int) -> Tensor:
        return self.uniform(0, 1, *shape) < probability

    def integer(self, low: int, high: int, *shape: int) -> Tensor:
        """From `low` up to, but without, `high`."""
        return torch.randint(low, high, (*self.leading, *shape), device=self.device)
