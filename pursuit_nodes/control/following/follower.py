"""From where the target is in the picture to how fast the gaze should turn. Angles are rad, in REP 103 signs."""

import math
from collections import deque
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pursuit_nodes.control.angle_history import AngleHistory
from pursuit_nodes.control.clock_gap import ClockGap
from pursuit_nodes.control.following.forecast import PRIOR_WEIGHTS, Forecast
from pursuit_nodes.control.following.head_response import HeadResponse
from pursuit_nodes.control.following.offset import offset_and_slip
from pursuit_nodes.control.limits import GazeLimits
from pursuit_nodes.geometry.camera import Camera
from pursuit_nodes.settings import Settings, setting
from pursuit_nodes.tracking.gaze import Gaze
from pursuit_nodes.tracking.packets import NOMINAL_PERIOD_S

# Together these are stable on a head or a drone that takes up to 0.6 s to answer.
OFFSET_GAIN_PER_S = 2.0
SLIP_GAIN = 0.5
LONGEST_DELAY_SETTING_S = 0.5
COMMAND_TIMEOUT_S = 0.3
COMMANDER_TIMEOUT_S = 2.0
JOINT_TIMEOUT_S = 2.0
TARGET_TIMEOUT_S = 1.5  # unseen for so long, a target's path is forgotten
SHORTEST_CATCH_UP_S = 0.033
CLEAR_MOVE_RAD, JOINT_WINDOW_S = 0.02, 1.0  # a commanded move that joint states can be compared with
DRAG_S = 0.45  # for which whatever hides a target drags its box aside, before the tracker coasts


@dataclass(frozen=True)
class FollowerSettings(Settings):
    predict: bool = setting(True, "Predict the target across the delay; if false, only slip and offset steer")
    delay: float = setting(
        0.1, "First guess of the delay from a command to its effect on images, s", 0, LONGEST_DELAY_SETTING_S
    )


class GazeRate(NamedTuple):
    """rad/s: +pan (a twist's angular.z) turns left, +tilt (angular.y) looks down."""

    pan_rate: float = 0.0
    tilt_rate: float = 0.0


