"""Keeps what the pictures have shown of the lens, the poses' clock, their mount and their scale, and applies it."""

import math
from dataclasses import replace

import numpy as np

from pursuit_nodes.geometry.camera import Camera
from pursuit_nodes.geometry.poses import inverse, rigid
from pursuit_nodes.odometry.agreement import RECENT_CHORDS, beyond_ordinary, has_changed, metric_scale, unexplained
from pursuit_nodes.odometry.chords import Chords
from pursuit_nodes.odometry.explanations import UNCHECKED_LENS_ERRORS, PoseRepair, explain
from pursuit_nodes.odometry.optics import Optics
from pursuit_nodes.odometry.pose_track import PoseTrack
from pursuit_nodes.odometry.readings import Reading

MAX_CHORDS = 40
SEARCH_EVERY_CHORDS = 4
MAX_EXTRAPOLATED_S = 0.06  # poses that come later than this give only a speed
# Standard deviations and limits of the lens's two parameters, `log_focal` and `bulge`.
STATED_LENS_SIGMAS = np.array([0.004, 0.002])
ASSUMED_LENS_SIGMAS = np.array([0.3, 0.05])
MIN_LENS_CHANGES = np.array([0.02, 0.01])  # half as much, once a parameter has been found wrong
MIN_CHANGE_ERRORS = np.array([1.0, 2.0])  # traffic passes for distortion
MAX_LENS_CHANGES = np.array([0.5, 0.15])  # at once, since the pictures' evidence is linearised
LENS_RANGE = np.array([-1.5, -0.12]), np.array([4.0, 1.0])
LINEAR_SHARE = 0.25  # of the largest change; after more, the chords must be measured anew
DEPTH_ERROR_PER_BULGE = 2.8  # about half of it because a first, robust fit understates the distortion
ZOOM_ERROR_SHARE = 0.1


