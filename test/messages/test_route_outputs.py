import numpy as np
import pytest
from scenes import Wall

from pursuit_nodes.geometry.frame_info import FrameInfo
from pursuit_nodes.geometry.poses import OPTICAL_TO_BODY
from pursuit_nodes.geometry.transform_tree import TransformTree
from pursuit_nodes.messages.motion_feed import read_transforms
from pursuit_nodes.messages.path import BoundedPath
from pursuit_nodes.messages.route import WORLD_LINK, Location, World
from pursuit_nodes.recordings.typestore import build

WALL = Wall()


def link_in(world):
    info = FrameInfo(WALL.header(3), 0.0, 0.0, WALL.camera)
    return WORLD_LINK.fields(Location(info, World(world, True), WALL.pose(3), True, BoundedPath()))


def test_our_world_joins_the_robots_tree_and_takes_no_frame_from_it():
    tree, stamp = TransformTree(), WALL.header(3).seconds
    tree.add("base_link", "camera_optical", None, OPTICAL_TO_BODY)
    read_transforms(tree, build(WORLD_LINK.kind, **link_in("camera_optical_world")), static=False)
    assert np.array_equal(tree.lookup("base_link", "camera_optical", stamp), OPTICAL_TO_BODY)
    assert tree.lookup("camera_optical_world", "base_link", stamp) == pytest.approx(WALL.body_pose(3))


def test_nothing_goes_on_tf_in_the_robots_world():
    assert link_in("odom") is None
