"""The stages in a row, over every frame of a recording."""

import time
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from pursuit_nodes.depth.dbn import DepthDbn
from pursuit_nodes.depth.settings import DepthSettings
from pursuit_nodes.depth.smoother import MrfSmoother
from pursuit_nodes.outputs.depth import DepthResult
from pursuit_nodes.outputs.energy import EnergyResult, EnergyStep
from pursuit_nodes.outputs.gaze import GazeResult
from pursuit_nodes.parameters import TargetSettings, posed_frames, settings_from
from pursuit_nodes.pursuit.follower import Follower, FollowerSettings
from pursuit_nodes.pursuit.gaze import Gaze
from pursuit_nodes.pursuit.settings import TrackerSettings
from pursuit_nodes.pursuit.tracker import Tracker
from pursuit_nodes.recordings.posed_frames import PosedFrame
from pursuit_nodes.recordings.recording import Recording


@dataclass(frozen=True)
class FrameResult:
    """`recorded` is when the frame was recorded, in nanoseconds. The two times are wall seconds."""

    number: int
    recorded: int
    gaze: GazeResult
    energy: EnergyResult
    depth: DepthResult
    pursuit_seconds: float
    depth_seconds: float


class ReplayPipeline:
    """`values` holds each node's parameters. `target` is a box or a pixel in the first frame, or "auto"."""

    def __init__(self, recording: Recording, values: Mapping[str, Mapping[str, Any]], target: Any) -> None:
        pursuit, depth = values["gaze_generator"], values["motion_energy"]
        self.frames = posed_frames(recording, depth)
        tracking = settings_from(TrackerSettings, {**pursuit, "auto_select": True} if target == "auto" else pursuit)
        stated = settings_from(TargetSettings, pursuit).target
        self._target = None if target == "auto" else target or (stated if any(stated) else None)
        self._tracker = Tracker(**asdict(tracking))
        self._follower = Follower(settings_from(FollowerSettings, pursuit))
        self._energy = EnergyStep(settings_from(DepthSettings, depth))
        self._dbn = DepthDbn(settings_from(DepthSettings, values["depth_dbn"]))
        self._smoother = MrfSmoother(settings_from(DepthSettings, values["mrf_smoother"]))

    def results(self) -> Iterator[FrameResult]:
        return map(self._process, self.frames)

    def _process(self, posed: PosedFrame) -> FrameResult:
        number, recorded, frame, shot, fix = posed
        began = time.perf_counter()
        gaze = self._track(frame, shot.stamp)
        rate = self._follower.update(replace(gaze, stamp=shot.sensor_time), shot.camera, shot.sensor_time)
        tracked = time.perf_counter()
        energy = self._energy.update(frame, shot, fix)
        depth_map = self._smoother.update(self._dbn.update(energy.energy))
        depth = DepthResult(energy.shot, energy.fix, depth_map, gaze.box if energy.shot is shot else None)
        gaze_result = GazeResult(shot, frame, gaze, rate)
        return FrameResult(number, recorded, gaze_result, energy, depth, tracked - began, time.perf_counter() - tracked)

    def _track(self, frame: np.ndarray, stamp: float) -> Gaze:
        target, self._target = self._target, None
        if target is None:
            return self._tracker.update(frame, stamp)
        start = self._tracker.start if len(target) == 4 else self._tracker.start_at
        return start(frame, target, stamp)
