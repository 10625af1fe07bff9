"""Rigid transforms as 4x4 matrices, and the frames of REP 103."""

from collections.abc import Sequence

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

# Optical axes (x right, y down, z ahead) in a body frame (x ahead, y left, z up).
OPTICAL_TO_BODY = np.array([[0, 0, 1, 0], [-1, 0, 0, 0], [0, -1, 0, 0], [0, 0, 0, 1]], float)


def rigid(rotation: np.ndarray, translation: Sequence[float] | np.ndarray = (0, 0, 0)) -> np.ndarray:
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = rotation, translation
    return pose


def from_quaternion(xyzw: Sequence[float], translation: Sequence[float] = (0, 0, 0)) -> np.ndarray:
    return rigid(Rotation.from_quat(xyzw).as_matrix(), translation)


def to_quaternion(pose: np.ndarray) -> np.ndarray:
    """x, y, z, w."""
    return Rotation.from_matrix(pose[:3, :3]).as_quat()


def inverse(pose: np.ndarray) -> np.ndarray:
    return rigid(pose[:3, :3].T, -pose[:3, :3].T @ pose[:3, 3])


def turned(rotation_vector: Sequence[float] | np.ndarray) -> np.ndarray:
    """The 3x3 rotation about this axis by its length in radians."""
    return cv2.Rodrigues(np.asarray(rotation_vector, float))[0]


def between(first: np.ndarray, second: np.ndarray, share: float) -> np.ndarray:
    """The pose `share` of the way from `first` to `second`; past 1 it extrapolates."""
    turn = cv2.Rodrigues(first[:3, :3].T @ second[:3, :3])[0].ravel()
    return rigid(first[:3, :3] @ turned(share * turn), first[:3, 3] + share * (second[:3, 3] - first[:3, 3]))


def pan_tilt(pan: float, tilt: float) -> np.ndarray:
    """A head's body frame in its base: +pan turns left about z, then +tilt looks down about y. Radians."""
    return rigid(turned((0, 0, pan)) @ turned((0, tilt, 0)))
