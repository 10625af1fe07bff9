from copy import deepcopy

import numpy as np
import pytest
import torch
from pursuit_scenes import backdrop, scene

from pursuit_nodes.tracking.catch_up.appearance import AppearanceMemory
from pursuit_nodes.tracking.rbms import load_rbms
from pursuit_nodes.training.appearance import train as pursuit_default
from pursuit_nodes.training.appearance.backdrops import mosaic
from pursuit_nodes.training.appearance.episodes import NOW, EpisodeMaker
from pursuit_nodes.training.appearance.figures import BALL, Figure, Part, random_figures
from pursuit_nodes.training.appearance.network import AppearanceNetwork
from pursuit_nodes.training.appearance.sprites import render_sprites
from pursuit_nodes.training.checkpoints import Checkpoints
from pursuit_nodes.training.pursuit_rbms import train as pursuit_paper
from pursuit_nodes.weights import load_weights


def small_mosaic():
    torch.manual_seed(0)
    return mosaic([backdrop()], 2, np.random.default_rng(0), torch.device("cpu"))


def test_the_paper_model_is_seeded(tmp_path):
    for name, seed in (("a", 0), ("b", 0), ("c", 1)):
        pursuit_paper.train(tmp_path / name, photos=None, seed=seed, effort=0.002)
    first, again, other = (load_rbms(str(tmp_path / name))[1].rbm.weights for name in "abc")
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_the_gated_rbm_learns_to_predict_the_second_patch_from_the_first(tmp_path):
    patches, rng = pursuit_paper.MovingPatches([backdrop()[::4, ::4]]), np.random.default_rng(0)
    rbm = pursuit_paper.train_encoder(patches.pairs, Checkpoints(tmp_path, 0), 600)
    before, after = (patch.reshape(200, -1) for patch in patches.draw(rng, 14, pursuit_paper.random_shifts(rng, 200)))
    hidden = rbm.hidden(after, before)
    right, wrong = (np.square(rbm.visible(hidden, given) - after).mean() for given in (before, before[::-1]))
    assert right < 0.9 * min(wrong, after.var())


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """The folder of a 24-step run, and its network as the last checkpoint holds it."""
    folder, network = tmp_path_factory.mktemp("weights"), AppearanceNetwork()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(pursuit_default, "TRAINING_STEPS", 40 * pursuit_default.TRAINING_STEPS)
        pursuit_default.train(folder, photos=None, effort=0.01)
    arrays = load_weights("appearance", folder / "checkpoints").arrays
    network.load_state_dict({name: torch.tensor(arrays[name]) for name in network.state_dict()})
    return folder, network


@torch.no_grad()
def test_training_lowers_the_loss_on_figures_and_backdrops_it_never_saw(trained):
    torch.manual_seed(0)
    untrained, atlas = AppearanceNetwork(), small_mosaic()
    held_out = EpisodeMaker(atlas, render_sprites(random_figures(1, np.random.default_rng(1)), atlas), 32).make()
    # In training mode, so that neither depends on the running statistics of its batch normalisation.
    before, after = (deepcopy(network).train().loss(held_out)[0] for network in (untrained, trained[1]))
    assert after < 0.95 * before


@torch.no_grad()
def test_the_exported_weights_hold_the_network_that_was_trained(trained):
    folder, network = trained[0], deepcopy(trained[1]).eval()
    frame, centre, size = scene((100, 120, 32, 32)), np.array([116.0, 136]), np.array([32.0, 32])
    expected = network.describe(torch.tensor(frame[None, 72:200, 52:180]).float())[0].numpy()
    ours, shipped = (AppearanceMemory(each).view(frame, centre, size).features for each in (str(folder), ""))
    assert np.corrcoef(ours.ravel(), expected.ravel())[0, 1] > 0.98
    assert np.corrcoef(shipped.ravel(), expected.ravel())[0, 1] < 0.5


def test_a_ray_cast_ball_is_a_disc_that_fills_its_box():
    sprites = render_sprites([Figure(1.0, [Part((1, 1, 1), BALL)])], small_mosaic())
    np.testing.assert_allclose(sprites.pixels[0, :, 3].float().mean((1, 2)), np.pi / 4, atol=0.01)
    np.testing.assert_allclose(sprites.aspects, 1, atol=0.01)


def test_the_network_can_fit_a_batch_of_episodes():
    atlas = small_mosaic()
    episodes = EpisodeMaker(atlas, render_sprites(random_figures(1, np.random.default_rng(0)), atlas), 3).make()
    assert (episodes.boxes[:, NOW, :2].abs() < 1).all()
    network = AppearanceNetwork()
    optimizer = torch.optim.Adam(network.parameters(), 2e-3)
    for _ in range(25):
        optimizer.zero_grad()
        loss, overlap = network.loss(episodes)
        loss.backward()
        optimizer.step()
    assert overlap > 0.6
