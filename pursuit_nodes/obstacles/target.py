"""The target's place and velocity. Its size in the picture gives its range, once its true size has been measured."""

import math
from dataclasses import dataclass

import numpy as np

from pursuit_nodes.geometry.camera import Camera
from pursuit_nodes.obstacles.boxes import Outline, Sighting
from pursuit_nodes.obstacles.ranging import Depth, MapSampler, foot_depth, standing_depth

LEAST_CONFIDENCE = 0.2  # of a box that is a measurement
MAX_GAP_S, SIZE_MEMORY_S = 0.6, 3.0  # without one, after which the place is unknown, and then the size
SAME_TARGET_SIZES, SAME_TARGET_LOG_SIZE = 1.5, 0.4  # a box that jumps by more is another target's
SIZE_DRIFT_PER_SQRT_S, MAX_DRIFT_ERROR = 0.06, 0.15  # of the box against the target, relative
ERROR_PERSISTENCE_S = 0.4  # the maps within it are no independent measurements
MAX_SIZE_ERROR, STATED_SIZE_ERROR = 0.25, 0.08
CONTRADICTION_SHARE = 0.7  # a measurement this much nearer than another refutes it
MAX_INNOVATION_SIGMAS = 2.0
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


class TargetSize:
    """A Kalman filter on the logarithm of the target's height, as its box has it."""

    def __init__(self) -> None:
        self._log_height, self._variance, self._flies = 0.0, math.inf, False

    def update(self, elapsed: float, angle: float, foot: Depth | None, standing: Depth | None) -> None:
        """`angle` is the box's height over its depth."""
        if self._variance < MAX_DRIFT_ERROR**2:
            self._variance += SIZE_DRIFT_PER_SQRT_S**2 * elapsed
        if foot and standing:
            self._flies = standing.value < CONTRADICTION_SHARE * foot.value
        # Each errs on the far side: the foot for what flies, and the box's depth for what moves along with the camera.
        if found := min(filter(None, (None if self._flies else foot, standing)), default=None):
            self._measure(elapsed, math.log(found.value * angle), found.error**2, bounded=foot is not None)

    def height(self, stated: float) -> tuple[float, float] | None:
        """With its relative error. A `stated` height holds unless the measured one is clearly less."""
        measured, error = math.exp(self._log_height), math.sqrt(self._variance)
        known = error <= MAX_SIZE_ERROR
        if stated and not (known and measured < CONTRADICTION_SHARE * stated):
            return stated, STATED_SIZE_ERROR
        return (measured, error) if known else None

    def _measure(self, elapsed: float, log_height: float, variance: float, bounded: bool) -> None:
        """One that no foot has `bounded` cannot raise the height far."""
        if self._variance == math.inf:
            self._log_height, self._variance = log_height, variance
            return
        innovation, limit = log_height - self._log_height, MAX_INNOVATION_SIGMAS * math.sqrt(self._variance + variance)
        if bounded or innovation < limit:
            weight = self._variance * min(elapsed / ERROR_PERSISTENCE_S, 1)
            gain = weight / (weight + variance)
            self._log_height += gain * min(innovation, limit)
            self._variance *= 1 - gain


class TargetLocator:
    """A constant-velocity Kalman filter in the world. Lengths are in the depth's unit."""

    _state: np.ndarray | None

    def __init__(self) -> None:
        self._stamp = self._seen_at = -math.inf
        self._forget()

    def update(
        self,
        stamp: float,
        sighting: Sighting | None,
        camera: Camera,
        seen: MapSampler,
        pose: np.ndarray,
        up: np.ndarray,
        stated_height: float = 0.0,
    ) -> TargetState | None:
        """`camera` is the box's; `pose` is 4x4, optical frame to the world in which `up` (3,) is given."""
        elapsed, self._stamp = stamp - self._stamp, stamp
        if elapsed < 0 or stamp - self._seen_at > SIZE_MEMORY_S:
            self._forget()
        if sighting is None or stamp - self._seen_at > MAX_GAP_S:
            self._state = None
        if self._state is not None:
            self._predict(self._state, elapsed)
        if sighting and sighting.confidence >= LEAST_CONFIDENCE:
            angle = self._follow(box := Outline(sighting.box, camera), pose[:3, :3])
            if angle:
                self._size.update(elapsed, angle, foot_depth(box, seen, up @ pose[:3, :3]), standing_depth(box, seen))
            if angle and (height := self._size.height(stated_height)):
                self._size_error = height[1]
                self._correct(pose[:3, :3] @ box.centre * height[0] / angle, pose[:3, 3])
            else:
                self._state = None
            self._seen_at = stamp
        return None if self._state is None else self._described(self._state, pose)

    def _forget(self) -> None:
        self._size, self._size_error, self._aspect = TargetSize(), 0.0, 0.0
        self._last: tuple[np.ndarray, np.ndarray] | None = None
        self._state = None

    def _follow(self, box: Outline, rotation: np.ndarray) -> float:
        """The box's height over its depth, by its width where the picture cuts it; 0 if neither tells."""
        direction = rotation @ box.centre / np.linalg.norm(box.centre)
        if self._last is not None:
            moved, grown = math.dist(direction, self._last[0]) / box.size.max(), np.log(box.size / self._last[1])
            if moved > SAME_TARGET_SIZES or np.abs(grown).max() > SAME_TARGET_LOG_SIZE:
                self._forget()
        self._last = direction, box.size
        width, height = box.size.tolist()
        if box.whole.all():
            self._aspect += (0.1 if self._aspect else 1) * (height / width - self._aspect)
        # A cut box is too small, so the larger estimate is the better one, and the safer.
        return height if box.whole[1] else max(height, width * self._aspect) * bool(self._aspect)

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
