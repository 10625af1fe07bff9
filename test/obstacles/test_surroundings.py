"""The scan and the obstacle memory, from depth maps that are made up."""

import math
from pathlib import Path

import numpy as np
import pytest
import yaml

from pursuit_nodes import Camera
from pursuit_nodes.depth.depth_map import DepthMap
from pursuit_nodes.geometry.frame_info import FrameInfo, Header
from pursuit_nodes.geometry.navigation import NavState
from pursuit_nodes.geometry.poses import OPTICAL_TO_BODY, from_angles, rigid
from pursuit_nodes.messages.depth import DepthOutputSettings, depth_outputs
from pursuit_nodes.messages.surroundings import Surroundings
from pursuit_nodes.obstacles.bearings import RANGE_M
from pursuit_nodes.obstacles.memory import LIFETIME_S, MAX_POINTS
from pursuit_nodes.odometry.findings import Findings
from pursuit_nodes.packet import Packet

CAMERA = Camera.from_field_of_view(160, 120, 90)
ROWS, COLUMNS = np.indices((120, 160))
MOUNT = rigid(np.eye(3), (0, 0, 0.5)) @ OPTICAL_TO_BODY
FLOOR = np.where(ROWS >= 60, 0.5 * CAMERA.fy / (ROWS - CAMERA.cy), np.inf)
POST = (abs(COLUMNS - 79.5) < 2) & (ROWS < 80)
WITH_POST = np.where(POST, 2, FLOOR)


class Robot:
    def __init__(self, mount=MOUNT, **settings):
        self.settings, self.mount, self.stamp = DepthOutputSettings(**settings), mount, 0.0
        self.surroundings, self.yaw = Surroundings(self.settings), 0.0

    def see(
        self, depth, confidence=0.9, frames=1, x=0.0, yaw=0.0, world="odom", step=0.1, scale_error=0.0, turn_rate=4
    ):
        pose = from_angles(0, 0, yaw, (x, 0, 0)) @ self.mount
        nav = NavState(pose, None, None, self.mount, "base_link", "", world)
        depth, confidence = np.float32(np.broadcast_arrays(depth, confidence, FLOOR)[:2])
        self.stamp, self.yaw = self.stamp + abs(yaw - self.yaw) / turn_rate, yaw
        for _ in range(frames):
            self.stamp += step
            info = FrameInfo(Header(round(self.stamp * 1e9), "eye"), self.stamp, self.stamp, CAMERA)
            found = DepthMap(
                self.stamp, depth, confidence, True, CAMERA, pose=pose, findings=Findings(scale_error=scale_error)
            )
            result = self.surroundings.update(Packet(info, found, nav))
        self.said = {output.topic: output.fields(result) for output in depth_outputs(self.settings)}

    def range_at(self, degrees):
        scan = self.said["depth/scan"]
        return scan["ranges"][round((math.radians(degrees) - scan["angle_min"]) / scan["angle_increment"]) % 360]

    def standing(self):
        """The remembered points that are not the floor."""
        points = self.said["depth/obstacles"]["data"].view(np.float32).reshape(-1, 3)
        return points[points[:, 2] > 0.1]


@pytest.fixture
def robot():
    robot = Robot()
    robot.see(WITH_POST, frames=5)
    return robot


def test_the_scan_has_the_nearest_thing_and_no_floor(robot):
    assert robot.said["depth/scan"]["header"].frame_id == "base_link"
    assert robot.range_at(0) == pytest.approx(2, rel=0.05)
    assert robot.range_at(30) == math.inf
    assert math.isnan(robot.range_at(90))


@pytest.mark.parametrize("behind", [4, np.inf])
def test_an_unsure_thing_is_not_seen_through(behind):
    robot, blob = Robot(), (abs(ROWS - 55) < 3) & (abs(COLUMNS - 20) < 3)
    robot.see(np.where(blob, 1, np.minimum(FLOOR, behind)), np.where(blob, 0.02, 0.9))
    assert 0.8 < robot.range_at(36.6) * math.cos(math.radians(36.6)) < 1


def test_a_bearing_is_not_clear_where_the_horizon_is_unknown():
    robot = Robot()
    robot.see(np.where(abs(ROWS - 60) < 10, np.nan, FLOOR))
    assert np.isnan(robot.said["depth/scan"]["ranges"]).all()


def test_an_uncertain_scale_brings_things_nearer_and_a_frozen_picture_leaves_only_the_memory(robot):
    robot.see(np.minimum(FLOOR, 10), 0.05, scale_error=0.35)
    assert robot.range_at(10) < 0.7 * 10
    robot.see(np.minimum(FLOOR, 10), 0, scale_error=1, x=0.5)
    assert math.isnan(robot.range_at(30))
    assert robot.range_at(0) == pytest.approx(1.5, rel=0.05)


