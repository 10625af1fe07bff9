"""The target's true size, as its box has it, from the depths that are measured now and then."""

import math

import numpy as np

from pursuit_nodes.obstacles.boxes import Outline
from pursuit_nodes.obstacles.ranging import Depth

DRIFT_PER_SQRT_S, MAX_DRIFT_ERROR = 0.06, 0.15  # of the box against the target, relative
ERROR_PERSISTENCE_S = 0.4  # the maps within it are no independent measurements
MAX_ERROR, STATED_ERROR, UNCONFIRMED_ERROR = 0.25, 0.08, 0.5
CONTRADICTION_SHARE = 0.7  # a measurement this much nearer than another refutes it
MAX_INNOVATION_SIGMAS = 2.0
CONFIRMING_SHARE = 0.5  # of the camera's velocity, by which it must have changed
HOVER_DEPTHS_PER_S = 0.01
ASPECT_S = 0.7
MAX_WIDENING = 1.4  # of the box against its height, as by a stride


class TargetSize:
    """A Kalman filter on the logarithm of the height."""

    def __init__(self) -> None:
        self._log_height, self._variance, self._aspect = 0.0, math.inf, 0.0
        self._flies = self._confirmed = False
        self._first_velocity: np.ndarray | None = None

    def depth(
        self,
        elapsed: float,
        box: Outline,
        foot: Depth | None,
        standing: Depth | None,
        velocity: np.ndarray,
        stated: float,
    ) -> Depth | None:
        """Take a frame's measurements, and give the depth that the box's size means; None if that is unknown.

        `velocity` (3,) is the camera's in the world. A `stated` height holds unless the measured one is clearly less.
        """
        if self._variance < MAX_DRIFT_ERROR**2:
            self._variance += DRIFT_PER_SQRT_S**2 * elapsed
        if foot and standing:
            self._flies = standing.value < CONTRADICTION_SHARE * foot.value
        # Each errs on the far side: the foot for what flies, and the box's depth for what moves along with the camera.
        found = min(filter(None, (None if self._flies else foot, standing)), default=None)
        if not (angle := self._angle(box, min(elapsed / ASPECT_S, 1) * bool(found or stated))):
            return None
        if found and self._measure(elapsed, math.log(found.value * angle), found.error**2, bounded=foot is not None):
            self._confirmed |= foot is not None or self._stands(velocity, found.value)
        measured, error = math.exp(self._log_height), math.sqrt(self._variance)
        if stated and not (error <= MAX_ERROR and measured < CONTRADICTION_SHARE * stated):
            return Depth(stated / angle, STATED_ERROR)
        return Depth(measured / angle, error if self._confirmed else UNCONFIRMED_ERROR) if error <= MAX_ERROR else None

    def _angle(self, box: Outline, share: float) -> float:
        """The box's height over its depth. Its width stands in where the picture cuts it, or the target crouches."""
        width, height = box.size.tolist()
        if box.whole.all():
            self._aspect += (share if self._aspect else 1) * (height / width - self._aspect)
        if box.whole[1]:
            return max(height, width * self._aspect / MAX_WIDENING)
        return max(height, width * self._aspect) * bool(self._aspect)

    def _measure(self, elapsed: float, log_height: float, variance: float, bounded: bool) -> bool:
        """Says whether it was taken: one that no foot has `bounded` cannot raise the height far."""
        if self._variance == math.inf:
            self._log_height, self._variance = log_height, variance
            return True
        innovation, limit = log_height - self._log_height, MAX_INNOVATION_SIGMAS * math.sqrt(self._variance + variance)
        if not bounded and innovation > limit:
            return False
        if not self._confirmed and innovation < -limit:
            self._log_height, self._first_velocity = log_height, None
            return True
        weight = self._variance * min(elapsed / ERROR_PERSISTENCE_S, 1)
        gain = weight / (weight + variance)
        self._log_height += gain * min(innovation, limit)
        self._variance *= 1 - gain
        return True

    def _stands(self, velocity: np.ndarray, depth: float) -> bool:
        """What moves along with the camera passes for a still thing farther away, but at only one of its velocities."""
        first = self._first_velocity = velocity if self._first_velocity is None else self._first_velocity
        speed = max(math.hypot(*first), math.hypot(*velocity))
        return speed < HOVER_DEPTHS_PER_S * depth or math.dist(first, velocity) > CONFIRMING_SHARE * speed
