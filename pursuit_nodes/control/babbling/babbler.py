"""Small random saccades, and what they teach. Angles are rad, in the signs that the commander now takes for REP 103."""

import math
from typing import Any

import numpy as np

from pursuit_nodes.boltzmann.rbm import GatedRbm
from pursuit_nodes.control.babbling.gaze_practice import GazePractice
from pursuit_nodes.control.babbling.head_fit import HeadFit, HeadResponse
from pursuit_nodes.control.babbling.view import Retina, slide
from pursuit_nodes.control.clock_gap import ClockGap
from pursuit_nodes.control.following.follower import LONGEST_GUESS, GazeRate
from pursuit_nodes.control.following.head_path import BREAK, FRESH_COMMAND, fade
from pursuit_nodes.errors import InputError
from pursuit_nodes.frames import checked_frame
from pursuit_nodes.geometry.camera import Camera
from pursuit_nodes.geometry.joints import GAINS, JointSettings

# Seconds.
LOOKING = 0.7  # before the first saccade
FIXATIONS = (0.2, 0.5)
SACCADE_TIME = 0.08  # so that a saccade whose next frame never comes overshoots by less than its length
GROW_EVERY = 1.5
TRIAL = 15.0  # by when the view must have followed the saccades
UNSEEN = 1.0  # for which the first view may be missing
HOMING = 1.0
SHORTEST_RUN = TRIAL + 5
# Retinal pixels each way: where the saccades land at first, and once the gain is known.
FIRST_SPREAD, SPREAD = 0.25, 3.5
FURTHEST = 0.1  # rad from the start that may be commanded
FASTEST = 0.5  # rad/s
EXPLAINED, MARGIN = 0.6, 0.1  # shares of the view's motion
DISOBEDIENT = 0.2  # the share by which joints may move more or less than they are told
SIDEWAYS = 0.6  # the most that one joint may turn the view about the other's axis, over its own
STEEPEST = 1.0  # rad of tilt, beyond which a pan mostly rolls the picture
TRIALS_A_SECOND = 6000
SETTLING = 0.4  # the last share of the run, in which the learning rate falls to zero


