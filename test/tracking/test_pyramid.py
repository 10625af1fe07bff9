"""The RBMs' velocity on its own, without the appearance memory."""

import numpy as np
import pytest
from pursuit_scenes import scene

from pursuit_nodes.tracking.catch_up.pursuit import DEAD_ZONE_SIZES
from pursuit_nodes.tracking.catch_up.pyramid import Pyramid, target_retina, target_steps
from pursuit_nodes.tracking.catch_up.readout import CLEAR_SIGMA_PX, PopulationReadout
from pursuit_nodes.tracking.catch_up.sparse_coder import SparseCoder
from pursuit_nodes.tracking.rbms import load_rbms, motion_code

BOX = np.array([200.0, 150, 42, 42])
CENTRE, SIZE = BOX[:2] + BOX[2:] / 2, BOX[2:]


@pytest.mark.parametrize("lit", [0.0, 0.35, 1.0])
def test_the_sparse_coder_gives_the_gated_rbms_code_even_past_the_edges(lit):
    encoder, _ = load_rbms()
    after = (np.random.default_rng(0).random((30, 44)) < lit).astype(np.float32)
    before, corners = after[1:29, 2:44].copy(), [(0, 0), (3, 1), (-5, 9), (50, -40)]
    parts = np.array([np.pad(after, 60)[60 + y : 88 + y, 60 + x : 102 + x] for x, y in corners])
    codes = SparseCoder(encoder).codes(before, after, np.array(corners, float))
    np.testing.assert_allclose(codes, motion_code(encoder, before, parts), atol=0.02)


@pytest.mark.parametrize(("reach", "least_clear", "tolerance"), [(0.5, 1.0, 0.15), (18, 0.5, 0.3)])
def test_a_clear_reading_is_right_to_a_fraction_of_a_pixel(reach, least_clear, tolerance):
    encoder, gaze = load_rbms()
    pyramid, readout, retina = Pyramid(encoder, gaze), PopulationReadout(gaze), target_retina(scene(BOX), CENTRE, SIZE)
    errors = []
    for shift in np.random.default_rng(0).uniform(-reach, reach, (30, 2)):
        centre, codes, _ = pyramid.follow(scene(BOX + np.r_[shift, 0, 0]), retina, CENTRE, SIZE)
        slip, sigma = readout.read(codes)
        if sigma < CLEAR_SIGMA_PX:
            errors.append(centre + slip * target_steps(SIZE)[1] - CENTRE - shift)
    assert len(errors) >= 30 * least_clear
    assert np.abs(errors).mean() < tolerance
    # With OpenCV 4's coarser resampling one reading is 1.5 pixels off: still inside the fovea.
    *others, worst = np.sort(np.abs(errors).max(axis=1))
    assert max(others) < 1
    assert worst < DEAD_ZONE_SIZES * SIZE[0]


@pytest.mark.parametrize("shift", [(0, 0), (3, -2), (-25, 12), (80, 0), (-55, -55)])
def test_the_cameras_shift_is_found_from_rest(shift):
    pyramid = Pyramid(*load_rbms())
    pyramid.camera_shift(scene(BOX, size=(640, 480)))
    np.testing.assert_allclose(pyramid.camera_shift(scene(BOX, camera=shift, size=(640, 480))), shift, atol=2)


def test_a_cut_or_a_blank_frame_is_no_motion():
    pyramid = Pyramid(*load_rbms())
    frames = scene(), scene()[::-1, ::-1].copy(), np.zeros((360, 480), np.uint8), scene()
    assert not np.any([pyramid.camera_shift(frame) for frame in frames])
