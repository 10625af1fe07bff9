"""Whether a box holds anything to follow."""

import cv2
import numpy as np

from pursuit_nodes.tracking.boxes import centre_of
from pursuit_nodes.tracking.retina import glimpse

VIEW_SIZES = 1.3  # the outline counts, so a plain thing on another ground will do
VIEW_PX = 48
MIN_STEP_PX = 0.5  # of the frame, to one of the view
NOISE_BLUR_PX = 1.5  # of the frame or the view, whichever are larger
# At these brightnesses, a sensor's noise and a plain wall reach about these contrasts.
BRIGHTNESSES_LEVELS, MIN_CONTRASTS_LEVELS = (60.0, 120.0), (3.0, 6.0)
SHADING = np.linalg.qr(np.c_[np.ones(VIEW_PX**2), np.indices((VIEW_PX, VIEW_PX)).reshape(2, -1).T])[0]  # planes


def has_contrast(frame: np.ndarray, box: np.ndarray) -> bool:
    """Whether any colour in or just around `box` (x, y, w, h) departs from an even slope."""
    step = np.maximum(VIEW_SIZES * box[2:] / VIEW_PX, MIN_STEP_PX)
    view = glimpse(frame, centre_of(box), step, (VIEW_PX, VIEW_PX)).astype(np.float32)
    across, down = (NOISE_BLUR_PX / np.minimum(step, 1)).tolist()
    levels = cv2.GaussianBlur(view, (0, 0), across, sigmaY=down).reshape(VIEW_PX**2, -1)
    contrast = np.abs(levels - SHADING @ (SHADING.T @ levels)).max()
    return bool(contrast >= np.interp(levels.mean(), BRIGHTNESSES_LEVELS, MIN_CONTRASTS_LEVELS))
