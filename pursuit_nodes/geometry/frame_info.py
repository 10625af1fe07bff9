"""When and with which camera a frame was taken."""

from dataclasses import dataclass, replace

import numpy as np

from pursuit_nodes.geometry.camera import Camera
from pursuit_nodes.geometry.image_axes import named_axes
from pursuit_nodes.geometry.poses import rigid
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
    rotation: tuple[float, ...] = ()  # of `axes`, row by row; empty where only the frame's name is known

    @property
    def axes(self) -> np.ndarray:
        """The optical frame in the header's frame, 4x4."""
        return rigid(np.reshape(self.rotation, (3, 3))) if self.rotation else named_axes(self.header.frame_id)

    def with_axes(self, axes: np.ndarray) -> "FrameInfo":
        return replace(self, rotation=tuple(axes[:3, :3].ravel().tolist()))
