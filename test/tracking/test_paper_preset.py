import cv2
import numpy as np
import pytest
from pursuit_scenes import backdrop, boxes_of, follow, scene

from pursuit_nodes import Tracker
from pursuit_nodes.tracking.rbms import GazeRbm, load_rbms
from pursuit_nodes.tracking.retina import glimpse, normalised_constancy, positive_contrast, retinal_constancy, windows
from pursuit_nodes.training.pictures import training_pictures
from pursuit_nodes.training.pursuit_rbms.train import MovingPatches, accuracy, babble


def test_the_shipped_model_has_the_papers_sizes():
    encoder, gaze = load_rbms()
    assert encoder.input_weights.shape == encoder.output_weights.shape == (196, 200)
    assert encoder.hidden_weights.shape == (100, 200)
    assert gaze.rbm.weights.shape == (100 + 5 + 5, 25)


def test_it_names_the_shift_on_photos_it_never_saw(shared_data):
    photos = training_pictures(shared_data / "photos" / "evaluation_only", np.random.default_rng(0))
    assert accuracy(*load_rbms(), MovingPatches(photos)) >= 0.95


def test_the_field_follows_every_shift_in_its_range():
    shifts = np.array([(x, y) for x in range(-2, 3) for y in range(-2, 3)])
    places = np.vstack([(0, 0), shifts.cumsum(0)])
    texture = np.random.default_rng(0).integers(0, 255, (120, 160), np.uint8)
    gazes = follow(Tracker("paper"), (np.roll(texture, place, (1, 0)) for place in places), (70, 50, 20, 20))
    np.testing.assert_array_equal(boxes_of(gazes)[:, :2], places + np.array([70, 50]))
    np.testing.assert_allclose([gaze.velocity for gaze in gazes[1:]], 30 * shifts)


def test_a_click_selects_the_receptive_field():
    assert Tracker("paper").start_at(scene(), (100, 80)).box == (93, 73, 14, 14)


def test_retinal_constancy_is_equation_14():
    before = np.zeros(196)
    assert retinal_constancy(before, before + 0.05) == pytest.approx(1 - 100 * 0.05**2)
    assert retinal_constancy(before, before + 0.2) == 0


def test_normalised_constancy_runs_from_unrelated_views_to_equal_ones():
    view, other = (np.random.default_rng(0).random((2, 42, 42)) < 0.35).astype(np.float32)
    assert normalised_constancy(view, view) == 1
    assert normalised_constancy(view, np.vstack([view[:21], other[21:]])) == pytest.approx(0.5, abs=0.05)
    assert normalised_constancy(view, other) < 0.05
    for blank in (np.zeros_like(view), np.ones_like(view)):
        assert normalised_constancy(blank, blank) == 0


def test_contrast_ignores_exposure_and_marks_what_is_brighter():
    grey = np.random.default_rng(0).integers(0, 100, (42, 42))
    lit = positive_contrast(grey)
    assert (lit == positive_contrast(2 * grey + 40)).mean() > 0.995
    assert grey[lit > 0].mean() > grey[lit == 0].mean() + 30
    assert not positive_contrast(np.full((42, 42), 200)).any()


def test_windows_are_the_field_and_its_eight_neighbours():
    image = np.arange(42 * 42).reshape(42, 42)
    np.testing.assert_array_equal(windows(image)[5], image[14:28, 28:].ravel())


@pytest.mark.parametrize("step", [1, 4])
def test_a_glimpse_is_centred_where_a_box_would_be(step):
    ramp = np.tile(np.arange(200, dtype=np.float32) + 0.5, (200, 1))
    seen = glimpse(ramp, np.array([100.25, 100]), step, (8, 8))
    np.testing.assert_allclose(seen[0], 100.25 + step * (np.arange(8) - 3.5), atol=0.04)


@pytest.mark.parametrize(("selectivity", "lowest", "highest"), [(100, 0.9, 1), (0, 0, 0.25)])
def test_only_retinal_constancy_teaches_the_gaze_layer(selectivity, lowest, highest):
    rng = np.random.default_rng(0)
    encoder, patches = load_rbms()[0], MovingPatches([backdrop()[::4, ::4]])
    gaze = GazeRbm.untrained(100, rng, reach=1)
    for _ in range(20 if selectivity else 4):
        babble(gaze, encoder, patches, rng, 500, selectivity)
    assert lowest <= accuracy(encoder, gaze, patches, 300) <= highest


@pytest.mark.parametrize("shape", [(4, 5), (42, 42), (37, 90)])
def test_contrast_is_the_thresholded_normalisation_in_double_precision(shape):
    grey = np.random.default_rng(0).integers(0, 12, shape, np.uint8)
    detail = grey - cv2.GaussianBlur(grey.astype(float), (7, 7), 1.6)
    spread = np.sqrt(cv2.GaussianBlur(detail**2, (7, 7), 1.6) + 1)
    np.testing.assert_array_equal(positive_contrast(grey), detail > 0.3 * spread)