def test_a_far_wall_is_found_though_the_slice_is_thinner_than_a_pixel():
    robot = Robot(scan_heights=(0.0, 0.05))
    robot.see(np.minimum(FLOOR, 30))
    assert robot.range_at(0) == pytest.approx(30, rel=0.05)


def test_ranges_are_from_the_body_and_not_the_camera():
    robot = Robot(from_angles(0, 0, math.pi / 2, (0, 1, 0.5)) @ OPTICAL_TO_BODY)
    robot.see(WITH_POST)
    assert robot.range_at(90) == pytest.approx(3, rel=0.05)


def test_an_autopilot_gets_clockwise_sectors_with_clear_just_past_the_range():
    robot = Robot()
    robot.see(np.roll(WITH_POST, 46, axis=1))  # 30 degrees to the right
    scan = robot.said["depth/scan_frd"]
    centimetres = scan["ranges"] * 100
    assert (scan["angle_min"], math.degrees(scan["angle_increment"]), len(centimetres)) == (0, pytest.approx(5), 72)
    assert np.flatnonzero(centimetres < 300).tolist() == [5, 6, 7]
    assert 100 * RANGE_M[1] < int(centimetres[-6]) < 2**16 - 1
    assert np.isnan(centimetres[36])


def test_what_has_left_the_view_is_kept_in_the_odometrys_frame(robot):
    robot.see(FLOOR, frames=20, yaw=math.pi / 2)
    assert robot.said["depth/obstacles"]["header"].frame_id == "odom"
    np.testing.assert_allclose(robot.standing()[:, :2].mean(0), (2, 0), atol=0.05)
    assert robot.range_at(-90) == pytest.approx(2, rel=0.05)


def test_what_is_seen_to_be_gone_is_cleared(robot):
    robot.see(FLOOR, frames=2)
    assert not len(robot.standing())
    assert robot.range_at(0) == math.inf


@pytest.mark.parametrize(("depth", "confidence"), [(np.minimum(FLOOR, 20), 0.02), (np.nan, 0)])
def test_what_can_no_longer_be_measured_is_kept(robot, depth, confidence):
    for x in np.linspace(0, 1.5, 15):
        robot.see(depth, confidence, x=x)
    assert robot.range_at(0) == pytest.approx(0.5, rel=0.05)


def test_an_unsure_glimpse_is_published_but_not_remembered():
    robot = Robot()
    robot.see(WITH_POST, np.where(POST, 0.03, 0.9))
    assert len(robot.standing())
    robot.see(FLOOR, yaw=math.pi / 2)
    assert not len(robot.standing())


@pytest.mark.parametrize(
    "change", [{"step": -0.7}, {"step": 1.1 * LIFETIME_S}, {"x": 4}, {"turn_rate": 1e9}, {"world": "map"}]
)
def test_it_forgets_when_time_or_the_odometry_jumps(robot, change):
    robot.see(FLOOR, yaw=math.pi / 2, **change)
    assert not len(robot.standing())


def test_the_memory_is_bounded():
    robot, rng = Robot(), np.random.default_rng(0)
    for frame in range(60):
        robot.see(rng.uniform(1, 8, (60, 80)).repeat(2, 0).repeat(2, 1), x=0.2 * frame, yaw=frame)
    points = robot.said["depth/obstacles"]["data"].view(np.float32).reshape(-1, 3)
    assert MAX_POINTS / 4 < len(points) <= MAX_POINTS + CAMERA.width * CAMERA.height / 4
    assert np.abs(points - (11.8, 0, 0.5)).max() < robot.settings.obstacle_range + 0.2


def test_the_nav2_settings_keep_and_clear_what_the_scan_holds():
    settings = yaml.safe_load((Path(__file__).parents[2] / "config" / "nav2_costmap.yaml").read_text("utf-8"))
    for name in ("local_costmap", "global_costmap"):
        layer = settings[name][name]["ros__parameters"]["obstacle_layer"]
        source = layer[layer["observation_sources"]]
        assert source["topic"].lstrip("/") in {output.topic for output in depth_outputs(DepthOutputSettings())}
        assert source["inf_is_valid"] is source["clearing"] is True
        assert source["obstacle_max_range"] < source["raytrace_max_range"] < RANGE_M[1]
        for limits in (layer, source):  # ROS refuses an integer for a double
            assert isinstance(limits["min_obstacle_height"], float)
            assert limits["min_obstacle_height"] < -RANGE_M[1] < RANGE_M[1] < limits["max_obstacle_height"]
