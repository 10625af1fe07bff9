"""The first stage: motion energy tuned to the camera's own motion, against three earlier frames."""

import math
from dataclasses import replace

import cv2
import numpy as np

from pursuit_nodes.depth.plane_sweep.evidence import EvidenceGatherer
from pursuit_nodes.depth.plane_sweep.keyframes import KeyframeStore
from pursuit_nodes.depth.plane_sweep.packets import Energy, Viewpoint
from pursuit_nodes.depth.plane_sweep.patches import as_strips
from pursuit_nodes.depth.plane_sweep.scene_scale import INITIAL_PER_M, clamp_to_features, update_from_peaks
from pursuit_nodes.depth.plane_sweep.uncertainty import rotation_uncertainty, vision_only_uncertainty
from pursuit_nodes.depth.retina import CELL_PX, Correction, Retina, normalised_contrast
from pursuit_nodes.depth.telemetry import Telemetry
from pursuit_nodes.geometry.camera import Camera
from pursuit_nodes.geometry.poses import turn_angle
from pursuit_nodes.odometry.ego_motion import EgoMotion, MotionEstimate
from pursuit_nodes.odometry.optics import Optics
from pursuit_nodes.odometry.report import Report
from pursuit_nodes.odometry.trajectory import Trajectory

NO_PARALLAX = "no parallax: the camera has not moved enough"
UNRELIABLE = "the frame is damaged, or the camera's motion is unknown"

MIN_INTERVAL_S = 1 / 120  # repeated stamps count as this far apart


class SweptEnergy:
    """`camera` may be distorted, or only `assumed`; `width` is the depth map's, as in the settings."""

    def __init__(self, camera: Camera, width: int, assumed: bool = False) -> None:
        self._stated, self._assumed, self._retina = camera, assumed, Retina(camera, width)
        self._size: tuple[int, ...] = ()
        self._ego_epoch: int | None = None
        self._epoch = self._revisions = 0
        self._stamp = self._turn_rate = 0.0
        self._scene_inverse_depth = INITIAL_PER_M
        self._pose, self._trajectory = np.eye(4), Trajectory()
        self._pictures: dict[int, tuple[np.ndarray, float]] = {}  # the keyframe store's, uncorrected, with their zoom

    def update(self, frame: np.ndarray, telemetry: Telemetry) -> Energy:
        stamp, uncorrected = telemetry.stamp, self._retina.picture(frame)
        motion = self._locate(uncorrected, frame.shape[:2], telemetry)
        grey = self._correction.picture(uncorrected)
        if not motion.reliable:
            return Energy(stamp, self._viewpoint(motion, uncorrected, grey, telemetry, reason=UNRELIABLE))
        normalised, contrast = normalised_contrast(grey)
        strips = as_strips(normalised)
        self._scene_inverse_depth = clamp_to_features(self._scene_inverse_depth, motion.depths)
        baselines = self._keyframes.baselines(motion, self._scene_inverse_depth)
        self._keyframes.keep(motion, strips)
        self._pictures = {index: kept for index, kept in self._pictures.items() if index in motion.keyframes}
        self._pictures[motion.index] = uncorrected, motion.zooms[motion.index]
        if not baselines:
            return Energy(stamp, self._viewpoint(motion, uncorrected, grey, telemetry, reason=NO_PARALLAX))

        evidence, peaks = self._gatherer.gather(grey, contrast, strips, baselines)
        sample = peaks[0, ::2, ::2]
        focal_error = float(self._ego_motion.calibration.lens_errors[0])
        uncertainty = rotation_uncertainty(baselines[-1], self._turn_rate, focal_error)
        if not motion.aided:
            unaided = vision_only_uncertainty(baselines[-1], sample, contrast[:: 2 * CELL_PX, :: 2 * CELL_PX])
            uncertainty = math.hypot(uncertainty, unaided)
        energy = Energy(
            stamp, self._viewpoint(motion, uncorrected, grey, telemetry, uncertainty), evidence, peaks, motion.step
        )
        self._scene_inverse_depth = update_from_peaks(self._scene_inverse_depth, sample)
        return energy

    def _locate(self, grey: np.ndarray, size: tuple[int, ...], telemetry: Telemetry) -> MotionEstimate:
        """Run the ego-motion, take up the lens that it has found, and forget what no longer compares."""
        if size != self._size:
            self._size, self._ego_motion, self._ego_epoch = size, EgoMotion(self._retina.camera, self._assumed), None
            self._report = Report(self._stated, self._ego_motion.calibration)
        motion, calibration = self._ego_motion.update(grey, *telemetry), self._ego_motion.calibration
        if motion.epoch != self._ego_epoch:
            self._pictures, self._scene_inverse_depth = {}, INITIAL_PER_M
        optics = calibration.optics.zoomed(calibration.zoom)
        if motion.epoch != self._ego_epoch or optics != self._correction.optics:
            self._use(optics, motion)
        if (motion.epoch, calibration.revisions) != (self._ego_epoch, self._revisions):
            self._ego_epoch, self._revisions, self._epoch = motion.epoch, calibration.revisions, self._epoch + 1
        if motion.reliable:
            # Steps are chained here because the ego-motion's own world shifts as it refines it.
            self._pose = self._pose @ motion.step
            self._turn_rate = optics.fx * turn_angle(motion.step) / max(telemetry.stamp - self._stamp, MIN_INTERVAL_S)
            self._stamp = telemetry.stamp
        return motion

    def _use(self, optics: Optics, motion: MotionEstimate) -> None:
        """Go on in the pinhole of these optics, with the earlier pictures drawn anew in it."""
        self._correction = correction = Correction(self._retina, optics)
        self._gatherer, self._keyframes = EvidenceGatherer(correction.camera), KeyframeStore(correction.camera)
        for index, (grey, zoom) in self._pictures.items():
            redrawn = correction.picture(grey, motion.zooms[motion.index] - motion.zooms.get(index, zoom))
            self._keyframes.keep(replace(motion, index=index), as_strips(normalised_contrast(redrawn)[0]))

    def _viewpoint(
        self,
        motion: MotionEstimate,
        uncorrected: np.ndarray,
        grey: np.ndarray,
        telemetry: Telemetry,
        uncertainty: float = 0.0,
        reason: str = "",
    ) -> Viewpoint:
        camera, stamp, findings = self._correction.output, telemetry.stamp, self._report.findings(motion)
        pose = self._pose if motion.reliable else self._pose @ motion.step
        believed = self._report.believed(motion, stamp, pose, posed=telemetry.pose is not None)
        return Viewpoint(
            camera,
            self._correction.seen,
            pose,
            self._epoch,
            motion.metric,
            self._scene_inverse_depth,
            uncertainty,
            reason,
            self._trajectory.place(motion, stamp, *believed, uncorrected),
            cv2.resize(grey, (camera.width, camera.height)),
            findings,
        )
