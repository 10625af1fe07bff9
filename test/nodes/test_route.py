"""The camera's pose and path, live."""

import itertools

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
    graph.ready("motion_energy", "gaze_generator")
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
