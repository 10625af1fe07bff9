"""One camera's messages to pictures that the stages can use: decoded, timed and calibrated."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pursuit_nodes.errors import InputError
from pursuit_nodes.geometry.camera import Camera
from pursuit_nodes.geometry.frame_info import NANOSECONDS, FrameInfo, Header
from pursuit_nodes.messages.camera_info import camera_from_info
from pursuit_nodes.messages.decoder import ImageDecoder
from pursuit_nodes.messages.types import Message
from pursuit_nodes.recordings.calibration import read_calibration
from pursuit_nodes.settings import Settings, setting

OPTICAL_FRAME = "camera_optical"
SHORTEST_STEP = 1e-3


@dataclass(frozen=True)
class CameraSettings(Settings):
    calibration: str = setting("", "A camera_calibration YAML file to use in place of camera_info")
    field_of_view: float = setting(70.0, "Horizontal field of view in degrees, used without a calibration", 1, 170)
    rectified: bool = setting(False, "The images are already undistorted; implied by `_rect` in the topic's name")


def is_rectified(topic: str) -> bool:
    return bool(re.search(r"(^|[/_])rect(ified)?($|[/_])", topic))


class CameraFeed:
    def __init__(self, settings: CameraSettings, topic: str) -> None:
        self._settings = settings
        self._rectified = settings.rectified or is_rectified(topic)
        self._decoder = ImageDecoder()
        self._calibration: Camera | None = None
        if settings.calibration:
            self._calibration = read_calibration(Path(settings.calibration), self._rectified)
        self._last: tuple[FrameInfo, float] | None = None
        self._frame = np.empty(0)
        self._unstamped = self._stretched = False

    @property
    def calibrated(self) -> bool:
        return self._calibration is not None

    @property
    def remarks(self) -> list[str]:
        """What had to be assumed."""
        lens = f"no calibration, so field_of_view = {self._settings.field_of_view:g} degrees is assumed"
        stamps = "image stamps are zero or repeat, so arrival times are used"
        shape = "the calibration is for images of another shape; it is stretched to fit, which is wrong for a crop"
        return (
            [shape] * self._stretched
            + [lens] * (self._last is not None and not self.calibrated)
            + [stamps] * self._unstamped
        )

    def observe_info(self, info: Message) -> None:
        if not self._settings.calibration:
            self._calibration = camera_from_info(info, self._rectified)

    def sensor_time(self, image: Message, arrival: float) -> float:
        """When `image` was taken, by its stamp if that can be believed."""
        header = Header.of(image)
        return arrival if self._stands_still(header) or not header.nanoseconds else header.seconds

    def read(self, image: Message, arrival: float) -> tuple[np.ndarray, FrameInfo]:
        """Decode an Image or CompressedImage that came at `arrival` seconds."""
        frame = self._decoder.decode(image)
        header = Header.of(image)
        header = Header(header.nanoseconds, header.frame_id or OPTICAL_FRAME)
        self._unstamped = self._stands_still(header)
        if self._unstamped and np.array_equal(frame, self._frame):
            raise InputError("the camera is frozen: it repeats one picture under one stamp")
        self._frame = frame
        info = FrameInfo(header, self._stamp(header, arrival), self.sensor_time(image, arrival), self._camera(frame))
        self._last = info, arrival
        return frame, info

    def _stands_still(self, header: Header) -> bool:
        return self._last is not None and header.nanoseconds in (0, self._last[0].header.nanoseconds)

    def _stamp(self, header: Header, arrival: float) -> float:
        if self._last is None:
            return header.seconds
        last, last_arrival = self._last
        if self._unstamped:
            return last.stamp + max(arrival - last_arrival, SHORTEST_STEP)
        # A made-up time may have run a little ahead of the next true stamp: that is no jump back.
        overtaken = 0 < header.nanoseconds - last.header.nanoseconds < NANOSECONDS and header.seconds <= last.stamp
        return last.stamp + SHORTEST_STEP if overtaken else header.seconds

    def _camera(self, frame: np.ndarray) -> Camera:
        height, width = frame.shape[:2]
        if self._calibration is None:
            return Camera.from_field_of_view(width, height, self._settings.field_of_view)
        self._stretched = abs(width * self._calibration.height / (height * self._calibration.width) - 1) > 0.02
        return self._calibration.resized(width, height)
