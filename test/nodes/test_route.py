"""The camera's pose and path, live."""

import itertools
import sys

import numpy as np
import pytest
from scenes import Wall, tf_message

from pursuit_nodes.geometry.frame_info import Header
from pursuit_nodes.geometry.poses import OPTICAL_TO_BODY
from pursuit_nodes.interfaces import IMAGE, MOTION_TOPICS, ODOMETRY, TF_MESSAGE
from pursuit_nodes.messages.gaze import MARKER
from pursuit_nodes.messages.motion_feed import pose_from, vector
from pursuit_nodes.messages.path import PATH
from pursuit_nodes.recordings.typestore import image_message
from pursuit_nodes.stages import COMMANDER, STAGES

WALL = Wall()


def test_the_pose_is_in_a_world_of_its_own_until_odometry_comes(graph):
    graph.start("motion_energy")
    graph.ready("motion_energy")
    relative, poses = (graph.listen(MOTION_TOPICS["pose"], f"{name}/pose") for name in ("motion_relative", "motion"))
    paths, indices = graph.listen(PATH, "motion/path"), itertools.count()
    graph.advertise(IMAGE, "image")
    graph.until(lambda: relative, "a pose", meanwhile=lambda: graph.publish("image", WALL.image(next(indices))))
    assert (relative[-1].header.frame_id, len(poses)) == ("camera_optical_world", 0)

    def send():
        index = next(indices)
        graph.publish("odom", WALL.odometry(index))
        graph.publish("image", WALL.image(index))

    graph.advertise(ODOMETRY, "odom")
    graph.until(lambda: paths and len(paths[-1].poses) > 3, "a path", meanwhile=send)
    for each in (poses[0], *paths[-1].poses):
        index = (Header.of(each).nanoseconds - WALL.header(0).nanoseconds) // WALL.period
        assert Header.of(each) == WALL.header(index, "odom")
        assert pose_from(each.pose.orientation, each.pose.position) == pytest.approx(WALL.pose(index), abs=0.05)


def test_poses_that_queue_behind_a_slow_frame_are_read_before_the_next(graph, tmp_path):
    code = f"""
import pathlib, time
from pursuit_nodes.cli.main import motion_energy
from pursuit_nodes.depth.pipeline import EnergyStage
def held(*arguments, real=EnergyStage.update):
    print("busy", flush=True)
    while not pathlib.Path({str(tmp_path / "go")!r}).exists():
        time.sleep(0.01)
    return real(*arguments)
EnergyStage.update = held
motion_energy()
"""
    process = graph.run([sys.executable, "-c", code])
    graph.ready("motion_energy")
    poses = graph.listen(MOTION_TOPICS["pose"], "motion/pose")
    publishers = graph.advertise(ODOMETRY, "odom"), graph.advertise(IMAGE, "image")
    graph.discovered("motion_energy")
    graph.until(lambda: "busy" in graph.log(process), meanwhile=lambda: graph.publish("image", WALL.image(0)))
    for index in range(90):
        graph.publish("odom", WALL.odometry(index))
    graph.publish("image", WALL.image(89))
    graph.until(lambda: all(each.wait_for_all_acked() for each in publishers))
    (tmp_path / "go").touch()
    graph.until(lambda: poses, "a pose")
    assert Header.of(poses[0]) == WALL.header(89, "odom")


def test_our_world_is_published_below_the_camera(graph):
    pytest.importorskip("tf2_msgs", reason="needs tf2_msgs")
    graph.start("motion_energy")
    graph.ready("motion_energy")
    heard, indices = graph.listen(TF_MESSAGE, "/tf"), itertools.count()
    graph.advertise(IMAGE, "image")
    graph.until(lambda: len(heard) > 5, "TF", meanwhile=lambda: graph.publish("image", WALL.image(next(indices))))
    links = {(link.header.frame_id, link.child_frame_id) for message in heard for link in message.transforms}
    assert links == {("camera_optical", "camera_optical_world")}


@pytest.mark.parametrize(("frame", "axes"), [("camera_link", np.eye(4)), ("camera_frame", OPTICAL_TO_BODY)])
def test_both_pipelines_take_the_axes_from_tf_and_not_from_the_name(graph, frame, axes):
    pytest.importorskip("tf2_msgs", reason="needs tf2_msgs")
    from rclpy.qos import DurabilityPolicy

    graph.advertise(TF_MESSAGE, "/tf_static", subscribers=0, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    graph.publish("/tf_static", tf_message(0, [("base_link", frame, OPTICAL_TO_BODY @ axes.T)]))
    graph.start("pursuit", "run", "--no-commander", target=[140, 100, 40, 40])
    graph.ready(*(name for name in STAGES if name != COMMANDER))
    poses, rays = graph.listen(MOTION_TOPICS["pose"], "motion/pose"), graph.listen(MARKER, "gaze/ray")
    indices = itertools.count()

    def send():
        index = next(indices)
        graph.publish("odom", WALL.odometry(index))
        graph.publish("image", image_message(WALL.header(index, frame), WALL.frame(index)))

    graph.until(lambda: len(poses) > 3, "poses", meanwhile=send, period=0.1)
    graph.until(lambda: len(rays) > 3, "rays", meanwhile=send, period=0.1)
    assert pose_from(poses[3].pose.orientation) == pytest.approx(OPTICAL_TO_BODY, abs=0.05)
    ray = vector(rays[3].points[1])
    assert ray @ axes[:3, 2] > 0.8 * np.linalg.norm(ray)
