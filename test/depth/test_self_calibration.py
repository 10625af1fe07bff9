"""Inputs that the pictures contradict are repaired and named, or else cost the confidence. On one rendered flight."""

from dataclasses import replace
from functools import cache

import cv2
import numpy as np
import pytest
from scenes import Wall

from pursuit_nodes import Camera, DepthEstimator
from pursuit_nodes.depth.depth_map import CONFIDENT
from pursuit_nodes.depth.motion_energy import MotionEnergy
from pursuit_nodes.depth.pipeline import DepthPipeline
from pursuit_nodes.depth.settings import DepthSettings
from pursuit_nodes.geometry.frame_info import OPTICAL_FRAME, FrameInfo, Header
from pursuit_nodes.geometry.navigation import NO_NAVIGATION
from pursuit_nodes.geometry.poses import OPTICAL_TO_BODY, inverse, rigid, turn_angle, turned
from pursuit_nodes.sim.flight import random_flight

FPS, FRAMES = 10, 26
STAMPS = np.arange(FRAMES) / FPS
START_S = 1.0  # into the flight, which leaves poses on either side


@cache
def flight():
    return random_flight(5, "forest", motion="handheld", speed=1.5, altitude=1.6, field_of_view=65, clean=True)


@cache
def views():
    return [flight().view(START_S + stamp) for stamp in STAMPS]


def poses(late=0.0):
    return [flight().pose(START_S + stamp - late) for stamp in STAMPS]


def refocused(factor):
    camera = flight().camera
    return replace(camera, fx=factor * camera.fx, fy=factor * camera.fy)


def through(lens, view):
    """The view as another lens sees it, which must see no more of the world."""
    pixels = np.dstack(np.meshgrid(np.arange(320), np.arange(240)))
    places = flight().camera.project(lens.rays(pixels)).reshape(240, 320, 2).astype(np.float32)
    image, depth = cv2.remap(view.image, places, None, cv2.INTER_LINEAR), cv2.remap(view.depth, places, None, 0)
    return replace(view, image=image, depth=depth)


def run(shown=None, camera=None, assumed=False, frame=OPTICAL_FRAME, **readings):
    """The last stage's packets. Each of `readings` is a field of NavState, frame by frame."""
    settings, packets = DepthSettings(), []
    pipeline = DepthPipeline(settings, settings, settings)
    for index, view in enumerate(shown or views()):
        info = FrameInfo(Header(0, frame), STAMPS[index], STAMPS[index], camera or flight().camera, assumed)
        nav = replace(NO_NAVIGATION, **{name: values[index] for name, values in readings.items()})
        packets.append(pipeline.estimate(pipeline.measure(view.image, info, nav)))
    return packets


def shares(packets, shown=None):
    """Of the pixels of the last so many frames: those that are confident, and those that are also a quarter off."""
    truth = np.array([view.depth[::2, ::2] for view in (shown or views())[-len(packets) :]])
    sure = np.array([(each.content.confidence >= CONFIDENT) & each.content.metric for each in packets]) & (truth < 80)
    ratios = np.array([each.content.depth for each in packets])[sure] / truth[sure]
    return sure.mean(), np.sum(~((ratios > 0.8) & (ratios < 1.25))) / sure.size


@cache
def clean():
    return run(pose=poses())


def assert_repaired(packets, words, shown=None):
    (remark,) = packets[-1].content.findings.remarks
    sure, wrong = shares(packets[-6:], shown)
    assert words in remark
    assert sure > 0.7 * shares(clean()[-6:])[0] > 0.2
    assert wrong < 0.01
    assert shares(packets[FPS:], shown)[1] < 0.02


def assert_posed(packet):
    miss = inverse(views()[-1].pose) @ packet.content.pose
    assert turn_angle(miss) < 0.02
    assert np.linalg.norm(miss[:3, 3]) < 0.05
    assert packet.nav.pose == pytest.approx(packet.content.pose)


@pytest.mark.parametrize("noise", [0, 1])
def test_good_inputs_are_left_alone(noise):
    rng = np.random.default_rng(0)
    given = [pose @ rigid(turned(rng.normal(0, 0.003, 3)), rng.normal(0, 0.005, 3)) for pose in poses()]
    for packet, pose in zip(*((run(pose=given), given) if noise else (clean(), poses())), strict=True):
        findings = packet.content.findings
        assert (findings.remarks, findings.camera, findings.mount_turn) == ((), None, (0, 0, 0))
        assert findings.scale_error < 0.03 or packet.content.stamp < 0.5
        assert packet.content.pose == pytest.approx(pose)


