"""The figures in a replay's summary."""

from collections import Counter
from typing import Any

import numpy as np

from pursuit_nodes.depth.depth_map import CONFIDENT
from pursuit_nodes.geometry.frame_info import NANOSECONDS
from pursuit_nodes.replay.stages import FrameResult


class Summary:
    """Its memory does not grow with the frames."""

    def __init__(self) -> None:
        self.frames = 0
        self._states: Counter[str] = Counter()
        self._sources: Counter[str] = Counter()
        self._reasons: Counter[str] = Counter()
        self._metric = 0
        self._confident = 0.0
        self._first: int | None = None

    def add(self, result: FrameResult) -> None:
        found = result.depth.depth_map
        self._first = result.recorded if self._first is None else self._first
        self._last = result
        self.frames += 1
        self._states[result.gaze.gaze.state] += 1
        self._sources[result.depth.nav.source] += 1
        self._reasons.update([found.reason] if found.reason else [])
        self._metric += found.metric
        self._confident += float(np.count_nonzero(found.confidence >= CONFIDENT) / found.confidence.size)

    def summary(self, pursuit_seconds: float, depth_seconds: float) -> dict[str, Any]:
        if self._first is None:
            return {"frames": 0}
        camera, small = self._last.gaze.info.camera, self._last.depth.depth_map.camera
        return {
            "frames": self.frames,
            "duration_s": round((self._last.recorded - self._first) / NANOSECONDS, 3),
            "image_size": [camera.width, camera.height],
            "pursuit": {
                "frames_in_state": dict(self._states),
                "ms_per_frame": round(1e3 * pursuit_seconds / self.frames, 2),
            },
            "depth": {
                "size": [small.width, small.height],
                "metric_frames": self._metric,
                "relative_frames": self.frames - self._metric,
                "confident_share": round(self._confident / self.frames, 3),
                "frames_by_motion_source": dict(self._sources),
                "frames_by_hindrance": dict(self._reasons),
                "ms_per_frame": round(1e3 * depth_seconds / self.frames, 2),
            },
        }
