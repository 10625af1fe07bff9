"""The first depth stage: frames in, motion energy out."""

import math

import numpy as np

from pursuit_nodes.depth.evidence import EvidenceGatherer
from pursuit_nodes.depth.history import History
from pursuit_nodes.depth.packets import Energy, Viewpoint
from pursuit_nodes.depth.patches import as_strips
from pursuit_nodes.depth.retina import Retina, normalised_contrast
from pursuit_nodes.depth.settings import DepthSettings
from pursuit_nodes.depth.sweep import AT_INFINITY, nearness_of
from pursuit_nodes.depth.thesis.filters import FilterBankEnergy
from pursuit_nodes.depth.thesis.packets import BankEnergy
from pursuit_nodes.errors import InputError
from pursuit_nodes.frames import checked_frame
from pursuit_nodes.geometry.camera import Camera
from pursuit_nodes.geometry.ego_motion import EgoMotion, MotionEstimate

NO_PARALLAX = "no parallax: the camera has not moved enough"
UNRELIABLE = "the frame is damaged, or the camera's motion is unknown"

FIRST_GUESS = 1 / 5
TYPICAL_PERCENTILE = 60
ENOUGH_POINTS = 12
# The tunings stay within this factor of the tracked features' inverse depth.
LEASH = 2.5


class MotionEnergy:
    """The stage, in either preset. `camera` may be distorted; frames of another size are taken as the same view."""

    def __init__(self, camera: Camera, settings: DepthSettings) -> None:
        self._preset = FilterBankEnergy(camera) if settings.preset == "paper" else SweptEnergy(camera, settings.width)

    def update(
        self,
        frame: np.ndarray,
        stamp: float,
        pose: np.ndarray | None = None,
        *,
        speed: float | None = None,
        attitude: np.ndarray | None = None,
    ) -> Energy | BankEnergy:
        """The arguments are those of `DepthEstimator.update`."""
        if not math.isfinite(stamp):
            raise InputError(f"a frame's stamp must be a finite number of seconds, not {stamp}")
        return self._preset.update(checked_frame(frame), float(stamp), pose, speed=speed, attitude=attitude)


class SweptEnergy:
    """The `default` preset: energy tuned to the camera's own motion, against three earlier frames."""

    def __init__(self, camera: Camera, width: int) -> None:
        self._retina = Retina(camera, width)
        self._ego_motion = EgoMotion(self._retina.camera)
        self._gatherer = EvidenceGatherer(self._retina.camera)
        self._history = History(self._retina.camera)
        self._epoch: int | None = None
        self._typical = FIRST_GUESS
        self._pose = np.eye(4)

    def update(
        self,
        frame: np.ndarray,
        stamp: float,
        pose: np.ndarray | None = None,
        *,
        speed: float | None = None,
        attitude: np.ndarray | None = None,
    ) -> Energy:
        grey = self._retina.picture(frame)
        motion = self._ego_motion.update(grey, stamp, pose, speed, attitude)
        if motion.epoch != self._epoch:
            self._epoch, self._history = motion.epoch, History(self._retina.camera)
        if not motion.reliable:
            return Energy(stamp, self._viewpoint(motion, UNRELIABLE))
        self._pose = self._pose @ motion.step
        normalised, contrast = normalised_contrast(grey)
        strips = as_strips(normalised)
        self._follow_features(motion.depths)
        baselines = self._history.baselines(motion, self._typical)
        self._history.keep(motion, strips)
        if not baselines:
            return Energy(stamp, self._viewpoint(motion, NO_PARALLAX))
        evidence, peaks = self._gatherer.gather(grey, contrast, strips, baselines, self._typical)
        energy = Energy(stamp, self._viewpoint(motion), evidence, peaks, motion.step)
        self._follow_peaks(peaks[0])
        return energy

    def _viewpoint(self, motion: MotionEstimate, reason: str = "") -> Viewpoint:
        pose = self._pose if motion.reliable else None
        return Viewpoint(
            self._retina.output, pose, motion.epoch, motion.metric, self._typical, self._retina.seen, reason
        )

    def _follow_features(self, depths: np.ndarray) -> None:
        depths = depths[np.isfinite(depths) & (depths > 0)]
        if len(depths) >= ENOUGH_POINTS:
            tracked = _typical_of(1 / depths)
            self._typical = min(max(self._typical, tracked / LEASH), tracked * LEASH)

    def _follow_peaks(self, peak: np.ndarray) -> None:
        """Move the tunings halfway to where the scene is, so that a room and a valley look alike to the DBN."""
        sample = peak[::3, ::3]
        grounded = sample[sample > AT_INFINITY + 1]
        if len(grounded) > sample.size / 10:
            self._typical *= math.sqrt(nearness_of(np.array(_typical_of(grounded))))


def _typical_of(values: np.ndarray) -> float:
    return float(np.sort(values)[len(values) * TYPICAL_PERCENTILE // 100])
