"""Motor babbling: small random saccades calibrate the head. Angles are rad, in the commander's present signs."""

import math
from typing import Any

import numpy as np

from pursuit_nodes.boltzmann.rbm import GatedRbm
from pursuit_nodes.control.babbling.gaze_trainer import GazeTrainer
from pursuit_nodes.control.babbling.head_fit import HeadFit, LinearResponse
from pursuit_nodes.control.babbling.view import Retina, image_shift
from pursuit_nodes.control.clock_gap import ClockGap
from pursuit_nodes.control.following.follower import COMMAND_TIMEOUT_S, LONGEST_DELAY_SETTING_S, GazeRate
from pursuit_nodes.errors import InputError
from pursuit_nodes.frames import checked_frame
from pursuit_nodes.geometry.camera import Camera
from pursuit_nodes.geometry.joints import GAINS, JointSettings

FIRST_SACCADE_S = 0.7
FIXATION_RANGE_S = (0.2, 0.5)
SACCADE_S = 0.08  # so that a saccade whose next frame never comes overshoots by less than its length
WIDENING_PERIOD_S = 1.5
RESPONSE_DEADLINE_S = 15.0  # by when the view must have followed the saccades
KEYFRAME_TIMEOUT_S = 1.0
HOMING_S = 1.0
SHORTEST_RUN_S = RESPONSE_DEADLINE_S + 5
LONGEST_PERIOD_S = 0.5  # a longer pause between frames counts as this much
IMAGE_AGE_MEMORY_S = 1.0
# How far the saccades go each way: in retinal pixels at first and once the gain is known, and at most.
FIRST_AMPLITUDE_PX, AMPLITUDE_PX, MAX_AMPLITUDE_RAD = 0.25, 3.5, 0.1
MAX_RATE_RAD_S = 0.5
MIN_EXPLAINED_SHARE, EXPLAINED_SHARE_MARGIN = 0.6, 0.1  # of the variance of the view's motion
JOINT_GAIN_TOLERANCE = 0.2  # the share by which joints may move more or less than they are told
MAX_CROSS_COUPLING = 0.6  # how far one joint may turn the view about the other's axis, over its own
MAX_TILT_RAD = 1.0  # beyond it a pan mostly rolls the picture
TRIALS_PER_S = 6000
ANNEALING_SHARE = 0.4  # the last part of the run, in which the learning rate falls to zero


