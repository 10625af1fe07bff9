"""One camera's messages to pictures that the stages can use: decoded, timed and calibrated."""

import numpy as np

from pursuit_nodes.errors import InputError
from pursuit_nodes.geometry.frame_info import NANOSECONDS, OPTICAL_FRAME, FrameInfo, Header
from pursuit_nodes.geometry.pixel_layout import AS_SHOWN, PixelLayout
from pursuit_nodes.interfaces import Message
from pursuit_nodes.messages.decoder import ImageDecoder
from pursuit_nodes.messages.lens import CameraSettings, Lens

SHORTEST_STEP_S = 1e-3


class CameraFeed:
    """`topic` is the images'."""

    def __init__(self, settings: CameraSettings, topic: str) -> None:
        self.lens = Lens(settings, topic)
        self._decoder = ImageDecoder()
        self._last: tuple[FrameInfo, float] | None = None
        self._frame: np.ndarray = np.empty(0)
        self._unstamped = False

    @property
    def remarks(self) -> list[str]:
        """What had to be assumed."""
        return self.lens.remarks + ["image stamps are zero or repeat, so arrival times are used"] * self._unstamped

    def sensor_time(self, image: Message, arrival: float) -> float:
        """When `image` was taken, by its stamp if that can be believed."""
        header = Header.of(image)
        return arrival if self._stands_still(header) or not header.nanoseconds else header.seconds

    def read(self, image: Message, arrival: float, layout: PixelLayout = AS_SHOWN) -> tuple[np.ndarray, FrameInfo]:
        """Decode an Image or CompressedImage that came at `arrival` seconds. `layout` is a video's, undone already."""
        frame = self._decoder.decode(image)
        self.lens.layout = self._decoder.layout if layout == AS_SHOWN else layout
        header = Header.of(image)
        header = Header(header.nanoseconds, header.frame_id or OPTICAL_FRAME)
        self._unstamped = self._stands_still(header)
        if self._unstamped and np.array_equal(frame, self._frame):
            raise InputError("the camera is frozen: it repeats one picture under one stamp")
        self._frame = frame
        times = self._stamp(header, arrival), self.sensor_time(image, arrival)
        info = FrameInfo(header, *times, self.lens.camera(frame), self.lens.assumed)
        self._last = info, arrival
        return frame, info

    def _stands_still(self, header: Header) -> bool:
        return self._last is not None and header.nanoseconds in (0, self._last[0].header.nanoseconds)

    def _stamp(self, header: Header, arrival: float) -> float:
        if self._last is None:
            return header.seconds
        last, last_arrival = self._last
        if self._unstamped:
            return last.stamp + max(arrival - last_arrival, SHORTEST_STEP_S)
        # A made-up time may have run a little ahead of the next true stamp: that is no jump back. After a zero it is
        # one: a video has begun again.
        step = header.nanoseconds - last.header.nanoseconds
        overtaken = last.header.nanoseconds and 0 < step < NANOSECONDS and header.seconds <= last.stamp
        return last.stamp + SHORTEST_STEP_S if overtaken else header.seconds
