from dataclasses import replace

import numpy as np
import pytest

from pursuit_nodes.depth.estimator import DepthEstimator
from pursuit_nodes.depth.paper.dbn import PaperDbn
from pursuit_nodes.depth.paper.filters import FilterBankEnergy
from pursuit_nodes.depth.paper.network import MODEL, depth_and_error, top_layer, windows
from pursuit_nodes.depth.telemetry import Telemetry
from pursuit_nodes.geometry.poses import rigid
from pursuit_nodes.sim.flight import random_flight
from pursuit_nodes.weights import load_weights


@pytest.fixture(scope="module")
def flown():
    flight = random_flight(12, "forest", None, 160, 120, motion="forward", speed=4, altitude=2, field_of_view=70)
    return flight.camera, [flight.view(n / 30) for n in range(20)]


def last_map(camera, views, pose=lambda view: view.pose):
    estimator = DepthEstimator(camera, "paper")
    return [estimator.update(view.image, n / 30, pose(view)) for n, view in enumerate(views)][-1]


def test_a_window_is_the_72_tunings_of_nine_neighbours():
    c2 = np.random.default_rng(0).random((9, 8, 4, 5), np.float32)
    neighbours = [c2[:, :, row, column].ravel() for row in (0, 1, 2) for column in (2, 3, 4)]
    assert np.array_equal(windows(c2)[1 * 5 + 3], np.concatenate(neighbours))


def test_the_shipped_model_has_the_papers_shape_and_findings():
    weights = load_weights(MODEL)
    assert [weights.arrays[f"hidden.{n}.weight"].shape for n in range(3)] == [(800, 648), (800, 800), (800, 800)]
    figures = weights.training["held_out"]
    assert figures["r2_linear"] < figures["r2_dbn"] < figures["r2_dbn_mrf"]


def test_forward_flight_gives_the_centre_frames_depth_in_metres(flown):
    camera, views = flown
    result, truth = last_map(camera, views), views[9].depth[2::4, 2::4]
    assert (result.stamp, result.metric, result.reason) == (9 / 30, True, "")
    assert result.depth.dtype == result.confidence.dtype == np.float32
    assert result.depth.shape == (result.camera.height, result.camera.width) == (30, 40)
    near = truth < 30
    assert np.median(np.abs(np.log(result.depth[near] / truth[near]))) < 0.3
    assert np.array_equal(result.depth, last_map(camera, views).depth)


def test_integer_arithmetic_changes_depth_by_under_a_per_cent(flown):
    camera, views = flown
    bank, arrays = FilterBankEnergy(camera), load_weights(MODEL).arrays
    energy = [bank.update(view.image, Telemetry(n / 30)) for n, view in enumerate(views)][-1]
    raw, exact = PaperDbn().update(energy), depth_and_error(arrays, top_layer(arrays, windows(energy.c2)), (30, 40))
    assert np.abs(np.subtract([raw.log_depth, raw.error], exact)).mean((1, 2)).max() < 0.01


def test_without_poses_the_same_map_comes_in_steps(flown):
    camera, views = flown
    relative = last_map(camera, views, lambda view: None)
    step = np.linalg.norm((views[19].pose - views[0].pose)[:3, 3]) / 19
    assert not relative.metric
    assert relative.depth * step == pytest.approx(last_map(camera, views).depth, rel=1e-4)


def test_nothing_is_claimed_while_warming_up_or_flying_sideways(flown):
    camera, views = flown
    early = last_map(camera, views[:19])
    assert np.isnan(early.depth).all()
    for result in (early, last_map(camera, views, lambda view: rigid(np.eye(3), view.pose[:3, 3]))):
        assert result.reason
        assert not result.confidence.any()


def test_cells_outside_the_lens_are_unknown(flown):
    camera, views = flown
    depth = last_map(replace(camera, distortion=(0.3, 0, 0, 0)), views).depth
    assert np.isnan(depth[0, 0])
    assert np.isfinite(depth[10:20, 10:30]).all()
