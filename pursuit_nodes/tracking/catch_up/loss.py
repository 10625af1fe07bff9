"""Why the target is not seen."""

import cv2
import numpy as np

from pursuit_nodes.tracking.boxes import bounds_of
from pursuit_nodes.tracking.retina import thumbnail

DETAIL_THUMBNAIL_PX = (80, 60)
MAX_DETAIL_RATIO = 2.5  # either way; a black, burnt-out or smeared frame has less, and one of noise has more
LOOK_AHEAD_S = 0.5
EDGE_MARGIN_SIZES = 0.6  # from the target's centre


def detail_of(frame: np.ndarray) -> float:
    """The whole frame's fine contrast, in grey levels."""
    return 1 + float(np.abs(cv2.Laplacian(thumbnail(frame, *DETAIL_THUMBNAIL_PX), cv2.CV_32F)).mean())


def loss_reason(frame: np.ndarray, usual_detail: float, centre: np.ndarray, size: np.ndarray, slip: np.ndarray) -> str:
    """For the first `frame` without the target, which was last moving at `slip` pixels a second."""
    if not 1 / MAX_DETAIL_RATIO < detail_of(frame) / usual_detail < MAX_DETAIL_RATIO:
        return "bad frame"
    gaps = np.where(slip > 0, bounds_of(frame) - centre, centre) - EDGE_MARGIN_SIZES * size  # to the edges ahead
    leaving = (np.abs(slip) > np.abs(slip).max() / 2) & (gaps < np.abs(slip) * LOOK_AHEAD_S)
    return "left the picture" if leaving.any() else "hidden"