class Follower:
    """An adaptive Smith predictor, which falls back on slip and offset as far as the head may not be obeying.

    Times are seconds; `now` and the commands' stamps share a clock. `predicted_share` (2,) is the weight that
    prediction had in the last pan and tilt rates.
    """

    def __init__(self, settings: FollowerSettings | None = None) -> None:
        self.settings = settings or FollowerSettings()
        self.limits = GazeLimits()
        self.predicted_share: np.ndarray = np.zeros(2)
        self._response = HeadResponse(self.settings.delay)
        self._commands, self._joints = AngleHistory(), AngleHistory(JOINT_TIMEOUT_S)
        self._offsets = AngleHistory(TARGET_TIMEOUT_S)
        self._forecasts: deque[Forecast] = deque(maxlen=100)  # those of the last `DRAG_S`
        self._new_joints: tuple[float, float] | None = None
        self._clock = ClockGap()
        self._rate = np.zeros(2)
        self._period, self._image_age = NOMINAL_PERIOD_S, 0.0
        self._updated_at = self._commander_at = -math.inf

    @property
    def delay(self) -> float:
        """The measured time from an exposure to the head's answer, in seconds."""
        return self._image_age + self._response.delay

    def observe_head(self, stamp: float, pan: float, tilt: float) -> None:
        """A joint state, as `Commander.measured` gives it. It is timed by the next frame, so any clock will do."""
        self._new_joints = pan, tilt

    def observe_command(self, stamp: float, pan: float, tilt: float) -> None:
        """Where the head has been told to be, as `Commander.commanded` gives it."""
        if not self._has_commander(stamp):  # its angles need not continue those so far
            self._commands.clear()
            self._forget_target()
        self._commander_at = stamp
        self._commands.add(stamp, pan, tilt)

    def update(self, gaze: Gaze, camera: Camera, now: float) -> GazeRate:
        """The rate to hold until the next frame; zero without a target."""
        self._advance(gaze.stamp, now)
        stamp = now - self._image_age
        can_predict = self.settings.predict and abs(now - self._commands.latest) < COMMAND_TIMEOUT_S
        if gaze.state == "idle" or not can_predict or abs(stamp - self._offsets.latest) > TARGET_TIMEOUT_S:
            self._forget_target()
        seen = offset_and_slip(gaze, camera, self._tilt(stamp))
        if seen is None:
            self._rate = np.zeros(2)
            return GazeRate()

        offset, slip = seen
        if can_predict and gaze.state == "pursuing":
            self._learn(stamp, offset)
        self._rate = self._limited(OFFSET_GAIN_PER_S * offset + SLIP_GAIN * slip)
        self.predicted_share = np.zeros(2)
        if self._forecasts:
            forecast = self._forecasts[0 if gaze.state == "coasting" else -1]
            free = self._commands.travel(now, COMMAND_TIMEOUT_S) > 0  # not at an end stop, nor stopped for a fault
            self.predicted_share = self._response.obedience * free
            self._rate += self.predicted_share * (self._rate_to_meet(forecast, now) - self._rate)
        return GazeRate(*self._rate.tolist())

    def prepare(self) -> None:
        """Do now what the next `update` would have to do first."""
        if self._forecasts:
            _ = self._forecasts[-1].fitted_weights

    def _learn(self, stamp: float, offset: np.ndarray) -> None:
        """Refine the model of the head, take the head's own motion out of the offsets, and continue what is left."""
        response, forecasts = self._response, self._forecasts
        weights = forecasts[-1].fitted_weights if forecasts else PRIOR_WEIGHTS
        response.observe(stamp, offset, self._commands, weights, self._period)
        self._offsets.add(stamp, *offset)
        stamps, offsets = self._offsets.times, self._offsets.angles
        if len(stamps) > 1:
            directions = offsets / response.gain + response.view(self._commands, stamps)
            forecasts.append(Forecast(stamps, directions, weights))
            if forecasts[0].time < stamp - DRAG_S:
                forecasts.popleft()  # only one a frame, so that the old ones outlast a glimpse of the cover

    def _rate_to_meet(self, forecast: Forecast, now: float) -> np.ndarray:
        """Puts the commands where the target will be when they act, no faster than they can brake on arrival."""
        catch_up = max(self._period, min(self._commands.period, COMMAND_TIMEOUT_S), SHORTEST_CATCH_UP_S)
        direction, target_rate = forecast.at(now + catch_up + self._response.delay)
        time_left = catch_up + max(now - self._commands.latest, 0.0)
        gap = direction - target_rate * time_left - self._commands.at(now)
        can_brake_from = np.sqrt(np.abs(gap) * self.limits.acceleration)
        return self._limited(target_rate + np.clip(gap / time_left, -can_brake_from, can_brake_from))

    def _observe_joints(self, now: float, pan: float, tilt: float) -> None:
        """Compare them with the last clear commanded move."""
        if not len(self._joints.times):
            self._response.joints_follow = False
        self._joints.add(now, pan, tilt)
        ends = now - np.array([JOINT_WINDOW_S, 0.0])
        told, moved = (complex(*np.subtract(*a)) for a in (self._commands.at(ends - self.delay), self._joints.at(ends)))
        if abs(told) > CLEAR_MOVE_RAD:
            follow, still = abs(moved - told) < abs(told) / 2, abs(moved) < abs(told) / 10
            self._response.joints_follow = follow if follow or still else None

    def _tilt(self, stamp: float) -> float:
        """The head's tilt in an image: the last joint state's, and what an obedient head has done since."""
        change = self._commands.at(stamp - self._response.delay)[1]
        if len(self._joints.times):
            change -= self._commands.at(self._joints.latest - self._response.delay)[1]
        return self._joints.at(math.inf)[1] + self.predicted_share[1] * change

    def _advance(self, stamp: float, now: float) -> None:
        """Time the frame, and bring the head's histories up to `now`."""
        elapsed, self._updated_at = now - self._updated_at, now
        if 0 < elapsed < COMMAND_TIMEOUT_S:
            self._period += 0.1 * (elapsed - self._period)
        self._clock.observe(stamp, now)
        self._image_age = now - stamp - self._clock.gap if math.isfinite(stamp) else 0.0
        if self._new_joints:
            self._observe_joints(now, *self._new_joints)
            self._new_joints = None
        elif abs(now - self._joints.latest) > COMMAND_TIMEOUT_S:
            self._response.joints_follow = None
        if abs(now - self._joints.latest) < COMMAND_TIMEOUT_S and not self._has_commander(now):
            # Then the head takes the twists themselves.
            turn = self._rate * min(max(elapsed, 0.0), COMMAND_TIMEOUT_S)
            self._commands.add(now, *(self._commands.at(now) + turn))

    def _has_commander(self, now: float) -> bool:
        return abs(now - self._commander_at) < COMMANDER_TIMEOUT_S

    def _forget_target(self) -> None:
        self._offsets.clear()
        self._forecasts.clear()
        self._response.forget_target()

    def _limited(self, rate: np.ndarray) -> np.ndarray:
        return np.clip(rate, np.negative(self.limits.speed), self.limits.speed)
