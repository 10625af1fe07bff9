"""trajectory.txt, map.ply, and the flight as the bag shows it."""

import json

import numpy as np
import pytest
import yaml
from scenes import FRAME, Wall, odometry_message, read_bag

from pursuit_nodes import DepthEstimator
from pursuit_nodes.cli.main import main
from pursuit_nodes.geometry.frame_info import Header
from pursuit_nodes.geometry.poses import from_quaternion, inverse, rigid, turned
from pursuit_nodes.geometry.transform_tree import TransformTree
from pursuit_nodes.messages.motion_feed import pose_from, read_transforms, vector
from pursuit_nodes.messages.path import MAX_PATH_POSES, SENT_POSES_PER_S, BoundedPath
from pursuit_nodes.recordings.typestore import image_message
from pursuit_nodes.replay.voxel_map import VoxelMap, write_ply

WALL = Wall()
FRAMES = 30


class Steps(Wall):
    """The lower half is half as far, so that the pictures alone can tell a slide from a turn."""

    def frame(self, index):
        return np.vstack([super().frame(index)[:120], super().frame(2 * index)[120:]])


def run(tmp_path, *options, scene=WALL, frames=FRAMES, **topics):
    topics = {"image": scene.image, "camera_info": scene.info, "odom": scene.odometry} | topics
    bag, out = scene.write_bag(tmp_path / "bag", frames, **topics), tmp_path / "out"
    assert main(["replay", str(bag), "--out", str(out), *options]) == 0
    return out, json.loads((out / "summary.json").read_text())


def trajectory(out):
    """By the frame's number."""
    rows = np.loadtxt(out / "trajectory.txt", ndmin=2)
    return {round((row[0] - WALL.header(0).seconds) * 20): from_quaternion(row[4:], row[1:4]) for row in rows}


def read_ply(path):
    header, _, body = path.read_bytes().partition(b"end_header\n")
    kinds = {"float": "<f4", "double": "<f8", "uchar": "u1"}
    lines = [line.split() for line in header.decode().splitlines()]
    vertices = np.frombuffer(body, [(line[2], kinds[line[1]]) for line in lines if line[0] == "property"])
    assert ["element", "vertex", str(len(vertices))] in lines
    return [np.column_stack([vertices[name] for name in names]) for names in ("xyz", ("blue", "green", "red"))]


@pytest.fixture(scope="module")
def posed(tmp_path_factory):
    return run(tmp_path_factory.mktemp("posed"), "--target", ",".join(map(str, WALL.box)))[0]


def test_with_poses_the_trajectory_is_the_optical_frame_under_the_inputs_stamps(posed):
    found = trajectory(posed)
    assert list(found) == [*range(FRAMES)]
    assert np.array(list(found.values())) == pytest.approx(np.array([*map(WALL.pose, found)]), abs=1e-5)
    last = (posed / "trajectory.txt").read_text().splitlines()[-1]
    assert last.split()[0].replace(".", "") == str(WALL.header(FRAMES - 1).nanoseconds)


@pytest.mark.parametrize("inverted", [True, False], ids=["world to camera", "a body's axes"])
def test_repaired_poses_are_so_from_the_first_frame(tmp_path, inverted):
    scene, true = Steps(), [WALL.pose(index) for index in range(FRAMES)]
    given = [inverse(pose) if inverted else pose @ rigid(turned((0, np.pi / 2, 0))) for pose in true]
    odometry = [odometry_message(WALL.header(index, "odom"), FRAME, pose) for index, pose in enumerate(given)]
    out, summary = run(tmp_path, "--only", "depth", scene=scene, odom=odometry.__getitem__)
    assert ("inverted" if inverted else "mount") in str(summary["remarks"])
    shown = np.s_[..., [0, 3]]  # the x axis and the position: a slide shows no turn about its own direction
    assert np.array(list(trajectory(out).values()))[shown] == pytest.approx(np.array(true)[shown], abs=0.1)


