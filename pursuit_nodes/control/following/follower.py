"""From where the target is in the picture to how fast the gaze should turn. Angles are rad, in REP 103 signs."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pursuit_nodes.control.clock_gap import ClockGap
from pursuit_nodes.control.following.head_path import FRESH_COMMAND, KEPT, HeadPath
from pursuit_nodes.control.following.image_response import TAPS, ImageResponse
from pursuit_nodes.control.following.probe import Probe
from pursuit_nodes.control.following.target_motion import TargetMotion
from pursuit_nodes.control.following.whitener import Bends
from pursuit_nodes.control.limits import GazeLimits
from pursuit_nodes.geometry.camera import Camera
from pursuit_nodes.settings import Settings, setting
from pursuit_nodes.tracking.gaze import Gaze
from pursuit_nodes.tracking.packets import NOMINAL_PERIOD_S

# Together these are stable on a head or a drone that takes up to 0.6 s to answer.
ERROR_GAIN = 2.0  # 1/s
SLIP_GAIN = 0.5
FASTEST_CATCH_UP = 0.033  # seconds
LONGEST_GAP = 1.5  # seconds unseen after which a target's motion is forgotten
ANOTHER_TARGET = 0.5  # a change of direction between frames that no motion explains
SLIP_STEP = 1e-3  # seconds
LONGEST_GUESS = 0.5  # seconds


@dataclass(frozen=True)
class FollowerSettings(Settings):
    predict: bool = setting(True, "Predict the target across the delay; if false, only slip and offset steer")
    delay: float = setting(0.1, "First guess of the delay from a command to its effect on images, s", 0, LONGEST_GUESS)


class GazeRate(NamedTuple):
    """rad/s: +pan (a twist's angular.z) turns left, +tilt (angular.y) looks down."""

    pan_rate: float = 0.0
    tilt_rate: float = 0.0


class Follower:
    """Steers by slip and offset until the head is seen to obey, and from then on by prediction.

    Times are seconds; `now` and the commands' stamps share a clock. `predicting` says how the last frame was steered.
    `update` does only what its answer needs: learning from a frame waits for the command that follows it.
    """

    def __init__(self, settings: FollowerSettings | None = None) -> None:
        self.settings = settings or FollowerSettings()
        self.limits = GazeLimits()
        self.predicting = False
        self._path = HeadPath()
        self._rate = np.zeros(2)
        self._period = NOMINAL_PERIOD_S
        self._age = 0.0
        self._frame_clock, self._joint_clock = ClockGap(), ClockGap()
        self._new_joint_stamp = math.nan
        self._updated_at = self._commander_at = -math.inf
        self._digested, self._seen = True, False
        self._start_measuring()

    @property
    def delay(self) -> float:
        """The measured time from an exposure to the head's answer, in seconds."""
        return self._age + self._response.delay + self._path.lag

    def observe_head(self, stamp: float, pan: float, tilt: float) -> None:
        """A joint state, as `Commander.measured` gives it."""
        if not self._has_commander:
            self._digest()
        self._new_joint_stamp = stamp
        self._path.reports.add(stamp + self._joint_clock.gap, pan, tilt)

    def observe_command(self, stamp: float, pan: float, tilt: float) -> None:
        """Where the head has been told to be, as `Commander.commanded` gives it."""
        self._digest()
        self._commander_at = stamp
        self._path.commands.add(stamp, pan, tilt)

    def update(self, gaze: Gaze, camera: Camera, now: float) -> GazeRate:
        """The rate to hold until the next frame; zero without a target."""
        self._digest()
        self._digested = False
        self._refresh(gaze, now)
        rays = target_rays(gaze, camera)
        if rays is None:
            self._rate, self.predicting = np.zeros(2), False
            return GazeRate()
        stamp = now - self._age
        path = self._path.at(stamp - TAPS)
        tilt = self._tilt(stamp, path)
        offset = joint_offset(rays[0], tilt)
        if gaze.state == "pursuing":
            self._observe_target(stamp, offset, path)
        self.predicting = self._can_predict()
        if self._motion and self.predicting:
            rate = self._rate_to_meet(self._motion.predict(stamp + self.horizon, gaze.state == "coasting"), now)
        else:
            rate = ERROR_GAIN * offset + SLIP_GAIN * (joint_offset(rays[1], tilt) - offset) / SLIP_STEP
            if self._motion and not self._path.reported and gaze.state == "pursuing":
                rate += self._probe.wiggle(self._period)
        self._rate = _within(rate, np.array(self.limits.speed))
        return GazeRate(*self._rate.tolist())

    @property
    def _has_commander(self) -> bool:
        return abs(self._updated_at - self._commander_at) < KEPT

    @property
    def _catch_up(self) -> float:
        """The seconds in which a small gap between command and target is closed: by the next frame and command."""
        return max(self._period, min(self._path.commands.interval, FRESH_COMMAND), FASTEST_CATCH_UP)

    @property
    def horizon(self) -> float:
        """How far past an exposure the target is predicted, in seconds."""
        return max(self.delay, 0.0) + self._catch_up

    def _start_measuring(self) -> None:
        # Joint states show the actuator's share of the delay, which leaves only the camera's to find.
        self._response = ImageResponse(self.settings.delay * (0.3 if self._path.reported else 1))
        self._motion: TargetMotion | None = None
        self._bends, self._probe = Bends(), Probe(1 + len(TAPS))

    def _keep_time(self, stamp: float, now: float) -> float:
        """Returns the seconds since the last frame, or zero across a gap."""
        elapsed, self._updated_at = now - self._updated_at, now
        self._frame_clock.observe(stamp, now)
        self._joint_clock.observe(self._new_joint_stamp, now)
        self._new_joint_stamp = math.nan
        self._age = now - stamp - self._frame_clock.gap if math.isfinite(stamp) else 0.0
        if not 0 < elapsed < FRESH_COMMAND:
            return 0.0
        self._period += 0.1 * (elapsed - self._period)
        return elapsed

    def _refresh(self, gaze: Gaze, now: float) -> None:
        """Bring the head's path up to date, and drop what has gone stale."""
        elapsed = self._keep_time(gaze.stamp, now)
        path, was_reported = self._path, self._path.reported
        if gaze.box and path.reported and not self._has_commander:
            # Without a commander the twists themselves are the commands.
            sent = path.commands.at(now) + self._rate * elapsed if path.commanded else path.reports.at(now)
            path.commands.add(now, *sent)
        path.refresh(now)
        if path.reported != was_reported:
            self._start_measuring()
        unseen = now - self._age - self._motion.time if self._motion else 0.0
        if gaze.state == "idle" or not path.commanded or not -self._period < unseen < LONGEST_GAP:
            self._motion = None

    def _tilt(self, stamp: float, path: np.ndarray) -> float:
        """The head's tilt at the exposure. Commands count only once they are known to be obeyed."""
        if not self.predicting:
            return self._path.reports.at(stamp)[1]
        return self._response.blend[1:] @ path[:, 1] + (0.0 if self._path.reported else self._path.offset[1])

    def _observe_target(self, stamp: float, offset: np.ndarray, path: np.ndarray) -> None:
        if not (self.settings.predict and self._path.commanded):
            return
        signals, blend = np.concatenate([offset[None], path]), self._response.blend
        if self._motion is None or np.abs(blend @ (signals - self._motion.signals)).max() > ANOTHER_TARGET:
            self._motion, self._bends = TargetMotion(stamp, signals, blend), Bends()
        elif stamp > self._motion.time + SLIP_STEP:
            self._motion.observe(stamp, signals)
            self._seen = True

    def _digest(self) -> None:
        """Learn from the last frame: the head's lag, the picture's response to the head, and whether there is one."""
        if self._digested:
            return
        self._path.compare()
        if self._motion and self._seen:
            bends = self._bends.add(self._motion.time, self._motion.signals)
            if bends is not None:
                if not self._path.reported:
                    self._probe.observe(self._motion.signals[0], bends, self._response.blend, self._period)
                self._response.observe(self._motion.signals, bends)
            self._motion.digest(self._response.blend, self.horizon)
        self._digested, self._seen = True, False

    def _can_predict(self) -> bool:
        obeyed = self._path.obeys or self._probe.answered
        return bool(obeyed and self._motion and self._motion.ready)

    def _rate_to_meet(self, forecast: np.ndarray, now: float) -> np.ndarray:
        """Brings the command onto the target's path, no faster than it can brake on arrival."""
        path, (direction, target_rate) = self._path, forecast
        left = self._catch_up + max(now - path.commands.latest, 0.0)  # counted from the last command
        gap = direction - target_rate * left - path.commands.at(now) - path.reported * path.offset
        braking = np.sqrt(np.abs(gap) * self.limits.acceleration)
        return target_rate + _within(gap / left, braking)


def _within(values: np.ndarray, limit: np.ndarray) -> np.ndarray:
    return np.maximum(np.minimum(values, limit), -limit)  # several times quicker than np.clip


def joint_offset(ray: np.ndarray, tilt: float) -> np.ndarray:
    """By how much pan and tilt must change to look along `ray` (optical frame, z = 1), from this tilt."""
    right, below = ray[:2].tolist()
    ahead, down = math.cos(tilt) - math.sin(tilt) * below, math.sin(tilt) + math.cos(tilt) * below
    upright = math.copysign(1, math.cos(tilt))  # a head tilted past the vertical stays so
    wanted_tilt = math.atan2(down, upright * math.hypot(ahead, right))
    return np.array([math.atan2(-upright * right, upright * ahead), math.remainder(wanted_tilt - tilt, math.tau)])


def target_rays(gaze: Gaze, camera: Camera) -> np.ndarray | None:
    """To the target now and `SLIP_STEP` later, (2, 3); None without a target that makes sense."""
    if gaze.box is None or not all(map(math.isfinite, gaze.box)):
        return None
    x, y, width, height = gaze.box
    x, y = x + (width - 1) / 2, y + (height - 1) / 2
    slip_x, slip_y = gaze.velocity if math.isfinite(sum(gaze.velocity)) else (0.0, 0.0)
    rays = camera.rays(np.array([(x, y), (x + SLIP_STEP * slip_x, y + SLIP_STEP * slip_y)]))
    return rays if np.isfinite(rays).all() else None
