"""The stages in a row, over every frame of a recording."""

import time
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from pursuit_nodes.depth.dbn import DepthDbn
from pursuit_nodes.depth.settings import DepthSettings
from pursuit_nodes.depth.smoother import MrfSmoother
from pursuit_nodes.errors import InputError
from pursuit_nodes.geometry.joints import JointSettings
from pursuit_nodes.geometry.navigation import MountSettings
from pursuit_nodes.outputs.depth import DepthResult
from pursuit_nodes.outputs.energy import EnergyResult, EnergyStep
from pursuit_nodes.outputs.gaze import GazeResult
from pursuit_nodes.parameters import TargetSettings, settings_from
from pursuit_nodes.pursuit.follower import Follower, FollowerSettings
from pursuit_nodes.pursuit.gaze import Gaze
from pursuit_nodes.pursuit.settings import TrackerSettings
from pursuit_nodes.pursuit.tracker import Tracker
from pursuit_nodes.recordings.camera_feed import CameraFeed, CameraSettings, Shot
from pursuit_nodes.recordings.motion_feed import MotionFeed
from pursuit_nodes.recordings.pairing import Pairing
from pursuit_nodes.recordings.recording import Event, Recording

PATIENCE = 1.2  # seconds of the recording that a frame waits for the pose after it


@dataclass(frozen=True)
class FrameResult:
    """`recorded` is when the frame was recorded, in nanoseconds. The two times are wall seconds."""

    recorded: int
    gaze: GazeResult
    energy: EnergyResult
    depth: DepthResult
    pursuit_seconds: float
    depth_seconds: float


class ReplayPipeline:
    """`values` holds each node's parameters. `target` is a box or a pixel in the first frame, or "auto"."""

    def __init__(self, recording: Recording, values: Mapping[str, Mapping[str, Any]], target: Any) -> None:
        self.skipped = 0
        self._recording = recording
        pursuit, depth = values["gaze_generator"], values["motion_energy"]
        self.camera = CameraFeed(settings_from(CameraSettings, depth), recording.sources["image"].rpartition("/")[2])
        motion = MotionFeed(settings_from(MountSettings, depth), settings_from(JointSettings, depth))
        self._pairing = Pairing(self.camera, motion, PATIENCE)
        self._pairing.expect(recording.sources)

        tracking = settings_from(TrackerSettings, {**pursuit, "auto_select": True} if target == "auto" else pursuit)
        stated = settings_from(TargetSettings, pursuit).target
        self._target = None if target == "auto" else target or (stated if any(stated) else None)
        self._tracker = Tracker(**asdict(tracking))
        self._follower = Follower(settings_from(FollowerSettings, pursuit))
        self._energy = EnergyStep(settings_from(DepthSettings, depth), motion.navigation)
        self._dbn = DepthDbn(settings_from(DepthSettings, values["depth_dbn"]))
        self._smoother = MrfSmoother(settings_from(DepthSettings, values["mrf_smoother"]))

    def results(self) -> Iterator[FrameResult]:
        cause, usable = "it holds no picture", False
        for event in self._images():
            try:
                frame, shot = self.camera.read(event.message, event.seconds)
            except InputError as error:
                if not self.skipped:
                    cause = str(error)
                    self._recording.remark(f"bad frames were skipped, the first because {cause}")
                self.skipped += 1
                continue
            usable = True
            yield self._process(event.nanoseconds, frame, shot)
        if not usable:
            raise InputError(f"{self._recording.sources['image']} has no usable frame: {cause}")

    def _images(self) -> Iterator[Event]:
        for event in self._recording.events():
            try:
                self._pairing.observe(event)
            except InputError as error:
                self._recording.remark(f"{self._recording.sources[event.topic]} was ignored: {error}")
            yield from self._pairing.due(event.seconds)
        yield from self._pairing.due(float("inf"))

    def _process(self, recorded: int, frame: np.ndarray, shot: Shot) -> FrameResult:
        began = time.perf_counter()
        gaze = self._track(frame, shot.stamp)
        rate = self._follower.update(replace(gaze, stamp=shot.sensor_time), shot.camera, shot.sensor_time)
        tracked = time.perf_counter()
        energy = self._energy.update(frame, shot)
        depth_map = self._smoother.update(self._dbn.update(energy.energy))
        depth = DepthResult(energy.shot, energy.fix, depth_map, gaze.box if energy.shot is shot else None)
        gaze_result = GazeResult(shot, frame, gaze, rate)
        return FrameResult(recorded, gaze_result, energy, depth, tracked - began, time.perf_counter() - tracked)

    def _track(self, frame: np.ndarray, stamp: float) -> Gaze:
        target, self._target = self._target, None
        if target is None:
            return self._tracker.update(frame, stamp)
        start = self._tracker.start if len(target) == 4 else self._tracker.start_at
        return start(frame, target, stamp)
