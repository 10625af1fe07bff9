"""What the head does by itself once the target is lost: search for it, or go home."""

import math

from pursuit_nodes.control.joint import Joint, clamp
from pursuit_nodes.control.settings import CommanderSettings

LOSS_TIMEOUT_S = 1.0  # in which a lost target may come back by itself
ROAMING_RAD_S = 0.4
HOMING_GAIN_PER_S = 2.0
AT_HOME_RAD = 0.005
SWEEP_MARGIN_RAD = 0.05  # short of an end stop, where a sweep turns
SWEEP_STEP_RAD = 0.4  # the first sweep's reach to each side; each further one is this much wider


class Roaming:
    """`joints` are pan and tilt."""

    def __init__(self, joints: list[Joint]) -> None:
        self._joints = joints
        self._lost_at: float | None = None
        self._centre, self._reach = 0.0, SWEEP_STEP_RAD

    def observe_state(self, now: float, state: str) -> None:
        """A released target (idle) is not a lost one."""
        if state not in ("searching", "lost"):
            self._lost_at = None
        elif self._lost_at is None:
            pan = self._joints[0]
            self._lost_at, self._centre, self._reach = now, pan.position, math.copysign(SWEEP_STEP_RAD, pan.rate)

    def active(self, now: float, settings: CommanderSettings) -> bool:
        return settings.on_loss != "hold" and self._lost_at is not None and now - self._lost_at > LOSS_TIMEOUT_S

    def rates(self, settings: CommanderSettings) -> list[float]:
        """Of pan and tilt, rad/s in the driver's signs."""
        if settings.on_loss == "search":
            return [self._sweep_rate(), 0.0]
        gaps = [
            clamp(home, joint.low, joint.high) - joint.position
            for joint, home in zip(self._joints, settings.home, strict=True)
        ]
        if settings.pan_travel != "limited":
            gaps[0] = math.remainder(gaps[0], math.tau)
        return [
            clamp(HOMING_GAIN_PER_S * gap, -ROAMING_RAD_S, ROAMING_RAD_S) * (abs(gap) > AT_HOME_RAD) for gap in gaps
        ]

    def _sweep_rate(self) -> float:
        """Pan to and fro in widening sweeps, first in the direction in which the target went."""
        pan = self._joints[0]
        turn = clamp(self._centre + self._reach, pan.low + SWEEP_MARGIN_RAD, pan.high - SWEEP_MARGIN_RAD)
        if (turn - pan.position) * self._reach <= 0:
            self._reach = -math.copysign(min(abs(self._reach) + SWEEP_STEP_RAD, math.pi), self._reach)
        return math.copysign(ROAMING_RAD_S, self._reach)
