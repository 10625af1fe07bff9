"""Things that the sweep cannot measure: newcomers in a hover, a covered lens, the last metre, a plain wall."""

import cv2
import numpy as np
import pytest
from scenes import texture

from pursuit_nodes import Camera, DepthEstimator
from pursuit_nodes.depth.depth_map import CONFIDENT
from pursuit_nodes.depth.plane_sweep.ground import ground_plane
from pursuit_nodes.depth.plane_sweep.upright import from_feet
from pursuit_nodes.geometry.poses import rigid

CAMERA, HEIGHT_M, WALL_M = Camera.from_field_of_view(320, 240, 70), 1.5, 12.0
RIGHT, DOWN, _ = CAMERA.rays(np.dstack(np.meshgrid(np.arange(320), np.arange(240)))).T.reshape(3, 240, 320)
PATTERN = texture(512, 512)


def painted(u, v):
    return cv2.remap(PATTERN, np.float32(u), np.float32(v), cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)


def view(x, z, thing=None, wall=WALL_M):
    """The ground and a wall, from (x, 0, z) in the optical axes. `thing` is an upright board: x, z, width, height."""
    to_ground = np.where(DOWN > 0, HEIGHT_M / np.maximum(DOWN, 1e-6), np.inf)
    depth = np.minimum(to_ground, wall - z)
    frame = painted(20 * (x + RIGHT * depth), 20 * (z + depth - DOWN * depth))
    if thing:
        across, up = x + RIGHT * (thing[1] - z) - thing[0], HEIGHT_M - DOWN * (thing[1] - z)
        on = (abs(across) < thing[2] / 2) & (up > 0) & (up < thing[3])
        frame[on] = painted(200 * across, 200 * up)[on] // 2
    return frame


class Drone:
    def __init__(self):
        self.estimator, self.stamp = DepthEstimator(CAMERA), 0.0

    def see(self, frame, x, z):
        self.stamp += 0.05
        return self.estimator.update(frame, self.stamp, rigid(np.eye(3), (x, 0, z)))


@pytest.fixture
def hovering():
    drone = Drone()
    for x in [*np.linspace(-1, 0, 12), 0, 0, 0]:
        found = drone.see(view(x, 0), x, 0)
    assert (found.confidence[50:70, 70:90] >= CONFIDENT).mean() > 0.9
    return drone


def test_someone_who_steps_in_during_a_hover_is_ranged_by_the_foot_until_gone(hovering):
    for x in [*np.linspace(2, 0, 8), *[0] * 12]:
        found = hovering.see(view(0, 0, (x, 4, 0.6, 1.9)), 0, 0)
    chest = np.s_[55:70, 76:84]
    np.testing.assert_allclose(found.depth[chest], 4, rtol=0.15)
    assert (found.confidence[chest] < CONFIDENT).all()
    assert np.median(found.obstacle_depth[55:70, :60]) > 0.8 * WALL_M
    np.testing.assert_allclose(hovering.see(view(0, 0), 0, 0).depth[chest], WALL_M, rtol=0.1)


@pytest.mark.parametrize("grey", [0, 127, 255])
def test_a_covered_lens_has_no_depth_and_the_map_returns_after_it(hovering, grey):
    found = hovering.see(np.full((240, 320), grey, np.uint8), 0, 0)
    assert np.isnan(found.depth).all()
    assert found.reason
    assert (hovering.see(view(0, 0), 0, 0).confidence >= CONFIDENT).mean() > 0.5


def test_a_change_of_exposure_is_no_obstacle(hovering):
    found = hovering.see(np.uint8(view(0, 0) * 0.6), 0, 0)
    assert np.quantile(found.obstacle_depth[:65], 0.01) > 0.7 * WALL_M


def test_a_pole_at_the_heading_point_is_ranged_through_the_last_metre():
    drone = Drone()
    for z in np.arange(0, 2.75, 0.075):
        found = drone.see(view(0, z, (0.01, 3, 0.16, 4)), 0, z)
        if z > 1.5:
            assert 0.6 < np.median(found.obstacle_depth[40:70, 76:86].min(1)) / (3 - z) < 1.2


def test_a_vehicle_ahead_whose_speed_passes_for_distance_is_ranged_by_its_foot():
    drone = Drone()
    for z in np.arange(16) * 0.2:
        found = drone.see(view(0, z, (0, 6 + 0.75 * z, 2, 1.8), wall=60), 0, z)
    assert 0.55 < np.median(found.obstacle_depth[57:62, 70:90]) / (6 - 0.25 * z) < 1.2
    assert (found.confidence[57:62, 70:90] < CONFIDENT).all()


def test_the_floor_beyond_a_table_is_no_vehicle():
    rows, columns = np.indices((120, 160))
    table = (rows > 70) & ((rows > 95) | (abs(columns - 80) > 20))
    assert ground_plane(np.float32(np.where(table, (rows + 40) / 100, 0.5)), 0.6) is None


def test_only_an_unsure_pixel_takes_the_depth_of_what_is_below_it():
    ground = np.linspace(0.02, 0.5, 25, dtype=np.float32)[:, None].repeat(2, 1)
    error = np.full_like(ground, 0.01)
    error[:15, 1] = 0.6
    carried = from_feet(ground, error, np.zeros(ground.shape, np.uint8))
    np.testing.assert_array_equal(carried[:, 0], ground[:, 0])
    np.testing.assert_array_equal(carried[:, 1], np.maximum(ground[:, 1], ground[15, 1]))
