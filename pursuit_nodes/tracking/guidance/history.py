"""The last frames, kept for boxes that come late."""

from dataclasses import dataclass

import numpy as np

from pursuit_nodes.tracking.gaze import Gaze

MAX_AGE_S = 2.0
MAX_FRAMES = 240
MAX_BYTES = 200 * 2**20  # a second of 1920x1080 at 30 Hz
MAX_MISMATCH_S = 0.1  # between a box's stamp and the nearest frame's, where its own frame was dropped
STAMP_TOLERANCE_S = 2e-3


@dataclass(eq=False)
class Moment:
    """A frame, and what was made of it. `scene_shift` is the sum of the camera's shifts up to it, in pixels."""

    frame: np.ndarray
    gaze: Gaze
    scene_shift: np.ndarray

    @property
    def stamp(self) -> float:
        return self.gaze.stamp


class History:
    """`moments` run from the oldest to the newest, and hold frames of one size."""

    def __init__(self) -> None:
        self.moments: list[Moment] = []

    def add(self, frame: np.ndarray, gaze: Gaze, camera_shift: tuple[float, float]) -> None:
        """The frame is not copied."""
        shift = np.add(camera_shift, self.moments[-1].scene_shift if self.moments else 0.0)
        self.moments.append(Moment(frame, gaze, shift))
        del self.moments[: -min(max(MAX_BYTES // frame.nbytes, 1), MAX_FRAMES)]
        while gaze.stamp - self.moments[0].stamp > MAX_AGE_S:
            del self.moments[0]

    def is_ahead(self, stamp: float) -> bool:
        """Whether the frame of this stamp is yet to come."""
        return not self.moments or stamp > self.moments[-1].stamp + STAMP_TOLERANCE_S

    def since(self, stamp: float) -> list[Moment]:
        """From the frame nearest to `stamp` on; none if no frame is near, or all are later."""
        mismatches = [abs(moment.stamp - stamp) for moment in self.moments]
        least = min(mismatches, default=np.inf)
        if least > MAX_MISMATCH_S or stamp < self.moments[0].stamp - STAMP_TOLERANCE_S:
            return []
        return self.moments[mismatches.index(least) :]

    def forget_before(self, stamp: float) -> None:
        self.moments = [moment for moment in self.moments if moment.stamp >= stamp]
