"""The pursuit pipeline for a replay, each stage with its node's parameters."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from pursuit_nodes.control.following.follower import Follower, FollowerSettings
from pursuit_nodes.control.settings import CommanderSettings, WatchdogSettings
from pursuit_nodes.control.steering import Steering
from pursuit_nodes.errors import InputError
from pursuit_nodes.messages.gaze import GazeResult
from pursuit_nodes.messages.lens import Lens
from pursuit_nodes.parameters import TargetSettings, settings_from
from pursuit_nodes.replay.frame_result import FrameResult
from pursuit_nodes.settings import ModelSettings
from pursuit_nodes.tracking.guidance.detection import DetectionSettings
from pursuit_nodes.tracking.settings import TrackerSettings
from pursuit_nodes.tracking.tracker import TrackingPipeline


class PursuitChain:
    """`target` is a box or a pixel in the first frame, or "auto". `lens` is motion_encoder's."""

    def __init__(
        self, values: Mapping[str, Mapping[str, Any]], target: Any, lens: Lens, remark: Callable[[str], None]
    ) -> None:
        generator, self._lens, self._remark = values["gaze_generator"], lens, remark
        model = settings_from(ModelSettings, values["motion_encoder"])
        tracking = settings_from(TrackerSettings, {**generator, "auto_select": True} if target == "auto" else generator)
        if model.preset != tracking.preset:
            raise InputError("motion_encoder and gaze_generator are set to different presets")
        stated = settings_from(TargetSettings, generator).target
        self._target = None if target == "auto" else target or (stated if any(stated) else None)
        self._tracker = TrackingPipeline(model, tracking, settings_from(DetectionSettings, generator))
        follower = Follower(settings_from(FollowerSettings, generator))
        follower.limits = settings_from(CommanderSettings, values["pan_tilt_commander"]).gaze_limits
        self._steering = Steering(follower, settings_from(WatchdogSettings, generator), recorded=True)

    def pursue(self, result: FrameResult) -> FrameResult:
        frame = result.posed.frame
        info = replace(result.posed.info, camera=self._lens.camera(frame))
        for report in result.reports:
            self._tracker.observe(*report)
        target, self._target = self._target, None
        if target is None:
            gaze = self._tracker.update(frame, info.stamp)
        else:
            gaze = (self._tracker.start if len(target) == 4 else self._tracker.start_at)(frame, target, info.stamp)
        if remark := self._tracker.remark or gaze.reason * (gaze.state == "idle"):
            self._remark(remark)
        rate = self._steering.update(frame, info, gaze, info.sensor_time)
        return replace(result, gaze=GazeResult(info, frame, gaze, rate, self._tracker.detection))
