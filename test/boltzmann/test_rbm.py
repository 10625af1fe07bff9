"""Each machine against its energy, written out here as the papers define it."""

import itertools

import numpy as np
import pytest
import torch

from pursuit_nodes.boltzmann.rbm import GatedRbm, GaussianRbm, Rbm, contrastive_divergence
from pursuit_nodes.training.checkpoints import Checkpoints
from pursuit_nodes.training.stacking import pretrain_stack


def binary_states(units):
    return torch.tensor(list(itertools.product((0.0, 1.0), repeat=units)), dtype=torch.float64)


HIDDEN = binary_states(3)
GRID = torch.linspace(-9, 9, 61, dtype=torch.float64)
VISIBLE = {Rbm: binary_states(2), GaussianRbm: torch.cartesian_prod(GRID, GRID), GatedRbm: binary_states(2)}
GIVEN = torch.tensor([[1.0, 0.0, 1.0, 1.0]], dtype=torch.float64)
KINDS = pytest.mark.parametrize("kind", [Rbm, GaussianRbm, GatedRbm])


def tiny(kind):
    rng = np.random.default_rng(1)
    shapes = [(4, 5), (2, 5), (3, 5), 2, 3] if kind is GatedRbm else [(2, 3), 2, 3]
    return kind(*(torch.tensor(rng.normal(0, 0.7, shape), requires_grad=True) for shape in shapes))


def given(rbm, rows):
    return [GIVEN.expand(rows, -1)] if isinstance(rbm, GatedRbm) else []


def energy(rbm, v, h):
    """(visible states, hidden states)."""
    if isinstance(rbm, GatedRbm):
        tensor = torch.einsum("if,jf,kf->ijk", rbm.input_weights, rbm.output_weights, rbm.hidden_weights)
        coupling, own = torch.einsum("i,vj,hk,ijk->vh", GIVEN[0], v, h, tensor), -v @ rbm.output_bias
    else:
        coupling = torch.einsum("vi,hj,ij->vh", v, h, rbm.weights)
        own = ((v - rbm.visible_bias) ** 2).sum(1) / 2 if isinstance(rbm, GaussianRbm) else -v @ rbm.visible_bias
    return own[:, None] - coupling - h @ rbm.hidden_bias


def in_numpy(rbm):
    return type(rbm)(**{name: tensor.detach().numpy() for name, tensor in vars(rbm).items()})


@KINDS
def test_conditionals_match_enumeration_in_torch_and_numpy(kind):
    rbm, visible = tiny(kind), VISIBLE[kind]
    joint = -energy(rbm, visible, HIDDEN).detach()
    for method, states, expected in (
        ("hidden", visible, joint.softmax(1) @ HIDDEN),
        ("visible", HIDDEN, joint.softmax(0).T @ visible),
    ):
        arguments = [states, *given(rbm, len(states))]
        np.testing.assert_allclose(getattr(rbm, method)(*arguments).detach(), expected, atol=1e-6)
        np.testing.assert_allclose(getattr(in_numpy(rbm), method)(*(a.numpy() for a in arguments)), expected, atol=1e-6)


@KINDS
def test_statistics_are_the_free_energy_gradient_by_autograd(kind):
    rbm, data = tiny(kind), binary_states(2)[1:]
    (-energy(rbm, data, HIDDEN)).logsumexp(1).mean().backward()
    statistics = rbm.statistics(data, rbm.hidden(data, *given(rbm, 3)), *given(rbm, 3))
    for name, parameter in vars(rbm).items():
        torch.testing.assert_close(statistics[name], parameter.grad)


@KINDS
@pytest.mark.parametrize("library", ["numpy", "torch"])
def test_contrastive_divergence_averages_to_its_expectation_under_the_energy(kind, library):
    rbm, datum = tiny(kind), binary_states(2)[1:2]
    chances = (-energy(rbm, datum, HIDDEN)).softmax(1)[0].detach()
    reconstructions = (-energy(rbm, VISIBLE[kind], HIDDEN)).softmax(0).T.detach() @ VISIBLE[kind]
    positive, negative = ((-energy(rbm, each, HIDDEN)).logsumexp(1) for each in (datum, reconstructions))
    (positive[0] - chances @ negative).backward()
    inputs = [datum.repeat(20_000, 1), *given(rbm, 20_000)]
    if library == "numpy":
        ascent = contrastive_divergence(in_numpy(rbm), *(x.numpy() for x in inputs), rng=np.random.default_rng(0))
    else:
        torch.manual_seed(0)
        with torch.no_grad():
            ascent = contrastive_divergence(rbm, *inputs)
    for name, parameter in vars(rbm).items():
        np.testing.assert_allclose(ascent[name], parameter.grad, atol=0.02)


def test_a_pretrained_stack_generates_the_clusters_it_was_shown(tmp_path):
    torch.manual_seed(0)
    centres = 2 * torch.randn(4, 12)[torch.arange(400) % 4]
    data = centres + 0.5 * torch.randn(400, 12)
    first, second = pretrain_stack(data, (16, 12), Checkpoints(tmp_path, 0), 400, rate=0.02)
    assert (type(first), type(second)) == (GaussianRbm, Rbm)
    generated = first.visible(second.visible(second.hidden(first.hidden(data))))
    assert (generated - centres).square().mean() < 0.1 * centres.var()
