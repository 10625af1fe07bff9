"""When and with which camera a frame was taken."""

from dataclasses import dataclass

import numpy as np

from pursuit_nodes.geometry.camera import Camera
from pursuit_nodes.geometry.navigation import optical_axes
from pursuit_nodes.interfaces import Fields, Message

NANOSECONDS = 10**9
OPTICAL_FRAME = "camera_optical"  # for images that name no frame


@dataclass(frozen=True)
class Header:
    """Kept in whole nanoseconds, because a float would not give an input's stamp back exactly."""

    nanoseconds: int
    frame_id: str

    @classmethod
    def of(cls, message: Message) -> "Header":
        stamp = message.header.stamp
        return cls(stamp.sec * NANOSECONDS + stamp.nanosec, message.header.frame_id.lstrip("/"))

    @property
    def seconds(self) -> float:
        return self.nanoseconds / NANOSECONDS

    @property
    def fields(self) -> Fields:
        sec, nanosec = divmod(self.nanoseconds, NANOSECONDS)
        return {"stamp": {"sec": sec, "nanosec": nanosec}, "frame_id": self.frame_id}


@dataclass(frozen=True)
class FrameInfo:
    """All about a picture but its pixels.

    `header` is the input's. `stamp` is the time in seconds that the stages see, which always moves. `sensor_time`
    is the moment to look up in odometry and joint states. All three agree unless the camera's stamps stand still.
    `assumed` is true when `camera` comes from `field_of_view`, or from a calibration for another shape of picture.
    """

    header: Header
    stamp: float
    sensor_time: float
    camera: Camera
    assumed: bool = False

    @property
    def axes(self) -> np.ndarray:
        """The optical frame in the header's frame, 4x4."""
        return optical_axes(self.header.frame_id)
