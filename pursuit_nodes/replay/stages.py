"""Both pipelines, or one, over every frame of a recording."""

import time
from collections import defaultdict
from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import ExitStack, closing
from functools import partial
from typing import Any

from pursuit_nodes.geometry.frame_info import NANOSECONDS
from pursuit_nodes.messages.lens import CameraSettings, Lens
from pursuit_nodes.messages.pairing import PairingSettings
from pursuit_nodes.messages.posed_frames import PosedFrames
from pursuit_nodes.parameters import settings_from
from pursuit_nodes.recordings.bag import Bag
from pursuit_nodes.recordings.recording import Recording
from pursuit_nodes.replay.frame_result import FrameResult
from pursuit_nodes.replay.workers import one_ahead

PURSUIT_INPUTS = ("image", "camera_info", "detections", "/tf", "/tf_static")  # TF tells the axes of the images' frame


class ReplayPipeline:
    """`values` holds each node's parameters. A pipeline that `only` leaves out is not even imported."""

    def __init__(
        self, recording: Recording, values: Mapping[str, Mapping[str, Any]], target: Any, only: str | None = None
    ) -> None:
        if only == "pursuit" and isinstance(recording, Bag):
            recording.sources = {name: topic for name, topic in recording.sources.items() if name in PURSUIT_INPUTS}
        lens = Lens(settings_from(CameraSettings, values["motion_encoder"]), recording.camera_topic)
        self.frames = PosedFrames(recording, settings_from(PairingSettings, values["motion_energy"]), lens)
        self._steps: list[tuple[str, Callable[[Any], Any]]] = []
        self._seconds: dict[int, float] = defaultdict(float)
        if only != "depth":
            from pursuit_nodes.replay.pursuit_chain import PursuitChain

            self._steps += [("pursuit", PursuitChain(values, target, lens, recording.remark).pursue)]
        if only != "pursuit":
            from pursuit_nodes.replay.depth_chain import DepthChain

            depth = DepthChain(values)
            self._steps += [("depth", depth.measure), ("depth", depth.estimate)]

    def results(self, side_by_side: bool) -> Generator[FrameResult, None, None]:
        """`side_by_side`, decoding and each step work on a frame of their own at once. The numbers are the same."""
        recording, reports = self.frames.recording, self.frames.take_reports
        items: Iterator[Any] = (
            FrameResult(posed, (posed.recorded - recording.origin) / NANOSECONDS, reports=tuple(reports(posed)))
            for posed in self.frames
        )
        with ExitStack() as threads:
            for index in range(len(self._steps)):
                ready = threads.enter_context(closing(one_ahead(items))) if side_by_side else items
                items = map(partial(self._timed_step, index), ready)
            yield from items

    def cpu_seconds(self, pipeline: str) -> float:
        return sum(self._seconds[index] for index, (name, _) in enumerate(self._steps) if name == pipeline)

    def _timed_step(self, index: int, item: Any) -> Any:
        began = time.thread_time()
        item = self._steps[index][1](item)
        self._seconds[index] += time.thread_time() - began
        return item
