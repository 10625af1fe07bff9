"""The stages in a row, over every frame of a recording."""

import time
from collections import defaultdict
from collections.abc import Generator, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from pursuit_nodes.control.following.follower import Follower, FollowerSettings
from pursuit_nodes.depth.dbn import DepthDbn
from pursuit_nodes.depth.settings import DepthSettings
from pursuit_nodes.depth.smoother import MrfSmoother
from pursuit_nodes.messages.depth import DepthResult
from pursuit_nodes.messages.energy import EnergyResult, EnergyStep
from pursuit_nodes.messages.gaze import GazeResult
from pursuit_nodes.messages.posed_frames import PosedFrame
from pursuit_nodes.parameters import TargetSettings, posed_frames, settings_from
from pursuit_nodes.recordings.recording import Recording
from pursuit_nodes.replay.workers import T, one_ahead
from pursuit_nodes.tracking.gaze import Gaze
from pursuit_nodes.tracking.settings import TrackerSettings
from pursuit_nodes.tracking.tracker import Tracker


@dataclass(frozen=True)
class FrameResult:
    """`recorded` is when the frame was recorded, in nanoseconds."""

    number: int
    recorded: int
    gaze: GazeResult
    energy: EnergyResult
    depth: DepthResult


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
        self._seconds: dict[str, float] = defaultdict(float)

    def results(self, side_by_side: bool) -> Generator[FrameResult, None, None]:
        """`side_by_side`, three threads work on three frames at a time. The numbers are the same."""
        with ExitStack() as threads:

            def made(items: Iterator[T]) -> Iterator[T]:
                return threads.enter_context(closing(one_ahead(items))) if side_by_side else items

            pursued = made(map(self._pursue, self.frames))
            for posed, gaze, energy in made((posed, gaze, self._measure(posed)) for posed, gaze in pursued):
                with self._timed("smoothing"):
                    depth_map = self._smoother.update(self._dbn.update(energy.energy))
                target = gaze.gaze.box if energy.info is posed.info else None
                depth = DepthResult(energy.info, energy.nav, depth_map, target)
                yield FrameResult(posed.number, posed.recorded, gaze, energy, depth)

    def cpu_seconds(self) -> tuple[float, float]:
        """What pursuit and depth have taken so far."""
        return self._seconds["pursuit"], self._seconds["energy"] + self._seconds["smoothing"]

    def _pursue(self, posed: PosedFrame) -> tuple[PosedFrame, GazeResult]:
        info = posed.info
        with self._timed("pursuit"):
            gaze = self._track(posed.frame, info.stamp)
            rate = self._follower.update(replace(gaze, stamp=info.sensor_time), info.camera, info.sensor_time)
        return posed, GazeResult(info, posed.frame, gaze, rate)

    def _measure(self, posed: PosedFrame) -> EnergyResult:
        with self._timed("energy"):
            return self._energy.update(posed.frame, posed.info, posed.nav)

    @contextmanager
    def _timed(self, part: str) -> Iterator[None]:
        began = time.thread_time()
        yield
        self._seconds[part] += time.thread_time() - began

    def _track(self, frame: np.ndarray, stamp: float) -> Gaze:
        target, self._target = self._target, None
        if target is None:
            return self._tracker.update(frame, stamp)
        start = self._tracker.start if len(target) == 4 else self._tracker.start_at
        return start(frame, target, stamp)
