"""Tells when the camera is being turned and its picture does not move: a frozen camera, or a head that is deaf."""

import math
from collections import deque

import numpy as np

from pursuit_nodes.control.feedback import LEAST_RESOLUTION_RAD
from pursuit_nodes.control.joint import RETRY_PERIOD_S
from pursuit_nodes.control.picture_motion import THUMBNAIL_PX, has_moved, shared_detail, thumbnail, thumbnail_region
from pursuit_nodes.control.response import ResponseCheck
from pursuit_nodes.geometry.camera import Camera
from pursuit_nodes.tracking.gaze import Box

VISIBLE_TURN_PX = 4.0  # of the thumbnail
BLANK_SHARE, DETAILED_SHARE = 0.05, 0.25  # of a thumbnail's pixels that show detail
LONGEST_STEP_S = 0.3  # between frames
COMMAND_TIMEOUT_S = 1.5  # after which the twists themselves are taken for the commands
FAST_JOINT_PERIOD_S = 0.15
LONGEST_LOOP_FRAMES = 16  # as a rule, a camera driver has fewer buffers


class PictureCheck:
    """Angles are pan + i tilt, rad. `update` says whether the picture has failed to answer the commands."""

    def __init__(self) -> None:
        self._response = ResponseCheck()
        self._pictures: list[np.ndarray] = []  # the one in which it last moved, and the last that was looked at
        self._hashes: deque[int] = deque(maxlen=LONGEST_LOOP_FRAMES + 1)
        self._clock, self._failed_at = 0.0, math.inf
        self._commanded_at = self._measured_at = self._vouched_until = -math.inf
        self._commanded: complex | None = None
        self._measured: complex | None = None
        self._slow_joints = False
        self._turn = self._measured_turn = 0j  # commanded since the last frame; measured since the picture moved
        self._unreported = self._seen_turn = 0j  # commanded since the last joint state; that, when the picture moved

    def observe_command(self, angle: complex) -> None:
        if self._commanded is None:  # the twists so far may have moved nothing
            self._confirm()
        self._turn += 0 if self._commanded is None else angle - self._commanded
        self._commanded, self._commanded_at = angle, self._clock

    def observe_head(self, angle: complex) -> None:
        step = 0 if self._measured is None else angle - self._measured
        self._slow_joints = self._clock - self._measured_at > FAST_JOINT_PERIOD_S
        if not self._slow_joints:
            self._vouched_until = self._clock + FAST_JOINT_PERIOD_S
        elif abs(step) < LEAST_RESOLUTION_RAD:  # one that has moved may have stalled since
            self._vouched_until = self._clock
        self._measured, self._measured_at, self._unreported = angle, self._clock, 0j
        self._measured_turn += step

    def update(self, frame: np.ndarray, box: Box | None, camera: Camera, elapsed: float, rate: complex) -> bool:
        """`elapsed` seconds have passed since the last frame, at a twist of `rate` (rad/s)."""
        elapsed = min(elapsed, LONGEST_STEP_S)
        turn = self._turn if self._clock - self._commanded_at < COMMAND_TIMEOUT_S else rate * elapsed
        self._clock, self._turn, self._unreported = self._clock + elapsed, 0j, self._unreported + turn
        self._response.command(self._clock, turn, VISIBLE_TURN_PX * camera.width / THUMBNAIL_PX[0] / camera.fx)
        if not (self._response.unconfirmed or self._response.failed):
            return False
        picture = thumbnail(frame)
        target = thumbnail_region(box, camera) if box else None
        if not self._has_come_round(picture) and (not self._pictures or self._shows_motion(picture, target)):
            self._pictures = [picture]
            self._confirm()
            return False
        self._pictures[1:] = [picture]
        self._response.deny(self._clock)
        if not self._response.failed:
            return False
        self._failed_at = min(self._failed_at, self._clock - elapsed)
        if self._vouched_until < self._failed_at:
            return True
        # A head that reports no motion is the commander's to stop, and a search may cross a wall that shows nothing.
        blank = box is None and shared_detail(*self._pictures) < BLANK_SHARE
        return abs(self._measured_turn) > abs(self._seen_turn) + LEAST_RESOLUTION_RAD and not blank

    def _has_come_round(self, picture: np.ndarray) -> bool:
        """Old pictures in a loop do shift, but a live sensor never returns to one bit for bit."""
        digest = hash(picture.tobytes())
        if not self._hashes or digest != self._hashes[-1]:
            self._hashes.append(digest)
        return self._hashes.count(digest) > 1

    def _shows_motion(self, picture: np.ndarray, target: tuple[slice, slice] | None) -> bool:
        pictures = np.array([*self._pictures, picture])
        # A target moves before a stalled head too, and slow joint states tell of that too late. So with those, a
        # background that can show motion must do so, until a retry is due.
        strict = self._slow_joints and self._clock - self._failed_at < RETRY_PERIOD_S
        if target and strict and shared_detail(pictures[0], picture) > DETAILED_SHARE:
            pictures[:, target[0], target[1]] = 0
        return has_moved(pictures, target)

    def _confirm(self) -> None:
        self._response.confirm()
        self._measured_turn, self._seen_turn, self._failed_at = 0j, self._unreported, math.inf
