"""Puts the self-calibration's state into words and numbers for the user, steadily from frame to frame."""

import math

import cv2
import numpy as np

from pursuit_nodes.geometry.camera import Camera
from pursuit_nodes.geometry.pose_buffer import PoseBuffer
from pursuit_nodes.geometry.poses import inverse
from pursuit_nodes.odometry.ego_motion import MotionEstimate
from pursuit_nodes.odometry.findings import Findings
from pursuit_nodes.odometry.optics import Optics
from pursuit_nodes.odometry.self_calibration import SelfCalibration

FROZEN = "the picture is frozen: it stands still while the poses or the speed say that the camera moves"
STALLED = "the poses or the speed stand still while the pictures move, so they give no metres"
NOTABLE_SHARE = 0.03  # of the focal length, or of the distance to the picture's corner
NOTABLE_TURN_DEG = 2.0
FOUND_FOCAL_ERROR = 0.06  # below which a lens counts as found
DISTRUST_SCALE_ERRORS = (0.15, 0.08)  # above which the poses are distrusted, and below which they are trusted again
MIN_DISTRUST_CHORDS = 3


class Report:
    """`stated` is the input frames' camera."""

    def __init__(self, stated: Camera, calibration: SelfCalibration) -> None:
        self._stated, self._calibration = stated, calibration
        self._found: tuple[Optics, Camera] | None = None
        self._distrusted = False
        self._path, self._epoch = PoseBuffer(), -1

    def findings(self, motion: MotionEstimate) -> Findings:
        calibration = self._calibration
        if len(calibration.chords.spans) >= MIN_DISTRUST_CHORDS:
            self._distrusted = calibration.scale_error > DISTRUST_SCALE_ERRORS[self._distrusted]
        camera, turn = self._camera(), cv2.Rodrigues(calibration.repair.mount)[0].ravel().tolist()
        remarks = [FROZEN] * motion.frozen + [STALLED] * motion.stalled
        remarks += self._lens_remarks(camera) + self._pose_remarks(math.degrees(math.hypot(*turn)))
        scale_error = 1.0 if motion.frozen else motion.scale_error
        return Findings(tuple(remarks), camera, scale_error, tuple(turn), calibration.repair.inverted)

    def believed(
        self, motion: MotionEstimate, stamp: float, visual: np.ndarray, posed: bool
    ) -> tuple[np.ndarray | None, np.ndarray | None]:
        """The frame's pose and attitude as repaired, or None. Late poses are carried on along the `visual` ones."""
        if motion.epoch != self._epoch:
            self._path, self._epoch = PoseBuffer(), motion.epoch
        self._path.add(stamp, visual)
        pose = motion.given_pose
        if pose is None and posed and not motion.stalled:
            then, given = self._calibration.latest_pose()
            if given is not None and (seen := self._path.at(then)) is not None:
                pose = given @ inverse(seen) @ visual
        return None if self._distrusted else pose, motion.given_attitude

    def _camera(self) -> Camera | None:
        calibration = self._calibration
        changed = calibration.lens.any() or abs(calibration.zoom) > NOTABLE_SHARE
        if self._found is None and not (calibration.assumed or changed):
            return None
        if self._found is None and calibration.lens_errors[0] > FOUND_FOCAL_ERROR:
            return None
        optics = calibration.optics.zoomed(calibration.zoom)
        if self._found is None or self._found[0] != optics:
            self._found = optics, optics.calibration(self._stated)
        return self._found[1]

    def _lens_remarks(self, found: Camera | None) -> list[str]:
        calibration, remarks = self._calibration, []
        (log_focal, bulge), zoom = calibration.lens.tolist(), calibration.zoom
        if calibration.assumed and found is not None:
            sides = found.rays(np.array([[0, found.cy], [found.width - 1, found.cy]]))
            degrees = math.degrees(np.ptp(np.arctan(sides[:, 0])))
            remarks.append(f"the pictures show a field of view of {degrees:.0f} degrees, which is used")
        elif not calibration.assumed and abs(log_focal) > NOTABLE_SHARE:
            ratio = math.exp(log_focal)
            remarks.append(f"the pictures show {ratio:.2f} times the calibration's focal length, which is used")
        if abs(bulge) > max(NOTABLE_SHARE, 2 * calibration.lens_errors[1]):
            kind = "barrel" if bulge > 0 else "pincushion"
            remarks.append(f"the pictures show {abs(bulge):.0%} of unstated {kind} distortion, which is removed")
        if abs(zoom) > NOTABLE_SHARE:
            remarks.append(f"the lens has zoomed to {math.exp(zoom):.2f} times its focal length, which is followed")
        return remarks

    def _pose_remarks(self, mount_degrees: float) -> list[str]:
        calibration, remarks = self._calibration, []
        repair, source = calibration.repair, "poses" if calibration.posed else "attitudes"
        if repair.inverted:
            remarks.append(f"the {source} are world-to-camera; they are used inverted")
        if repair.late:
            side = "ahead of" if repair.late > 0 else "behind"
            remarks.append(f"the {source}' clock is {abs(repair.late):.2f} s {side} the camera's; it is corrected")
        if mount_degrees > NOTABLE_TURN_DEG:
            remarks.append(f"the mount is {mount_degrees:.0f} degrees from what the {source} imply; it is corrected")
        if self._distrusted:
            remarks.append("the poses contradict the pictures, so the metres are uncertain and confidence is lowered")
        return remarks
