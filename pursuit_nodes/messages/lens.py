"""Which camera model a frame gets: from a calibration file, from CameraInfo, or assumed."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from pursuit_nodes.geometry.camera import Camera
from pursuit_nodes.geometry.camera_fit import CameraFit, fit_camera
from pursuit_nodes.geometry.pixel_layout import AS_SHOWN, PixelLayout
from pursuit_nodes.interfaces import Message
from pursuit_nodes.recordings.calibration import Calibration, camera_from_info, read_calibrations
from pursuit_nodes.settings import Settings, setting


@dataclass(frozen=True)
class CameraSettings(Settings):
    calibration: str = setting("", "A calibration file to use in place of camera_info")
    field_of_view: float = setting(70.0, "Horizontal field of view in degrees, used without a calibration", 1, 170)
    rectified: bool = setting(False, "The images are already undistorted; implied by `_rect` in the topic's name")


def is_rectified(topic: str) -> bool:
    return bool(re.search(r"(^|[/_])rect(ified)?($|[/_])", topic))


class Lens:
    """`topic` is the images'. `layout` is how the frames were stored; keep it that of the newest.

    For the last frame, `fit` is what was made of the calibration, and `remarks` says what had to be assumed.
    """

    def __init__(self, settings: CameraSettings, topic: str) -> None:
        self._settings, self._rectified = settings, settings.rectified or is_rectified(topic)
        path = settings.calibration
        self._choices = read_calibrations(Path(path), self._rectified, topic) if path else []
        self.calibration = self._choices[0] if self._choices else None
        self.layout: PixelLayout = AS_SHOWN
        self._binned_aspect, self._cropped = 1.0, False
        self.fit: CameraFit | None = None
        self.remarks: list[str] = []

    @property
    def assumed(self) -> bool:
        return self.fit is None or self.fit.assumed

    @property
    def turn(self) -> np.ndarray:
        """The upright picture's optical frame in the one that poses and TF mean, 4x4: that of the calibration."""
        return self.layout.turn if self.fit is None or self.fit.of_stored else np.eye(4)

    @property
    def body_mount(self) -> np.ndarray | None:
        return self.calibration.body_mount if self.calibration else None

    def observe_info(self, info: Message) -> None:
        if not self._settings.calibration:
            camera = camera_from_info(info, self._rectified)
            self.calibration = Calibration(camera) if camera else None
            self._binned_aspect = max(info.binning_x, 1) / max(info.binning_y, 1)
            self._cropped = 0 < info.roi.width * info.roi.height < info.width * info.height

    def camera(self, frame: np.ndarray) -> Camera:
        """Of an upright frame."""
        (height, width), degrees = frame.shape[:2], self._settings.field_of_view
        if self.calibration is None:
            self.fit, self.remarks = None, [f"no calibration, so field_of_view = {degrees:g} degrees is assumed"]
            camera = Camera.from_field_of_view(width, height, degrees)
            return replace(camera, fy=camera.fx * self.layout.aspect * self._binned_aspect)
        sized = (each for each in self._choices if {each.camera.width, each.camera.height} == {width, height})
        self.calibration = next(sized, self.calibration)
        self.fit = fit_camera(self.calibration.camera, width, height, self.layout, self._cropped)
        self.remarks = [remark for remark in (self.calibration.remark, self.fit.remark) if remark]
        return self.fit.camera
