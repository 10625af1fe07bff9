"""Both pursuit stages in one object, for use without ROS."""

from collections.abc import Iterable, Sequence
from dataclasses import fields, replace
from typing import Any

import numpy as np

from pursuit_nodes.frames import checked_frame
from pursuit_nodes.settings import ModelSettings, check_names
from pursuit_nodes.tracking.boxes import checked_numbers
from pursuit_nodes.tracking.gaze import Gaze
from pursuit_nodes.tracking.guidance.detection import Detection, DetectionSettings
from pursuit_nodes.tracking.guidance.generator import GuidedGenerator
from pursuit_nodes.tracking.motion_encoder import MotionEncoder
from pursuit_nodes.tracking.settings import TrackerSettings


class TrackingPipeline:
    """The Python API and `pursuit replay` run it whole; each tracking node runs one stage."""

    def __init__(self, encoder: ModelSettings, generator: TrackerSettings, wanted: DetectionSettings) -> None:
        self._encoder, self._generator = MotionEncoder(encoder), GuidedGenerator(generator, wanted)
        self._wanted = wanted

    @property
    def detection(self) -> Detection | None:
        """The last detection that was the target, with its class and id."""
        return self._generator.detection

    @property
    def remark(self) -> str:
        """What was amiss with the last detections; else empty."""
        return self._generator.remark

    def start(self, frame: np.ndarray, box: Sequence[float], stamp: float = 0.0) -> Gaze:
        """Follow what lies in `box` (x, y, w, h), in place of any earlier target."""
        self._generator.select(box, checked_frame(frame))
        return self.update(frame, stamp)

    def start_at(self, frame: np.ndarray, pixel: Sequence[float], stamp: float = 0.0) -> Gaze:
        """Follow the thing at `pixel` (x, y), finding its extent."""
        x, y = checked_numbers(pixel, "x, y")
        self._generator.select_pixel(x, y, checked_frame(frame))
        return self.update(frame, stamp)

    def update(self, frame: np.ndarray, stamp: float) -> Gaze:
        motion = self._encoder.encode(frame, stamp, self._generator.fixation)
        if self._generator.keeps_frames:
            motion = replace(motion, frame=motion.frame.copy())  # the caller may use its buffer again
        gaze = self._generator.update(motion)
        self._generator.apply_detections()
        return gaze

    def observe(self, detections: Iterable[Detection], stamp: float | None = None) -> None:
        """Take all that a detector found in the frame of `stamp`, which may be past; by default, the newest frame."""
        self._generator.observe(detections, stamp)

    def follow(self, target_class: str | int = "", target_id: str | int = "") -> None:
        """Let the detections choose one of this class, or the one with this id, in place of any earlier target."""
        self._wanted = replace(self._wanted, target_class=str(target_class), target_id=str(target_id))
        self._generator.follow(self._wanted)

    def release(self) -> None:
        self._generator.release()


class Tracker(TrackingPipeline):
    """Follows one target. Frames are uint8, BGR or grey; stamps are seconds.

    `settings` are those of TrackerSettings and DetectionSettings.
    """

    def __init__(self, preset: str = "default", **settings: Any) -> None:
        check_names(settings, (field.name for kind in (TrackerSettings, DetectionSettings) for field in fields(kind)))
        wanted = {field.name: settings.pop(field.name, field.default) for field in fields(DetectionSettings)}
        self.settings = TrackerSettings(preset=preset, **settings)
        super().__init__(self.settings, self.settings, DetectionSettings(**wanted))