class SelfCalibration:
    """`camera` is the working picture's pinhole as stated, or as `assumed`.

    `lens` holds the two parameters of `Optics.of`, and `lens_errors` their errors. `zoom` is a logarithm.
    """

    def __init__(self, camera: Camera, assumed: bool) -> None:
        self._camera, self.assumed = camera, assumed
        self.lens, self.zoom = np.zeros(2), 0.0
        self.optics = Optics.of(camera)  # the lens in use, before any zoom
        self._lens_sigmas = ASSUMED_LENS_SIGMAS if assumed else STATED_LENS_SIGMAS
        self.lens_errors = np.hypot(self._lens_sigmas, UNCHECKED_LENS_ERRORS)
        self.repair = PoseRepair(0.0, False, np.eye(3))
        self._track, self.posed = PoseTrack(), False
        self._updates = 0
        self.revisions = 0  # counts the changes that void earlier depths
        self.forget_motion()

    @property
    def lagging(self) -> bool:
        """Whether a frame's pose comes only with a later frame."""
        return self.repair.late > MAX_EXTRAPOLATED_S

    def forget_motion(self) -> None:
        self.chords = Chords.none()
        self.scale: float | None = None  # metres in a unit of the chords
        self.scale_error = 0.0

    def repaired(
        self, stamp: float, pose: np.ndarray | None, speed: float | None, attitude: np.ndarray | None
    ) -> tuple[np.ndarray | None, float | None, np.ndarray | None]:
        """Note a frame's readings, and return them repaired. Attitudes are examined only if there are no poses."""
        track = self._track
        if (pose is not None and not self.posed) or (track.stamps and stamp < track.stamps[-1]):
            self._track, self.posed = PoseTrack(), pose is not None
        if pose is not None:
            self._track.add(stamp, pose)
            pose = self.pose_at(stamp)
            if pose is None and speed is None:
                speed = self._track.speed(self.repair.inverted)
        elif attitude is not None and not self.posed:
            self._track.add(stamp, rigid(attitude))
            attitude = self._attitude_at(stamp)
        return pose, speed, attitude

    def revised(self, reading: Reading) -> Reading:
        """An earlier frame's readings, with the present repair."""
        if not self.posed:
            return replace(reading, attitude=None if reading.attitude is None else self._attitude_at(reading.stamp))
        expected = reading.pose is not None or (self.lagging and reading.has_speed)
        return replace(reading, pose=self.pose_at(reading.stamp)) if expected else reading

    def pose_at(self, stamp: float) -> np.ndarray | None:
        """The camera by the repaired poses, 4x4, or None if they have yet to come."""
        if stamp + self.repair.late > self._track.stamps[-1] + MAX_EXTRAPOLATED_S:
            return None
        pose = self._track.at(stamp + self.repair.late)
        return (inverse(pose) if self.repair.inverted else pose) @ rigid(self.repair.mount)

    def _attitude_at(self, stamp: float) -> np.ndarray | None:
        pose = self.pose_at(stamp)
        return None if pose is None else pose[:3, :3]

    def follow(self, rescale: float, zoom: float) -> None:
        """Note a change of the unit of length by the factor `rescale`, and the present logarithm of the zoom."""
        self.chords.rescale(rescale)
        self.scale = self.scale and self.scale / rescale
        if zoom != self.zoom:
            self._lens_sigmas = self._lens_sigmas + np.array([ZOOM_ERROR_SHARE * abs(zoom - self.zoom), 0])
            self.zoom = float(zoom)

    def error(self, heading: np.ndarray, excess_share: float) -> float:
        """The relative error to expect of depths in metres, for a move along `heading` (3,) in the optical frame.

        Depth from a move ahead does not depend on the focal length. `excess_share` is the window's, for want of chords.
        """
        sideways = (heading[:2] @ heading[:2]) / (heading @ heading + 1e-18)
        from_poses = max(self.scale_error, excess_share / (1 + len(self.chords.spans) ** 2))
        from_lens = math.hypot(*self.lens_errors * (sideways, DEPTH_ERROR_PER_BULGE))
        return min(math.hypot(from_poses, beyond_ordinary(from_lens)), 1.0)

    def latest_pose(self) -> tuple[float, np.ndarray | None]:
        """The last moment of the pictures' clock that the poses tell of, and the camera then."""
        stamp = self._track.stamps[-1] - max(self.repair.late, 0)
        return stamp, self.pose_at(stamp)

    def update(self, chord: Chords) -> None:
        """Take in a chord, and adopt the likeliest explanation."""
        self.chords = chords = self.chords.joined(chord).where(slice(-MAX_CHORDS, None))
        self._updates += 1
        thorough = self._updates % SEARCH_EVERY_CHORDS == 0
        found = explain(chords, self._track, self.posed, self.repair, self._lens_sigmas, thorough)
        self.revisions += found.repair is not self.repair
        self.repair, change = found.repair, self._refocus(found.lens_change, found.lens_errors)
        chords.refocus(change)
        self.scale, error = metric_scale(chords, found.given[:, 1])
        residual = math.hypot(found.scale_error, unexplained(chords, found.given[:, 0], self._track.turn_jitter()))
        self.scale_error = math.hypot(error, beyond_ordinary(residual))
        if has_changed(chords, found.given):
            self.chords = chords.where(slice(-RECENT_CHORDS, None))
        if (np.abs(change) > LINEAR_SHARE * MAX_LENS_CHANGES).any():
            self.chords, self.scale, self.revisions = Chords.none(), None, self.revisions + 1

    def _refocus(self, wanted: np.ndarray, errors: np.ndarray) -> np.ndarray:
        """Change the lens, if `wanted` (2,) is beyond its `errors` and worth it. Returns the change made."""
        change, zoomed = np.zeros(2), self.lens + np.array([self.zoom, 0])
        # What only an impossible lens explains has another cause, such as traffic.
        possible = (np.abs(np.clip(zoomed + wanted, *LENS_RANGE) - zoomed - wanted) <= errors / 2).all()
        found_wrong = np.abs(self.lens) > 2 * errors
        least = np.maximum(np.where(found_wrong, 1, MIN_CHANGE_ERRORS) * errors, MIN_LENS_CHANGES / (1 + found_wrong))
        if possible and (np.abs(wanted) > least).any():
            change = np.clip(zoomed + wanted / max(np.abs(wanted / MAX_LENS_CHANGES).max(), 1), *LENS_RANGE) - zoomed
            self.lens = self.lens + change
            self.optics = Optics.of(self._camera, *self.lens.tolist())
            # The next prior is wider than the errors, since the same chords will be counted again.
            self._lens_sigmas = np.hypot(np.clip(self._lens_sigmas, errors, 2 * errors), change)
        else:
            self._lens_sigmas = np.minimum(self._lens_sigmas, np.maximum(2 * errors, STATED_LENS_SIGMAS))
        self.lens_errors = np.hypot(errors, wanted - change)
        return change
