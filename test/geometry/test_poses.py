"""Rotations against SciPy's, and the check of a given pose."""

import math

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from pursuit_nodes.errors import InputError
from pursuit_nodes.geometry.navigation import MountSettings, Navigation
from pursuit_nodes.geometry.poses import OPTICAL_TO_BODY, checked_rigid, from_quaternion, rigid, to_quaternion, turned

AXES = np.vstack([np.eye(3), Rotation.random(20, 0).apply((1, 0, 0))])
POSE = rigid(turned((0.3, -1, 2)), (1, 2, 3))


@pytest.mark.parametrize("angle", [0, 1e-6, 1e-3, 1, math.pi - 1e-3, math.pi - 1e-6, math.pi, 5])
def test_quaternions_of_any_length_and_sign_agree_with_scipys(angle):
    for turn in Rotation.from_rotvec(angle * AXES):
        for length in (1, -1, 0.7):
            assert from_quaternion(length * turn.as_quat())[:3, :3] == pytest.approx(turn.as_matrix(), abs=1e-12)
        xyzw = to_quaternion(rigid(turn.as_matrix()))
        assert np.linalg.norm(xyzw) == pytest.approx(1, abs=1e-12)
        assert (Rotation.from_quat(xyzw) * turn.inv()).magnitude() < 1e-5


def test_mount_angles_are_roll_pitch_and_yaw_about_fixed_axes():
    mount = Navigation(MountSettings(mount_angles=(0.3, -0.5, 2.0))).state(0.0, "camera").mount
    assert mount == pytest.approx(rigid(Rotation.from_euler("xyz", (0.3, -0.5, 2.0)).as_matrix()) @ OPTICAL_TO_BODY)


@pytest.mark.parametrize("pose", [np.eye(3), np.zeros((4, 4)), np.diag([1, 1, -1, 1]), 1.1 * POSE, POSE.T])
def test_a_pose_that_is_not_rigid_is_refused(pose):
    with pytest.raises(InputError, match="a pose must be"):
        checked_rigid(pose, "a pose", 4)


def test_rounding_is_taken_out_and_what_is_not_finite_is_missing():
    pose = checked_rigid(POSE.round(2), "a pose", 4)
    assert pose == pytest.approx(POSE, abs=0.01)
    assert pose[:3, :3] @ pose[:3, :3].T == pytest.approx(np.eye(3), abs=1e-12)
    assert checked_rigid(np.nan * POSE, "a pose", 4) is None
