"""Holding a picture back until the calibration and the poses around it have arrived."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from pursuit_nodes.geometry.frame_info import OPTICAL_FRAME, FrameInfo, Header
from pursuit_nodes.geometry.joints import JointSettings
from pursuit_nodes.geometry.navigation import MountSettings, NavState
from pursuit_nodes.interfaces import MOTION_TOPICS
from pursuit_nodes.messages.camera_feed import CameraFeed
from pursuit_nodes.messages.lens import CameraSettings
from pursuit_nodes.messages.motion_feed import MotionFeed
from pursuit_nodes.recordings.recording import Event
from pursuit_nodes.settings import setting

MOST_WAITING_FRAMES = 64


@dataclass(frozen=True)
class PairingSettings(JointSettings, MountSettings, CameraSettings):
    pose_timeout: float = setting(0.25, "Seconds that a frame waits for the pose after it", 0.01, 2)


class Pairing:
    """`topic` is the images'."""

    def __init__(self, settings: PairingSettings, topic: str) -> None:
        self.camera, self.motion = CameraFeed(settings, topic), MotionFeed(settings, settings)
        self.waiting: deque[Event] = deque()
        self._expected: set[str] = set()
        self._heard: set[str] = set()
        self._timeout, self._lead = settings.pose_timeout, 0.0
        self._extrapolated = self._late = False

    @property
    def remarks(self) -> list[str]:
        """What had to be assumed or left out for the last picture."""
        side = "later" if self._lead > 0 else "earlier"
        clocks = f"the poses are stamped much {side} than the images and go unused: they stopped, or use another clock"
        late = "some poses came after pose_timeout, so those frames' poses were extrapolated"
        return self.camera.remarks + [clocks] * bool(self._lead) + [late] * self._late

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
            self.camera.lens.observe_info(event.message)

    def due(self, now: float) -> Iterator[Event]:
        """The image events that need wait no longer at `now`, oldest first."""
        while self.waiting:
            event = self.waiting[0]
            if abs(now - event.seconds) >= self._timeout or len(self.waiting) >= MOST_WAITING_FRAMES:
                self._expected.clear()
            elif self._expected - self._heard or self._awaits(event):
                return
            yield self.waiting.popleft()

    def read(self, event: Event) -> tuple[np.ndarray, FrameInfo, NavState]:
        """A due image's frame, and all that is known of it."""
        frame, info = self.camera.read(event.message, event.seconds)
        navigation, time = self.motion.navigation, info.sensor_time
        self._lead = navigation.pose_lead(time)
        extrapolated = navigation.awaits(time, info.header.frame_id)
        self._late, self._extrapolated = self._extrapolated and not extrapolated and not self._lead, extrapolated
        return frame, info, navigation.state(time, info.header.frame_id)

    def _awaits(self, event: Event) -> bool:
        frame = Header.of(event.message).frame_id or OPTICAL_FRAME
        return self.motion.navigation.awaits(self.camera.sensor_time(event.message, event.seconds), frame)