class Babbler:
    """Steers by the commands alone, so wrong signs cannot make it run away. Raises InputError when it must stop.

    Times are seconds; `now` and the stamps of commands share a clock.
    """

    def __init__(self, encoder: GatedRbm, seconds: float, seed: int = 0) -> None:
        if not seconds >= SHORTEST_RUN_S:
            raise InputError(f"babbling needs at least {SHORTEST_RUN_S:g} seconds, not {seconds:g}")
        self.seconds, self.elapsed = seconds, 0.0
        self._rng, practice_rng = (np.random.default_rng([seed, stream]) for stream in range(2))
        self.practice = GazeTrainer(encoder, practice_rng)
        self._commands, self._joints = HeadFit(), HeadFit()
        self._clock = ClockGap()
        self._retina: Retina | None = None
        self._keyframe = np.empty(0)  # the view from which turns are measured
        self._start: np.ndarray | None = None
        self._aim: np.ndarray = np.zeros(2)
        self._amplitude: np.ndarray = np.zeros(2)
        self._updated_at, self._image_age = math.nan, 0.0
        self._seen_at, self._saccade_at, self._widen_at = 0.0, FIRST_SACCADE_S, FIRST_SACCADE_S

    @property
    def done(self) -> bool:
        return self.elapsed >= self.seconds

    @property
    def loop_delay(self) -> float:
        """From a command to the arrival of the image that shows it."""
        return self._commands.response().delay + self._image_age

    @property
    def remarks(self) -> list[str]:
        """Warnings about faults that no learned setting corrects."""
        commanded, actual = self._commands.response(), self._response_for_gain()
        pan, tilt = np.abs(commanded.jacobian.diagonal() / actual.jacobian.diagonal())
        text = f"the joints move {pan:.2f} and {tilt:.2f} times as far as they are told: check the driver's full_speed"
        return [text] if max(abs(pan - 1), abs(tilt - 1)) > JOINT_GAIN_TOLERANCE else []

    def observe_command(self, stamp: float, pan: float, tilt: float) -> None:
        """Where the head has been told to be, as `Commander.commanded` gives it."""
        self._commands.angles.add(stamp, pan, tilt)

    def observe_head(self, stamp: float, pan: float, tilt: float) -> None:
        """A joint state, as `Commander.measured` gives it."""
        self._joints.angles.add(stamp, pan, tilt)

    def update(self, frame: np.ndarray, stamp: float, camera: Camera, now: float) -> GazeRate:
        """Learn from one frame. Returns the rate to hold until the next."""
        period, self._updated_at = now - self._updated_at, now
        period = min(period, LONGEST_PERIOD_S) if period > 0 else 0.0
        self._clock.observe(stamp, now)
        stamp += self._clock.gap
        self._image_age += (1 - math.exp(-period / IMAGE_AGE_MEMORY_S)) * (now - stamp - self._image_age)
        if not abs(now - self._commands.angles.latest) < COMMAND_TIMEOUT_S or self.done:
            return GazeRate()  # a twist, even of zero, wakes the commander
        self.elapsed += period
        commanded = self._commands.angles.at(now)
        if not self._observe_frame(checked_frame(frame), stamp, camera, period):
            return GazeRate()
        assert self._retina
        if self._start is None:
            self._start = commanded
        self._choose_aim(self._retina.pixel_rad)
        rate = (self._start + self._aim - commanded) / max(SACCADE_S, 1.5 * period)
        return GazeRate(*np.clip(rate, -MAX_RATE_RAD_S, MAX_RATE_RAD_S).tolist())

    def head_settings(self, joints: JointSettings) -> dict[str, Any]:
        """The parameters that describe the head, given the `joints` settings with which it babbled."""
        response = self._checked_response()
        signs = np.sign(response.jacobian.diagonal()) * np.sign(joints.scales)
        gain = self._gain(self._response_for_gain()) * joints.head_gain
        if not GAINS[0] <= gain.min() <= gain.max() <= GAINS[1]:
            raise InputError(f"the view turns {gain[0]:.2g} and {gain[1]:.2g} times as far as asked: check the units")
        return {
            "invert_pan": bool(signs[0] < 0),
            "invert_tilt": bool(signs[1] < 0),
            "head_gain": gain.round(2).tolist(),
            "delay": round(min(max(response.delay, 0.0), LONGEST_DELAY_SETTING_S), 3),
        }

    def _observe_frame(self, frame: np.ndarray, stamp: float, camera: Camera, period: float) -> bool:
        """Learn from the frame, if it still overlaps the keyframe."""
        if self._retina is None or (camera != self._retina.camera and self.elapsed < FIRST_SACCADE_S):
            self._retina = Retina(camera)
            self._keyframe = self._retina.view(frame)
            return False
        if camera != self._retina.camera:
            raise InputError("the camera's size or calibration changed while babbling")
        view = self._retina.view(frame)
        shift = image_shift(self._keyframe, view)
        if shift is None:
            if self.elapsed - self._seen_at < KEYFRAME_TIMEOUT_S:
                return False
            if not self._amplitude.any():
                raise InputError("the view has no steady texture: point the camera at a lit, still, detailed scene")
            raise InputError(
                "the first view is gone: the scene moved, or the head turns much further than asked (check its units)"
            )
        self._seen_at = self.elapsed
        for fit in (self._commands, self._joints):
            fit.observe(stamp, shift * (1, -1) * self._retina.pixel_rad, period)
        if self._amplitude.any():
            self.practice.remember(view)
            annealing = min(max(1 - self.elapsed / self.seconds, 0.0) / ANNEALING_SHARE, 1.0)
            self.practice.train(1 + round(TRIALS_PER_S * min(period, 0.1)), annealing)
        return True

    def _choose_aim(self, pixel_rad: float) -> None:
        """Saccades start tiny, and widen only while the view shows that they are too small."""
        if self.elapsed >= self._widen_at:
            self._widen_at = self.elapsed + WIDENING_PERIOD_S
            response = self._checked_response() if self.elapsed > RESPONSE_DEADLINE_S else self._commands.response()
            enough = AMPLITUDE_PX * pixel_rad / (np.linalg.norm(response.jacobian, axis=0) + 1e-9)
            doubled = np.maximum(2 * self._amplitude, FIRST_AMPLITUDE_PX * pixel_rad)
            self._amplitude = np.minimum(np.minimum(enough, doubled), MAX_AMPLITUDE_RAD)
        if self.elapsed > self.seconds - HOMING_S:
            self._aim = np.zeros(2)
        elif self.elapsed >= self._saccade_at:
            self._saccade_at = self.elapsed + self._rng.uniform(*FIXATION_RANGE_S)
            self._aim = self._rng.uniform(-self._amplitude, self._amplitude)

    def _checked_response(self) -> LinearResponse:
        response = self._commands.response()
        jacobian = np.abs(response.jacobian)
        if unmoved := np.array(["pan", "tilt"])[response.explained < MIN_EXPLAINED_SHARE].tolist():
            raise InputError(
                f"the view does not follow the {' or the '.join(unmoved)} commands: "
                "check that the head moves, that this camera is on it, and that the scene stands still"
            )
        if (jacobian[::-1].diagonal() > MAX_CROSS_COUPLING * jacobian.diagonal()).any():
            raise InputError("pan and tilt move the picture the wrong ways: the camera is rolled, or they are swapped")
        return response

    def _response_for_gain(self) -> LinearResponse:
        """The gain scales joint states too, so it is fitted to them if they explain the view as well as commands do."""
        reported, commanded = self._joints.response(), self._commands.response()
        return reported if reported.explained.min() > commanded.explained.min() - EXPLAINED_SHARE_MARGIN else commanded

    def _gain(self, response: LinearResponse) -> np.ndarray:
        pan, tilt = np.abs(response.jacobian.diagonal())
        angles = self._joints.angles if math.isfinite(self._joints.angles.latest) else self._commands.angles
        pitch = tilt * angles.at(angles.latest)[1]
        if abs(math.cos(pitch)) < math.cos(MAX_TILT_RAD):
            raise InputError("the head looks too steeply up or down to show its pan: start it nearer to level")
        return np.array([pan / abs(math.cos(pitch)), tilt])
