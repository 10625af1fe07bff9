"""Training and inference are the same network and the same MRF, and training learns."""

import numpy as np
import pytest
import torch

from pursuit_nodes import InputError
from pursuit_nodes.depth.plane_sweep import mrf
from pursuit_nodes.depth.plane_sweep.dbn import ContextDbn
from pursuit_nodes.depth.plane_sweep.network import MODEL, Prediction
from pursuit_nodes.depth.plane_sweep.packets import CHANNELS, PEAKS, Energy
from pursuit_nodes.training.checkpoints import Checkpoints
from pursuit_nodes.training.context_dbn import train as depth_default
from pursuit_nodes.training.context_dbn.model import TorchDbn, relax
from pursuit_nodes.training.context_dbn.samples import flight_samples
from pursuit_nodes.weights import load_weights, save_weights


@pytest.mark.parametrize("grid", [(16, 24), (13, 21)])
def test_onnx_gives_what_torch_gives(grid):
    rng = np.random.default_rng(0)
    evidence, peaks = rng.integers(60, 160, (CHANNELS, *grid), np.uint8), 31 * rng.random((PEAKS, *grid), np.float32)
    with torch.no_grad():
        expected = TorchDbn.load()(torch.tensor(evidence[None]), torch.tensor(peaks[None]))
    prediction = ContextDbn("").update(Energy(0.0, None, evidence, peaks)).prediction
    np.testing.assert_allclose(prediction, torch.cat(expected), rtol=2e-3, atol=2e-3)


def test_the_mrf_that_is_trained_is_the_one_that_runs():
    fields = np.random.default_rng(0).uniform(0.1, 8, (6, 9, 14)).astype(np.float32)
    trained = relax(Prediction(*torch.tensor(fields[:, None])))[0]
    np.testing.assert_allclose(mrf.relax(fields[0], *fields[3:], mrf.JACOBI_SWEEPS), trained, rtol=1e-4)


def samples_of(*seeds):
    """Of flights of one picture size. The shipped weights learnt from seeds of a million and more."""
    samples = [sample for seed in seeds for sample in flight_samples(seed, None)]
    return [torch.tensor(np.stack(column)) for column in zip(*samples, strict=True)]


def tiles(field):
    """Each frame cut into 5x4 small ones, which are quicker to learn from."""
    return torch.cat([tile for strip in field.chunk(5, -2) for tile in strip.chunk(4, -1)])


@pytest.fixture(scope="module")
def held_out():
    return [samples_of(12)]


def test_fine_tuning_on_two_flights_beats_the_pooled_peak_on_a_third(tmp_path, held_out):
    data = [[tiles(field) for field in samples_of(2, 4)]]
    model, checkpoints = depth_default.new_model(data, 0), Checkpoints(tmp_path, 0)
    depth_default.pretrain(model, data, checkpoints, 3)
    before = depth_default.evaluate(model, held_out)["error_dbn_and_mrf"]
    depth_default.fine_tune(model, data, checkpoints, 100)
    after = depth_default.evaluate(model, held_out)
    assert after["error_dbn_and_mrf"] < min(0.6 * before, after["error_peak"])


def test_the_shipped_dbn_clearly_beats_the_pooled_peak_on_a_new_flight(held_out):
    errors = depth_default.evaluate(TorchDbn.load(), held_out)
    assert errors["error_dbn_and_mrf"] < 0.8 * errors["error_peak"]


def test_train_writes_weights_that_load_with_their_recipe(tmp_path):
    figures = depth_default.train(tmp_path, photos=None, seed=3, effort=0.002)
    training = load_weights(MODEL, tmp_path).training
    assert (training["seed"], training["held_out"]) == (3, figures)
    assert 0 < figures["error_peak"] < 0.5
    ContextDbn(str(tmp_path))


def test_weights_of_another_shape_are_refused(tmp_path):
    arrays = load_weights(MODEL).arrays
    save_weights(tmp_path, MODEL, {**arrays, "cell.weight": arrays["cell.weight"][:, :-1]}, {})
    with pytest.raises(InputError, match="another network"):
        ContextDbn(str(tmp_path))
