"""Holding the pose of a camera that stands still. Ego-motion can take a large mover for the camera's own travel."""

import math

import cv2
import numpy as np

REST_S = 1.0  # for which a view must last; slow travel shows in that time
HIDDEN_S = 10.0  # for which a view that has lasted is looked for, as someone may stand in front of it
REST_CORNERS = 150
CORNER_SPACING_PX = 16  # so that text laid over the picture cannot have most of them
MIN_REST_CORNERS = 12
MAX_REST_SHIFT_PX = 0.4
MIN_REST_SHARE = 0.5  # of the corners


class Rest:
    """While most of a view stays exactly where it was, so does the camera."""

    def __init__(self) -> None:
        self._taken = self._expires = -math.inf
        self._pose, self._detail = np.eye(4), np.empty(0, np.uint8)
        self._corners: np.ndarray | None = None

    def held(self, pose: np.ndarray, grey: np.ndarray, stamp: float) -> np.ndarray:
        """`pose` (4x4), or the one from which this same view was seen before. `grey` is uint8."""
        if stamp >= self._taken + REST_S and self._matches(grey):
            self._expires = stamp + HIDDEN_S
            return self._pose
        if not self._taken <= stamp < self._expires:
            self._taken, self._expires = stamp, stamp + REST_S
            self._pose, self._detail = pose, _detail(grey)
            self._corners = cv2.goodFeaturesToTrack(grey, REST_CORNERS, 0.001, CORNER_SPACING_PX)
        return pose

    def _matches(self, grey: np.ndarray) -> bool:
        corners = self._corners
        if corners is None or len(corners) < MIN_REST_CORNERS or grey.shape != self._detail.shape:
            return False
        there, found, _ = cv2.calcOpticalFlowPyrLK(
            self._detail, _detail(grey), corners, corners.copy(), winSize=(11, 11), maxLevel=0
        )
        stayed = (found > 0) & (np.linalg.norm(there - corners, axis=2) < MAX_REST_SHIFT_PX)
        return bool(stayed.mean() > MIN_REST_SHARE)


def _detail(grey: np.ndarray) -> np.ndarray:
    """Without the brightness, which the exposure changes."""
    return cv2.addWeighted(grey, 2, cv2.blur(grey, (7, 7)), -2, 128)
