"""Contrastive divergence in torch, and greedy stacking into a deep belief network."""

from collections.abc import Sequence
from itertools import pairwise

import torch

from pursuit_nodes.boltzmann.rbm import GatedRbm, GaussianRbm, Rbm, contrastive_divergence
from pursuit_nodes.training.checkpoints import Checkpoints

INITIAL_WEIGHT_SIGMA = 0.01
BATCH_PATTERNS = 100


def learn_batch(rbm: Rbm | GatedRbm, optimizer: torch.optim.Optimizer, *data: torch.Tensor) -> None:
    """One CD-1 update (eq. 4) by an optimizer that holds `vars(rbm).values()`."""
    for name, ascent in contrastive_divergence(rbm, *data).items():
        getattr(rbm, name).grad = -ascent
    optimizer.step()


def pretrain_stack(
    data: torch.Tensor, widths: Sequence[int], checkpoints: Checkpoints, steps: int, rate: float = 1e-3
) -> list[Rbm]:
    """Train one RBM for each of `widths`, each on the probabilities of the one below (CD-1, Adam).

    `data` is (patterns, inputs) and standardised, since the first machine is Gaussian-Bernoulli.
    """
    generator = torch.Generator().manual_seed(checkpoints.seed)
    stack: list[Rbm] = []
    for below, above in pairwise((data.shape[1], *widths)):
        weights = INITIAL_WEIGHT_SIGMA * torch.randn(below, above, generator=generator).to(data.device)
        rbm = (Rbm if stack else GaussianRbm)(weights, weights.new_zeros(below), weights.new_zeros(above))
        optimizer = torch.optim.Adam(vars(rbm).values(), rate)
        for _ in checkpoints.steps(f"rbm{len(stack) + 1}", vars(rbm), optimizer, count=steps):
            patterns = data[torch.randint(len(data), (BATCH_PATTERNS,), device=data.device)]
            for lower in stack:
                patterns = lower.hidden(patterns)
            learn_batch(rbm, optimizer, patterns)
        stack.append(rbm)
    return stack
