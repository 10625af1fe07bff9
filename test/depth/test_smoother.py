"""The MRF against its energy, and fusion in time against geometry."""

import numpy as np
import pytest

from pursuit_nodes import Camera
from pursuit_nodes.depth.depth_map import CONFIDENT
from pursuit_nodes.depth.plane_sweep.mrf import ALPHA1_TUNINGS_SQUARED, JACOBI_SWEEPS, relax
from pursuit_nodes.depth.plane_sweep.packets import RawDepth, Viewpoint
from pursuit_nodes.depth.plane_sweep.tunings import tuning_of
from pursuit_nodes.depth.settings import DepthSettings
from pursuit_nodes.depth.smoother import MrfSmoother
from pursuit_nodes.geometry.poses import rigid, turned

CAMERA, SCENE_INVERSE_DEPTH = Camera.from_field_of_view(64, 48, 60), 0.2
RAYS = CAMERA.rays(np.dstack(np.meshgrid(np.arange(64), np.arange(48)))).reshape(48, 64, 3)
PLAIN = np.full((48, 64), 128, np.uint8)


def slanted_wall(pose):
    normal = np.array([0.4, 0.2, 1])
    return (5 - normal @ pose[:3, 3]) / (RAYS @ pose[:3, :3].T @ normal)


def raw(stamp, pose, depth=None, error=0.02, sky=0.0, epoch=0, uncertainty=0.0):
    view = Viewpoint(CAMERA, None, pose, epoch, True, SCENE_INVERSE_DEPTH, uncertainty, picture=PLAIN)
    if depth is None:
        return RawDepth(stamp, view)
    tuning = tuning_of(1 / depth / SCENE_INVERSE_DEPTH)
    return RawDepth(stamp, view, np.float32(np.broadcast_arrays(tuning, error, sky, 1, 0, 0)))


@pytest.fixture
def smoother():
    smoother = MrfSmoother(DepthSettings())
    smoother.update(raw(1.0, np.eye(4), slanted_wall(np.eye(4))))
    return smoother


def test_relaxing_descends_to_a_minimum_of_the_energy():
    rng = np.random.default_rng(0)
    observed, (data_weight, right, below) = (
        rng.normal(16, 3, (5, 6)).astype(np.float32),
        rng.uniform(0.3, 2, (3, 5, 6)).astype(np.float32),
    )

    def energy(d):
        pairs = (np.diff(d, axis=1) ** 2, right[:, :-1]), (np.diff(d, axis=0) ** 2, below[:-1])
        return (data_weight * (observed - d) ** 2).sum() + sum(
            (bond * ALPHA1_TUNINGS_SQUARED * q / (q + ALPHA1_TUNINGS_SQUARED)).sum() for q, bond in pairs
        )

    settled = relax(observed, data_weight, right, below, 300).astype(float)
    nudges = 0.01 * np.eye(30).reshape(-1, 5, 6)
    assert all(energy(settled + nudge) > energy(settled) for nudge in (*nudges, *-nudges))
    assert energy(relax(observed, data_weight, right, below, JACOBI_SWEEPS)) < 1.05 * energy(settled) < energy(observed)


def test_relaxing_removes_noise_and_keeps_an_edge():
    step = np.where(np.arange(40) < 20, 5.0, 25.0) * np.ones((30, 1))
    noisy, ones = (
        np.float32(step + np.random.default_rng(0).normal(0, 0.5, step.shape)),
        np.ones(step.shape, np.float32),
    )
    smoothed = relax(noisy, ones, ones, ones, JACOBI_SWEEPS)
    assert (smoothed - step).std() < 0.5 * (noisy - step).std()
    assert (smoothed[:, 20] - smoothed[:, 19]).mean() > 19.5


def test_an_earlier_map_follows_the_camera(smoother):
    pose = rigid(turned((0.05, 0.2, 0.1)), (0.3, -0.1, 0.8))
    result = smoother.update(raw(1.1, pose))
    known = ~np.isnan(result.depth)
    assert 0.5 < known.mean() < 0.95
    assert not result.confidence[~known].any()
    np.testing.assert_allclose(result.depth[known], slanted_wall(pose)[known], rtol=0.02)


def test_depth_outlasts_a_look_aside_in_which_the_view_was_measured_badly(smoother):
    for frame, pan in enumerate([*np.linspace(0, 1.5, 10), *np.linspace(1.5, 0, 10)]):
        result = smoother.update(raw(1.1 + frame / 10, rigid(turned((0, pan, 0))), np.full((48, 64), 2.0), error=0.6))
    assert np.median(np.abs(result.depth / slanted_wall(np.eye(4)) - 1)) < 0.1


def test_a_held_map_loses_its_confidence_in_time(smoother):
    assert (smoother.update(raw(5.0, np.eye(4))).confidence > CONFIDENT).all()
    assert (smoother.update(raw(600.0, np.eye(4))).confidence < CONFIDENT).all()


def test_fusion_steadies_noise_and_lets_a_new_obstacle_through(smoother):
    rng, wall = np.random.default_rng(0), slanted_wall(np.eye(4))
    for frame in range(10):
        result = smoother.update(raw(1.1 + frame / 10, np.eye(4), wall * rng.normal(1, 0.02, wall.shape)))
    assert (result.depth / wall).std() < 0.65 * 0.02
    np.testing.assert_allclose(smoother.update(raw(3.0, np.eye(4), wall / 4)).depth, wall / 4, rtol=0.05)


@pytest.mark.parametrize("later", [raw(1.1, np.eye(4), epoch=1), raw(0.5, np.eye(4))])
def test_a_new_epoch_or_a_jump_back_in_time_is_a_fresh_start(smoother, later):
    assert np.isnan(smoother.update(later).depth).all()


def test_a_camera_of_another_shape_is_a_fresh_start(smoother):
    view = Viewpoint(CAMERA.resized(32, 48), None, np.eye(4), 0, True, SCENE_INVERSE_DEPTH, picture=PLAIN[:, :32])
    assert np.isnan(smoother.update(RawDepth(1.1, view)).depth).all()


def test_sky_is_infinitely_far_and_an_uncertain_motion_is_not_confident():
    wall, above = slanted_wall(np.eye(4)), RAYS[..., 1] < 0
    result = MrfSmoother(DepthSettings()).update(raw(0.0, np.eye(4), wall, sky=above, uncertainty=0.2))
    np.testing.assert_array_equal(np.isposinf(result.depth), above)
    assert (result.confidence < CONFIDENT).all()
