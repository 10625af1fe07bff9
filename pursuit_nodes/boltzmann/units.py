"""Stochastic units. Everything here takes NumPy arrays or torch tensors, and never imports torch."""

from typing import Any, Protocol

import numpy as np

Array = Any  # np.ndarray or torch.Tensor; one call never mixes the two


class Noise(Protocol):
    """A source of random arrays: a NumPy `Generator`, or `stacking.TorchNoise` for tensors."""

    def random(self, size: Any, /) -> Array: ...

    def standard_normal(self, size: Any, /) -> Array: ...


def sigmoid(drive: Array) -> Array:
    # The tanh form cannot overflow.
    return 0.5 + 0.5 * np.tanh(0.5 * drive) if isinstance(drive, np.ndarray) else drive.sigmoid()


def sample_binary(probability: Array, noise: Noise) -> Array:
    """Zeros and ones, of the probabilities' own type."""
    on = noise.random(probability.shape) < probability
    return on.astype(probability.dtype) if isinstance(on, np.ndarray) else on.to(probability.dtype)
