"""Holding a picture back until the calibration and the poses around it have arrived."""

from collections import deque
from collections.abc import Iterable, Iterator

import numpy as np

from pursuit_nodes.geometry.frame_info import FrameInfo, Header
from pursuit_nodes.geometry.navigation import NavState
from pursuit_nodes.messages.camera_feed import OPTICAL_FRAME, CameraFeed
from pursuit_nodes.messages.motion_feed import MOTION_TOPICS, MotionFeed
from pursuit_nodes.recordings.recording import Event

MOST_WAITING = 64


class Pairing:
    """No picture waits longer than `patience` seconds."""

    def __init__(self, camera: CameraFeed, motion: MotionFeed, patience: float) -> None:
        self.camera, self.motion = camera, motion
        self._expected: set[str] = set()
        self._heard: set[str] = set()
        self.waiting: deque[Event] = deque()
        self._patience, self._lead = patience, 0.0

    @property
    def remarks(self) -> list[str]:
        """What had to be assumed or left out for the last picture."""
        side = "later" if self._lead > 0 else "earlier"
        clocks = f"the poses are stamped much {side} than the images and go unused: they stopped, or use another clock"
        return self.camera.remarks + [clocks] * bool(self._lead)

    def expect(self, topics: Iterable[str]) -> None:
        """Have the first pictures wait for the first message on each of these."""
        self._expected = set(topics)

    def observe(self, event: Event) -> None:
        self._heard.add(event.topic)
        if event.topic == "image":
            self.waiting.append(event)
        elif event.topic in MOTION_TOPICS:
            self.motion.observe(event.topic, event.message, event.seconds)
        else:
            self.camera.observe_info(event.message)

    def due(self, now: float) -> Iterator[Event]:
        """The image events that need wait no longer at `now`, oldest first."""
        while self.waiting:
            event = self.waiting[0]
            if abs(now - event.seconds) >= self._patience or len(self.waiting) >= MOST_WAITING:
                self._expected.clear()
            elif self._expected - self._heard or self._awaits(event):
                return
            yield self.waiting.popleft()

    def read(self, event: Event) -> tuple[np.ndarray, FrameInfo, NavState]:
        """A due image's frame, and all that is known of it."""
        frame, info = self.camera.read(event.message, event.seconds)
        self._lead = self.motion.navigation.pose_lead(info.sensor_time)
        return frame, info, self.motion.navigation.state(info.sensor_time, info.header.frame_id)

    def _awaits(self, event: Event) -> bool:
        frame = Header.of(event.message).frame_id or OPTICAL_FRAME
        return self.motion.navigation.awaits(self.camera.sensor_time(event.message, event.seconds), frame)
