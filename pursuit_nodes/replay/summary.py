"""The figures in a replay's summary, and what they mean to its user."""

import re
from collections import Counter
from collections.abc import Callable
from typing import Any

from pursuit_nodes.replay.frame_result import DepthFrame, FrameResult

NOTABLE_SHARE = 0.2  # of the frames; every flight starts with a few that have no depth


class Summary:
    """Its memory does not grow with the frames."""

    def __init__(self) -> None:
        self.frames = 0
        self._states: Counter[str] = Counter()
        self._losses: Counter[str] = Counter()
        self._sources: Counter[str] = Counter()
        self._reasons: Counter[str] = Counter()
        self._useless: Counter[str] = Counter()
        self._findings: dict[str, str] = {}
        self._metric = 0
        self._confident = self._first_s = 0.0

    def add(self, result: FrameResult) -> None:
        self._first_s, self._last = self._first_s if self.frames else result.seconds, result
        self.frames += 1
        if result.gaze:
            self._states[result.gaze.gaze.state] += 1
            self._losses.update(filter(None, [result.gaze.gaze.reason]))
        if result.depth:
            self._add_depth(result.depth)

    @property
    def remarks(self) -> list[str]:
        """What the pictures showed about the other inputs, and why depth was useless if it often was."""
        remarks = list(self._findings.values())
        if (useless := self._useless.total()) > NOTABLE_SHARE * self.frames:
            causes = "; ".join(f"in {count}, {cause}" for cause, count in self._useless.most_common(2))
            remarks.append(
                f"depth was useless in {useless} of {self.frames} frames, with next to no pixel sure: {causes}"
            )
        return remarks

    def summary(self, cpu_seconds: Callable[[str], float]) -> dict[str, Any]:
        """After at least one frame. `cpu_seconds` gives what a pipeline took."""
        last, camera = self._last, self._last.posed.info.camera
        summary: dict[str, Any] = {
            "frames": self.frames,
            "duration_s": round(last.seconds - self._first_s, 3),
            "image_size": [camera.width, camera.height],
        }
        if last.gaze:
            summary["pursuit"] = {"frames_in_state": dict(self._states), "frames_by_loss": dict(self._losses)}
        if last.depth:
            small = last.depth.result.depth_map.camera
            summary["depth"] = {
                "size": [small.width, small.height],
                "metric_frames": self._metric,
                "relative_frames": self.frames - self._metric,
                "confident_share": round(self._confident / self.frames, 3),
                "frames_by_motion_source": dict(self._sources),
                "frames_by_hindrance": dict(self._reasons),
                "useless_frames_by_cause": dict(self._useless),
            }
        for pipeline in summary.keys() & {"pursuit", "depth"}:
            summary[pipeline]["ms_per_frame"] = round(1e3 * cpu_seconds(pipeline) / self.frames, 2)
        return summary

    def _add_depth(self, depth: DepthFrame) -> None:
        found = depth.result.depth_map
        self._sources[depth.result.nav.source] += 1
        self._reasons.update(filter(None, [found.reason]))
        self._useless.update(filter(None, [depth.useless]))
        self._metric += found.metric
        self._confident += depth.sure_share
        # A finding's numbers are refined as the flight goes on: the last of each stands.
        self._findings |= {re.sub(r"[-+]?[\d.]+", "", remark): remark for remark in found.findings.remarks}
