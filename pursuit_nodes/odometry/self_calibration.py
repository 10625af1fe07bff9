"""Keeps what the pictures have shown of the lens, the poses' clock, their mount and their scale, and applies it."""

import math
from dataclasses import replace

import numpy as np

from pursuit_nodes.geometry.camera import Camera
from pursuit_nodes.geometry.poses import inverse, rigid
from pursuit_nodes.geometry.quantile import quantile
from pursuit_nodes.odometry.chords import Chords
from pursuit_nodes.odometry.explanations import VISUAL_VARIANCE_RATIO, PoseRepair, explain
from pursuit_nodes.odometry.optics import Optics
from pursuit_nodes.odometry.pose_track import PoseTrack
from pursuit_nodes.odometry.readings import Reading

MAX_CHORDS = 40
MAX_EXTRAPOLATED_S = 0.06  # poses that come later than this give only a speed
# Standard deviations and limits of the lens's two parameters, `log_focal` and `bulge`.
STATED_LENS_SIGMAS = np.array([0.004, 0.002])
ASSUMED_LENS_SIGMAS = np.array([0.3, 0.05])
MIN_LENS_CHANGES = np.array([0.02, 0.01])
MAX_LENS_CHANGES = np.array([0.5, 0.15])  # at once, since the pictures' evidence is linearised
LENS_RANGE = np.array([-1.5, -0.12]), np.array([4.0, 1.0])
LINEAR_SHARE = 0.25  # of the largest change; after more, the chords must be measured anew
ZOOM_ERROR_SHARE = 0.1
UNIT_DRIFT_SHARE = 0.01  # of the pictures' unit of length, from one chord to the next
# What good sensors show, and the confidence already allows for: in the scale, and along one axis of a chord.
ORDINARY_SCALE_ERROR = 0.06
ORDINARY_MISS_SHARE = 0.15
UNEXPLAINED_TURN_SHARE = 0.5
JITTER_MARGIN = 2.0
# An input has changed if most recent chords miss by so many times the older ones, and by this share of themselves.
RECENT_CHORDS = 4
CHANGE_RATIO = 3.0
MIN_CHANGE_SHARE = 0.15
OUTLIER_MISS_RATIO = 4.0  # times the median


class SelfCalibration:
    """`camera` is the working picture's pinhole as stated, or as `assumed`."""

    def __init__(self, camera: Camera, assumed: bool) -> None:
        self._camera, self.assumed = camera, assumed
        self.lens, self.zoom = np.zeros(2), 0.0
        self.optics = Optics.of(camera)  # the lens in use, before any zoom
        self._lens_sigmas = self.lens_errors = ASSUMED_LENS_SIGMAS if assumed else STATED_LENS_SIGMAS
        self.repair = PoseRepair(0.0, False, np.eye(3))
        self._track, self.posed = PoseTrack(), False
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

        Depth from a move ahead does not depend on the lens. `excess_share` is the window's, for want of chords.
        """
        sideways = (heading[:2] @ heading[:2]) / (heading @ heading + 1e-18)
        from_poses = max(self.scale_error, excess_share / (1 + len(self.chords.spans) ** 2))
        return min(math.hypot(from_poses, _beyond_ordinary(sideways * math.hypot(*self.lens_errors))), 1.0)

    def latest_pose(self) -> tuple[float, np.ndarray | None]:
        """The last moment of the pictures' clock that the poses tell of, and the camera then."""
        stamp = self._track.stamps[-1] - max(self.repair.late, 0)
        return stamp, self.pose_at(stamp)

    def update(self, chord: Chords) -> None:
        """Take in a chord, and adopt the likeliest explanation."""
        self.chords = chords = self.chords.joined(chord).where(slice(-MAX_CHORDS, None))
        found = explain(chords, self._track, self.posed, self.repair, self._lens_sigmas)
        self.revisions += found.repair is not self.repair
        self.repair, change = found.repair, found.lens_change
        if (np.abs(change) > np.maximum(found.lens_errors, MIN_LENS_CHANGES)).any():
            change = change / max(np.abs(change / MAX_LENS_CHANGES).max(), 1)
            zoomed = self.lens + np.array([self.zoom, 0])
            change = np.clip(zoomed + change, *LENS_RANGE) - zoomed
            self.lens = self.lens + change
            self.optics = Optics.of(self._camera, *self.lens.tolist())
            self._lens_sigmas = np.hypot(found.lens_errors, change / 2)
            chords.refocus(change)
        else:
            change = np.zeros(2)
            self._lens_sigmas = np.minimum(self._lens_sigmas, np.maximum(2 * found.lens_errors, STATED_LENS_SIGMAS))
        self.lens_errors = np.hypot(found.lens_errors, found.lens_change - change)
        self.scale, error = _scale(chords, found.given[:, 1])
        doubt = math.hypot(found.scale_error, _unexplained(chords, found.given[:, 0], self._track.turn_jitter()))
        self.scale_error = math.hypot(error, _beyond_ordinary(doubt))
        if _has_changed(chords, found.given):
            self.chords = chords.where(slice(-RECENT_CHORDS, None))
        if (np.abs(change) > LINEAR_SHARE * MAX_LENS_CHANGES).any():
            self.chords, self.scale, self.revisions = Chords.none(), None, self.revisions + 1


