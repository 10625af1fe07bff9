"""TUM pose files: `time x y z qx qy qz qw` on each line, the optical frame in the world, metres."""

from pathlib import Path

import numpy as np

from pursuit_nodes.errors import InputError
from pursuit_nodes.geometry.frame_info import Header
from pursuit_nodes.geometry.poses import from_quaternion, to_quaternion
from pursuit_nodes.interfaces import Fields, xyz
from pursuit_nodes.recordings.number_rows import read_rows


def read_poses(path: Path) -> tuple[np.ndarray, list[np.ndarray]]:
    """Stamps (n,) in seconds, rising, and their 4x4 poses."""
    rows = []
    for number, row in read_rows(path, "time x y z qx qy qz qw"):
        if not np.isfinite(row).all() or abs(np.linalg.norm(row[4:]) - 1) > 0.05:
            raise InputError(f"{path}, line {number}: the numbers must be finite and `qx qy qz qw` of length 1")
        rows.append(row)
    rows.sort()
    return np.array([row[0] for row in rows]), [from_quaternion(row[4:], row[1:4]) for row in rows]


def odometry_fields(header: Header, child: str, pose: np.ndarray) -> Fields:
    """An Odometry with this 4x4 pose."""
    placed = {"position": xyz(pose[:3, 3]), "orientation": xyz(to_quaternion(pose))}
    return {"header": header, "child_frame_id": child, "pose": {"pose": placed}}
