import numpy as np
import pytest
import torch

from pursuit_nodes.depth.paper.dbn import PaperDbn
from pursuit_nodes.depth.paper.network import MODEL, read_out, top_layer, windows
from pursuit_nodes.depth.paper.packets import BankEnergy
from pursuit_nodes.training.checkpoints import Checkpoints, as_arrays
from pursuit_nodes.training.paper_dbn.clips import render_clips
from pursuit_nodes.training.paper_dbn.network import Network, linear_fit
from pursuit_nodes.training.paper_dbn.train import r_squared, score, train
from pursuit_nodes.weights import load_weights


def test_linear_fit_is_least_squares():
    rng = np.random.default_rng(0)
    inputs, targets = rng.normal(2, 1, (50, 4)), rng.normal(3, 1, 50)
    expected = np.linalg.lstsq(np.column_stack([inputs, np.ones(50)]), targets, rcond=None)[0]
    assert np.append(*linear_fit(inputs, targets)) == pytest.approx(expected, abs=1e-4)


def test_r_squared_by_hand():
    assert r_squared(np.array([1.0, 2, 4]), np.array([1.0, 2, 3])) == pytest.approx(0.5)


def test_inference_computes_what_training_does():
    torch.manual_seed(0)
    inputs = 3 * torch.randn(20, 648) + 1
    network = Network(inputs, torch.ones(1)).eval()
    for parameter in network.parameters():
        torch.nn.init.normal_(parameter, std=0.1)
    arrays, expected = as_arrays(network.state_dict()), network(inputs).detach().numpy()
    assert expected.std() > 0.1
    assert read_out(arrays, "depth", top_layer(arrays, inputs.numpy()))[:, 0] == pytest.approx(expected, abs=0.03)


def test_a_short_run_writes_a_model_that_loads(tmp_path, monkeypatch):
    monkeypatch.setattr("pursuit_nodes.training.paper_dbn.network.BATCH", 100)
    figures = train(tmp_path, photos=None, seed=1, effort=0.002)
    weights = load_weights(MODEL, tmp_path)
    assert (weights.training["seed"], weights.training["held_out"]) == (1, figures)
    raw = PaperDbn(tmp_path).update(BankEnergy(0.0, None, np.random.default_rng(0).random((9, 8, 5, 6))))
    assert raw.log_depth.std() > 0
    assert np.isfinite(raw.error).all()


def test_the_shipped_dbn_beats_linear_regression_in_new_forests(tmp_path):
    checkpoints = Checkpoints(tmp_path, seed=123)
    seen, unseen = render_clips("seen", 5, None, checkpoints), render_clips("unseen", 3, None, checkpoints)
    inputs = np.concatenate([windows(c2) for c2 in seen.maps()])
    figures = score(load_weights(MODEL).arrays, linear_fit(inputs, seen.log_depth.numpy().ravel(), 1e-4), unseen)
    assert 0 < figures["r2_linear"] < figures["r2_dbn"] - 0.1
    assert figures["r2_dbn"] < figures["r2_dbn_mrf"]