def test_the_map_is_the_wall_in_its_colours(posed):
    points, colours = read_ply(posed / "map.ply")
    assert len(points) > 1000
    assert np.quantile(np.abs(points[:, 0] - 1 - WALL.distance), 0.95) < 0.05 * WALL.distance
    pose = WALL.pose(10)
    columns, rows = WALL.camera.project((points - pose[:3, 3]) @ pose[:3, :3]).round().astype(int).T
    seen = (columns >= 0) & (columns < WALL.width) & (rows >= 0) & (rows < WALL.height)
    true = WALL.frame(10)[rows[seen], columns[seen]]
    assert min(np.corrcoef(true[:, channel], colours[seen, channel])[0, 1] for channel in range(3)) > 0.8


def test_the_bag_places_all_that_its_rviz_file_shows(posed):
    messages, tree = read_bag(posed / "results"), TransformTree()
    for message in messages["/tf"]:
        read_transforms(tree, message, static=False)
    manager = yaml.safe_load((posed / "results.rviz").read_text())["Visualization Manager"]
    shown = {display["Topic"]["Value"] for display in manager["Displays"] if "Topic" in display}
    assert {"/motion/path", "/gaze/track", "/depth/points", "/depth/scan", "/depth/color"} <= shown
    assert manager["Global Options"]["Fixed Frame"] == "odom"
    assert all(tree.connects("odom", Header.of(messages[topic][-1]).frame_id) for topic in shown)
    last, path = FRAMES - 1, messages["/motion/path"][-1]
    assert tree.lookup("odom", "camera_optical", WALL.header(last).seconds) == pytest.approx(WALL.pose(last))
    assert (path.header.frame_id, len(path.poses)) == ("odom", FRAMES)
    assert pose_from(path.poses[-1].pose.orientation, path.poses[-1].pose.position) == pytest.approx(WALL.pose(last))
    target = WALL.pose(0) @ [*WALL.camera.rays([[239.5, 79.5]])[0] * WALL.distance, 1]
    track = [vector(each.pose.position) for each in messages["/gaze/track"][-1].poses]
    assert np.median(track, axis=0) == pytest.approx(target[:3], abs=0.15)


def test_without_poses_the_trajectory_is_the_python_results_and_is_not_called_metres(tmp_path):
    scene = Steps()
    out, summary = run(tmp_path, "--only", "depth", scene=scene, odom=lambda _: None)
    estimator, found = DepthEstimator(scene.camera), trajectory(out)
    for index in range(FRAMES):
        pose = estimator.update(scene.frame(index), scene.header(index).seconds).pose
        assert found[index] == pytest.approx(pose, abs=1e-5)
    assert pose[:3, 3] / np.linalg.norm(pose[:3, 3]) == pytest.approx((0, -1, 0), abs=0.15)
    messages = read_bag(out / "results")
    assert not summary["trajectory"]["metric"]
    assert "/motion/pose" not in messages
    world = messages["/motion_relative/path"][-1].header.frame_id
    assert world == "camera_optical_world" == messages["/tf"][-1].transforms[-1].header.frame_id


@pytest.mark.parametrize("withheld", [range(20), range(12, 28), range(20, 40)])
def test_poses_that_come_and_go_give_one_trajectory_and_one_map(tmp_path, withheld):
    scene = Steps(period=150_000_000)
    odometry = {"odom": lambda index: None if index in withheld else scene.odometry(index)}
    out, _ = run(tmp_path, "--only", "depth", "--no-preview", scene=scene, frames=40, **odometry)
    found = np.loadtxt(out / "trajectory.txt")[:, 1:4]
    true = np.array([scene.pose(index)[:3, 3] for index in range(40)])
    assert np.linalg.norm(found - true, axis=1).max() < 0.15 * np.linalg.norm(true[20] - true[0])
    ahead = read_ply(out / "map.ply")[0][:, 0] - 1
    assert np.mean(np.minimum(abs(ahead / 4 - 1), abs(ahead / 2 - 1)) < 0.15) > 0.9


