"""The default preset as a user calls it, on rendered flights."""

import gc
import tracemalloc
from functools import cache

import cv2
import numpy as np
import pytest
import yaml

from pursuit_nodes import Camera, DepthEstimator, InputError
from pursuit_nodes.depth.dbn import DepthDbn
from pursuit_nodes.depth.depth_map import CONFIDENT
from pursuit_nodes.depth.motion_energy import MotionEnergy
from pursuit_nodes.depth.settings import DepthSettings
from pursuit_nodes.depth.smoother import MrfSmoother
from pursuit_nodes.evaluation.depth_scores import depth_errors
from pursuit_nodes.geometry.poses import from_quaternion, rigid, turned
from pursuit_nodes.sim.flight import random_flight

FPS, SPEED, FRAMES = 10, 3.0, 8


@cache
def flown(motion="forward", fps=FPS, frames=FRAMES):
    flight = random_flight(1, "street", motion=motion, speed=SPEED, altitude=2.5, field_of_view=75, clean=True)
    return flight, [flight.view(index / fps) for index in range(frames)]


def fly(estimator, views, fps=FPS, start=0.0, posed=True, **readings):
    return [
        estimator.update(view.image, start + index / fps, view.pose if posed else None, **readings)
        for index, view in enumerate(views)
    ]


def error(result, view):
    return depth_errors(result.depth, view.depth, rescale=not result.metric).abs_rel


@pytest.fixture
def under_way():
    flight, views = flown()
    estimator = DepthEstimator(flight.camera)
    return estimator, fly(estimator, views)[-1], flight, views[-1]


@pytest.mark.parametrize(
    ("motion", "fps", "frames"),
    [
        ("forward", 5, 5),
        ("forward", 60, 20),
        ("sideways", FPS, FRAMES),
        ("backward", FPS, FRAMES),
        ("turning", FPS, FRAMES),
    ],
)
def test_metres_in_any_motion_at_any_rate(motion, fps, frames):
    flight, views = flown(motion, fps, frames)
    result = fly(DepthEstimator(flight.camera), views, fps, start=1.7e9)[-1]
    assert (result.metric, result.reason, result.stamp) == (True, "", 1.7e9 + (frames - 1) / fps)
    assert result.depth.shape == result.confidence.shape == (result.camera.height, result.camera.width) == (120, 160)
    assert result.depth.dtype == result.confidence.dtype == np.float32
    assert error(result, views[-1]) < 0.13


def test_without_poses_depth_is_relative_and_its_unit_steady():
    flight, views = flown()
    results = fly(DepthEstimator(flight.camera), views, posed=False)
    assert not any(result.metric for result in results)
    assert error(results[-1], views[-1]) < 0.13
    units = [np.median(r.depth[-30:] / v.depth[-60::2, ::2]) for r, v in zip(results[3:], views[3:], strict=True)]
    assert max(units) / min(units) < 1.08


def test_a_speed_gives_metres():
    flight, views = flown()
    speed = np.linalg.norm(views[-1].pose[:3, 3] - views[0].pose[:3, 3]) * FPS / (FRAMES - 1)
    result = fly(DepthEstimator(flight.camera), views, posed=False, speed=speed)[-1]
    assert result.metric
    assert error(result, views[-1]) < 0.15


@pytest.mark.parametrize("posed", [True, False])
def test_a_camera_that_has_only_turned_knows_nothing_and_says_why(posed):
    flight, views = flown()
    turning = [flight.view(0, views[0].pose @ rigid(turned((0, 0.02 * index, 0)))) for index in range(4)]
    for result in fly(DepthEstimator(flight.camera), turning, posed=posed):
        assert np.isnan(result.depth).all()
        assert not result.confidence.any()
        assert "parallax" in result.reason


def test_a_slide_past_a_flat_wall_is_not_confident_without_poses_since_a_turn_looks_the_same():
    wall = cv2.GaussianBlur(np.random.default_rng(0).integers(0, 256, (240, 360), np.uint8), (0, 0), 1.5)
    camera = Camera.from_field_of_view(320, 240, 50)
    posed, unposed = DepthEstimator(camera), DepthEstimator(camera)
    for index in range(8):
        frame = wall[:, 3 * index : 3 * index + 320]
        sure = posed.update(frame, index / FPS, rigid(np.eye(3), (3 * index * 4.0 / camera.fx, 0, 0)))
        unsure = unposed.update(frame, index / FPS)
    assert np.median(sure.depth) == pytest.approx(4.0, rel=0.03)
    assert np.median(sure.confidence) > CONFIDENT > unsure.confidence.max()


def test_a_thing_that_moves_by_itself_is_not_confident():
    flight = random_flight(2, "forest", motion="forward", speed=SPEED, altitude=2, clean=True, target=True)
    views = [flight.view(index / FPS) for index in range(6)]
    confident, moving = (
        fly(DepthEstimator(flight.camera), views)[-1].confidence >= CONFIDENT,
        views[-1].moving[::2, ::2],
    )
    assert moving.sum() > 30
    assert confident[moving].mean() < 0.1 < confident.mean()


