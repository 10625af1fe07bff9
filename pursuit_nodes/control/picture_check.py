"""Tells when the camera is being turned and its picture does not move: a frozen camera, or a vehicle that is deaf."""

import math

import cv2
import numpy as np

from pursuit_nodes.control.feedback import LEAST_RESOLUTION_RAD
from pursuit_nodes.control.response import ResponseCheck
from pursuit_nodes.frames import as_grey
from pursuit_nodes.geometry.camera import Camera
from pursuit_nodes.tracking.gaze import Box

THUMBNAIL_PX = (80, 60)
SAMPLES_A_SIDE = 4  # of a thumbnail's pixel; their mean has a quarter of the sensor's noise
VISIBLE_TURN_PX = 4.0  # of the thumbnail
SMALLEST_SHIFT_PX = 0.1
SIGNIFICANT_SIGMAS = 6.0
CHANGED_GREY_LEVELS = 4.0
CHANGED_SHARE = 0.1
STRONGEST_GREY_LEVELS = 20.0  # so that a clock drawn over a frozen picture counts for little
LONGEST_STEP_S = 0.3  # between frames
COMMAND_TIMEOUT_S = 1.5  # after which the twists themselves are taken for the commands
JOINT_STATE_AGE_S = 0.15


class PictureCheck:
    """Angles are pan + i tilt, rad. `update` says whether the picture has failed to answer the commands."""

    def __init__(self) -> None:
        self._response = ResponseCheck()
        self._reference: np.ndarray | None = None
        self._clock, self._commanded_at, self._measured_at, self._failed_at = 0.0, -math.inf, -math.inf, math.inf
        self._commanded: complex | None = None
        self._measured: complex | None = None
        self._turn = self._measured_turn = 0j  # commanded since the last frame; measured since the picture moved

    def observe_command(self, angle: complex) -> None:
        if self._commanded is None:  # the twists so far may have moved nothing
            self._confirm()
        self._turn += 0 if self._commanded is None else angle - self._commanded
        self._commanded, self._commanded_at = angle, self._clock

    def observe_head(self, angle: complex) -> None:
        self._measured_turn += 0 if self._measured is None else angle - self._measured
        self._measured, self._measured_at = angle, self._clock

    def update(self, frame: np.ndarray, box: Box | None, camera: Camera, elapsed: float, rate: complex) -> bool:
        """`elapsed` seconds have passed since the last frame, at a twist of `rate` (rad/s)."""
        elapsed = min(elapsed, LONGEST_STEP_S)
        turn = self._turn if self._clock - self._commanded_at < COMMAND_TIMEOUT_S else rate * elapsed
        self._clock, self._turn = self._clock + elapsed, 0j
        self._response.command(self._clock, turn, VISIBLE_TURN_PX * camera.width / THUMBNAIL_PX[0] / camera.fx)
        if not self._response.pending:
            return False
        picture = thumbnail(frame)
        if self._reference is None or any(has_moved(self._reference[at], picture[at]) for at in _regions(box, camera)):
            self._reference = picture
            self._confirm()
        self._response.deny(self._clock)
        if not self._response.failed:
            return False
        self._failed_at = min(self._failed_at, self._clock - elapsed)
        if self._measured_at < self._failed_at - JOINT_STATE_AGE_S:
            return True
        # A head that reports no motion is the commander's to stop, and a search may cross a wall that shows nothing.
        blank = box is None and not has_moved(-picture, picture)
        return abs(self._measured_turn) > LEAST_RESOLUTION_RAD and not blank

    def _confirm(self) -> None:
        self._response.confirm()
        self._measured_turn, self._failed_at = 0j, math.inf


def _regions(box: Box | None, camera: Camera) -> list[tuple[slice, slice]]:
    """Against a plain sky only the target shows motion, so its box is looked at by itself too."""
    if box is None:
        return [np.s_[:, :]]
    x, y, width, height = np.multiply(box, np.divide(THUMBNAIL_PX, (camera.width, camera.height)).tolist() * 2)
    return [np.s_[:, :], np.s_[max(int(y) - 1, 0) : int(y + height) + 2, max(int(x) - 1, 0) : int(x + width) + 2]]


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