@pytest.mark.parametrize("factor", [0.55, 1.5])
def test_a_wrong_focal_length_is_found(factor):
    packets = run(camera=refocused(factor), pose=poses())
    assert_repaired(packets, "focal length")
    assert packets[-1].content.findings.camera.fx == pytest.approx(flight().camera.fx, rel=0.04)
    assert packets[-1].content.camera.fx == pytest.approx(flight().camera.fx / 2, rel=0.04)


def test_unstated_distortion_is_found_and_given_as_a_calibration():
    lens = replace(refocused(1.25), distortion=(-0.2, 0.05, 0, 0, 0))
    shown = [through(lens, view) for view in views()]
    packets = run(shown, lens.pinhole(), pose=poses())
    assert_repaired(packets, "barrel distortion", shown)
    pixels = np.array([[20.0, 20], [80, 200], [300, 120]])
    assert packets[-1].content.findings.camera.project(lens.rays(pixels)) == pytest.approx(pixels, abs=2)


@pytest.mark.parametrize("zooms", [(1, 1.5), (1.5, 1)])
def test_a_zoom_is_followed(zooms):
    factors = np.interp(range(FRAMES), (8, 20), zooms)
    shown = [through(refocused(factor), view) for factor, view in zip(factors, views(), strict=True)]
    packets = run(shown, refocused(zooms[0]), pose=poses())
    assert_repaired(packets, "zoomed", shown)
    assert [2 * each.content.camera.fx for each in packets] == pytest.approx(factors * flight().camera.fx, rel=0.03)


@pytest.mark.parametrize(("late", "words"), [(0.4, "0.40 s ahead of"), (-0.3, "0.30 s behind")])
def test_a_clock_offset_is_removed(late, words):
    packets = run(pose=poses(late))
    assert_repaired(packets, words)
    assert_posed(packets[-1])


def test_inverted_poses_are_turned_round():
    packets = run(pose=[inverse(pose) for pose in poses()])
    assert_repaired(packets, "world-to-camera")
    assert_posed(packets[-1])


@pytest.mark.parametrize("turn", [rigid(turned((0.3, 0, 0))), OPTICAL_TO_BODY], ids=["tilted", "body's pose"])
def test_a_wrong_mount_is_corrected(turn):
    stated = OPTICAL_TO_BODY @ inverse(turn)
    given = [pose @ inverse(turn) for pose in poses()]
    packets = run(pose=given, mount=[stated] * FRAMES, level_frame=["base_link"] * FRAMES)
    assert_repaired(packets, "mount")
    assert_posed(packets[-1])
    assert packets[-1].nav.mount == pytest.approx(OPTICAL_TO_BODY, abs=0.02)


@pytest.mark.parametrize(("level", "mount"), [("base_link", OPTICAL_TO_BODY), ("", np.eye(4))], ids=["assumed", "none"])
def test_poses_of_the_images_own_frame_show_its_axes_and_not_a_mount(level, mount):
    given = [pose @ inverse(OPTICAL_TO_BODY) for pose in poses()]
    last = run(frame="eye", pose=given, mount=[mount] * FRAMES, level_frame=[level] * FRAMES, direct=[True] * FRAMES)[
        -1
    ]
    assert (last.info.axes, last.nav.mount) == (pytest.approx(OPTICAL_TO_BODY),) * 2
    assert last.nav.level_frame == (level or "eye")


def test_an_attitude_is_repaired_as_a_pose_is():
    findings = run(attitude=[pose[:3, :3] @ turned((0, 0, np.pi / 2)) for pose in poses()])[-1].content.findings
    assert findings.mount_turn == pytest.approx((0, 0, -np.pi / 2), abs=0.05)
    assert "attitudes" in findings.remarks[0]


def test_poses_that_cannot_be_repaired_are_named_and_cost_the_confidence():
    drift = np.random.default_rng(0).normal(0, 0.25, (FRAMES, 3)).cumsum(axis=0)
    packets = run(pose=[rigid(np.eye(3), offset) @ pose for offset, pose in zip(drift, poses(), strict=True)])
    assert "contradict" in packets[-1].content.findings.remarks[-1]
    assert shares(packets[5:])[0] < 0.01


@pytest.mark.parametrize("source", ["pose", "speed"])
def test_a_frozen_picture_is_named_and_not_believed_until_it_moves_again(source):
    shown = [views()[10] if 10 < index < 16 else view for index, view in enumerate(views())]
    speeds = [1.5, *(FPS * np.linalg.norm(np.diff(np.array(poses())[:, :3, 3], axis=0), axis=1))]
    packets = run(shown, **{source: poses() if source == "pose" else speeds})
    for result in (packet.content for packet in packets[12:16]):
        assert "frozen" in result.findings.remarks[0]
        assert result.confidence.max() < CONFIDENT
    assert not packets[-1].content.findings.remarks
    sure, wrong = shares(packets[-4:])
    assert wrong < 0.01 < 0.2 < sure


