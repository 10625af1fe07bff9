"""The camera's pose and path, live."""

import itertools

import pytest
from scenes import Wall

from pursuit_nodes.geometry.frame_info import Header
from pursuit_nodes.interfaces import IMAGE, MOTION_TOPICS, ODOMETRY, TF_MESSAGE
from pursuit_nodes.messages.motion_feed import pose_from
from pursuit_nodes.messages.path import PATH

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
