"""Both pipelines over every frame of a recording, each stage with its node's parameters."""

import time
from collections import defaultdict
from collections.abc import Generator, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from pursuit_nodes.control.following.follower import Follower, FollowerSettings
from pursuit_nodes.control.settings import CommanderSettings, WatchdogSettings
from pursuit_nodes.control.steering import Steering
from pursuit_nodes.depth.pipeline import DepthPipeline
from pursuit_nodes.depth.settings import EnergySettings, SmootherSettings
from pursuit_nodes.errors import InputError
from pursuit_nodes.messages.depth import DepthOutputSettings, DepthResult
from pursuit_nodes.messages.gaze import GazeResult
from pursuit_nodes.messages.lens import CameraSettings, Lens
from pursuit_nodes.messages.pairing import PairingSettings
from pursuit_nodes.messages.posed_frames import PosedFrame, PosedFrames
from pursuit_nodes.messages.surroundings import Surroundings
from pursuit_nodes.packet import Packet
from pursuit_nodes.parameters import TargetSettings, settings_from
from pursuit_nodes.recordings.recording import Recording
from pursuit_nodes.replay.workers import one_ahead
from pursuit_nodes.settings import ModelSettings, NetworkSettings
from pursuit_nodes.tracking.settings import TrackerSettings
from pursuit_nodes.tracking.tracker import TrackingPipeline

T = TypeVar("T")


@dataclass(frozen=True)
class FrameResult:
    """`recorded` is when the frame was recorded, in nanoseconds."""

    number: int
    recorded: int
    gaze: GazeResult
    energy: Packet
    depth: DepthResult


class ReplayPipeline:
    """`values` holds each node's parameters. `target` is a box or a pixel in the first frame, or "auto"."""

    def __init__(self, recording: Recording, values: Mapping[str, Mapping[str, Any]], target: Any) -> None:
        encoder, generator, energy = values["motion_encoder"], values["gaze_generator"], values["motion_energy"]
        self._lens = Lens(settings_from(CameraSettings, encoder), recording.camera_topic)
        self.frames = PosedFrames(recording, settings_from(PairingSettings, energy), self._lens)
        model = settings_from(ModelSettings, encoder)
        tracking = settings_from(TrackerSettings, {**generator, "auto_select": True} if target == "auto" else generator)
        if model.preset != tracking.preset:
            raise InputError("motion_encoder and gaze_generator are set to different presets")
        stated = settings_from(TargetSettings, generator).target
        self._target = None if target == "auto" else target or (stated if any(stated) else None)
        self._tracker = TrackingPipeline(model, tracking)
        follower = Follower(settings_from(FollowerSettings, generator))
        follower.limits = settings_from(CommanderSettings, values["pan_tilt_commander"]).gaze_limits
        self._steering = Steering(follower, settings_from(WatchdogSettings, generator), recorded=True)
        self._depth = DepthPipeline(
            settings_from(EnergySettings, energy),
            settings_from(NetworkSettings, values["depth_dbn"]),
            settings_from(SmootherSettings, values["mrf_smoother"]),
        )
        self._surroundings = Surroundings(settings_from(DepthOutputSettings, values["mrf_smoother"]))
        self._seconds: dict[str, float] = defaultdict(float)

    def results(self, side_by_side: bool) -> Generator[FrameResult, None, None]:
        """`side_by_side`, three threads work on three frames at a time. The numbers are the same."""
        with ExitStack() as threads:

            def made(items: Iterator[T]) -> Iterator[T]:
                return threads.enter_context(closing(one_ahead(items))) if side_by_side else items

            pursued = made(map(self._pursue, self.frames))
            for posed, gaze, energy in made((posed, gaze, self._measure(posed)) for posed, gaze in pursued):
                with self._timed("estimate"):
                    estimated = self._depth.estimate(energy)
                self._surroundings.boxes.add(posed.info.header.seconds, gaze.gaze.box)
                depth = self._surroundings.update(estimated)
                yield FrameResult(posed.number, posed.recorded, gaze, energy, depth)

    def cpu_seconds(self) -> tuple[float, float]:
        """What pursuit and depth have taken so far."""
        return self._seconds["pursuit"], self._seconds["measure"] + self._seconds["estimate"]

    def _pursue(self, posed: PosedFrame) -> tuple[PosedFrame, GazeResult]:
        frame, info = posed.frame, replace(posed.info, camera=self._lens.camera(posed.frame))
        target, self._target = self._target, None
        with self._timed("pursuit"):
            if target is None:
                gaze = self._tracker.update(frame, info.stamp)
            else:
                gaze = (self._tracker.start if len(target) == 4 else self._tracker.start_at)(frame, target, info.stamp)
            rate = self._steering.update(frame, info, gaze, info.sensor_time)
        return posed, GazeResult(info, frame, gaze, rate)

    def _measure(self, posed: PosedFrame) -> Packet:
        with self._timed("measure"):
            return self._depth.measure(posed.frame, posed.info, posed.nav)

    @contextmanager
    def _timed(self, part: str) -> Iterator[None]:
        began = time.thread_time()
        yield
        self._seconds[part] += time.thread_time() - began
