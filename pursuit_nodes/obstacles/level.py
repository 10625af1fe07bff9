"""The level body frame (x ahead, y left, z up, without roll or pitch), and how it moves."""

import math
from dataclasses import dataclass

import numpy as np

from pursuit_nodes.geometry.pose_buffer import PoseBuffer
from pursuit_nodes.geometry.poses import inverse, rigid

LEVELLING_S = 10.0  # over which a vehicle is level on average
VELOCITY_SPAN_S = 0.15


@dataclass(frozen=True)
class Level:
    """`pose` is 4x4, level frame to world. `velocity` (3,) is along the level frame's axes; `yaw_rate` is in rad/s."""

    pose: np.ndarray
    velocity: np.ndarray
    yaw_rate: float


class Leveller:
    def __init__(self) -> None:
        self._up: np.ndarray | None = None
        self._poses = PoseBuffer()

    def update(self, stamp: float, body: np.ndarray, upright_world: bool) -> Level:
        """`body` is 4x4, in a world whose z is up only if it is an `upright_world`."""
        share = min(abs(stamp - self._poses.newest) / LEVELLING_S, 1)
        up = body[:3, 2] if self._up is None else self._up + share * (body[:3, 2] - self._up)
        self._up = up = np.array([0, 0, 1.0]) if upright_world else up / np.linalg.norm(up)
        # From the body's y, which stays level however far the nose dips.
        (ux, uy, uz), left = up, body[:3, 1]
        crossing = np.array([[0, -uz, uy], [uz, 0, -ux], [-uy, ux, 0]])
        ahead = -crossing @ left
        ahead /= np.linalg.norm(ahead) or 1
        pose = rigid(np.column_stack([ahead, crossing @ ahead, up]), body[:3, 3])
        self._poses.add(stamp, pose)
        earlier = self._poses.at(stamp - VELOCITY_SPAN_S)
        was = np.eye(4) if earlier is None else inverse(pose) @ earlier
        return Level(pose, -was[:3, 3] / VELOCITY_SPAN_S, -math.atan2(was[1, 0], was[0, 0]) / VELOCITY_SPAN_S)
