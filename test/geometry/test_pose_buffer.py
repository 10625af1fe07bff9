import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pursuit_nodes.geometry.pose_buffer import KEPT_POSES, PoseBuffer
from pursuit_nodes.geometry.poses import rigid, turned
from pursuit_nodes.geometry.transform_tree import TransformTree

SEEDED = settings(derandomize=True, max_examples=150, deadline=None, database=None)


def steady(t):
    return rigid(turned(np.array([0.1, -0.3, 0.5]) * t), np.array([2, -1, 0.5]) * t)


@SEEDED
@given(st.lists(st.floats(0.002, 1.0), min_size=1, max_size=9), st.floats(0, 1), st.sampled_from([0, 1.7e9]))
def test_steady_motion_is_recovered_at_any_rate(gaps, share, epoch):
    buffer, stamps = PoseBuffer(), np.cumsum([0, *gaps])
    for stamp in stamps:
        buffer.add(epoch + stamp, steady(stamp))
    stamp = share * (stamps[-1] + min(gaps[-1], 0.2))
    assert buffer.at(epoch + stamp) == pytest.approx(steady(stamp), abs=1e-4)


@SEEDED
@given(st.lists(st.floats(0, 5) | st.floats(), max_size=30), st.floats(-1, 6) | st.floats())
def test_any_stamps_give_a_rigid_pose_or_none(stamps, asked):
    buffer = PoseBuffer()
    for index, stamp in enumerate(stamps):
        buffer.add(stamp, steady(index) if index % 7 else np.full((4, 4), np.nan))
    if (pose := buffer.at(asked)) is not None:
        assert pose[:3, :3] @ pose[:3, :3].T == pytest.approx(np.eye(3), abs=1e-6)
        assert np.abs(pose).max() < 1000


def test_late_poses_are_sorted_in_and_a_jump_back_clears():
    buffer = PoseBuffer()
    for stamp in (10, 10.2, 10.1):
        buffer.add(stamp, steady(stamp**2))
    assert buffer.at(10.1) == pytest.approx(steady(10.1**2))
    buffer.add(3, steady(0))
    assert buffer.at(10.1) is None
    assert buffer.newest == 3


def test_nothing_is_invented_across_a_gap_or_long_after():
    buffer = PoseBuffer()
    for stamp in (0, 0.1, 5, 5.1):
        buffer.add(stamp, steady(stamp))
    assert [buffer.at(stamp) is None for stamp in (0.05, 2, 5.3, 6)] == [False, True, False, True]


def test_old_poses_are_forgotten():
    buffer = PoseBuffer()
    for index in range(3 * KEPT_POSES):
        buffer.add(index / 5000, np.eye(4))
    assert buffer.at(0.5) is None


def test_the_tree_joins_branches_and_survives_a_loop():
    tree = TransformTree()
    tree.add("body", "left", None, steady(1))
    tree.add("body", "right", None, steady(2))
    tree.add("world", "body", 5.0, steady(3))
    assert tree.lookup("left", "right", 99) == pytest.approx(np.linalg.inv(steady(1)) @ steady(2))
    assert tree.lookup("world", "left", 5) == pytest.approx(steady(3) @ steady(1))
    assert tree.lookup("world", "left", 99) is None
    tree.add("left", "world", None, np.eye(4))
    assert tree.lookup("left", "elsewhere", 5) is None
