"""Every frame of a recording, with its calibration and pose."""

import math
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pursuit_nodes.errors import InputError
from pursuit_nodes.geometry.frame_info import FrameInfo
from pursuit_nodes.geometry.navigation import NavState
from pursuit_nodes.messages.detections import Report, report_from
from pursuit_nodes.messages.lens import Lens
from pursuit_nodes.messages.pairing import Pairing, PairingSettings
from pursuit_nodes.recordings.recording import Event, Recording

MOST_WAITING_REPORTS = 256


class PosedFrame(NamedTuple):
    """`recorded` is when the frame was recorded, in nanoseconds; `number` is its place in the whole recording."""

    number: int
    recorded: int
    frame: np.ndarray
    info: FrameInfo
    nav: NavState


class PosedFrames:
    """Iterate once. Frames that cannot be decoded are skipped, counted and remarked on."""

    def __init__(self, recording: Recording, settings: PairingSettings, other_lens: Lens | None = None) -> None:
        """`other_lens` is told of the recording's calibration too."""
        self.recording, self.skipped, self._other_lens = recording, 0, other_lens
        self._pairing = Pairing(settings, recording.camera_topic)
        self._pairing.expect(recording.sources.keys() - {"detections"})
        self._reports: deque[tuple[int, Report]] = deque(maxlen=MOST_WAITING_REPORTS)
        self.lens = self._pairing.camera.lens
        recording.place_camera(self.lens.body_mount)

    def __iter__(self) -> Iterator[PosedFrame]:
        cause, usable = "it holds no picture", False
        for event in self._images():
            if self.recording.rate_assumed:
                self._pairing.suspend_speed(event.seconds)
            try:
                frame, info, nav = self._pairing.read(event)
            except InputError as error:
                if not self.skipped:
                    cause = str(error)
                    self.recording.remark(f"bad frames were skipped, the first because {cause}")
                self.skipped += 1
                continue
            usable = True
            if self._other_lens:
                self._other_lens.layout = self.lens.layout
            for remark in self._pairing.remarks:
                self.recording.remark(remark)
            yield PosedFrame(event.number, event.nanoseconds, frame, info, nav)
        if not usable:
            raise InputError(f"{self.recording.sources['image']} has no usable frame: {cause}")

    def take_reports(self, posed: PosedFrame) -> Iterator[Report]:
        """The detector's that were recorded up to this frame."""
        while self._reports and self._reports[0][0] <= posed.recorded:
            yield self._reports.popleft()[1]

    def _images(self) -> Iterator[Event]:
        for event in self.recording.events():
            try:
                if event.topic == "detections":
                    self._reports.append((event.nanoseconds, report_from(event.message)))
                else:
                    self._pairing.observe(event)
                if event.topic == "camera_info" and self._other_lens:
                    self._other_lens.observe_info(event.message)
            except InputError as error:
                self.recording.remark(f"{self.recording.sources[event.topic]} was ignored: {error}")
            yield from self._pairing.due(event.seconds)
        yield from self._pairing.due(math.inf)
