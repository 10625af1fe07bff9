"""The `paper` preset: the receptive field moves by the gaze RBM's whole-pixel shift, and by nothing else."""

import numpy as np

from pursuit_nodes.tracking.boxes import bounds_of, box_around, centre_of
from pursuit_nodes.tracking.gaze import Gaze
from pursuit_nodes.tracking.packets import Fixation, MotionCode, pair
from pursuit_nodes.tracking.rbms import GazeRbm
from pursuit_nodes.tracking.retina import FIELD_PX, normalised_constancy, retinal_image


class PaperPursuit:
    """Follows one target. It never reports a loss; its confidence is the retinal constancy."""

    def __init__(self, gaze: GazeRbm) -> None:
        self._gaze = gaze

    def extent_at(self, frame: np.ndarray, pixel: np.ndarray) -> np.ndarray:
        """The box of what lies at `pixel`: here, the receptive field."""
        return np.array(box_around(pixel, np.full(2, FIELD_PX)))

    def start(self, frame: np.ndarray, box: np.ndarray) -> None:
        self._centre, self._size = centre_of(box), box[2:]
        self._retina = retinal_image(frame, self._centre)

    def learn(self, frame: np.ndarray, box: np.ndarray) -> None:
        """It remembers no appearance."""

    def restart(self, zoom: np.ndarray) -> None:
        """After a backward stamp or a new frame size: the image is now `zoom` (x, y) times as large."""
        self._centre, self._size = self._centre * zoom, self._size * zoom

    def update(self, motion: MotionCode, period: float) -> Gaze:
        before, seen = self._centre, self._retina
        if motion.code is not None:
            self._centre = np.clip(motion.centre + self._gaze.shift(motion.code), 0, bounds_of(motion.frame))
        self._retina = retinal_image(motion.frame, self._centre)
        confidence = normalised_constancy(seen, self._retina)
        box, velocity = box_around(self._centre, self._size), pair((self._centre - before) / period)
        return Gaze(motion.stamp, "pursuing", box, confidence, velocity)

    def fixation(self, frame: np.ndarray, stamp: float, target: int) -> Fixation:
        retina = self._retina[None].astype(np.uint8)
        return Fixation(stamp, target, pair(self._centre), pair(self._size), (0.0, 0.0), retina)
