"""Every frame of a recording, with its calibration and pose."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pursuit_nodes.errors import InputError
from pursuit_nodes.geometry.frame_info import FrameInfo
from pursuit_nodes.geometry.joints import JointSettings
from pursuit_nodes.geometry.navigation import MountSettings, NavState
from pursuit_nodes.messages.camera_feed import CameraFeed, CameraSettings
from pursuit_nodes.messages.motion_feed import MotionFeed
from pursuit_nodes.messages.pairing import Pairing
from pursuit_nodes.recordings.recording import Event, Recording

PATIENCE = 1.2  # seconds of the recording that a frame waits for the pose after it


class PosedFrame(NamedTuple):
    """`recorded` is when the frame was recorded, in nanoseconds; `number` counts skipped frames too."""

    number: int
    recorded: int
    frame: np.ndarray
    info: FrameInfo
    nav: NavState


class PosedFrames:
    """Iterate once. Frames that cannot be decoded are skipped, counted and remarked on."""

    def __init__(
        self, recording: Recording, camera: CameraSettings, mount: MountSettings, joints: JointSettings
    ) -> None:
        self.recording, self.skipped = recording, 0
        self.camera = CameraFeed(camera, recording.camera_topic)
        self._pairing = Pairing(self.camera, MotionFeed(mount, joints), PATIENCE)
        self._pairing.expect(recording.sources)

    def __iter__(self) -> Iterator[PosedFrame]:
        cause, usable = "it holds no picture", False
        for index, event in enumerate(self._images()):
            try:
                frame, info, nav = self._pairing.read(event)
            except InputError as error:
                if not self.skipped:
                    cause = str(error)
                    self.recording.remark(f"bad frames were skipped, the first because {cause}")
                self.skipped += 1
                continue
            usable = True
            for remark in self._pairing.remarks:
                self.recording.remark(remark)
            yield PosedFrame(index, event.nanoseconds, frame, info, nav)
        if not usable:
            raise InputError(f"{self.recording.sources['image']} has no usable frame: {cause}")

    def _images(self) -> Iterator[Event]:
        for event in self.recording.events():
            try:
                self._pairing.observe(event)
            except InputError as error:
                self.recording.remark(f"{self.recording.sources[event.topic]} was ignored: {error}")
            yield from self._pairing.due(event.seconds)
        yield from self._pairing.due(math.inf)
