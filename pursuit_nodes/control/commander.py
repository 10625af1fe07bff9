"""Gaze rates in, commands that a head can safely obey out."""

import math
from dataclasses import dataclass

from pursuit_nodes.control.joint import Joint, PositionJoint, SpeedSettings, VelocityJoint, clamp
from pursuit_nodes.errors import InputError
from pursuit_nodes.geometry.joints import JointSettings
from pursuit_nodes.settings import Settings, setting

STEP_PERIOD = 0.02  # seconds between the timer's calls of `Commander.step`
BRAKING_TIME = 0.1  # seconds that a stop from full speed may take, whatever the acceleration limit
STOP_MARGIN = 0.05  # seconds: one step of the timer, and the way from an image to its twist
STATE_LIFE = 1.0  # seconds after which the tracker's last state no longer counts
REST_AFTER = 1.0  # seconds of standing still without a target, after which no more is sent
LOSS_PATIENCE = 1.0  # seconds for which a lost target may come back before the head searches or goes home
ROAMING_SPEED = 0.4  # rad/s while searching or going home
HOMING_GAIN = 2.0  # 1/s
AT_HOME = 0.005  # rad
SWEEP_MARGIN = 0.05  # rad short of an end stop at which a sweep turns
FIRST_SWEEP = 0.4  # rad to each side of where the target was lost; each sweep is this much wider


@dataclass(frozen=True)
class ModeSettings(Settings):
    mode: str = setting("position", "What the head is sent", choices=("position", "velocity"))


@dataclass(frozen=True)
class CommanderSettings(ModeSettings, JointSettings, SpeedSettings):
    """Angles are as the driver counts them, so they can be copied from its description."""

    pan_limits: tuple[float, float] = setting((-1.5, 1.5), "Lowest and highest pan, rad", -100, 100)
    tilt_limits: tuple[float, float] = setting((-0.8, 0.8), "Lowest and highest tilt, rad", -math.pi, math.pi)
    pan_travel: str = setting(
        "limited",
        "An endless pan joint is `continuous`, or `wrapped` if its driver wants angles within half a turn",
        choices=("limited", "continuous", "wrapped"),
    )
    deadband: float = setting(0.0, "Slower rates than this count as zero, rad/s", 0, 1)
    max_command_rate: float = setting(0.0, "Most commands a second, 0 for no cap. A stop is never held back", 0, 1000)
    on_loss: str = setting("hold", "What the head does when the target is lost", choices=("hold", "search", "home"))
    home: tuple[float, float] = setting((0.0, 0.0), "Pan and tilt to go home to, rad", -100, 100)
    starts_at_home: bool = setting(False, "For a head without joint states: it is known to stand at `home` at first")
    stop_time: float = setting(0.2, "Motion has stopped this long after the last image or the target's loss, s", 0.2, 2)

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("pan_limits", "tilt_limits"):
            low, high = getattr(self, name)
            if low > high:
                raise InputError(f"{name} must give the lower limit first, not {low:g}, {high:g}")


@dataclass(frozen=True)
class HeadCommand:
    """Pan and tilt in the driver's signs, rad and rad/s. Send the pair that the mode names."""

    positions: tuple[float, float]
    velocities: tuple[float, float]


