"""The third stage: the MRF, fusion in time, and a check of the result against the picture."""

from dataclasses import replace

import cv2
import numpy as np

from pursuit_nodes.depth.depth_map import DepthMap, confidence_of, rounded
from pursuit_nodes.depth.plane_sweep.consistency import ViewHistory
from pursuit_nodes.depth.plane_sweep.fusion import UNKNOWN_ERROR, FusedMap, merge
from pursuit_nodes.depth.plane_sweep.mrf import JACOBI_SWEEPS, relax
from pursuit_nodes.depth.plane_sweep.packets import RawDepth, Viewpoint
from pursuit_nodes.depth.plane_sweep.tunings import inverse_depth_of
from pursuit_nodes.depth.plane_sweep.unexplained import find_unexplained
from pursuit_nodes.depth.settings import SmootherSettings
from pursuit_nodes.geometry.quantile import quantile

NOT_AS_REMEMBERED = "the picture no longer shows what was measured"

SKY_PROBABILITY = 0.8  # from which a pixel is sky; calling a wall sky is the worse mistake
MAX_SCENE_DEPTHS = 30.0  # nothing but sky is put farther
MOTION_ERROR_INVERSE_DEPTHS = (0.3, 1.0)  # within this range, an uncertain motion weighs more on far things
MEDIAN_ERROR_SHARE = 0.5  # added to every pixel: where most of the view fits badly, so does the camera's motion
# No pixel is more confident than its neighbourhood, since a lone confident one is often a false match.
NEIGHBOURHOOD_PX = (5, 5)
MAX_NEIGHBOUR_ERROR = 0.3
HOVER_SCENE_DEPTHS = 0.005  # a camera that has moved less than this is hovering, or turning on the spot
UNEXPLAINED_ERROR = 0.6
CONFIDENCE_STEPS = 256  # finer is noise, which no bag compresses
CALIBRATION = 0.885  # each step above errs on the safe side, and together they overstate the error


class FusingSmoother:
    def __init__(self, settings: SmootherSettings) -> None:
        self._settings = settings
        # The map from the camera's arrival at this spot, which outlasts a look aside, and the latest if that differs.
        self._maps: list[FusedMap] = []
        self._views = ViewHistory()

    def update(self, raw: RawDepth) -> DepthMap:
        view = raw.viewpoint
        measured = None if raw.prediction is None else self._smoothed(raw.prediction, view)
        fused = self._predict(raw, measured)
        if measured is not None:
            fused = measured if fused is None else merge(fused, measured, view.scene_inverse_depth)
            if self._settings.fuse:
                arrival = [kept for kept in self._maps[:1] if view.distance_to(kept.viewpoint) < HOVER_SCENE_DEPTHS]
                self._maps = [*arrival, FusedMap(raw.stamp, view, fused)]
        self._views.keep(view, raw.stamp, measured is not None)
        return _unknown(raw.stamp, view) if fused is None else self._checked(raw, fused)

    def _checked(self, raw: RawDepth, fused: np.ndarray) -> DepthMap:
        view, (inverse_depth, error, sky) = raw.viewpoint, fused
        is_sky = sky > SKY_PROBABILITY
        if (found := find_unexplained(raw, inverse_depth, is_sky, self._views)) is None:
            return _unknown(raw.stamp, replace(view, reason=view.reason or NOT_AS_REMEMBERED))
        (unexplained, surface), depth = found, 1 / inverse_depth
        depth[is_sky] = np.inf
        np.copyto(depth, surface, where=unexplained)
        unknown = error >= UNKNOWN_ERROR if view.seen is None else (error >= UNKNOWN_ERROR) | ~view.seen
        confidence = _confidence(np.maximum(error, np.float32(UNEXPLAINED_ERROR) * unexplained), view)
        depth[unknown], surface[unknown], confidence[unknown] = np.nan, np.nan, 0
        return _depth_map(raw.stamp, view, rounded(depth), confidence, surface)

    def _smoothed(self, prediction: np.ndarray, view: Viewpoint) -> np.ndarray:
        """A map as `fusion` takes it; each pixel's own error is joined by those that the whole frame shares."""
        tuning, error, sky, data_weight, right, below = prediction
        if self._settings.smooth:
            tuning = relax(tuning, data_weight, right, below, JACOBI_SWEEPS)
        shared = MEDIAN_ERROR_SHARE * quantile(error[::6, ::6][sky[::6, ::6] < SKY_PROBABILITY])
        relative = inverse_depth_of(tuning)
        from_motion = np.float32(view.motion_uncertainty) / relative.clip(*MOTION_ERROR_INVERSE_DEPTHS)
        error = np.minimum(np.sqrt(error**2 + shared**2 + from_motion**2), 1)
        inverse_depth = np.float32(view.scene_inverse_depth) * np.maximum(relative, 1 / MAX_SCENE_DEPTHS)
        return np.stack([inverse_depth, error, sky])

    def _predict(self, raw: RawDepth, measured: np.ndarray | None) -> np.ndarray | None:
        """The earlier maps warped to the present view: the latest, and the arrival's where that has half its error."""
        view = raw.viewpoint
        self._maps = [kept for kept in self._maps if kept.precedes(view, raw.stamp)]
        if not self._maps:
            return None
        guess = (self._maps[-1].fused if measured is None else measured)[0]
        *arrival, predicted = (kept.seen_from(view, raw.stamp, guess) for kept in self._maps)
        for older in arrival:
            np.copyto(predicted, older, where=2 * older[1] < predicted[1])
        return predicted


def _confidence(error: np.ndarray, view: Viewpoint) -> np.ndarray:
    pooled = np.maximum(error, cv2.blur(np.minimum(error, MAX_NEIGHBOUR_ERROR), NEIGHBOURHOOD_PX))
    expected = np.sqrt((CALIBRATION * pooled) ** 2 + np.float32(view.findings.scale_error**2))
    return np.floor(CONFIDENCE_STEPS * confidence_of(expected)) / CONFIDENCE_STEPS


def _unknown(stamp: float, view: Viewpoint) -> DepthMap:
    depth = np.full((view.camera.height, view.camera.width), np.nan, np.float32)
    return _depth_map(stamp, view, depth, np.zeros_like(depth), depth)


def _depth_map(
    stamp: float, view: Viewpoint, depth: np.ndarray, confidence: np.ndarray, surface: np.ndarray
) -> DepthMap:
    return DepthMap(
        stamp, depth, confidence, view.metric, view.camera, view.reason, view.world_pose, view.findings, surface
    )