def test_a_parked_camera_whose_odometry_drifts_is_not_frozen():
    shown = [views()[min(index, 10)] for index in range(FRAMES)]
    given = [poses()[min(i, 10)] @ rigid(turned((0, 0.0012 * max(i - 10, 0), 0))) for i in range(FRAMES)]
    last = run(shown, pose=given)[-1]
    assert not last.content.findings.remarks
    assert shares([last], shown)[0] > 0.2


@pytest.mark.parametrize("posed", [True, False])
def test_an_assumed_lens_is_found(posed):
    packets = run(None, Camera.from_field_of_view(320, 240, 90), assumed=True, **({"pose": poses()} if posed else {}))
    findings = packets[-1].content.findings
    assert findings.camera.fx == pytest.approx(flight().camera.fx, rel=0.05)
    assert "field of view" in findings.remarks[0]
    if posed:
        assert_repaired(packets, "field of view")


def test_a_slide_does_not_show_an_assumed_lens_and_so_gives_no_confident_metres():
    given = [views()[0].pose @ rigid(np.eye(3), (0.08 * index, 0, 0)) for index in range(8)]
    shown = [flight().view(START_S, pose) for pose in given]
    stated, assumed = (run(shown, assumed=assumed, pose=given)[-1].content for assumed in (False, True))
    assert assumed.findings.camera is None
    assert np.median(stated.confidence) > CONFIDENT > assumed.confidence.max()


def test_a_walker_before_a_fixed_camera_says_nothing_of_the_lens():
    still, figure, shown = views()[0], views()[-1].image[40:220, 100:220], []
    for index in range(FRAMES):
        warp = cv2.getRotationMatrix2D((60, 90), index / 2, 0.8 + index / 100) + np.array(
            [[0, 0, 7 * index], [0, 0, 30]]
        )
        image = cv2.warpAffine(figure, warp, (320, 240), still.image.copy(), borderMode=cv2.BORDER_TRANSPARENT)
        shown.append(replace(still, image=image))
    assert not any(each.content.findings.camera or each.content.findings.remarks for each in run(shown, assumed=True))


@pytest.mark.parametrize(("metres", "frames"), [(3, range(9, FRAMES)), (0.5, range(6, 12)), (1e30, range(8, 14, 2))])
def test_a_jump_of_the_poses_is_neither_a_fault_of_their_clock_nor_of_the_lens(metres, frames):
    given = [rigid(np.eye(3), (metres * (index in frames), 0, 0)) @ pose for index, pose in enumerate(poses())]
    packets = run(pose=given)
    assert {remark for each in packets for remark in each.content.findings.remarks} == set()
    sure, wrong = shares(packets[-6:])
    assert wrong < 0.01 < 0.2 < sure


@pytest.mark.parametrize(
    ("path", "frames", "assumed"),
    [("video/drone_town.mp4", range(20, 90), True), ("depth_stress/kitti_traffic_queue/video.mp4", range(45), False)],
    ids=["flat ground", "traffic"],
)
def test_without_poses_nothing_else_passes_for_a_fault_of_the_lens(shared_data, path, frames, assumed):
    video = cv2.VideoCapture(str(shared_data / path))
    shown = [video.read()[1] for _ in range(frames.stop)][frames.start :]
    camera = Camera.from_field_of_view(*shown[0].shape[1::-1], 70 if assumed else 81.5)
    stage = MotionEnergy(camera, DepthSettings(), assumed)
    found = [stage.update(frame, index / FPS).viewpoint.findings for index, frame in enumerate(shown)]
    assert all("field of view" in remark for each in found for remark in each.remarks)
    # The town's clip gives 61 degrees from any other start.
    assert not assumed or found[-1].camera.fx == pytest.approx(1.19 * camera.fx, rel=0.06)


@pytest.mark.parametrize("spike", [-0.8, 1.2])
def test_a_pose_that_spikes_toward_a_flat_wall_is_no_zoom(spike):
    wall = Wall(slip=6, period=150_000_000)
    estimator = DepthEstimator(wall.camera)
    for index in range(30):
        pose = rigid(np.eye(3), (spike * (index == 16), 0, 0)) @ wall.pose(index)
        result = estimator.update(wall.frame(index), 0.15 * index, pose)
    assert not result.findings.remarks
    assert np.nanmedian(result.depth) == pytest.approx(wall.distance, rel=0.05)
