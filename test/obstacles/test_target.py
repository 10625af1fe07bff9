"""The target's place, from made-up maps of a floor."""

import math
from dataclasses import replace

import numpy as np
import pytest

from pursuit_nodes import Camera
from pursuit_nodes.depth.depth_map import DepthMap
from pursuit_nodes.geometry.frame_info import FrameInfo, Header
from pursuit_nodes.geometry.navigation import STATED_SPEED, NavState
from pursuit_nodes.geometry.poses import OPTICAL_TO_BODY, from_angles, inverse
from pursuit_nodes.messages.depth import DepthOutputSettings, depth_outputs
from pursuit_nodes.messages.surroundings import Surroundings
from pursuit_nodes.odometry.findings import Findings
from pursuit_nodes.packet import Packet

CAMERA = Camera.from_field_of_view(160, 120, 80)
RAYS = CAMERA.rays(np.indices((160, 120)).T.reshape(-1, 2)).reshape(120, 160, 3)
HEIGHT_M = 1.7


class Scene:
    """A camera 1.5 m above a floor. The target's own pixels are unsure, unless it `reads` a depth."""

    def __init__(self, **settings):
        self.surroundings, self.stamp = Surroundings(DepthOutputSettings(**settings)), 0.0

    def see(self, x, y=0.0, span=(0, HEIGHT_M), boxed=None, reads=None, floor=0.9, body=(0, 0, 0), at=0.0, **changes):
        self.stamp += 0.05
        pose = from_angles(*body, (at, 0, 1.5)) @ OPTICAL_TO_BODY
        descent = -RAYS @ pose[2, :3]
        depth = np.where(descent > 0.02, 1.5 / np.maximum(descent, 0.02), np.inf)
        depth, confidence = np.minimum(depth, changes.pop("wall", np.inf)), np.full(descent.shape, floor)
        left, top, width, height = self.box(pose, x, y, span)
        inside = np.s_[max(round(top), 0) : round(top + height), round(left) : round(left + width)]
        depth[inside], confidence[inside] = (
            reads or (inverse(pose) @ (x, y, 1, 1))[2],
            0.9 if reads else changes.pop("unsure", 0.02),
        )
        self.surroundings.boxes.add(self.stamp, self.box(pose, x, y, boxed or span), changes.pop("confidence", 1.0))
        nav = replace(NavState(pose, None, None, OPTICAL_TO_BODY, "base_link", "", "odom"), **changes.pop("nav", {}))
        depth, confidence = np.float32([depth, confidence])
        found = replace(DepthMap(self.stamp, depth, confidence, True, CAMERA, pose=pose, surface=depth), **changes)
        info = FrameInfo(Header(round(self.stamp * 1e9), "eye"), self.stamp, self.stamp, CAMERA)
        self.result = self.surroundings.update(Packet(info, found, nav))
        return self.result.target

    @staticmethod
    def box(pose, x, y, span):
        right = pose[:3, 0] * 0.25
        corners = (
            np.array([(x + side * right[0], y + side * right[1], z, 1) for side in (-1, 1) for z in span])
            @ inverse(pose)[:3].T
        )
        pixels = CAMERA.project(corners) + 0.5
        return (*pixels.min(axis=0), *np.ptp(pixels, axis=0))

    @property
    def situation(self):
        return self.surroundings.situation(self.result)


@pytest.mark.parametrize("body", [(0, 0, 0), (0.05, 0.25, 0.2)])
def test_a_walker_is_placed_by_its_foot_with_its_velocity(body):
    scene = Scene()
    for t in np.arange(0, 2, 0.05):
        target = scene.see(5 + t, 0.4 * t, body=body, at=0.8 * t)
    assert target.position == pytest.approx((5 + t, 0.4 * t, HEIGHT_M / 2), abs=0.3)
    assert target.velocity == pytest.approx((1, 0.4, 0), abs=0.12)
    assert 0.05 < target.range_error < 0.5
    turned = complex(*scene.situation.target) * np.exp(1j * body[2])
    assert turned == pytest.approx(complex(5 + 0.2 * t, 0.4 * t), abs=0.3)
    assert complex(*scene.situation.velocity) * np.exp(1j * body[2]) == pytest.approx(0.8, abs=0.02)
    odometry = next(each for each in depth_outputs(DepthOutputSettings()) if each.topic == "gaze/odom").fields(
        scene.result
    )
    assert odometry["header"].frame_id == "odom"
    assert math.sqrt(odometry["pose"]["covariance"][0]) == pytest.approx(target.range_error, rel=0.1)


def test_a_mover_that_the_map_puts_far_away_is_still_at_its_foot():
    assert Scene().see(4, reads=16).point[2] == pytest.approx(4, rel=0.05)


def test_its_size_carries_the_range_when_its_foot_and_then_more_has_left_the_picture():
    scene = Scene()
    for x in (*np.arange(5, 1.7, -0.05), *[1.7] * 30):
        target = scene.see(x, floor=0.9 if x > 4 else 0.01)
    assert target.point[2] == pytest.approx(1.7, rel=0.1)


