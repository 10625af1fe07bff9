import math

import cv2
import numpy as np
import pytest

from pursuit_nodes.errors import InputError
from pursuit_nodes.geometry.camera import Camera
from pursuit_nodes.geometry.poses import OPTICAL_TO_BODY, inverse, pan_tilt, rigid
from pursuit_nodes.sim.flight import KINDS, demo_flight, random_flight
from pursuit_nodes.sim.paths import MOTIONS


@pytest.fixture(scope="module")
def demo():
    return demo_flight(160, 120)


def small_flight(seed, kind, **choices):
    return random_flight(seed, kind, width=128, height=96, **choices)


def warp_errors(camera, first, second, depth_scale=1.0):
    """Median grey and relative depth differences, with `first`'s still pixels carried into `second`."""
    rows, columns = np.nonzero(np.isfinite(first.depth) & ~first.moving)
    points = camera.rays(np.column_stack([columns, rows])) * depth_scale * first.depth[rows, columns, None]
    step = inverse(second.pose) @ first.pose
    points = points @ step[:3, :3].T + step[:3, 3]
    x, y = camera.project(points).astype(np.float32).T
    inside = (x > 0) & (x < camera.width - 1) & (y > 0) & (y < camera.height - 1)
    image, inverse_depth = (
        cv2.remap(layer, x[None], y[None], cv2.INTER_LINEAR)[0]
        for layer in (second.image.astype(np.float32), 1 / second.depth)
    )
    grey = np.abs(image - first.image[rows, columns]).mean(1)
    return np.median(grey[inside]), np.median(np.abs(inverse_depth * points[:, 2] - 1)[inside])


@pytest.mark.parametrize("kind", KINDS)
def test_depth_and_poses_carry_one_view_onto_the_next(kind):
    flight = small_flight(1, kind, motion="forward", speed=1.5, altitude=1.5, clean=True)
    first, second = flight.view(0.0), flight.view(0.3)
    grey, depth = warp_errors(flight.camera, first, second)
    assert depth < 0.003  # OpenCV 4 looks the depth up to 1/32 pixel only
    assert grey < 4
    assert grey < 0.6 * warp_errors(flight.camera, first, second, depth_scale=2)[0]


def test_depth_is_in_metres_along_the_optical_axis():
    flight = small_flight(2, "street", field_of_view=60, clean=True)
    looking_down = rigid(np.eye(3), (0, 0, 1.5)) @ pan_tilt(0, math.pi / 2) @ OPTICAL_TO_BODY
    assert flight.view(0, looking_down).depth == pytest.approx(1.5, abs=0.005)


@pytest.mark.parametrize("kind", KINDS)
def test_a_seed_gives_the_same_pictures_in_any_order(kind):
    one, twin, other = (small_flight(seed, kind) for seed in (5, 5, 6))
    twin.view(2.0)
    assert np.array_equal(one.view(1.0).image, twin.view(1.0).image)
    assert not np.array_equal(one.view(1.0).image, other.view(1.0).image)


@pytest.mark.parametrize("kind", KINDS)
def test_the_camera_keeps_clear_of_everything(kind):
    rays = np.random.default_rng(0).normal(size=(300, 3)).astype(np.float32)
    rays /= np.linalg.norm(rays, axis=1, keepdims=True)
    for seed, motion in enumerate(MOTIONS):
        flight = small_flight(seed, kind, motion=motion)
        for t in np.linspace(0, flight.duration, 30):
            distances = flight.scene.trace(t, flight.pose(t)[:3, 3], rays, 0.01)[1]
            assert distances[distances >= 0].min() > 0.25, (motion, t)


@pytest.mark.parametrize(
    ("motion", "low", "high"), [("forward", 0.9, 1), ("sideways", -0.6, 0.9), ("backward", -1, -0.7)]
)
def test_the_motion_is_the_one_asked_for(motion, low, high):
    flight = small_flight(3, "room", motion=motion, speed=1.0)
    way = (inverse(flight.pose(0)) @ flight.pose(4))[:3, 3]
    assert low < way[2] / np.linalg.norm(way) < high
    assert np.linalg.norm(way) == pytest.approx(4, rel=0.15)


def test_distant_texture_does_not_alias():
    """A pixel must look like the mean of many point samples within it, which one such sample does not."""
    scene, eye = small_flight(1, "forest").scene, np.array([0, 250, 60.0])

    def ground_below(side, spread):
        rays = Camera(side, side, side, side, (side - 1) / 2, (side - 1) / 2).rays(
            np.indices((side, side)).reshape(2, -1).T
        )
        down = -rays / np.linalg.norm(rays, axis=1, keepdims=True)
        return scene.trace(0, eye, down.astype(np.float32), spread)[0].reshape(side, side, 3)

    truth = cv2.resize(ground_below(384, 1e-9), (48, 48), interpolation=cv2.INTER_AREA)
    assert (ground_below(48, 1 / 48) - truth).std() < 0.4 * (ground_below(48, 1e-9) - truth).std()


def test_the_moving_mask_is_what_changes_before_a_still_camera():
    flight = small_flight(0, "street", motion="hover", altitude=1.5, clean=True, target=True)
    first, second = flight.view(0.0), flight.view(0.5, flight.pose(0))
    changed = first.depth != second.depth
    assert changed.any()
    assert not (changed & ~first.moving & ~second.moving).any()


def test_the_thin_mask_marks_narrow_things(demo):
    thin = demo.view(3.0).thin.astype(np.uint8)
    assert thin.sum() > 100
    assert cv2.erode(thin, np.ones((7, 7), np.uint8)).sum() < 0.05 * thin.sum()


def test_photos_become_textures(tmp_path):
    cv2.imwrite(str(tmp_path / "bark.png"), np.random.default_rng(0).integers(0, 255, (40, 60, 3), np.uint8))
    with_photos = small_flight(0, "forest", photos=tmp_path).view(0).image
    assert not np.array_equal(with_photos, small_flight(0, "forest").view(0).image)


def test_bad_arguments_are_refused(tmp_path):
    for bad in ({"kind": "moon"}, {"motion": "up"}, {"photos": tmp_path}, {"width": 0}, {"duration": 0}):
        with pytest.raises(InputError):
            random_flight(0, **bad)


def test_the_demo_target_is_always_in_plain_view(demo):
    for t in np.arange(0, 70, 2.5):
        x, y, w, h = demo.view(t).target_box
        centre = demo.camera.project((inverse(demo.pose(t)) @ [*demo.target_position(t), 1])[:3])[0]
        assert 12 <= h <= 21
        assert (x + w / 2 - 0.5, y + h / 2 - 0.5) == pytest.approx(centre, abs=1.5)


def test_the_demo_loops(demo):
    assert demo.body_pose(71.0) == pytest.approx(demo.body_pose(1.0))
    assert demo.target_position(71.0) == pytest.approx(demo.target_position(1.0))
