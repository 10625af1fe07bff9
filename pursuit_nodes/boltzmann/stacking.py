"""Training in torch: one step of contrastive divergence, and greedy stacking into a deep belief network."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import pairwise

import torch

from pursuit_nodes.boltzmann.rbm import GatedRbm, GaussianRbm, Rbm, contrastive_divergence

INITIAL_WEIGHT_SIGMA = 0.01

# Called as loop(name, tensors, optimizer) for each layer; yields once for each step that is still to do.
Loop = Callable[[str, Mapping[str, torch.Tensor], torch.optim.Optimizer], Iterable[object]]


def learn_batch(
    rbm: Rbm | GatedRbm, optimizer: torch.optim.Optimizer, data: torch.Tensor, *given: torch.Tensor
) -> None:
    """One CD-1 update (eq. 4) by an optimizer that holds `vars(rbm).values()`."""
    for name, ascent in contrastive_divergence(rbm, data, *given).items():
        getattr(rbm, name).grad = -ascent
    optimizer.step()


def propagate(stack: Iterable[Rbm], data: torch.Tensor) -> torch.Tensor:
    """The top layer's probabilities."""
    for rbm in stack:
        data = rbm.hidden(data)
    return data


def pretrain_stack(
    data: torch.Tensor, widths: Sequence[int], loop: Loop, *, seed: int = 0, batch: int = 100, rate: float = 1e-3
) -> list[Rbm]:
    """Train one RBM for each of `widths`, each on the probabilities of the one below (CD-1, Adam).

    `data` is (patterns, inputs) and standardised, since the first machine is Gaussian-Bernoulli.
    """
    generator = torch.Generator().manual_seed(seed)
    stack: list[Rbm] = []
    for below, above in pairwise((data.shape[1], *widths)):
        weights = INITIAL_WEIGHT_SIGMA * torch.randn(below, above, generator=generator).to(data.device)
        rbm = (Rbm if stack else GaussianRbm)(weights, weights.new_zeros(below), weights.new_zeros(above))
        optimizer = torch.optim.Adam(vars(rbm).values(), rate)
        for _ in loop(f"rbm{len(stack) + 1}", vars(rbm), optimizer):
            rows = torch.randint(len(data), (batch,), device=data.device)
            learn_batch(rbm, optimizer, propagate(stack, data[rows].float()))
        stack.append(rbm)
    return stack
