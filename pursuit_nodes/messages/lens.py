"""Which camera model a frame gets: from a calibration file, from CameraInfo, or assumed."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pursuit_nodes.geometry.camera import Camera
from pursuit_nodes.interfaces import Message
from pursuit_nodes.recordings.calibration import camera_from_info, read_calibration
from pursuit_nodes.settings import Settings, setting


@dataclass(frozen=True)
class CameraSettings(Settings):
    calibration: str = setting("", "A camera_calibration YAML file to use in place of camera_info")
    field_of_view: float = setting(70.0, "Horizontal field of view in degrees, used without a calibration", 1, 170)
    rectified: bool = setting(False, "The images are already undistorted; implied by `_rect` in the topic's name")


def is_rectified(topic: str) -> bool:
    return bool(re.search(r"(^|[/_])rect(ified)?($|[/_])", topic))


class Lens:
    """`topic` is the images'. `remarks` says what had to be assumed for the last frame."""

    def __init__(self, settings: CameraSettings, topic: str) -> None:
        self._settings, self._rectified = settings, settings.rectified or is_rectified(topic)
        self.calibration = (
            read_calibration(Path(settings.calibration), self._rectified) if settings.calibration else None
        )
        self.remarks: list[str] = []

    def observe_info(self, camera_info: Message) -> None:
        if not self._settings.calibration:
            self.calibration = camera_from_info(camera_info, self._rectified)

    def camera(self, frame: np.ndarray) -> Camera:
        (height, width), degrees = frame.shape[:2], self._settings.field_of_view
        if self.calibration is None:
            self.remarks = [f"no calibration, so field_of_view = {degrees:g} degrees is assumed"]
            return Camera.from_field_of_view(width, height, degrees)
        stretched = abs(width * self.calibration.height / (height * self.calibration.width) - 1) > 0.02
        shape = "the calibration is for images of another shape; it is stretched to fit, which is wrong for a crop"
        self.remarks = [shape] * stretched
        return self.calibration.resized(width, height)
