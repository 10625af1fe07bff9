"""The first stage's arithmetic, against SciPy and plain loops."""

import numpy as np
import pytest
from scipy import ndimage

from pursuit_nodes import Camera
from pursuit_nodes.depth.plane_sweep import pooling
from pursuit_nodes.depth.plane_sweep.patches import MAX_DIFFERENCE_LEVELS, as_strips
from pursuit_nodes.depth.plane_sweep.scene_scale import update_from_peaks
from pursuit_nodes.depth.plane_sweep.sweep import OUT_OF_VIEW_COST, sweep
from pursuit_nodes.depth.plane_sweep.tunings import INFINITY_TUNING, SCENE_TUNING, inverse_depth_of, tuning_of
from pursuit_nodes.depth.retina import CELL_PX, Retina, normalised_contrast
from pursuit_nodes.geometry.flow import flow_lines
from pursuit_nodes.geometry.poses import rigid, turned

HEIGHT, WIDTH = 24, 36
CORNERS = np.indices((HEIGHT // CELL_PX, WIDTH // CELL_PX)).reshape(2, -1) * CELL_PX


def texture(seed, shape=(HEIGHT, WIDTH)):
    smooth = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=shape), 1)
    return np.clip(128 + 40 * smooth / smooth.std(), 0, 255).astype(np.uint8)


def swept(now, then, epipole, inverse_depth, aside=0.0):
    centres = np.float32([*CORNERS[::-1] + 1.5, np.ones(CORNERS.shape[1])])
    inverse_depth = np.full((1, CORNERS.shape[1]), inverse_depth, np.float32)
    return sweep(as_strips(now), as_strips(then), centres, np.float32(epipole), inverse_depth, np.float32([aside]))[0]


@pytest.mark.parametrize(("right", "down"), [(0, 0), (2.25, 0), (-1.5, 3.0625), (0.9375, -2.5)])
def test_cost_is_the_capped_difference_of_interpolated_patches(right, down):
    now, then = texture(0), texture(1)
    moved = ndimage.shift(then.astype(float), (-down, -right), order=1)
    differences = np.minimum(np.abs(now - np.floor(moved + 0.5)), MAX_DIFFERENCE_LEVELS)
    expected = differences.reshape(HEIGHT // CELL_PX, CELL_PX, -1, CELL_PX).sum((1, 3)) // 4
    found = swept(now, then, (right, down, 0), 1.0).reshape(expected.shape)
    np.testing.assert_array_equal(found[1:-1, 1:-1], expected[1:-1, 1:-1])


def test_a_probe_beside_the_flow_line_is_at_right_angles_to_it():
    now, then = texture(0), texture(1)
    np.testing.assert_array_equal(swept(now, then, (2, 0, 0), 1.0, aside=1.0), swept(now, then, (2, 1, 0), 1.0))


@pytest.mark.parametrize("epipole", [(500, 0, 0), (0, -500, 0), (0, 0, -2), (1e30, 1e30, 0)])
def test_places_beside_or_behind_the_earlier_camera_are_out_of_view(epipole):
    assert (swept(texture(0), texture(1), epipole, 1.0) == OUT_OF_VIEW_COST).all()


def test_flow_lines_agree_with_projecting_the_point():
    camera, step = Camera(320, 240, 250, 260, 150, 125), rigid(turned((0.05, -0.1, 0.02)), (0.3, -0.1, 0.5))
    pixel, depth, scene_inverse_depth = np.array([[40.0, 200.0]]), 4.0, 0.2
    expected = camera.project(depth * camera.rays(pixel) @ step[:3, :3].T + step[:3, 3])[0]
    x, y, z = flow_lines(camera, step, scene_inverse_depth) @ [*pixel[0], 1, 1 / depth / scene_inverse_depth]
    np.testing.assert_allclose((x / z, y / z), expected, atol=1e-3)


def test_tunings_pass_through_infinity_and_the_scene_depth():
    np.testing.assert_allclose(inverse_depth_of(np.array([INFINITY_TUNING, SCENE_TUNING])), (0, 1), atol=1e-9)


def test_near_ground_stays_within_the_sweep_under_a_large_far_background():
    inverse_depths, scene = np.repeat([1 / 30, 1 / 3], [70, 30]), 1 / 30
    for _ in range(8):
        scene = update_from_peaks(scene, tuning_of(inverse_depths / scene).clip(max=31))
    assert 1 < inverse_depths[-1] / scene < 3


def test_scanline_pooling_is_dynamic_programming_in_four_directions():
    cost = np.random.default_rng(0).integers(0, 700, (7, 5, 9)).astype(np.int16)
    jumps = np.abs(np.arange(7)[:, None] - np.arange(7))
    penalty = np.select([jumps == 0, jumps == 1], [0, pooling.SLOPE_COST], pooling.JUMP_COST)
    expected = np.zeros(cost.shape, int)
    for quarter in range(4):
        before = np.zeros_like(np.rot90(expected, quarter, (1, 2))[:, 0])
        for row in range(np.rot90(cost, quarter, (1, 2)).shape[1]):
            before = np.rot90(cost, quarter, (1, 2))[:, row] + (before + penalty[..., None]).min(1) - before.min(0)
            np.rot90(expected, quarter, (1, 2))[:, row] += before
    np.testing.assert_array_equal(pooling.pool_scanlines(cost), expected)


def test_neighbour_pooling_is_a_binomial_mean():
    cost = np.random.default_rng(0).integers(0, 720, (3, 6, 11)).astype(np.int16)
    expected = ndimage.convolve(cost, np.outer((1, 2, 1), (1, 2, 1))[None], mode="nearest") // 16
    np.testing.assert_array_equal(pooling.pool_neighbours(cost), expected)


def test_peaks_are_found_between_tunings_and_second_peaks_away_from_them():
    tunings = np.arange(32)[:, None]
    cost = np.minimum(100 * np.abs(tunings - 7.3), 200 + 100 * np.abs(tunings - 20.6)).round().astype(np.int16)
    peak, _ = pooling.find_peak(cost)
    second_peak, _ = pooling.find_peak(cost, peak)
    np.testing.assert_allclose([peak[0], second_peak[0]], [7.3, 20.6], atol=0.01)


def test_a_tuning_out_of_view_neither_wins_nor_loses_outright():
    total = np.zeros((4, 1), np.int16)
    summary = pooling.add_baseline(total, np.uint8([[10], [100], [130], [OUT_OF_VIEW_COST]]))
    assert summary.ravel().tolist() == [10, 80, 3]
    assert total[0, 0] < total[3, 0] < total[1, 0]


def test_normalised_contrast_hardly_changes_with_exposure():
    grey = texture(0, (60, 80))
    bright, dim = (normalised_contrast(picture)[0].astype(float) for picture in (grey, grey // 2 + 20))
    assert np.abs(bright - dim).mean() < 0.15 * bright.std()


def test_the_retina_straightens_a_fisheye():
    camera = Camera(640, 480, 300, 300, 319.5, 239.5, (0.05, -0.01, 0, 0), "equidistant")
    point, frame = np.array([[0.8, -0.5, 1.0]]), np.zeros((480, 640), np.uint8)
    x, y = camera.project(point)[0].round().astype(int)
    frame[y - 2 : y + 3, x - 2 : x + 3] = 255
    retina = Retina(camera, 160)
    np.testing.assert_allclose(
        ndimage.center_of_mass(retina.picture(frame))[::-1], retina.camera.project(point)[0], atol=0.6
    )