class Babbler:
    """Steers by the commands alone, so wrong signs cannot make it run away. Raises InputError when it must stop.

    Times are seconds; `now` and the stamps of commands share a clock.
    """

    def __init__(self, encoder: GatedRbm, seconds: float, seed: int = 0) -> None:
        if not seconds >= SHORTEST_RUN:
            raise InputError(f"babbling needs at least {SHORTEST_RUN:g} seconds, not {seconds:g}")
        self.seconds, self.elapsed = seconds, 0.0
        self._rng, practice_rng = (np.random.default_rng([seed, stream]) for stream in range(2))
        self.practice = GazePractice(encoder, practice_rng)
        self._commands, self._reports = HeadFit(), HeadFit()
        self._clock = ClockGap()
        self._retina: Retina | None = None
        self._first = np.empty(0)  # the view from which turns are measured
        self._home: np.ndarray | None = None
        self._aim: np.ndarray = np.zeros(2)
        self._spread: np.ndarray = np.zeros(2)
        self._updated_at, self._age = math.nan, 0.0
        self._seen_at, self._saccade_at, self._grow_at = 0.0, LOOKING, LOOKING

    @property
    def done(self) -> bool:
        return self.elapsed >= self.seconds

    @property
    def loop_delay(self) -> float:
        """From a command to the arrival of the image that shows it."""
        return self._commands.response().delay + self._age

    @property
    def remarks(self) -> list[str]:
        """What no setting that is learned here can mend."""
        pan, tilt = np.abs(self._commands.response().turns.diagonal() / self._gauged_response().turns.diagonal())
        text = f"the joints move {pan:.2f} and {tilt:.2f} times as far as they are told: check the driver's full_speed"
        return [text] if max(abs(pan - 1), abs(tilt - 1)) > DISOBEDIENT else []

    def observe_command(self, stamp: float, pan: float, tilt: float) -> None:
        """Where the head has been told to be, as `Commander.commanded` gives it."""
        self._commands.angles.add(stamp, pan, tilt)

    def observe_head(self, stamp: float, pan: float, tilt: float) -> None:
        """A joint state, as `Commander.measured` gives it."""
        self._reports.angles.add(stamp, pan, tilt)

    def update(self, frame: np.ndarray, stamp: float, camera: Camera, now: float) -> GazeRate:
        """Learn from one frame. Returns the rate to hold until the next."""
        period, self._updated_at = now - self._updated_at, now
        period = min(period, BREAK) if period > 0 else 0.0
        self._clock.observe(stamp, now)
        stamp += self._clock.gap
        self._age += fade(period, 1.0) * (now - stamp - self._age)
        if not abs(now - self._commands.angles.latest) < FRESH_COMMAND or self.done:
            return GazeRate()  # a twist, even of zero, wakes the commander
        self.elapsed += period
        commanded = self._commands.angles.at(now)
        if not self._watch(checked_frame(frame), stamp, camera, period):
            return GazeRate()
        assert self._retina
        if self._home is None:
            self._home = commanded
        self._choose_aim(self._retina.pixel)
        rate = (self._home + self._aim - commanded) / max(SACCADE_TIME, 1.5 * period)
        return GazeRate(*np.clip(rate, -FASTEST, FASTEST).tolist())

    def head_settings(self, joints: JointSettings) -> dict[str, Any]:
        """The parameters that describe the head, given the `joints` settings with which it babbled."""
        response = self._checked_response()
        signs = np.sign(response.turns.diagonal()) * np.sign(joints.scales)
        gain = self._gain(self._gauged_response()) * joints.head_gain
        if not GAINS[0] <= gain.min() <= gain.max() <= GAINS[1]:
            raise InputError(f"the view turns {gain[0]:.2g} and {gain[1]:.2g} times as far as asked: check the units")
        return {
            "invert_pan": bool(signs[0] < 0),
            "invert_tilt": bool(signs[1] < 0),
            "head_gain": gain.round(2).tolist(),
            "delay": round(min(max(response.delay, 0.0), LONGEST_GUESS), 3),
        }

    def _watch(self, frame: np.ndarray, stamp: float, camera: Camera, period: float) -> bool:
        """Learn from the frame, if it still shows the first view."""
        if self._retina is None or (camera != self._retina.camera and self.elapsed < LOOKING):
            self._retina = Retina(camera)
            self._first = self._retina.view(frame)
            return False
        if camera != self._retina.camera:
            raise InputError("the camera's size or calibration changed while babbling")
        view = self._retina.view(frame)
        shift = slide(self._first, view)
        if shift is None:
            if self.elapsed - self._seen_at < UNSEEN:
                return False
            if not self._spread.any():
                raise InputError("the view has no steady texture: point the camera at a lit, still, detailed scene")
            raise InputError(
                "the first view is gone: the scene moved, or the head turns much further than asked (check its units)"
            )
        self._seen_at = self.elapsed
        for fit in (self._commands, self._reports):
            fit.observe(stamp, shift * (1, -1) * self._retina.pixel, period)
        if self._spread.any():
            self.practice.remember(view)
            pace = min(max(1 - self.elapsed / self.seconds, 0.0) / SETTLING, 1.0)
            self.practice.practise(1 + round(TRIALS_A_SECOND * min(period, 0.1)), pace)
        return True

    def _choose_aim(self, pixel: float) -> None:
        """Saccades start tiny, and widen only while the view shows that they are too small."""
        if self.elapsed >= self._grow_at:
            self._grow_at = self.elapsed + GROW_EVERY
            response = self._checked_response() if self.elapsed > TRIAL else self._commands.response()
            fitting = SPREAD * pixel / (np.linalg.norm(response.turns, axis=0) + 1e-9)
            grown = np.maximum(2 * self._spread, FIRST_SPREAD * pixel)
            self._spread = np.minimum(np.minimum(fitting, grown), FURTHEST)
        if self.elapsed > self.seconds - HOMING:
            self._aim = np.zeros(2)
        elif self.elapsed >= self._saccade_at:
            self._saccade_at = self.elapsed + self._rng.uniform(*FIXATIONS)
            self._aim = self._rng.uniform(-self._spread, self._spread)

    def _checked_response(self) -> HeadResponse:
        response = self._commands.response()
        turns = np.abs(response.turns)
        if unmoved := np.array(["pan", "tilt"])[response.explained < EXPLAINED].tolist():
            raise InputError(
                f"the view does not follow the {' or the '.join(unmoved)} commands: "
                "check that the head moves, that this camera is on it, and that the scene stands still"
            )
        if (turns[::-1].diagonal() > SIDEWAYS * turns.diagonal()).any():
            raise InputError("pan and tilt move the picture the wrong ways: the camera is rolled, or they are swapped")
        return response

    def _gauged_response(self) -> HeadResponse:
        """The gain scales joint states too, so where they explain the view about as well as commands, it is theirs."""
        reported, commanded = self._reports.response(), self._commands.response()
        return reported if reported.explained.min() > commanded.explained.min() - MARGIN else commanded

    def _gain(self, response: HeadResponse) -> np.ndarray:
        pan, tilt = np.abs(response.turns.diagonal())
        angles = self._reports.angles if math.isfinite(self._reports.angles.latest) else self._commands.angles
        pitch = tilt * angles.at(angles.latest)[1]
        if abs(math.cos(pitch)) < math.cos(STEEPEST):
            raise InputError("the head looks too steeply up or down to show its pan: start it nearer to level")
        return np.array([pan / abs(math.cos(pitch)), tilt])
