"""The target's place and velocity. Its size in the picture gives its range, once its true size has been measured."""

import math
from dataclasses import dataclass

import numpy as np

from pursuit_nodes.geometry.camera import Camera
from pursuit_nodes.obstacles.boxes import Outline, Sighting
from pursuit_nodes.obstacles.level import Level
from pursuit_nodes.obstacles.ranging import MapSampler, foot_depth, standing_depth
from pursuit_nodes.obstacles.target_size import TargetSize

LEAST_CONFIDENCE = 0.2  # of a box that is a measurement
MAX_GAP_S, SIZE_MEMORY_S = 0.6, 3.0  # without one, after which the place is unknown, and then the size
SAME_TARGET_SIZES, SAME_TARGET_LOG_SIZE = 1.5, 0.4  # a box that jumps by more is another target's
BOX_NOISE_SHARES = (0.01, 0.06)  # of the range: across the line of sight, and along it
ACCELERATION_M2_PER_S3 = 0.3  # the spectral density of the target's
FIRST_SPEED_M_PER_S = 1.0
POSITION, COUPLING, VELOCITY = np.diag([1.0, 1, 1, 0, 0, 0]), np.eye(6, k=3), np.diag([0.0, 0, 0, 1, 1, 1])
MOVING_M_PER_S = 0.3
MOVER_WIDTHS, MOVER_DEPTH_SHARES = 1.5, (0.4, 1.3)  # to each side, and of its depth: a map places a mover only so well


@dataclass(frozen=True)
class TargetState:
    """`position` and `velocity` (3,) are in the world, and `covariance` (6, 6) is of both.

    `point` is the position in the optical frame, and `range_error` the standard deviation of its length.
    """

    position: np.ndarray
    velocity: np.ndarray
    covariance: np.ndarray
    point: np.ndarray
    range_error: float


def moving_pixels(target: TargetState, box: Outline, surface: np.ndarray, camera: Camera) -> np.ndarray | bool:
    """Those of a map's `surface` (h, w) that may show a moving target, or where it just was."""
    if math.hypot(*target.velocity) < MOVING_M_PER_S:
        return False
    across = np.abs((np.arange(camera.width) - camera.cx) / camera.fx - box.centre[0])
    near, far = np.multiply(MOVER_DEPTH_SHARES, target.point[2])
    return (across < MOVER_WIDTHS * box.size[0]) & (surface > near) & (surface < far)


class TargetLocator:
    """A constant-velocity Kalman filter in the world. Lengths are in the depth's unit."""

    def __init__(self) -> None:
        self._stamp = self._seen_at = -math.inf
        self._size, self._size_error, self._jumps = TargetSize(), 0.0, 0
        self._last: tuple[np.ndarray, np.ndarray] | None = None  # the box's direction in the world, and its size
        self._state: np.ndarray | None = None

    def update(
        self,
        stamp: float,
        sighting: Sighting | None,
        camera: Camera,
        seen: MapSampler,
        pose: np.ndarray,
        level: Level,
        stated_height: float = 0.0,
    ) -> TargetState | None:
        """`camera` is the box's; `pose` is 4x4, optical frame to world."""
        elapsed, self._stamp = stamp - self._stamp, stamp
        if elapsed < 0 or stamp - self._seen_at > SIZE_MEMORY_S:
            self._size, self._last = TargetSize(), None
        if level.jumps != self._jumps:
            self._jumps, self._state, self._last = level.jumps, None, None
        if sighting is None or stamp - self._seen_at > MAX_GAP_S:
            self._state = None
        if self._state is not None:
            self._predict(self._state, elapsed)
        if sighting and sighting.confidence >= LEAST_CONFIDENCE:
            self._seen_at, box, rotation = stamp, Outline(sighting.box, camera), pose[:3, :3]
            if self._is_another(box, rotation):
                self._size, self._state = TargetSize(), None
            foot, standing = foot_depth(box, seen, level.pose[:3, 2] @ rotation), standing_depth(box, seen)
            velocity = level.pose[:3, :3] @ level.velocity
            if depth := self._size.depth(elapsed, box, foot, standing, velocity, stated_height):
                self._size_error = depth.error
                self._correct(rotation @ box.centre * depth.value, pose[:3, 3])
            else:
                self._state = None
        return None if self._state is None else self._described(self._state, pose)

    def _is_another(self, box: Outline, rotation: np.ndarray) -> bool:
        last, direction = self._last, rotation @ box.centre / np.linalg.norm(box.centre)
        self._last = direction, box.size
        if last is None:
            return False
        moved, grown = math.dist(direction, last[0]) / box.size.max(), np.log(box.size / last[1])
        return bool(moved > SAME_TARGET_SIZES or np.abs(grown).max() > SAME_TARGET_LOG_SIZE)

    def _predict(self, state: np.ndarray, elapsed: float) -> None:
        step = POSITION + VELOCITY + elapsed * COUPLING
        noise = elapsed**3 / 3 * POSITION + elapsed**2 / 2 * (COUPLING + COUPLING.T) + elapsed * VELOCITY
        self._state = step @ state
        self._covariance: np.ndarray = step @ self._covariance @ step.T + ACCELERATION_M2_PER_S3 * noise

    def _correct(self, offset: np.ndarray, origin: np.ndarray) -> None:
        across, along = BOX_NOISE_SHARES
        noise = across**2 * (offset @ offset) * np.eye(3) + along**2 * np.outer(offset, offset)
        if self._state is None:
            self._state, self._covariance = np.r_[origin + offset, 0, 0, 0], FIRST_SPEED_M_PER_S**2 * np.eye(6)
            self._covariance[:3, :3] = noise
            return
        gain = self._covariance[:, :3] @ np.linalg.inv(self._covariance[:3, :3] + noise)
        self._state = self._state + gain @ (origin + offset - self._state[:3])
        self._covariance = self._covariance - gain @ self._covariance[:3]

    def _described(self, state: np.ndarray, pose: np.ndarray) -> TargetState:
        offset, covariance = state[:3] - pose[:3, 3], self._covariance.copy()
        covariance[:3, :3] += self._size_error**2 * np.outer(offset, offset)
        range_error = math.sqrt(offset @ covariance[:3, :3] @ offset / (offset @ offset))
        return TargetState(state[:3], state[3:], covariance, offset @ pose[:3, :3], range_error)
