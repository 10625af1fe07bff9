"""Both pursuit stages in one object, for use without ROS."""

from collections.abc import Sequence
from dataclasses import fields
from typing import Any

import numpy as np

from pursuit_nodes.frames import checked_frame
from pursuit_nodes.settings import ModelSettings, check_names
from pursuit_nodes.tracking.boxes import checked_numbers
from pursuit_nodes.tracking.gaze import Gaze
from pursuit_nodes.tracking.gaze_generator import GazeGenerator
from pursuit_nodes.tracking.motion_encoder import MotionEncoder
from pursuit_nodes.tracking.settings import TrackerSettings


class TrackingPipeline:
    """The Python API and `pursuit replay` run it whole; each tracking node runs one stage."""

    def __init__(self, encoder: ModelSettings, generator: TrackerSettings) -> None:
        self._encoder, self._generator = MotionEncoder(encoder), GazeGenerator(generator)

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
        return self._generator.update(motion)

    def release(self) -> None:
        self._generator.release()


class Tracker(TrackingPipeline):
    """Follows one target. Frames are uint8, BGR or grey; stamps are seconds; `settings` are TrackerSettings'."""

    def __init__(self, preset: str = "default", **settings: Any) -> None:
        check_names(settings, (field.name for field in fields(TrackerSettings)))
        self.settings = TrackerSettings(preset=preset, **settings)
        super().__init__(self.settings, self.settings)