@pytest.mark.parametrize(
    "view",
    [
        {"floor": 0.01},
        {"span": (1.6, 2.2)},
        {"boxed": (0.9, 1.5)},
        {"boxed": (0.5, 1.7)},
        {"span": (0.5, 1.2), "wall": 4.2},
    ],
    ids=["no ground", "above the horizon", "a torso", "down to the knees", "before a wall"],
)
def test_an_unknown_range_is_not_guessed(view):
    scene = Scene()
    assert [scene.see(4, 1, **view) for _ in range(10)] == [None] * 10
    assert scene.situation.target is None
    assert scene.situation.target_bearing == pytest.approx(math.atan(1 / 4), abs=0.01)


def test_a_stated_height_gives_the_range_unless_the_target_is_measured_nearer():
    assert Scene(target_height=0.6).see(4, span=(1.6, 2.2)).point[2] == pytest.approx(4, rel=0.01)
    assert Scene(target_height=5).see(4).point[2] == pytest.approx(4, rel=0.05)


def test_a_thing_that_was_measured_above_the_ground_is_not_ranged_by_its_foot():
    scene = Scene()
    scene.see(3, span=(0.7, 1.1), reads=3)
    for _ in range(40):
        target = scene.see(3, span=(0.7, 1.1))
    assert target.point[2] == pytest.approx(3, rel=0.03)


def test_another_target_is_measured_afresh_and_a_hidden_one_soon_has_no_place():
    scene = Scene()
    for _ in range(20):
        scene.see(4)
    assert scene.see(4, -2, span=(1.6, 2.2)) is None
    assert scene.see(6, 2).point[2] == pytest.approx(6, rel=0.06)
    hidden = [scene.see(6, 2, confidence=0.05) for _ in range(15)]
    assert hidden[5].range_error > hidden[0].range_error
    assert hidden[-1] is None


def test_a_depth_in_the_box_alone_is_doubted_until_it_holds_at_another_velocity():
    def doubts(reads, speeds):
        scene, at = Scene(), 0.0
        scene.see(9, confidence=0)
        for speed, reading in zip(speeds, reads, strict=True):
            at += 0.05 * speed
            target = scene.see(at + 4, at=at, reads=reading, floor=0.01)
            yield target.range_error / target.point[2] > 0.35

    assert all(doubts([16] * 30, [1] * 30))  # as what keeps pace with the camera reads
    assert all(doubts([16] * 15 + [8] * 15, [1] * 15 + [1.3] * 15))
    assert not list(doubts([4] * 30, [1] * 15 + [0] * 15))[-1]


def test_a_walker_who_crouches_does_not_seem_to_run_off():
    scene = Scene()
    for top in (*[1.7] * 20, *np.linspace(1.7, 0.8, 15), *[0.8] * 60):
        target = scene.see(4, span=(0, top), floor=0.9 if top == 1.7 else 0.01)
    assert target.point[2] < 6


@pytest.mark.parametrize("jump", [{"at": 1.0}, {"at": -3.0}, {"body": (0, 0, 1.0)}])
def test_a_jump_of_the_odometry_is_no_motion_of_the_vehicle_or_the_target(jump):
    scene = Scene()
    for _ in range(20):
        scene.see(4)
    x, y = from_angles(*jump.get("body", (0, 0, 0)), (jump.get("at", 0), 0, 0))[:2] @ (4, 0, 0, 1)
    for _ in range(5):
        scene.see(x, y, **jump)
        situation = scene.situation
        assert situation.target == pytest.approx((4, 0), abs=0.3)
        assert (*situation.velocity, situation.yaw_rate, *situation.target_velocity) == pytest.approx([0] * 5, abs=0.3)
    assert situation.jumps == 1


def test_the_drivers_heading_is_the_odometrys_own_whatever_the_pictures_show():
    scene = Scene()
    scene.see(4, nav={"stated_body": from_angles(0.1, 0.3, 1.0, (0, 0, 0))})
    assert (scene.situation.heading, scene.situation.stated_heading) == pytest.approx((0, 1), abs=0.04)


def test_a_walker_leaves_no_trail_in_the_memory():
    scene, ahead = Scene(), np.s_[176:185]
    for t in np.arange(0, 7, 0.05):
        scene.see(4 + t, at=t, span=(0, 1.9), unsure=0.2)
    assert 3.3 < np.nanmin(scene.situation.ranges[ahead]) < 4


def test_the_guards_scan_is_level_however_the_body_leans():
    scene = Scene()
    scene.see(7, 4, body=(0, 0.3, 0))
    assert scene.result.scan[180] < 7  # the body's own plane meets the floor
    assert scene.situation.ranges[180] > 30
    assert scene.situation.seen[[180, 90]].tolist() == [True, False]


@pytest.mark.parametrize(
    ("change", "words", "blind"),
    [
        ({"metric": False}, "no metres", True),
        ({"findings": Findings(("the picture is frozen",), scale_error=1.0)}, "frozen", True),
        ({"nav": {"late": True}}, "late", False),
        ({"nav": {"pose": None}}, "missing", False),
        ({"nav": {"pose": None, "speed": 2.0, "source": STATED_SPEED}}, "missing", False),
        ({"nav": {"level_frame": ""}}, "mount", False),
        ({"reason": "the frame is damaged"}, "damaged", True),
    ],
)
def test_the_guard_is_told_what_has_failed(change, words, blind):
    scene = Scene()
    scene.see(4)
    assert not scene.situation.fault
    scene.see(4, **change)
    assert words in scene.situation.fault
    assert scene.situation.blind == blind