class Commander:
    """Call `step` after each twist and every `STEP_PERIOD`. All times are seconds on one steady clock."""

    def __init__(self, settings: CommanderSettings | None = None) -> None:
        self.settings = settings = settings or CommanderSettings()
        self._scales = settings.scales
        self._interval = 1 / settings.max_command_rate if settings.max_command_rate else 0.0
        hold = self._interval + 2.5 * STEP_PERIOD
        pan_limits = settings.pan_limits if settings.pan_travel == "limited" else (-math.inf, math.inf)
        kind = PositionJoint if settings.mode == "position" else VelocityJoint
        self._joints: list[Joint] = [
            kind(ends, settings, hold, clamp(home, *ends) if settings.starts_at_home else None)
            for ends, home in zip((pan_limits, settings.tilt_limits), settings.home, strict=True)
        ]
        self._asked = [0.0, 0.0]
        self._has_target = True  # so that twists alone are obeyed
        self._lost_at: float | None = None
        self._sweep = (0.0, FIRST_SWEEP)  # its centre, and its signed reach
        self._engaged_at = -math.inf  # the last twist while there was a target or a place to go
        self._driven_at = -math.inf  # the last of those that asked for motion
        self._stepped_at = self._state_at = -math.inf
        self._stopped = False

    @property
    def measured(self) -> tuple[float, float] | None:
        """The last joint state in REP 103 signs, unwrapped: for `Follower.observe_head`."""
        pan, tilt = (joint.measured for joint in self._joints)
        return None if pan is None or tilt is None else (pan * self._scales[0], tilt * self._scales[1])

    @property
    def commanded(self) -> tuple[float, float]:
        """Where the commands so far lead, in REP 103 signs, unwrapped: for `Follower.observe_command`."""
        return self._joints[0].angle * self._scales[0], self._joints[1].angle * self._scales[1]

    def observe_head(self, now: float, pan: float, tilt: float) -> None:
        """A joint state, in the driver's signs."""
        if not all(map(math.isfinite, (now, pan, tilt))):
            return
        before = self._joints[0].measured
        if self.settings.pan_travel != "limited" and before is not None:
            pan = before + math.remainder(pan - before, math.tau)
        for joint, angle in zip(self._joints, (pan, tilt), strict=True):
            joint.observe(now, angle)

    def observe_rate(self, now: float, pan_rate: float, tilt_rate: float) -> None:
        """A gaze twist, rad/s in REP 103 signs. One that is not finite asks for a stop."""
        rates = (pan_rate, tilt_rate) if math.isfinite(pan_rate + tilt_rate) else (0.0, 0.0)
        self._asked = [
            rate / scale if abs(rate) > self.settings.deadband else 0.0
            for scale, rate in zip(self._scales, rates, strict=True)
        ]
        if abs(now - self._state_at) > STATE_LIFE:
            self._has_target, self._lost_at = True, None
        if math.isfinite(now) and (self._has_target or self._roams(now)):
            self._engaged_at = now
            if any(self._asked) or self._roams(now):
                self._driven_at, self._stopped = now, False

    def observe_state(self, now: float, state: str) -> None:
        """The tracker's state. A released target (idle) is not a lost one."""
        self._has_target, self._state_at = state in ("pursuing", "coasting"), now
        if state not in ("searching", "lost"):
            self._lost_at = None
        elif self._lost_at is None:
            pan = self._joints[0]
            self._lost_at, self._sweep = now, (pan.position, math.copysign(FIRST_SWEEP, pan.rate))

    def step(self, now: float) -> HeadCommand | None:
        """The command to send now, if any."""
        if not self._ready or not math.isfinite(now):
            return None
        elapsed = now - self._stepped_at
        if elapsed < 0 or now < self._engaged_at:
            self._stepped_at, self._engaged_at = now, min(self._engaged_at, now)
            return self.stop(now)
        was_resting = self._joints[0].resting
        speed = max(abs(joint.rate) for joint in self._joints)
        resting = not speed and now - self._engaged_at > self.settings.stop_time + REST_AFTER
        for joint in self._joints:
            joint.resting = resting
        ceiling, wanted = self._watchdog_speed(now), self._wanted_rates(now)
        stopping = speed > ceiling or (speed and not any(wanted))
        if resting or (elapsed < self._interval and not stopping):
            return None
        for joint, rate in zip(self._joints, wanted, strict=True):
            joint.move(now, min(elapsed, STEP_PERIOD) if was_resting else elapsed, rate, ceiling)
        self._stepped_at = now
        return self._command()

    def stop(self, now: float) -> HeadCommand | None:
        """Stop at once, for a shutdown or a disable. The next twist starts the motion again."""
        self._stopped = True
        for joint in self._joints:
            joint.rate = 0.0
        return None if self.settings.mode == "position" and self._joints[0].resting else self._command()

    @property
    def _ready(self) -> bool:
        placed = (joint.known and not (joint.resting and joint.suspect is not None) for joint in self._joints)
        return self.settings.mode == "velocity" or all(placed)

    def _watchdog_speed(self, now: float) -> float:
        """The speed from which the head still stops in time if it is given nothing more to do."""
        settings = self.settings
        left = self._driven_at + settings.stop_time - STOP_MARGIN - now
        deceleration = max(settings.max_acceleration, settings.max_speed / BRAKING_TIME)
        return 0.0 if self._stopped else deceleration * max(left, 0.0)

    def _roams(self, now: float) -> bool:
        return self.settings.on_loss != "hold" and self._lost_at is not None and now - self._lost_at > LOSS_PATIENCE

    def _wanted_rates(self, now: float) -> list[float]:
        if not self._roams(now):
            return self._asked if self._has_target else [0.0, 0.0]
        if self.settings.on_loss == "search":
            return [self._sweep_rate(), 0.0]
        gaps = [
            clamp(home, joint.low, joint.high) - joint.position
            for joint, home in zip(self._joints, self.settings.home, strict=True)
        ]
        if self.settings.pan_travel != "limited":
            gaps[0] = math.remainder(gaps[0], math.tau)
        return [clamp(HOMING_GAIN * gap, -ROAMING_SPEED, ROAMING_SPEED) if abs(gap) > AT_HOME else 0.0 for gap in gaps]

    def _sweep_rate(self) -> float:
        """Pan to and fro in widening sweeps, first in the direction in which the target went."""
        pan, (centre, reach) = self._joints[0], self._sweep
        turn = clamp(centre + reach, pan.low + SWEEP_MARGIN, pan.high - SWEEP_MARGIN)
        if (turn - pan.position) * reach <= 0:
            reach = -math.copysign(min(abs(reach) + FIRST_SWEEP, math.pi), reach)
            self._sweep = (centre, reach)
        return math.copysign(ROAMING_SPEED, reach)

    def _command(self) -> HeadCommand:
        pan, tilt = self._joints
        pan_angle = math.remainder(pan.position, math.tau) if self.settings.pan_travel == "wrapped" else pan.position
        return HeadCommand((pan_angle, tilt.position), (pan.rate, tilt.rate))
