"""The `default` preset: smooth pursuit by the RBMs' velocity."""

import numpy as np

from pursuit_nodes.pursuit.boxes import bounds_of, box_around
from pursuit_nodes.pursuit.gaze import Gaze
from pursuit_nodes.pursuit.packets import Fixation, MotionCode, pair
from pursuit_nodes.pursuit.paper_pursuit import PaperPursuit
from pursuit_nodes.pursuit.pyramid import target_retina


class CatchUpPursuit(PaperPursuit):
    def update(self, motion: MotionCode, period: float) -> Gaze:
        before = self._centre
        if motion.code is not None:
            slip = self._gaze.fine_shift(motion.code) * motion.step
            self._centre = np.clip(motion.centre + slip, 0, bounds_of(motion.frame))
        box, velocity = box_around(self._centre, self._size), pair((self._centre - before) / period)
        return Gaze(motion.stamp, "pursuing", box, motion.constancy, velocity)

    def fixation(self, frame: np.ndarray, stamp: float, target: int) -> Fixation:
        retina = target_retina(frame, self._centre, self._size)
        return Fixation(stamp, target, pair(self._centre), pair(self._size), (0.0, 0.0), retina)
