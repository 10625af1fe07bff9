"""Poses as messages."""

import numpy as np

from pursuit_nodes.geometry.frame_info import Header
from pursuit_nodes.geometry.poses import to_quaternion
from pursuit_nodes.interfaces import Fields, xyz


def pose_fields(header: Header, pose: np.ndarray) -> Fields:
    """A PoseStamped."""
    return {"header": header, "pose": {"position": xyz(pose[:3, 3]), "orientation": xyz(to_quaternion(pose))}}


def tf_fields(nanoseconds: int, links: list[tuple[str, str, np.ndarray]]) -> Fields:
    """Each link is a parent, a child and the child's 4x4 pose."""
    transforms = [
        {
            "header": Header(nanoseconds, parent),
            "child_frame_id": child,
            "transform": {"translation": xyz(pose[:3, 3]), "rotation": xyz(to_quaternion(pose))},
        }
        for parent, child, pose in links
    ]
    return {"transforms": transforms}