def _beyond_ordinary(error: float) -> float:
    return math.sqrt(max(error**2 - ORDINARY_SCALE_ERROR**2, 0))


def _has_changed(chords: Chords, given: np.ndarray) -> bool:
    """Whether the `given` chords (n, 2, 3) have lately begun to miss the pictures', so that older ones mislead."""
    lengths = np.hypot(np.linalg.norm(chords.motions[:, 1], axis=1), chords.baselines)
    misses = np.linalg.norm(chords.motions - given, axis=2) / np.column_stack([chords.angles, lengths])
    misses = np.nansum(misses[np.isfinite(misses[:, 0])], axis=1)
    recent, older = misses[-RECENT_CHORDS:], misses[:-RECENT_CHORDS]
    return len(older) >= RECENT_CHORDS and quantile(recent, 0.25) > max(
        CHANGE_RATIO * quantile(older), MIN_CHANGE_SHARE
    )


def _unexplained(chords: Chords, given: np.ndarray, jitter: float) -> float:
    """The relative error that the `given` turns (n, 3) point to, by misses that persist or exceed their `jitter`.

    Then the lens is wrong, or the poses are those of another moment, and neither averages out.
    """
    known = np.isfinite(given[:, 0])
    angles = chords.angles[known]
    misses = (chords.motions[known, 0] - given[known]) / angles[:, None]
    excess = quantile((misses**2).sum(axis=1) - JITTER_MARGIN * jitter / angles**2) - ORDINARY_MISS_SHARE**2
    return UNEXPLAINED_TURN_SHARE * math.sqrt(max(quantile((misses[1:] * misses[:-1]).sum(axis=1)), excess, 0))


def _scale(chords: Chords, given: np.ndarray) -> tuple[float | None, float]:
    """Metres in the chords' unit by the `given` shifts (n, 3), and its relative error, from a Kalman filter.

    The poses' noise is read from the shifts' misses, and is taken to add up along the path, as a drift does.
    """
    lengths = np.linalg.norm(chords.motions[:, 1], axis=1)
    usable = np.isfinite(given[:, 0]) & (lengths > chords.baselines / 2)
    if not usable.any():
        return None, 0.0
    seen, given, lengths = chords.motions[usable, 1], given[usable], lengths[usable]
    ratios = (given * seen).sum(axis=1) / lengths**2
    vectors = given - quantile(ratios) * seen
    misses = (vectors**2).sum(axis=1)
    explained = 2 * VISUAL_VARIANCE_RATIO * chords.variances[usable, 1]
    inlier = misses / lengths <= OUTLIER_MISS_RATIO**2 * quantile((misses + explained) / lengths)
    noise = max((misses - explained)[inlier].sum(), 0) / (3 * inlier.sum() - 1) / lengths[inlier].mean()
    # Misses that persist do not average out, and those that alternate cancel.
    vectors = vectors[inlier]
    persistence = np.clip(np.vdot(vectors[1:], vectors[:-1]) / (np.vdot(vectors, vectors) + 1e-18), -0.5, 0.9)
    noise *= (1 + persistence) / (1 - persistence)
    ordinary = (ORDINARY_MISS_SHARE * quantile(ratios)) ** 2 * lengths[inlier].mean()
    scale, variance = 1.0, 1e6
    for ratio, length in zip(ratios[inlier].tolist(), lengths[inlier].tolist(), strict=True):
        variance += UNIT_DRIFT_SHARE**2
        gain = variance / (variance + noise / length)
        scale, variance = scale + gain * (ratio - scale), (1 - gain) * variance
    error = math.sqrt(variance * max(1 - ordinary / (noise + 1e-18), 0)) / max(scale, 1e-3)
    return (scale, error) if error < 1 else (None, 1.0)
