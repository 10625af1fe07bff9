"""The first stage: motion energy tuned to the camera's own motion, against three earlier frames."""

import math

import cv2
import numpy as np

from pursuit_nodes.depth.plane_sweep.evidence import EvidenceGatherer
from pursuit_nodes.depth.plane_sweep.keyframes import KeyframeStore
from pursuit_nodes.depth.plane_sweep.packets import Energy, Viewpoint
from pursuit_nodes.depth.plane_sweep.patches import as_strips
from pursuit_nodes.depth.plane_sweep.scene_scale import INITIAL_PER_M, clamp_to_features, update_from_peaks
from pursuit_nodes.depth.plane_sweep.uncertainty import rotation_uncertainty, vision_only_uncertainty
from pursuit_nodes.depth.retina import CELL_PX, Retina, normalised_contrast
from pursuit_nodes.depth.telemetry import Telemetry
from pursuit_nodes.geometry.camera import Camera
from pursuit_nodes.geometry.poses import turn_angle
from pursuit_nodes.odometry.ego_motion import EgoMotion, MotionEstimate
from pursuit_nodes.odometry.trajectory import Trajectory

NO_PARALLAX = "no parallax: the camera has not moved enough"
UNRELIABLE = "the frame is damaged, or the camera's motion is unknown"

MIN_INTERVAL_S = 1 / 120  # repeated stamps count as this far apart


class SweptEnergy:
    """`camera` may be distorted; `width` is the depth map's, as in the settings."""

    def __init__(self, camera: Camera, width: int) -> None:
        self._retina = Retina(camera, width)
        self._gatherer = EvidenceGatherer(self._retina.camera)
        self._size: tuple[int, ...] = ()
        self._ego_epoch: int | None = None
        self._epoch = 0
        self._stamp = self._turn_rate = 0.0
        self._scene_inverse_depth = INITIAL_PER_M
        self._pose, self._trajectory = np.eye(4), Trajectory()

    def update(self, frame: np.ndarray, telemetry: Telemetry) -> Energy:
        stamp, grey = telemetry.stamp, self._retina.picture(frame)
        motion = self._locate(grey, frame.shape[:2], telemetry)
        if not motion.reliable:
            return Energy(stamp, self._viewpoint(motion, grey, telemetry, reason=UNRELIABLE))
        normalised, contrast = normalised_contrast(grey)
        strips = as_strips(normalised)
        self._scene_inverse_depth = clamp_to_features(self._scene_inverse_depth, motion.depths)
        baselines = self._keyframes.baselines(motion, self._scene_inverse_depth)
        self._keyframes.keep(motion, strips)
        if not baselines:
            return Energy(stamp, self._viewpoint(motion, grey, telemetry, reason=NO_PARALLAX))

        evidence, peaks = self._gatherer.gather(grey, contrast, strips, baselines)
        sample = peaks[0, ::2, ::2]
        uncertainty = rotation_uncertainty(baselines[-1], self._turn_rate)
        if telemetry.pose is None and telemetry.attitude is None:
            unaided = vision_only_uncertainty(baselines[-1], sample, contrast[:: 2 * CELL_PX, :: 2 * CELL_PX])
            uncertainty = math.hypot(uncertainty, unaided)
        energy = Energy(stamp, self._viewpoint(motion, grey, telemetry, uncertainty), evidence, peaks, motion.step)
        self._scene_inverse_depth = update_from_peaks(self._scene_inverse_depth, sample)
        return energy

    def _locate(self, grey: np.ndarray, size: tuple[int, ...], telemetry: Telemetry) -> MotionEstimate:
        """Run the ego-motion, and forget what no longer compares."""
        camera, stamp = self._retina.camera, telemetry.stamp
        if size != self._size:
            self._size, self._ego_motion, self._ego_epoch = size, EgoMotion(camera), None
        motion = self._ego_motion.update(grey, *telemetry)
        if motion.epoch != self._ego_epoch:
            self._ego_epoch, self._epoch = motion.epoch, self._epoch + 1
            self._keyframes, self._scene_inverse_depth = KeyframeStore(camera), INITIAL_PER_M
        if motion.reliable:
            # Steps are chained here because the ego-motion's own world shifts as it refines it.
            self._pose = self._pose @ motion.step
            self._turn_rate = camera.fx * turn_angle(motion.step) / max(stamp - self._stamp, MIN_INTERVAL_S)
            self._stamp = stamp
        return motion

    def _viewpoint(
        self, motion: MotionEstimate, grey: np.ndarray, telemetry: Telemetry, uncertainty: float = 0.0, reason: str = ""
    ) -> Viewpoint:
        camera, seen = self._retina.output, self._retina.seen
        pose = self._pose if motion.reliable else self._pose @ motion.step
        in_world, picture = (
            self._trajectory.update(pose, telemetry.pose),
            cv2.resize(grey, (camera.width, camera.height)),
        )
        return Viewpoint(
            camera,
            seen,
            pose,
            self._epoch,
            motion.metric,
            self._scene_inverse_depth,
            uncertainty,
            reason,
            in_world,
            picture,
        )
