"""A way through the world as a Path message, at a cost that does not grow with its length."""

import math

import numpy as np

from pursuit_nodes.geometry.frame_info import Header
from pursuit_nodes.interfaces import Fields
from pursuit_nodes.messages.transforms import pose_fields

PATH = "nav_msgs/msg/Path"
MAX_PATH_POSES = 300
SENT_POSES_PER_S = 300  # so a longer path is sent less often


class BoundedPath:
    """Once it is full, each new pose displaces the one that matters least to its shape.

    `due` says whether it is time to send it again. A stamp that runs backward starts it afresh.
    """

    def __init__(self) -> None:
        self.due = False
        self._poses: list[Fields] = []
        self._positions: np.ndarray = np.empty((0, 3))
        self._stamp = self._sent = -math.inf

    def add(self, header: Header, stamp: float, pose: np.ndarray) -> None:
        """`pose` is 4x4, in the header's frame; `stamp` is in seconds."""
        if stamp < self._stamp:
            self._poses, self._positions, self._sent = [], self._positions[:0], -math.inf
        self._poses.append(pose_fields(header, pose))
        self._positions = points = np.vstack([self._positions, pose[:3, 3]])
        if len(points) > MAX_PATH_POSES:
            legs, shortcuts = (np.linalg.norm(points[skip:] - points[:-skip], axis=1) for skip in (1, 2))
            least = 1 + int(np.argmin(legs[1:] + legs[:-1] - shortcuts))
            self._positions = np.delete(points, least, axis=0)
            del self._poses[least]
        self.due = (stamp - self._sent) * SENT_POSES_PER_S >= len(self._poses)
        self._stamp, self._sent = stamp, stamp if self.due else self._sent

    def fields(self) -> Fields:
        """It must not be empty."""
        return {"header": self._poses[-1]["header"], "poses": self._poses}
