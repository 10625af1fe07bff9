"""The first stage: motion energy tuned to the camera's own motion, against three earlier frames."""

import math
from typing import Any

import numpy as np

from pursuit_nodes.depth.plane_sweep.doubt import turning_doubt, unaided_doubt
from pursuit_nodes.depth.plane_sweep.evidence import EvidenceGatherer
from pursuit_nodes.depth.plane_sweep.history import History
from pursuit_nodes.depth.plane_sweep.packets import Energy, Viewpoint
from pursuit_nodes.depth.plane_sweep.patches import as_strips
from pursuit_nodes.depth.plane_sweep.scene_scale import FIRST_GUESS, followed, leashed
from pursuit_nodes.depth.retina import CELL, Retina, normalised_contrast
from pursuit_nodes.geometry.camera import Camera
from pursuit_nodes.geometry.poses import turn_angle
from pursuit_nodes.odometry.ego_motion import EgoMotion, MotionEstimate

NO_PARALLAX = "no parallax: the camera has not moved enough"
UNRELIABLE = "the frame is damaged, or the camera's motion is unknown"

# Seconds; repeated stamps count as this far apart.
SHORTEST_INTERVAL = 1 / 120


class SweptEnergy:
    """`camera` may be distorted; `width` is the depth map's, as in the settings."""

    def __init__(self, camera: Camera, width: int) -> None:
        self._retina = Retina(camera, width)
        self._gatherer = EvidenceGatherer(self._retina.camera)
        self._size: tuple[int, ...] = ()
        self._ego_epoch: int | None = None
        self._epoch = 0
        self._stamp = self._turn_rate = 0.0
        self._typical = FIRST_GUESS
        self._pose = np.eye(4)

    def update(
        self,
        frame: np.ndarray,
        stamp: float,
        pose: np.ndarray | None = None,
        speed: float | None = None,
        attitude: np.ndarray | None = None,
    ) -> Energy:
        """The arguments are those of `DepthEstimator.update`, already checked."""
        grey = self._retina.picture(frame)
        motion = self._locate(grey, frame.shape[:2], stamp, pose, speed, attitude)
        if not motion.reliable:
            return Energy(stamp, self._viewpoint(motion, reason=UNRELIABLE))
        normalised, contrast = normalised_contrast(grey)
        strips = as_strips(normalised)
        self._typical = leashed(self._typical, motion.depths)
        baselines = self._history.baselines(motion, self._typical)
        self._history.keep(motion, strips)
        if not baselines:
            return Energy(stamp, self._viewpoint(motion, reason=NO_PARALLAX))

        evidence, peaks = self._gatherer.gather(grey, contrast, strips, baselines, self._typical)
        sample = peaks[0, ::2, ::2]
        doubt = turning_doubt(baselines[-1], self._turn_rate)
        if pose is None and attitude is None:
            doubt = math.hypot(doubt, unaided_doubt(baselines[-1], sample, contrast[:: 2 * CELL, :: 2 * CELL]))
        energy = Energy(stamp, self._viewpoint(motion, doubt), evidence, peaks, motion.step)
        self._typical = followed(self._typical, sample)
        return energy

    def _locate(self, grey: np.ndarray, size: tuple[int, ...], stamp: float, *readings: Any) -> MotionEstimate:
        """Run the ego-motion, and forget what no longer compares."""
        camera = self._retina.camera
        if size != self._size:
            self._size, self._ego_motion, self._ego_epoch = size, EgoMotion(camera), None
        motion = self._ego_motion.update(grey, stamp, *readings)
        if motion.epoch != self._ego_epoch:
            self._ego_epoch, self._history, self._typical = motion.epoch, History(camera), FIRST_GUESS
            self._epoch += 1
        if motion.reliable:
            # Steps are chained here because the ego-motion's own world shifts as it refines it.
            self._pose = self._pose @ motion.step
            self._turn_rate = camera.fx * turn_angle(motion.step) / max(stamp - self._stamp, SHORTEST_INTERVAL)
            self._stamp = stamp
        return motion

    def _viewpoint(self, motion: MotionEstimate, doubt: float = 0.0, reason: str = "") -> Viewpoint:
        retina, pose = self._retina, self._pose if motion.reliable else self._pose @ motion.step
        return Viewpoint(retina.output, retina.seen, pose, self._epoch, motion.metric, self._typical, doubt, reason)