def test_a_change_of_resolution_does_not_send_the_camera_back_to_its_start(tmp_path):
    scene = Steps()

    def image(index):
        return image_message(
            scene.header(index), scene.frame(index).repeat(1 + index // 20, 0).repeat(1 + index // 20, 1)
        )

    out, _ = run(tmp_path, "--only", "depth", "--no-preview", scene=scene, frames=40, image=image, odom=lambda _: None)
    found = [pose[:3, 3] for pose in trajectory(out).values()]
    assert np.linalg.norm(found[39] - found[10]) == pytest.approx(
        29 / 10 * np.linalg.norm(found[39] - found[29]), rel=0.2
    )


def test_frames_that_show_nothing_are_left_out_and_named(tmp_path):
    scene = Steps()

    def image(index):
        return image_message(scene.header(index), scene.frame(index) * (index not in (15, 16)))

    out, summary = run(tmp_path, "--only", "depth", "--no-preview", scene=scene, image=image, odom=lambda _: None)
    found = trajectory(out)
    assert set(range(FRAMES)) - set(found) == {15, 16}
    assert found[17][1, 3] - found[14][1, 3] == pytest.approx(found[14][1, 3] - found[11][1, 3], rel=0.2)
    assert any("lacks 2 frame(s), the first at 0.75 s" in remark for remark in summary["remarks"])


def test_a_way_flown_again_adds_nothing_to_the_map(tmp_path):
    scene, sizes = Wall(slip=20), []  # to and fro in 20 frames
    for laps in (1, 4):
        folder = tmp_path / str(laps)
        sizes.append(run(folder, "--only", "depth", "--no-preview", scene=scene, frames=20 * laps)[1]["trajectory"])
    assert 1000 < sizes[1]["map_points"] < 1.1 * sizes[0]["map_points"]


def test_a_map_is_bounded_by_the_space_seen():
    rng, cloud, sizes = np.random.default_rng(0), VoxelMap(), {}
    for view in range(1, 201):
        wall = np.column_stack([rng.uniform(-0.5, 0.5, (4000, 2)), rng.normal(4, 0.04, 4000)])
        cloud.add(wall, np.zeros_like(wall), wall[:, 2])
        if view in (20, 200):
            sizes[view] = len(cloud.cloud()[0])
    assert 1000 < sizes[20] <= sizes[200] < 1.5 * sizes[20]


def test_a_near_view_replaces_a_far_one_and_far_coordinates_keep_their_millimetres(tmp_path):
    cloud, place = VoxelMap(), np.array([[5_000_000.123, 400_000.456, 10.0]])
    for depth, colour in 2 * [(40, 10), (2, 200)]:
        cloud.add(place, np.full((1, 3), colour), np.array([depth]))
    write_ply(tmp_path / "map.ply", *cloud.cloud())
    points, colours = read_ply(tmp_path / "map.ply")
    assert points == pytest.approx(place, abs=1e-4)
    assert colours.tolist() == [[200] * 3]


def test_a_long_path_keeps_its_corners_at_a_steady_cost():
    path, sent = BoundedPath(), 0
    for index in range(2000):
        place = (min(index, 777), max(index - 777, 0), 0)
        path.add(Header(index, "odom"), index / 30, from_quaternion((0, 0, 0, 1), place))
        sent += path.due * len(path.fields()["poses"])
    places = [tuple(each["pose"]["position"].values()) for each in path.fields()["poses"]]
    assert len(places) == MAX_PATH_POSES
    assert {(0, 0, 0), (777, 0, 0), place} <= set(places)
    assert sent <= 1 + SENT_POSES_PER_S * 2000 / 30
    path.add(Header(0, "odom"), 0.0, np.eye(4))
    assert (path.due, len(path.fields()["poses"])) == (True, 1)
