"""The level body frame (x ahead, y left, z up, without roll or pitch), how it moves, and when its odometry jumps."""

import math
from collections import deque
from dataclasses import dataclass, replace

import numpy as np

from pursuit_nodes.geometry.poses import inverse, rigid

LEVELLING_S = 10.0  # over which a vehicle is level on average
VELOCITY_SPAN_S = 0.15
# A pose has jumped if it misses the one expected by more than the first, and what the second can add in the time.
JUMP_M, JUMP_M_PER_S2 = 0.5, 10.0
JUMP_RAD, JUMP_RAD_PER_S2 = 0.2, 25.0


@dataclass(frozen=True)
class Level:
    """`pose` is 4x4, level frame to world. `velocity` (3,) is along the level frame's axes; `yaw_rate` is in rad/s.

    `jumps` counts those of the odometry or of time. Places in the world compare only between two of them.
    """

    pose: np.ndarray
    velocity: np.ndarray
    yaw_rate: float
    jumps: int


def heading_of(body: np.ndarray) -> float:
    """The yaw of a body (4x4) in a z-up world, by its y axis, which stays level however far the nose dips."""
    return math.atan2(-body[0, 1], body[1, 1])


class Leveller:
    def __init__(self) -> None:
        self._up: np.ndarray | None = None
        self._recent: deque[tuple[float, np.ndarray]] = deque(maxlen=64)
        self._level, self._jumped = Level(np.eye(4), np.zeros(3), 0.0, 0), False

    def update(self, stamp: float, body: np.ndarray, upright_world: bool) -> Level:
        """`body` is 4x4, in a world whose z is up only if it is an `upright_world`."""
        last, elapsed = self._level, stamp - self._recent[-1][0] if self._recent else math.inf
        pose = self._levelled(body, min(abs(elapsed) / LEVELLING_S, 1), upright_world)
        back = inverse(pose)
        jumped = elapsed < 0 or (elapsed < math.inf and self._has_jumped(back @ last.pose, elapsed))
        # The velocity outlasts one jump. After two in a row, it is what was wrong.
        if elapsed < 0 or (jumped and not self._jumped):
            self._recent.clear()
        self._jumped, self._level = jumped, replace(last, pose=pose, jumps=last.jumps + jumped)
        while len(self._recent) > 1 and stamp - self._recent[1][0] >= VELOCITY_SPAN_S:
            self._recent.popleft()
        if self._recent and (span := stamp - self._recent[0][0]) > 0:
            was = back @ self._recent[0][1]
            self._level = replace(self._level, velocity=-was[:3, 3] / span, yaw_rate=-heading_of(was) / span)
        self._recent.append((stamp, pose))
        return self._level

    def _levelled(self, body: np.ndarray, share: float, upright_world: bool) -> np.ndarray:
        up = body[:3, 2] if self._up is None else self._up + share * (body[:3, 2] - self._up)
        self._up = ux, uy, uz = np.array([0, 0, 1.0]) if upright_world else up / np.linalg.norm(up)
        crossing = np.array([[0, -uz, uy], [uz, 0, -ux], [-uy, ux, 0]])
        ahead = -crossing @ body[:3, 1]
        ahead /= np.linalg.norm(ahead) or 1
        return rigid(np.column_stack([ahead, crossing @ ahead, (ux, uy, uz)]), body[:3, 3])

    def _has_jumped(self, was: np.ndarray, elapsed: float) -> bool:
        """`was` is the last pose in the present one."""
        shift = math.hypot(*was[:3, 3] + self._level.velocity * elapsed)
        turn = abs(heading_of(was) + self._level.yaw_rate * elapsed)
        return shift > JUMP_M + JUMP_M_PER_S2 * elapsed**2 or turn > JUMP_RAD + JUMP_RAD_PER_S2 * elapsed**2
