"""Gaze rates in, commands that a head can safely obey out."""

import math
from dataclasses import dataclass

from pursuit_nodes.control.joint import CREEP_RAD_S, Fault, Joint, clamp
from pursuit_nodes.control.position_joint import PositionJoint
from pursuit_nodes.control.roaming import Roaming
from pursuit_nodes.control.settings import CommanderSettings
from pursuit_nodes.control.velocity_joint import VelocityJoint

STEP_PERIOD_S = 0.02  # between the timer's calls of `Commander.step`
BRAKING_S = 0.1  # that a stop from full speed may take, whatever the acceleration limit
STOP_MARGIN_S = 0.05  # one step of the timer, and the way from an image to its twist
STATE_TIMEOUT_S = 1.0  # after which the tracker's last state no longer counts
REST_AFTER_S = 1.0  # of standing still without a target, after which no more is sent


@dataclass(frozen=True)
class HeadCommand:
    """Pan and tilt in the driver's signs, rad and rad/s. Send the pair that the mode names."""

    positions: tuple[float, float]
    velocities: tuple[float, float]


class Commander:
    """Call `step` after each twist and every `STEP_PERIOD_S`. All times are seconds on one steady clock."""

    def __init__(self, settings: CommanderSettings | None = None) -> None:
        self.settings = settings or CommanderSettings()
        kind = PositionJoint if self.settings.mode == "position" else VelocityJoint
        self.joints: list[Joint] = [kind(), kind()]
        self._roaming = Roaming(self.joints)
        self._twist = (0.0, 0.0)
        self._has_target = True  # so that twists alone are obeyed
        self._engaged_at = -math.inf  # the last twist while there was a target or a place to go
        self._driven_at = -math.inf  # the last of those that asked for motion
        self._faultless_at = self._stepped_at = self._state_at = -math.inf
        self.configure(self.settings)

    def configure(self, settings: CommanderSettings) -> None:
        """Take new settings of the same mode. The head's position and speed are kept."""
        before, self.settings = self.settings, settings
        self._interval = 1 / settings.max_command_rate if settings.max_command_rate else 0.0
        for joint, ends, home in zip(self.joints, settings.ranges, settings.home, strict=True):
            joint.configure(settings, ends, self._interval + 2.5 * STEP_PERIOD_S)
            if (before.names, before.pan_travel) != (settings.names, settings.pan_travel):
                joint.forget_joint_states()  # they are now counted another way
            if settings.starts_at_home:
                joint.start_at(clamp(home, *ends))

    def measured(self, now: float) -> tuple[float, float] | None:
        """The last joint state in REP 103's signs, unwrapped; None if it is unknown."""
        pan, tilt = (None if joint.feedback.disputed(now) else joint.feedback.angle for joint in self.joints)
        return None if pan is None or tilt is None else self._in_rep_103(pan, tilt)

    @property
    def commanded(self) -> tuple[float, float]:
        """Where the commands so far lead, in REP 103's signs, unwrapped."""
        return self._in_rep_103(*(joint.angle for joint in self.joints))

    def observe_head(self, now: float, pan: float, tilt: float, publishers: int = 1) -> None:
        """A joint state in the driver's signs, NaN for a joint that it leaves out, from one of so many publishers."""
        for joint, angle in zip(self.joints, (pan, tilt), strict=True):
            if math.isfinite(now + angle):
                joint.observe(now, angle, publishers)

    def observe_rate(self, now: float, pan_rate: float, tilt_rate: float) -> None:
        """A gaze twist, rad/s in REP 103's signs. One that is not finite asks for a stop."""
        self._twist = (pan_rate, tilt_rate) if math.isfinite(pan_rate + tilt_rate) else (0.0, 0.0)
        if abs(now - self._state_at) > STATE_TIMEOUT_S:
            self._has_target = True
            self._roaming.observe_state(now, "idle")
        roams = self._roaming.active(now, self.settings)
        if math.isfinite(now) and (self._has_target or roams):
            self._engaged_at = now
            if roams or any(self._asked_rates()):
                self._driven_at = now

    def observe_state(self, now: float, state: str) -> None:
        """The tracker's state."""
        self._has_target, self._state_at = state in ("pursuing", "coasting"), now
        self._roaming.observe_state(now, state)

    def step(self, now: float) -> HeadCommand | None:
        """The command to send now, if any."""
        if not math.isfinite(now):
            return None
        elapsed = now - self._stepped_at
        if elapsed < 0 or now < self._engaged_at:
            self._stepped_at, self._engaged_at = now, min(self._engaged_at, now)
            return self.stop(now)
        was_resting = self.joints[0].resting
        speed = max(abs(joint.rate) for joint in self.joints)
        resting = not speed and now - self._engaged_at > self.settings.stop_time + REST_AFTER_S
        if not self._placed(now):
            speed, resting = 0.0, True
        for joint in self.joints:
            joint.resting, joint.rate = resting, 0.0 if resting else joint.rate
        wanted, ceiling = self._allowed(now)
        stopping = speed > ceiling or speed > self.settings.max_speed or (speed and not any(wanted))
        if resting or (elapsed < self._interval and not stopping):
            return None
        return self._move(now, min(elapsed, STEP_PERIOD_S) if was_resting else elapsed, wanted, ceiling)

    def stop(self, now: float) -> HeadCommand | None:
        """Stop at once, for a shutdown, a disable or a reset. The next twist starts the motion again."""
        self._driven_at = -math.inf
        if self.settings.mode == "position" and (self.joints[0].resting or not self._placed(now)):
            return None
        return self._move(now, 0.0, [0.0, 0.0], 0.0)

    def _placed(self, now: float) -> bool:
        """No position is commanded to a head that may be somewhere else."""
        return all(joint.placed(now) for joint in self.joints if isinstance(joint, PositionJoint))

    def _allowed(self, now: float) -> tuple[list[float], float]:
        """The rates to aim for, and the speed from which the head still stops in time."""
        settings = self.settings
        wanted = self._roaming.rates(settings) if self._roaming.active(now, settings) else self._asked_rates()
        deceleration = max(settings.max_acceleration, settings.max_speed / BRAKING_S)
        ceiling = deceleration * max(self._driven_at + settings.stop_time - STOP_MARGIN_S - now, 0.0)
        faults = {joint.fault(now) for joint in self.joints} - {None}
        if not faults:
            self._faultless_at = now
            return wanted, ceiling
        retries = [0.0, 0.0]
        if faults == {Fault.STUCK} and any(wanted):
            retries = [joint.retry_rate(now, rate) for joint, rate in zip(self.joints, wanted, strict=True)]
        braking = deceleration * (self._faultless_at + BRAKING_S - now)
        return retries, min(ceiling, max(braking, CREEP_RAD_S * any(retries)))

    def _asked_rates(self) -> list[float]:
        return [
            rate / scale if self._has_target and abs(rate) > self.settings.deadband else 0.0
            for rate, scale in zip(self._twist, self.settings.scales, strict=True)
        ]

    def _move(self, now: float, elapsed: float, wanted: list[float], ceiling: float) -> HeadCommand:
        for joint, rate in zip(self.joints, wanted, strict=True):
            joint.move(now, elapsed, rate, ceiling)
        self._stepped_at = now
        pan, tilt = self.joints
        pan_angle = math.remainder(pan.position, math.tau) if self.settings.pan_travel == "wrapped" else pan.position
        return HeadCommand((pan_angle, tilt.position), (pan.rate + 0.0, tilt.rate + 0.0))

    def _in_rep_103(self, pan: float, tilt: float) -> tuple[float, float]:
        pan_scale, tilt_scale = self.settings.scales
        return pan * pan_scale, tilt * tilt_scale
