"""Stochastic units. Everything here takes NumPy arrays or torch tensors, and never imports torch."""

from typing import Any

import numpy as np

Array = Any  # np.ndarray or torch.Tensor; one call never mixes the two


def sigmoid(drive: Array) -> Array:
    # The tanh form cannot overflow.
    return 0.5 + 0.5 * np.tanh(0.5 * drive) if isinstance(drive, np.ndarray) else drive.sigmoid()


def sample_binary(probability: Array, rng: np.random.Generator | None) -> Array:
    """Zeros and ones, of the probabilities' own type. Arrays need `rng`; tensors draw from torch's generator."""
    if rng is None:
        return (probability.new_empty(probability.shape).uniform_() < probability).to(probability.dtype)
    return (rng.random(probability.shape) < probability).astype(probability.dtype)
