"""Rigid transforms as 4x4 matrices, and the frames of REP 103."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from pursuit_nodes.errors import InputError

BODY_FRAME = "base_link"
# Optical axes (x right, y down, z ahead) in a body frame (x ahead, y left, z up).
OPTICAL_TO_BODY = np.array([[0, 0, 1, 0], [-1, 0, 0, 0], [0, -1, 0, 0], [0, 0, 0, 1]], float)
ROTATION_TOLERANCE = 0.02  # how far the entries of a typed or rounded rotation may be from a true one


def rigid(rotation: np.ndarray, translation: Sequence[float] | np.ndarray = (0, 0, 0)) -> np.ndarray:
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = rotation, translation
    return pose


def checked_rigid(matrix: np.ndarray | None, name: str, size: int) -> np.ndarray | None:
    """A copy of a 4x4 pose or a 3x3 rotation, without the rounding that would add up. None if it is not finite."""
    if matrix is None:
        return None
    matrix = np.array(matrix, float)
    if matrix.shape != (size, size):
        raise InputError(f"{name} must be a {size}x{size} matrix, not one of shape {matrix.shape}")
    if not np.isfinite(matrix).all():
        return None
    left, scales, right = np.linalg.svd(matrix[:3, :3])
    error = max(abs(scales - 1).max(), abs(matrix[3:, :3]).sum())
    if error > ROTATION_TOLERANCE or cv2.determinant(matrix[:3, :3]) < 0:
        raise InputError(f"{name} must be rigid: a rotation, with any translation in the last column")
    return rigid(left @ right, matrix[:3, 3]) if size == 4 else left @ right


def from_quaternion(xyzw: Sequence[float], translation: Sequence[float] = (0, 0, 0)) -> np.ndarray:
    """Through OpenCV, as is the way back: importing SciPy's `Rotation` would add 0.1 s to each node's start."""
    *axis, w = xyzw
    sine = math.hypot(*axis)
    return rigid(turned(np.multiply(axis, 2 * math.atan2(sine, w) / sine if sine else 0)), translation)


def to_quaternion(pose: np.ndarray) -> np.ndarray:
    """x, y, z, w."""
    half = _rotation_vector(pose[:3, :3]) / 2
    angle = math.hypot(*half)
    return np.array([*half * (math.sin(angle) / angle if angle else 1), math.cos(angle)])


def inverse(pose: np.ndarray) -> np.ndarray:
    return rigid(pose[:3, :3].T, -pose[:3, :3].T @ pose[:3, 3])


def turned(rotation_vector: Sequence[float] | np.ndarray) -> np.ndarray:
    """The 3x3 rotation about this axis by its length in radians."""
    return cv2.Rodrigues(np.asarray(rotation_vector, float))[0]


def between(first: np.ndarray, second: np.ndarray, share: float) -> np.ndarray:
    """The pose `share` of the way from `first` to `second`; past 1 it extrapolates."""
    turn = _rotation_vector(first[:3, :3].T @ second[:3, :3])
    return rigid(first[:3, :3] @ turned(share * turn), first[:3, 3] + share * (second[:3, 3] - first[:3, 3]))


def turn_angle(pose: np.ndarray) -> float:
    """The radians that a 3x3 or 4x4 matrix turns by."""
    return math.acos(min(max((pose[0, 0] + pose[1, 1] + pose[2, 2] - 1) / 2, -1), 1))


def from_angles(roll: float, pitch: float, yaw: float, translation: Sequence[float] | np.ndarray) -> np.ndarray:
    """Radians about the fixed x, y and z axes in turn, as in REP 103."""
    return rigid(pan_tilt(yaw, pitch)[:3, :3] @ turned((roll, 0, 0)), translation)


def pan_tilt(pan: float, tilt: float) -> np.ndarray:
    """A head's body frame in its base: +pan turns left about z, then +tilt looks down about y. Radians."""
    return rigid(turned((0, 0, pan)) @ turned((0, tilt, 0)))


def _rotation_vector(rotation: np.ndarray) -> np.ndarray:
    return cv2.Rodrigues(np.asarray(rotation, float))[0].ravel()
