"""First stage of pursuit: the gated RBM codes how the fixated patch moved."""

import numpy as np

from pursuit_nodes.frames import checked_frame
from pursuit_nodes.settings import ModelSettings
from pursuit_nodes.tracking.catch_up.pyramid import Pyramid, target_steps
from pursuit_nodes.tracking.packets import Fixation, MotionCode, checked_stamp, interval, pair
from pursuit_nodes.tracking.rbms import load_rbms, motion_code
from pursuit_nodes.tracking.retina import retinal_image


class MotionEncoder:
    def __init__(self, settings: ModelSettings) -> None:
        self._paper = settings.preset == "paper"
        self._rbm, gaze = load_rbms(settings.weights)
        self._pyramid = Pyramid(self._rbm, gaze)
        self._last_stamp, self._last_size = 0.0, (0, 0)

    def begin(self, frame: np.ndarray, stamp: float) -> None:
        """Take this as the frame before the next one, whatever came earlier."""
        self.encode(frame, stamp, None)
        if not self._paper:
            self._pyramid.camera_shift(frame)

    def encode(self, frame: np.ndarray, stamp: float, fixation: Fixation | None) -> MotionCode:
        """Code the motion from `fixation` to `frame` (uint8, BGR or grey). The packet shares the frame's memory."""
        frame, stamp = checked_frame(frame), checked_stamp(stamp)
        period = interval(self._last_stamp, stamp)
        if fixation is None or stamp < self._last_stamp or frame.shape[:2] != self._last_size:
            self._pyramid.forget_scene()
        self._last_stamp, self._last_size = stamp, frame.shape[:2]
        if fixation is None:
            return MotionCode(stamp, frame)

        centre, size = np.array(fixation.centre), np.array(fixation.size)
        if self._paper:
            code = motion_code(self._rbm, fixation.retina[-1].astype(np.float32), retinal_image(frame, centre))
            return MotionCode(stamp, frame, fixation.target, code, fixation.centre)

        camera_shift = self._pyramid.camera_shift(frame)
        expected = centre + (camera_shift / period + fixation.velocity) * interval(fixation.stamp, stamp)
        centre, code, constancy = self._pyramid.follow(frame, fixation.retina, expected, size)
        step = target_steps(size)[-1]
        return MotionCode(stamp, frame, fixation.target, code, pair(centre), pair(step), constancy, pair(camera_shift))
