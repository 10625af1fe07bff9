"""Holding a picture back until the calibration and the poses around it have arrived."""

import math
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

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
SPEED_SUSPENSION_S = 2.0
OFF_CLOCK = "the {} are stamped much {} than the images: they stopped, or use another clock"
LATE_POSES = "some poses came after pose_timeout, so those frames' poses were extrapolated"
ASSUMED_MOUNT = (
    "the camera's mount on {} is assumed: level and looking ahead; TF, or mount_angles and mount_position, can state it"
)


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
        self._timeout, self._extrapolated = settings.pose_timeout, False
        self._motion_remarks: list[str] = []
        self._speed_suspended_at = math.inf

    @property
    def remarks(self) -> list[str]:
        """What had to be assumed or left out for the last picture."""
        return self.camera.remarks + self._motion_remarks

    def expect(self, topics: Iterable[str]) -> None:
        """Have the first pictures wait for the first message on each of these."""
        self._expected = set(topics)

    def suspend_speed(self, now: float) -> None:
        """Leave the stated speed unused for the pictures that arrive about `now`: their stamps are made up."""
        self._speed_suspended_at = now

    def observe(self, event: Event) -> None:
        self._heard.add(event.topic)
        if event.topic == "velocity" and math.isnan(event.message.twist.linear.x):
            self.suspend_speed(event.seconds)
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
        frame, info = self.camera.read(event.message, event.seconds, event.layout)
        navigation, time, name = self.motion.navigation, info.sensor_time, info.header.frame_id
        suspended, turn = abs(event.seconds - self._speed_suspended_at) < SPEED_SUSPENSION_S, self.camera.lens.turn
        navigation.stated_speed = 0.0 if suspended else navigation.settings.speed
        nav = navigation.state(time, name, turn)
        leads, extrapolated = navigation.leads(time, name), navigation.awaits(time, name)
        remarks = [OFF_CLOCK.format(source, "later" if lead > 0 else "earlier") for source, lead in leads.items()]
        if self._extrapolated and not extrapolated and not leads:
            remarks.append(LATE_POSES)
        if nav.level_frame and navigation.assumes_mount(name) and (nav.pose is not None or nav.speed is not None):
            remarks.append(ASSUMED_MOUNT.format(nav.level_frame))
        self._motion_remarks, self._extrapolated = remarks, extrapolated
        # Where nothing else places the image's frame, it is that of the upright picture.
        axes = navigation.axes(time, name)
        return (
            frame,
            info.with_axes(axes @ turn if navigation.tree.places(name) else axes),
            replace(nav, late=extrapolated),
        )

    def _awaits(self, event: Event) -> bool:
        frame = Header.of(event.message).frame_id or OPTICAL_FRAME
        return self.motion.navigation.awaits(self.camera.sensor_time(event.message, event.seconds), frame)
