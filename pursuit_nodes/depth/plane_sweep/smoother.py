"""The third stage: the MRF, then fusion in time."""

import cv2
import numpy as np

from pursuit_nodes.depth.depth_map import DepthMap
from pursuit_nodes.depth.plane_sweep.fusion import UNKNOWN, Memory, merge
from pursuit_nodes.depth.plane_sweep.mrf import SWEEPS, relax
from pursuit_nodes.depth.plane_sweep.packets import RawDepth, Viewpoint
from pursuit_nodes.depth.plane_sweep.tunings import nearness_of
from pursuit_nodes.depth.settings import SmootherSettings
from pursuit_nodes.geometry.quantile import quantile
from pursuit_nodes.kernels import kernel

# The expected relative error at which confidence is one half.
CONFIDENT_ERROR = 0.09
# The probability from which a pixel is sky. Calling a wall sky is the worse mistake.
SURELY_SKY = 0.8
# Nothing else is put farther than this many typical depths.
FARTHEST = 30.0
# A doubt of the motion weighs more on far things, within these nearnesses.
DOUBTED = (0.3, 1.0)
# Every pixel bears this share of the median error: where most of the view fits badly, so does the camera's motion.
CONTAGION = 0.5
# No pixel is surer than its neighbourhood, since a lone sure one is often a false match. Errors count up to HOPELESS.
NEIGHBOURHOOD, HOPELESS = (11, 11), 0.3
# In typical depths: a camera that has moved less than this is hovering, or turning on the spot.
ON_THE_SPOT = 0.005


class FusingSmoother:
    def __init__(self, settings: SmootherSettings) -> None:
        self._settings = settings
        # The map from the camera's arrival at this spot, which outlasts a look aside, and the latest if that differs.
        self._memories: list[Memory] = []

    def update(self, raw: RawDepth) -> DepthMap:
        view = raw.viewpoint
        measured = None if raw.beliefs is None else self._smoothed(raw.beliefs, view)
        fused = self._recall(raw, measured)
        if measured is not None:
            fused = measured if fused is None else merge(fused, measured, view.typical)
            if self._settings.fuse:
                arrival = [memory for memory in self._memories[:1] if memory.travel_to(view) < ON_THE_SPOT]
                self._memories = [*arrival, Memory(raw.stamp, view, fused)]
        return _depth_map(raw.stamp, view, fused)

    def _smoothed(self, beliefs: np.ndarray, view: Viewpoint) -> np.ndarray:
        tuning, error, sky, trust, right, below = beliefs
        if self._settings.smooth:
            tuning = relax(tuning, trust, right, below, SWEEPS)
        shared = CONTAGION * quantile(error[::6, ::6][sky[::6, ::6] < SURELY_SKY])
        return _as_map(nearness_of(tuning), error, sky, shared, view.doubt, view.typical)

    def _recall(self, raw: RawDepth, measured: np.ndarray | None) -> np.ndarray | None:
        """What is remembered of the present view: the latest map, and the arrival's where that is far surer."""
        view = raw.viewpoint
        self._memories = [
            memory
            for memory in self._memories
            if (memory.viewpoint.epoch, memory.viewpoint.camera) == (view.epoch, view.camera)
            and memory.stamp <= raw.stamp
        ]
        if not self._memories:
            return None
        guess = (self._memories[-1].fused if measured is None else measured)[0]
        *arrival, recalled = (memory.seen_from(view, raw.stamp, guess) for memory in self._memories)
        for older in arrival:
            np.copyto(recalled, older, where=2 * older[1] < recalled[1])
        return recalled


@kernel(fastmath=True, error_model="numpy")
def _as_map(
    nearness: np.ndarray, error: np.ndarray, sky: np.ndarray, shared: float, doubt: float, typical: float
) -> np.ndarray:
    """A map as `fusion` takes it; each pixel's own error is joined by those that the whole frame shares."""
    result = np.empty((3, *nearness.shape), np.float32)
    for y in range(nearness.shape[0]):
        for x in range(nearness.shape[1]):
            misled = np.float32(doubt) / min(max(nearness[y, x], np.float32(DOUBTED[0])), np.float32(DOUBTED[1]))
            result[0, y, x] = np.float32(typical) * max(nearness[y, x], np.float32(1 / FARTHEST))
            result[1, y, x] = min(np.sqrt(error[y, x] ** 2 + np.float32(shared) ** 2 + misled**2), np.float32(1))
            result[2, y, x] = sky[y, x]
    return result


def _depth_map(stamp: float, view: Viewpoint, fused: np.ndarray | None) -> DepthMap:
    if fused is None:
        fused = np.full((3, view.camera.height, view.camera.width), UNKNOWN, np.float32)
    inverse_depth, error, sky = fused
    doubt = np.maximum(error, cv2.blur(np.minimum(error, HOPELESS), NEIGHBOURHOOD))
    depth, confidence = 1 / inverse_depth, 1 / (1 + (doubt / CONFIDENT_ERROR) ** 2)
    depth[sky > SURELY_SKY] = np.inf
    unknown = error >= UNKNOWN if view.seen is None else (error >= UNKNOWN) | ~view.seen
    depth[unknown], confidence[unknown] = np.nan, 0
    return DepthMap(stamp, depth, confidence, view.metric, view.camera, view.reason)
