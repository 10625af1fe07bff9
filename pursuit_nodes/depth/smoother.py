"""The third depth stage: the MRF, then fusion in time."""

import numpy as np

from pursuit_nodes.depth.depth_map import DepthMap
from pursuit_nodes.depth.fusion import carry, merge
from pursuit_nodes.depth.mrf import SWEEPS, relax
from pursuit_nodes.depth.packets import RawDepth, Viewpoint
from pursuit_nodes.depth.settings import DepthSettings
from pursuit_nodes.depth.sweep import flow_lines, nearness_of
from pursuit_nodes.geometry.poses import inverse

# The expected relative error at which confidence is one half.
CONFIDENT_ERROR = 0.07
# Nothing that is not sky is put farther than this many typical depths.
FARTHEST = 50.0
WEAR_BY_SECOND = 0.0005


class MrfSmoother:
    def __init__(self, settings: DepthSettings) -> None:
        self._preset = FusingSmoother(settings)

    def update(self, raw: RawDepth) -> DepthMap:
        return self._preset.update(raw)


class FusingSmoother:
    """The `default` preset."""

    def __init__(self, settings: DepthSettings) -> None:
        self._settings = settings
        self._memory: tuple[RawDepth, np.ndarray] | None = None

    def update(self, raw: RawDepth) -> DepthMap:
        view = raw.viewpoint
        fused = self._recall(raw)
        if raw.beliefs is not None:
            tuning, error, sky, trust, right, below = raw.beliefs
            if self._settings.smooth:
                tuning = relax(tuning, trust, right, below, SWEEPS)
            new = np.stack([view.typical * np.maximum(nearness_of(tuning), 1 / FARTHEST), error, sky])
            fused = new if fused is None else merge(fused, new, view.typical)
        if self._settings.fuse and view.pose is not None:
            self._memory = None if fused is None else (raw, fused)
        return _depth_map(raw.stamp, view, fused)

    def _recall(self, raw: RawDepth) -> np.ndarray | None:
        if self._memory is None:
            return None
        (last, memory), view = self._memory, raw.viewpoint
        if (last.viewpoint.epoch, last.viewpoint.camera) != (view.epoch, view.camera) or raw.stamp < last.stamp:
            return None
        step = np.eye(4) if view.pose is None else inverse(view.pose) @ last.viewpoint.pose
        wear = WEAR_BY_SECOND * (raw.stamp - last.stamp)
        return carry(memory, flow_lines(view.camera, step, 1.0), float(np.linalg.norm(step[:3, 3])), wear)


def _depth_map(stamp: float, view: Viewpoint, fused: np.ndarray | None) -> DepthMap:
    if fused is None:
        fused = np.full((3, view.camera.height, view.camera.width), np.nan, np.float32)
    inverse_depth, error, sky = fused
    depth, confidence = 1 / inverse_depth, 1 / (1 + (error / CONFIDENT_ERROR) ** 2)
    depth[sky > 0.5] = np.inf
    if view.seen is not None:
        depth[~view.seen] = np.nan
    confidence[np.isnan(depth)] = 0
    return DepthMap(stamp, depth, confidence, view.metric, view.camera, view.reason)
