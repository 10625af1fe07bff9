import cv2
import numpy as np
import pytest
from scenes import texture

from pursuit_nodes.geometry.poses import OPTICAL_TO_BODY, from_angles, rigid, turned
from pursuit_nodes.odometry.ego_motion import MotionEstimate
from pursuit_nodes.odometry.trajectory import Trajectory

STEP = rigid(np.eye(3), (0, 0, 0.2))
ROBOT = from_angles(0, 0, 2, (30, -4, 1)) @ OPTICAL_TO_BODY
PERIOD_S = 0.1
BLANK = np.zeros((240, 320), np.uint8)


def place(trajectory, index, given=None, attitude=None, metric=False, reliable=True, epoch=0, step=STEP, grey=BLANK):
    motion = MotionEstimate(index, np.eye(4), step, {}, metric, reliable, epoch, np.empty((0, 2)), np.empty(0))
    return trajectory.place(motion, index * PERIOD_S, given, attitude, grey)


def ahead(start, steps):
    return start @ np.linalg.matrix_power(STEP, steps)


def test_without_poses_the_world_has_z_up_and_x_ahead():
    trajectory = Trajectory()
    poses = [place(trajectory, index) for index in range(4)]
    assert poses[-1] == pytest.approx(rigid(OPTICAL_TO_BODY[:3, :3], (0.6, 0, 0)))


def test_the_pictures_carry_on_from_the_last_pose_and_give_way_to_the_next():
    trajectory = Trajectory()
    for index in range(9):
        given = None if 3 <= index < 7 else ahead(ROBOT, index)
        assert place(trajectory, index, given, metric=True) == pytest.approx(ahead(ROBOT, index))


def test_poses_that_give_no_metres_are_not_followed():
    trajectory = Trajectory()
    place(trajectory, 0, ROBOT, metric=True)
    assert place(trajectory, 1, given=ROBOT, metric=False) == pytest.approx(ahead(ROBOT, 1))


def test_a_damaged_frame_has_no_pose_and_costs_none_of_the_way():
    trajectory = Trajectory()
    place(trajectory, 0)
    assert place(trajectory, 1, reliable=False) is None
    assert place(trajectory, 2, step=STEP @ STEP) == pytest.approx(ahead(OPTICAL_TO_BODY, 2))


@pytest.mark.parametrize(("resumed", "steps"), [(6, 6), (100, 12)])
def test_lost_tracking_is_bridged_at_the_last_velocity_for_a_while(resumed, steps):
    trajectory = Trajectory()
    place(trajectory, 0), place(trajectory, 1)
    assert place(trajectory, resumed - 1, reliable=False, epoch=1, step=np.eye(4)) is None
    assert place(trajectory, resumed, epoch=1) == pytest.approx(ahead(OPTICAL_TO_BODY, steps))


def test_an_attitude_gives_the_axes_and_the_turn_that_the_pictures_missed():
    trajectory, before = Trajectory(), ROBOT[:3, :3]
    after = before @ turned((0, 1, 0))
    assert place(trajectory, 0, attitude=before) == pytest.approx(rigid(before))
    assert place(trajectory, 5, attitude=after, epoch=1, step=np.eye(4))[:3, :3] == pytest.approx(after)


def test_metres_are_never_added_to_lengths_in_another_unit():
    trajectory = Trajectory()
    place(trajectory, 0), place(trajectory, 1)
    assert place(trajectory, 2, metric=True, epoch=1, step=np.eye(4)) == pytest.approx(OPTICAL_TO_BODY)
    place(trajectory, 3, metric=True, epoch=1), place(trajectory, 4, epoch=1)
    assert place(trajectory, 5, metric=True, epoch=2, step=np.eye(4)) == pytest.approx(ahead(OPTICAL_TO_BODY, 3))


@pytest.mark.parametrize(("slip_px", "steps"), [(0, 0), (0.1, 29)])
def test_a_camera_at_rest_is_not_moved_by_a_passer_but_a_slow_one_travels(slip_px, steps):
    trajectory, wall, passer = Trajectory(), texture(320, 240)[..., 0], texture(80, 200, 1)[..., 0]
    for index in range(30):
        grey = cv2.warpAffine(wall, np.array([[1, 0, slip_px * index], [0, 1.0, 0]]), (320, 240))
        grey[20:220, 8 * index :][:, :80] = passer
        pose = place(trajectory, index, grey=grey)
    assert pose == pytest.approx(ahead(OPTICAL_TO_BODY, steps))


def test_a_camera_at_rest_is_put_back_once_its_view_is_free_again():
    trajectory, wall = Trajectory(), texture(320, 240)[..., 0]
    poses = [place(trajectory, index, grey=BLANK if 15 <= index < 45 else wall) for index in range(46)]
    assert poses[44][0, 3] > 1
    assert poses[45] == pytest.approx(OPTICAL_TO_BODY)
