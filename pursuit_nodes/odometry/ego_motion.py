"""The camera's motion from its pictures, helped by poses, a speed or an attitude where there are any."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import cv2
import numpy as np

from pursuit_nodes.geometry.camera import Camera
from pursuit_nodes.geometry.poses import between, rigid, turn_angle, turned
from pursuit_nodes.odometry.features import Features, Picture
from pursuit_nodes.odometry.readings import Reading, Readings
from pursuit_nodes.odometry.self_calibration import SelfCalibration
from pursuit_nodes.odometry.window import KeyframeWindow
from pursuit_nodes.odometry.window_fit import MIN_FEATURES

INITIAL_SCENE_DEPTH = 10.0  # it sets the unit when nothing else does
GOOD_TRACKED_SHARE = 0.5  # of the features
MIN_TRACKED_SHARE = 0.12
BLANK_STD_LEVELS = 1.0
MAX_GLITCH_S = 0.15
MAX_EXTRAPOLATED_STEPS = 5.0  # multiples of the last step
METRIC_TIMEOUT_S = 2.0  # how long lengths still count as metres after the last pose or speed
# A picture is frozen if it repeats while the readings would have moved it so far, and faster than they drift.
FROZEN_PX = 4.0
FROZEN_PX_S = 5.0


@dataclass(frozen=True)
class MotionEstimate:
    index: int  # counts the frames
    pose: np.ndarray  # 4x4, optical frame to a world that is consistent over the recent frames
    step: np.ndarray  # 4x4, this camera in that of the last reliable frame
    keyframes: dict[int, np.ndarray]  # by index, oldest first, as refined now; this frame too if it is one
    metric: bool  # whether lengths are metres
    reliable: bool  # False for a glitched frame or lost tracking; the pose is then a prediction
    epoch: int  # changes when earlier poses or the unit no longer compare
    points: np.ndarray  # (n, 2) pixels of the triangulated features
    depths: np.ndarray  # (n,)
    zooms: dict[int, float] = field(default_factory=dict)  # logarithms by index, of the keyframes and this frame
    aided: bool = False  # whether a pose or an attitude has guided the rotation
    frozen: bool = False  # whether the picture stands still while the readings move
    stalled: bool = False  # whether the readings stand still while the picture moves
    scale_error: float = 0.0  # the relative error to expect of the metres, from the readings and the lens
    given_pose: np.ndarray | None = None  # as repaired; None while late or stalled
    given_attitude: np.ndarray | None = None


class EgoMotion:
    """Visual odometry for a pinhole camera about 320 pixels wide, whose focal length may be only `assumed`."""

    def __init__(self, camera: Camera, assumed: bool = False) -> None:
        self.calibration = SelfCalibration(camera, assumed)
        self._readings = Readings()
        self._window: KeyframeWindow | None = None
        self._epoch = -1
        self._scaled_at = -math.inf
        self._metric = False
        self._step, self._step_time = np.eye(4), 0.0  # the last motion that was tracked
        self._missed: tuple[Picture, Reading] | None = None  # a frame passed over as a glitch
        self._lost = False  # whether the last frame taken shared no features with the one before
        self._repeated: Reading | None = None  # the first of the frames that show the present picture
        self._frozen = False
        self._heading = np.zeros(3)  # of the last move, in the optical frame

    def update(
        self,
        grey: np.ndarray,
        stamp: float,
        pose: np.ndarray | None = None,
        speed: float | None = None,
        attitude: np.ndarray | None = None,
    ) -> MotionEstimate:
        """Take the next frame: uint8, undistorted, of the camera's size.

        `pose` is 4x4, optical frame to world, in metres. `speed` is m/s along the path. `attitude` is 3x3, optical
        frame to any fixed frame. All are finite, and the matrices are as `checked_rigid` returns them.
        """
        rewound = stamp < self._readings.latest.stamp
        if self._window is not None:
            self._calibrate(self._window)
        picture = Picture(grey)
        reading = self._readings.add(stamp, *self.calibration.repaired(stamp, pose, speed, attitude))
        if self._unit_changes(reading, rewound) or rewound or self._window is None:
            return self._estimate(self._start(picture, reading), reading, np.eye(4), reliable=True)

        window, step = self._window, np.eye(4)
        self._frozen = self._is_frozen(window, picture, reading)
        if self._frozen:
            return self._estimate(window, reading, window.readings[-1].completed(reading, step), reliable=False)
        features, motion, share = self._search(window, picture, reading)
        if share < MIN_TRACKED_SHARE:
            if self._is_glitch(window, picture, reading):
                return self._estimate(window, reading, motion, reliable=False)
            # The view has changed for good: go on from the frame that was passed over.
            if self._missed is not None:
                window, step = self._bridge(window, *self._missed)
                features, motion, share = self._search(window, picture, reading)
        self._missed, self._lost = None, share < MIN_TRACKED_SHARE
        if self._lost:
            window, motion = self._bridge(window, picture, reading)
            return self._estimate(window, reading, step @ motion, reliable=len(window.poses) > 1)
        self._step_time = stamp - window.readings[-1].stamp
        longer = (self.calibration.chords.spans[:1, 0] < window.readings[0].stamp).any()
        self._step = window.advance(picture, features, reading, motion, self.calibration.scale if longer else None)
        self.calibration.follow(window.rescale, window.zooms[-1])
        if window.stalled:
            self._readings.stall()
        if window.moving and not window.noise.scaled and self._metric:
            self._metric, self._scaled_at = False, -math.inf
        return self._estimate(window, reading, step @ self._step, reliable=True)

    def _calibrate(self, window: KeyframeWindow) -> None:
        """Learn from the last frame's chord, and bring the window up to what has been learned."""
        calibration, repair = self.calibration, self.calibration.repair
        if self._readings.stalled:
            calibration.forget_motion()
        elif window.chord is not None:
            calibration.update(window.chord)
        window.chord, repaired = None, calibration.repair is not repair
        if repaired:
            self._readings.restart_poses()
        if repaired or calibration.lagging:
            window.readings = [calibration.revised(reading) for reading in window.readings]
        if repaired or calibration.optics is not window.optics:
            window.revise(calibration.optics)

    def _is_frozen(self, window: KeyframeWindow, picture: Picture, reading: Reading) -> bool:
        """Whether the picture has stood still for longer than a repeated frame does, while the readings move."""
        if len(window.features.pixels) < MIN_FEATURES or not picture.repeats(window.picture):
            self._repeated = None
            return False
        first = self._repeated = self._repeated or window.readings[-1]
        shift = (first.distance_to(reading) or 0) * window.scene_inverse_depth
        pixels = window.camera.fx * (shift + turn_angle(first.completed(reading, np.eye(4))))
        elapsed = reading.stamp - first.stamp
        return self._frozen or bool(elapsed > MAX_GLITCH_S and pixels > max(FROZEN_PX, FROZEN_PX_S * elapsed))

    def _unit_changes(self, reading: Reading, rewound: bool) -> bool:
        """Note whether lengths are metres. True if they are from now on; when they cease to be, the unit stays."""
        was_metric = self._metric
        if reading.pose is not None or reading.has_speed:
            self._scaled_at = reading.stamp
        elif rewound:
            self._scaled_at = -math.inf
        self._metric = reading.stamp - self._scaled_at <= METRIC_TIMEOUT_S
        return self._metric and not was_metric

    def _start(self, picture: Picture, reading: Reading) -> KeyframeWindow:
        old = self._window
        pose, scene = (np.eye(4), 1 / INITIAL_SCENE_DEPTH) if old is None else (old.poses[-1], old.scene_inverse_depth)
        pose = pose if reading.pose is None else reading.pose
        self._window = KeyframeWindow(self.calibration.optics, self.calibration.zoom, picture, reading, pose, scene)
        self.calibration.forget_motion()
        self._repeated, self._frozen = None, False
        self._epoch, self._missed, self._step_time = self._epoch + 1, None, 0.0
        return self._window

    def _bridge(self, window: KeyframeWindow, picture: Picture, reading: Reading) -> tuple[KeyframeWindow, np.ndarray]:
        """Go on to a frame that shares no features with the last: by the poses, or else afresh."""
        motion = window.readings[-1].motion_to(reading)
        if motion is None:
            return self._start(picture, reading), np.eye(4)
        unfound = replace(window.features, correlation=np.zeros_like(window.features.correlation))
        return window, window.advance(picture, unfound, reading, motion)

    def _search(self, window: KeyframeWindow, picture: Picture, reading: Reading) -> tuple[Features, np.ndarray, float]:
        """The features under the first guess of the motion that finds most of them, that guess, and the share found."""
        tries = []
        for motion in self._guesses(window, picture, reading):
            features, share = window.search(picture, motion)
            tries.append((features, motion, share))
            if share >= GOOD_TRACKED_SHARE:
                break
        return max(tries, key=lambda tried: tried[0].found.sum() * tried[2])

    def _guesses(self, window: KeyframeWindow, picture: Picture, reading: Reading) -> Iterator[np.ndarray]:
        """This camera in the last one: as measured, as it went before, and turned as the whole picture has shifted."""
        last = window.readings[-1]
        steps = (reading.stamp - last.stamp) / self._step_time if self._step_time > 0 else 0
        extrapolated = between(np.eye(4), self._step, min(steps, MAX_EXTRAPOLATED_STEPS))
        measured = last.completed(reading, extrapolated)
        guesses = [extrapolated] if measured is extrapolated else [measured, extrapolated]
        yield from reversed(guesses) if window.noise.excessive else guesses
        before, after = (each.coarse.astype(np.float32) for each in (window.picture, picture))
        taper = np.outer(*map(np.hanning, after.shape)).astype(np.float32)
        (right, down), _ = cv2.phaseCorrelate(before, after, taper)
        yield rigid(turned((math.atan(2 * down / window.camera.fy), -math.atan(2 * right / window.camera.fx), 0)))

    def _is_glitch(self, window: KeyframeWindow, picture: Picture, reading: Reading) -> bool:
        """Whether to pass over a frame in which the features are not found, in the hope of finding them in the next."""
        blank = cv2.meanStdDev(picture.coarse)[1].item() < BLANK_STD_LEVELS
        if blank or (reading.pose is None and len(picture.spread(np.empty((0, 2)))[1]) < MIN_FEATURES):
            return True
        waited = self._missed is not None and reading.stamp - window.readings[-1].stamp > MAX_GLITCH_S
        if waited or self._lost or len(window.features.pixels) < MIN_FEATURES:
            return False
        self._missed = picture, reading
        return True

    def _estimate(self, window: KeyframeWindow, reading: Reading, step: np.ndarray, reliable: bool) -> MotionEstimate:
        taken = window.readings[-1].index == reading.index
        pose = window.poses[-1].copy() if taken else window.poses[-1] @ step
        points, depths = window.triangulated() if taken else (np.empty((0, 2)), np.empty(0))
        zooms = {each.index: zoom for each, zoom in zip(window.readings, window.zooms.tolist(), strict=True)}
        if window.moving and len(window.poses) > 1:
            self._heading = (window.poses[-1, :3, 3] - window.poses[0, :3, 3]) @ window.poses[-1, :3, :3]
        scale_error = self.calibration.error(self._heading, window.noise.excess_share) if self._metric else 0.0
        return MotionEstimate(
            reading.index,
            pose,
            step,
            window.keyframes,
            self._metric,
            reliable,
            self._epoch,
            points,
            depths,
            {reading.index: self.calibration.zoom} | zooms,
            window.aided,
            self._frozen,
            self._readings.stalled,
            scale_error,
            reading.pose,
            reading.attitude,
        )