def test_confidence_tells_good_depth_from_bad_and_falls_at_the_heading_point(under_way):
    _, result, _, view = under_way
    truth = view.depth[::2, ::2]
    solid = truth < 80
    errors = np.minimum(np.abs(np.minimum(result.depth[solid], 80) / truth[solid] - 1), 1)
    confidence = result.confidence[solid]
    assert errors[confidence >= np.median(confidence)].mean() < 0.5 * errors.mean()
    assert (confidence >= CONFIDENT).mean() > 0.4
    x, y = result.camera.project((flown()[1][-1].pose[:3, 3] - flown()[1][-2].pose[:3, 3]) @ view.pose[:3, :3])[0]
    assert result.confidence[round(y) - 2 : round(y) + 3, round(x) - 2 : round(x) + 3].max() < CONFIDENT


def test_sky_is_infinitely_far(under_way):
    _, result, _, view = under_way
    sky, called = np.isinf(view.depth[::2, ::2]), np.isposinf(result.depth)
    assert called[sky].mean() > 0.5
    assert called[~sky].mean() < 0.01


def test_depth_survives_a_hover_and_a_turn_on_the_spot(under_way):
    estimator, before, flight, view = under_way
    pans = [0] * 10 + [*np.linspace(0, 1.2, 9), *np.linspace(1.2, 0, 9)]
    views = [flight.view((FRAMES - 1) / FPS, view.pose @ rigid(turned((0, pan, 0)))) if pan else view for pan in pans]
    results = fly(estimator, views, start=FRAMES / FPS)
    for result in results[9], results[-1]:
        assert error(result, view) < error(before, view) + 0.04
        assert (result.confidence >= CONFIDENT).mean() > 0.5 * (before.confidence >= CONFIDENT).mean()


