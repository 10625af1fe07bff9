"""Tells when the camera is being turned and its picture does not move: a frozen camera, or a vehicle that is deaf."""

import cmath
import math
from enum import IntEnum

import cv2
import numpy as np

from pursuit_nodes.control.response import ResponseCheck
from pursuit_nodes.frames import as_grey
from pursuit_nodes.geometry.camera import Camera
from pursuit_nodes.tracking.gaze import Box

THUMBNAIL_PX = (80, 60)
SAMPLES_A_SIDE = 4  # of a thumbnail's pixel; their mean has a quarter of the sensor's noise
VISIBLE_TURN_PX = 2.0  # of the thumbnail
SMALLEST_SHIFT_PX = 0.1
SIGNIFICANT_SIGMAS = 6.0
CHANGED_GREY_LEVELS = 4.0
CHANGED_SHARE = 0.1
STRONGEST_GREY_LEVELS = 20.0  # so that a clock drawn over a frozen picture counts for little
LONGEST_STEP_S = 0.3  # between frames, and between joint states that can time a turn
COMMAND_TIMEOUT_S = 1.5


class Source(IntEnum):
    """What tells that the camera turns, from the least direct to the most."""

    TWISTS = 0
    COMMANDS = 1
    JOINT_STATES = 2


class PictureCheck:
    """Angles are pan + i tilt, rad. `update` says whether the picture has failed to answer them."""

    def __init__(self) -> None:
        self._response = ResponseCheck()
        self._reference: np.ndarray | None = None
        self._failed_by = Source.TWISTS
        self._clock = 0.0
        self._angles: dict[Source, complex] = {}
        self._turns: dict[Source, complex] = {}  # since the last frame
        self._heard_at = dict.fromkeys(Source, -math.inf)
        self._valid_until = dict.fromkeys(Source, -math.inf) | {Source.TWISTS: math.inf}

    def observe(self, source: Source, angle: complex) -> None:
        if not cmath.isfinite(angle):
            return
        self._turns[source] = self._turns.get(source, 0) + angle - self._angles.get(source, angle)
        self._angles[source] = angle

    def update(self, frame: np.ndarray, box: Box | None, camera: Camera, elapsed: float, rate: complex) -> bool:
        """`elapsed` seconds have passed since the last frame, at a twist of `rate` (rad/s)."""
        elapsed = min(elapsed, LONGEST_STEP_S)
        self._clock += elapsed
        turns, self._turns = self._turns | {Source.TWISTS: rate * elapsed}, {}
        source = self._best_source(set(turns))
        if self._response.failed and source > self._failed_by:  # the head may not have been turning at all
            self._response.confirm()
        visible = VISIBLE_TURN_PX * camera.width / THUMBNAIL_PX[0] / camera.fx
        self._response.command(self._clock, turns.get(source, 0), visible)
        if self._response.pending:
            self._compare(thumbnail(frame), box, camera, source)
        return self._response.failed

    def _best_source(self, heard: set[Source]) -> Source:
        if Source.COMMANDS in heard:
            self._valid_until[Source.COMMANDS] = self._clock + COMMAND_TIMEOUT_S
        if Source.JOINT_STATES in heard and self._clock - self._heard_at[Source.JOINT_STATES] < LONGEST_STEP_S:
            self._valid_until[Source.JOINT_STATES] = self._clock + LONGEST_STEP_S
        self._heard_at |= dict.fromkeys(heard, self._clock)
        return max(source for source in Source if self._clock <= self._valid_until[source])

    def _compare(self, picture: np.ndarray, box: Box | None, camera: Camera, source: Source) -> None:
        """Against a plain sky only the target shows motion, so its box is looked at by itself too."""
        regions: list[tuple[slice, slice]] = [np.s_[:, :]]
        if box is not None:
            x, y, width, height = np.multiply(box, np.divide(THUMBNAIL_PX, (camera.width, camera.height)).tolist() * 2)
            regions.append(np.s_[max(int(y) - 1, 0) : int(y + height) + 2, max(int(x) - 1, 0) : int(x + width) + 2])
        reference = self._reference
        if reference is None or any(has_moved(reference[region], picture[region]) for region in regions):
            self._reference = picture
            self._response.confirm()
        elif not self._response.failed:
            self._response.deny(self._clock)
            self._failed_by = source


def thumbnail(frame: np.ndarray) -> np.ndarray:
    """The local contrast of the whole frame in grey levels, float32, which a change of exposure hardly moves."""
    size = tuple(side * SAMPLES_A_SIDE for side in THUMBNAIL_PX)
    samples = as_grey(cv2.resize(frame, size, interpolation=cv2.INTER_NEAREST))
    small = cv2.resize(samples, THUMBNAIL_PX, interpolation=cv2.INTER_AREA).astype(np.float32)
    return np.clip(small - cv2.blur(small, (7, 7)), -STRONGEST_GREY_LEVELS, STRONGEST_GREY_LEVELS)


def has_moved(before: np.ndarray, after: np.ndarray) -> bool:
    """Whether two parts of thumbnails differ by more than noise: widely, or by a shift of a fraction of a pixel."""
    if min(before.shape) < 2:
        return False
    change, mean = after - before, (after + before) / 2
    coarse_change, coarse_mean = (np.abs(cv2.blur(each, (3, 3))) for each in (change, mean))  # a third of the noise
    if np.mean(coarse_change > CHANGED_GREY_LEVELS + coarse_mean / 2) > CHANGED_SHARE:
        return True
    for gradient in np.gradient(mean):
        # One Lucas-Kanade step, against its standard error.
        energy = float(np.vdot(gradient, gradient)) + 1e-6
        shift, error = abs(np.vdot(gradient, change)) / energy, math.sqrt(np.mean(change**2) / energy)
        if shift > max(SMALLEST_SHIFT_PX, SIGNIFICANT_SIGMAS * error):
            return True
    return False
