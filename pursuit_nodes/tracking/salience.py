"""Finds the most salient thing that moves by itself, while the camera may be moving too."""

from collections import deque

import cv2
import numpy as np

from pursuit_nodes.tracking.boxes import bounds_of
from pursuit_nodes.tracking.retina import thumbnail

# Pixels are the thumbnail's.
THUMBNAIL_AREA_PX = 320 * 240
MIN_FRAME_GAP_S = 0.09  # between the frames compared
SALIENCE_CORNERS = 200
MIN_SCENE_CORNERS = 12
MIN_SCENE_COVER = 0.15  # share of the image in the corners' convex hull
CHANGE_FLOOR_LEVELS = 8.0
MISALIGNMENT_PX = 0.4
PLANAR_INLIER_SHARE = 0.8  # with more of the corners on one homography, parallax is negligible
MIN_EPIPOLAR_ERROR_PX = 1.5
MIN_BLOB_AREA_PX = 6
MAX_BLOBS = 6
CONFIRMATIONS = 3  # detections in a row
MAX_JUMP_PX = 30.0  # between two of them


class Salience:
    def __init__(self) -> None:
        self._frames: deque[np.ndarray] = deque(maxlen=3)
        self._track: list[np.ndarray] = []
        self._stamp = -np.inf

    def update(self, frame: np.ndarray, stamp: float) -> np.ndarray | None:
        """A pixel (x, y) on the moving object, once that is confirmed."""
        if 0 < stamp - self._stamp < MIN_FRAME_GAP_S:
            return None
        self._stamp, bounds = stamp, bounds_of(frame)
        size = np.maximum(np.rint(bounds * (THUMBNAIL_AREA_PX / bounds.prod()) ** 0.5), 16).astype(int)
        self._frames.appendleft(cv2.GaussianBlur(thumbnail(frame, *size.tolist()), (3, 3), 0))
        place = _moving_object(*self._frames) if len(self._frames) == 3 else None
        if place is None or (self._track and np.linalg.norm(place - self._track[-1]) > MAX_JUMP_PX):
            self._track = []
        if place is None:
            return None
        self._track = [*self._track[-CONFIRMATIONS:], place]
        return (place + 0.5) * bounds / size if len(self._track) >= CONFIRMATIONS else None


def _moving_object(now: np.ndarray, *earlier: np.ndarray) -> np.ndarray | None:
    """The centroid of the strongest blob that differs from both earlier frames, and that parallax does not explain."""
    corners = cv2.goodFeaturesToTrack(now, SALIENCE_CORNERS, 0.005, 10)
    changes = []
    for before in earlier:
        here, there = _tracked(now, before, corners)
        homography, planar = np.eye(3), True
        # Corners that cluster belong to an object on a bare background, not to the scene.
        if len(here) >= MIN_SCENE_CORNERS and cv2.contourArea(cv2.convexHull(here)) > MIN_SCENE_COVER * now.size:
            fitted, inliers = cv2.findHomography(here, there, cv2.RANSAC, 1.0)
            if fitted is None:
                return None
            homography, planar = np.asarray(fitted, float), inliers.mean() > PLANAR_INLIER_SHARE
        changes.append(_change(now, before, homography))
    change = np.minimum(*changes)
    mask = cv2.morphologyEx((change > 0).astype(np.uint8), cv2.MORPH_CLOSE, np.ones((7, 7), np.uint8))
    _, labels, stats, centroids = cv2.connectedComponentsWithStats(mask)
    strengths = np.bincount(labels.ravel(), change.ravel()) * (stats[:, cv2.CC_STAT_AREA] >= MIN_BLOB_AREA_PX)
    edge = np.concatenate([labels[[0, -1]].ravel(), labels[:, [0, -1]].ravel()])
    strengths[edge.astype(int)] = 0  # not yet wholly in view, or scenery that is just entering it
    fundamental = None if planar else cv2.findFundamentalMat(here, there, cv2.FM_RANSAC, 0.7)[0]
    for blob in 1 + np.argsort(-strengths[1:])[:MAX_BLOBS]:
        if strengths[blob] and (planar or _breaks_rigidity(now, before, labels == blob, fundamental)):
            return centroids[blob]
    return None


def _tracked(now: np.ndarray, before: np.ndarray, corners: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """The corners (n, 2) that optical flow tracks into `before` and back, and where they lie there."""
    if corners is None:
        return np.empty((0, 2)), np.empty((0, 2))
    there, found, _ = cv2.calcOpticalFlowPyrLK(now, before, corners, corners.copy(), winSize=(11, 11))
    back, _, _ = cv2.calcOpticalFlowPyrLK(before, now, there, there.copy(), winSize=(11, 11))
    kept = (found.ravel() > 0) & (np.abs(back - corners).reshape(-1, 2).max(1) < 0.5)
    return corners.reshape(-1, 2)[kept], there.reshape(-1, 2)[kept]


def _change(now: np.ndarray, before: np.ndarray, homography: np.ndarray) -> np.ndarray:
    """Grey levels of difference beyond what noise, exposure and a slight misalignment make."""
    aligned = now.copy()  # stays where the earlier frame shows nothing
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    cv2.warpPerspective(before, homography, now.shape[::-1], aligned, flags, cv2.BORDER_TRANSPARENT)
    difference = now - aligned.astype(np.float32) * np.float32((now.mean() + 1) / (aligned.mean() + 1))
    slope = cv2.morphologyEx(now, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) / np.float32(2)
    return np.maximum(np.abs(difference) - CHANGE_FLOOR_LEVELS - MISALIGNMENT_PX * slope, 0)


def _breaks_rigidity(now: np.ndarray, before: np.ndarray, blob: np.ndarray, fundamental: np.ndarray | None) -> bool:
    """Whether most of the blob's corners leave their epipolar lines, as nothing at rest can."""
    here, there = _tracked(now, before, cv2.goodFeaturesToTrack(now, 20, 0.05, 3, mask=blob.astype(np.uint8)))
    if fundamental is None or len(here) < 3:
        return False
    lines = cv2.computeCorrespondEpilines(here, 1, fundamental[:3]).reshape(-1, 3)
    return bool(np.median(np.abs((lines[:, :2] * there).sum(1) + lines[:, 2])) > MIN_EPIPOLAR_ERROR_PX)