@pytest.mark.parametrize("glitch", ["black", "snow", "torn"])
def test_a_glitched_frame_does_not_wreck_the_map(under_way, glitch):
    _, clean, flight, last = under_way
    views, estimator = flown()[1], DepthEstimator(flight.camera)
    fly(estimator, views[:-2])
    good = views[-2].image
    snow = np.random.default_rng(0).integers(0, 256, good.shape, np.uint8)
    frame = {"black": 0 * good, "snow": snow, "torn": np.vstack([good[:100], np.roll(good[100:], 40, 1)])}[glitch]
    during = estimator.update(frame, (FRAMES - 2) / FPS, views[-2].pose)
    after = estimator.update(last.image, (FRAMES - 1) / FPS, last.pose)
    sure = (during.confidence >= CONFIDENT) & np.isfinite(during.depth)
    true = cv2.resize(views[-2].depth, during.depth.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    assert np.count_nonzero(abs(during.depth[sure] / true[sure] - 1) > 0.25) < 0.01 * sure.size
    assert error(after, last) < error(clean, last) + 0.04


def test_a_distorted_camera_gives_an_undistorted_map_and_nothing_where_it_cannot_see():
    flight, views = flown()
    pinhole = flight.camera
    lens = Camera(320, 240, pinhole.fx, pinhole.fy, pinhole.cx, pinhole.cy, (0.2, 0.02, 0, 0, 0))
    sources = pinhole.project(lens.rays(np.dstack(np.meshgrid(np.arange(320), np.arange(240))))).astype(np.float32)
    estimator = DepthEstimator(lens)
    for index, view in enumerate(views):
        result = estimator.update(
            cv2.remap(view.image, sources.reshape(240, 320, 2), None, cv2.INTER_LINEAR), index / FPS, view.pose
        )
    assert not result.camera.distorted
    assert np.isnan(result.depth[[0, -1], [0, -1]]).all()
    assert depth_errors(result.depth[15:-15, 20:-20], views[-1].depth[30:-30, 40:-40]).abs_rel < 0.15


@pytest.mark.parametrize(
    ("size", "width"), [((3840, 2160), 160), ((161, 123), 160), ((320, 240), 80), ((640, 480), 250)]
)
def test_any_size_in_and_the_chosen_width_out(size, width):
    flight, views = flown()
    estimator = DepthEstimator(flight.camera.resized(*size), width=width)
    for index, view in enumerate(views[:5]):
        result = estimator.update(cv2.resize(view.image, size), index / FPS, view.pose)
    assert width <= result.depth.shape[1] < 1.3 * width
    assert error(result, view) < 0.2


@pytest.mark.parametrize("size", [(1, 1), (2, 2), (4000, 3), (3, 4000)])
def test_absurd_shapes_give_a_map_without_confidence(size):
    estimator = DepthEstimator(Camera(*size, 500, 500, size[0] / 2, size[1] / 2))
    for index in range(3):
        result = estimator.update(np.full(size[::-1], 90, np.uint8), index / FPS, rigid(np.eye(3), (0.1 * index, 0, 0)))
    assert result.depth.shape[1] >= 160
    assert (result.confidence < CONFIDENT).all()


def test_a_replayed_flight_gives_the_same_maps_whatever_becomes_of_the_buffers(under_way):
    _, expected, flight, _ = under_way
    settings, buffer = DepthSettings(), np.empty((240, 320), np.uint8)
    first, second, third = MotionEnergy(flight.camera, settings), DepthDbn(settings), MrfSmoother(settings)
    for index, view in enumerate(flown()[1]):
        cv2.cvtColor(view.image, cv2.COLOR_BGR2GRAY, buffer)
        result = third.update(second.update(first.update(buffer, index / FPS, view.pose)))
        depth = result.depth.copy()
        buffer[:] = result.depth[:] = result.confidence[:] = 0
    np.testing.assert_array_equal(depth, expected.depth)


def test_a_jump_back_in_time_or_another_size_starts_afresh_and_a_repeated_stamp_does_not(under_way):
    estimator, _, _, view = under_way
    assert error(estimator.update(view.image, (FRAMES - 1) / FPS, view.pose), view) < 0.13
    again = fly(estimator, flown()[1])
    assert np.isnan(again[0].depth).all()
    assert error(again[-1], view) < 0.13
    assert np.isnan(estimator.update(view.image[::2, ::2], 1.0, view.pose).depth).all()


def test_image_motion_is_the_flow_of_the_scene():
    flight, views = flown("sideways")
    stage = MotionEnergy(flight.camera, DepthSettings())
    energies, view = fly(stage, views), views[-1]
    pixels = np.dstack(np.meshgrid(np.arange(2, 320, 4), np.arange(2, 240, 4))).reshape(-1, 2)
    points = flight.camera.rays(pixels) * np.minimum(view.depth[2::4, 2::4], 1e4).reshape(-1, 1)
    step = np.linalg.inv(views[-2].pose) @ view.pose
    flow = (pixels - flight.camera.project(points @ step[:3, :3].T + step[:3, 3])) / 4
    assert not energies[0].image_motion().any()
    assert np.median(np.abs(energies[-1].image_motion().reshape(-1, 2) - flow).sum(1)) < 0.1 * np.median(
        np.abs(flow).sum(1)
    )


def test_memory_does_not_grow():
    flight, views = flown()
    estimator, there_and_back, held = DepthEstimator(flight.camera, width=80), views + views[-2:0:-1], []
    fly(estimator, there_and_back)
    tracemalloc.start()
    for lap in range(1, 7):
        fly(estimator, there_and_back, start=lap * len(there_and_back) / FPS)
        gc.collect()
        held.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert held[-1] < held[1] + 200_000


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_readings_that_are_not_finite_count_as_missing(preset):
    flight, views = flown()
    unknown = {"pose": np.full((4, 4), np.nan), "speed": np.inf, "attitude": np.full((3, 3), np.nan)}
    assert not DepthEstimator(flight.camera, preset).update(views[0].image, 0.0, **unknown).metric


def test_bad_input_is_named():
    camera, frame = Camera.from_field_of_view(32, 24, 60), np.zeros((24, 32), np.uint8)
    with pytest.raises(InputError, match="nearest is 'width'"):
        DepthEstimator(camera, widht=160)
    with pytest.raises(InputError, match="uint8"):
        DepthEstimator(camera).update(frame.astype(float), 0.0)
    with pytest.raises(InputError, match="stamp"):
        DepthEstimator(camera).update(frame, float("nan"))
    with pytest.raises(InputError, match="4x4"):
        DepthEstimator(camera).update(frame, 0.0, np.eye(3))
    with pytest.raises(InputError, match="rigid"):
        DepthEstimator(camera).update(frame, 0.0, rigid(np.eye(3), (1, 2, 3)).T)
    with pytest.raises(InputError, match="different presets"):
        DepthDbn(DepthSettings()).update(MotionEnergy(camera, DepthSettings(preset="paper")).update(frame, 0.0))


def test_a_real_drive(shared_data):
    folder = shared_data / "depth" / "kitti_0001_road"
    lens = yaml.safe_load((folder / "camera.yaml").read_text())
    del lens["fps"]
    estimator, video = DepthEstimator(Camera(**lens)), cv2.VideoCapture(str(folder / "video.mp4"))
    for stamp, *row in np.loadtxt(folder / "poses.txt")[:16]:
        result = estimator.update(video.read()[1], stamp, from_quaternion(row[3:], row[:3]))
    truth = cv2.imread(str(folder / "depth" / "000015.png"), cv2.IMREAD_UNCHANGED) / 256
    assert depth_errors(result.depth, truth).delta1 > 0.88
