"""Finds the things that move by themselves, each as one box, while the camera may be moving too."""

from collections.abc import Iterable, Iterator, Sequence

import cv2
import numpy as np

from pursuit_nodes.tracking.boxes import bounds_of, centre_of, touches_edge
from pursuit_nodes.tracking.gaze import Box
from pursuit_nodes.tracking.retina import thumbnail

# Pixels are the thumbnail's.
THUMBNAIL_AREA_PX = 320 * 240
MIN_FRAME_GAP_S = 0.075  # between the frames compared
HISTORY_FRAMES = 6
HISTORY_S = 1.0  # enough for that many at a usual frame rate
SCENE_CORNERS = 200
MIN_SCENE_CORNERS = 12
MIN_SCENE_COVER = 0.15  # share of the image in the corners' convex hull
MIN_STILL_COVER = 0.35  # the same for corners that stay put, from which the camera is at rest
MAX_STILL_SHIFT_PX = 0.3
PLANAR_INLIER_SHARE = 0.8  # with more of the corners on one homography, parallax is negligible
MIN_OWN_MOTION_PX = 1.5  # off the homography or the epipolar line
CHANGE_FLOOR_LEVELS = 8.0
MISALIGNMENT_PX = 0.4
FAINT_LEVELS = 8.0  # of change beyond the floor, which soft shadows and a new exposure seldom reach
JOINING_KERNEL = np.ones((7, 7), np.uint8)
MIN_BLOB_LEVELS = 40.0  # the sum of its change that is not faint
FRINGE_SHARE = 0.005  # of a blob's change, left outside each side of its box: faint shadows and reflections
EDGE_PX = 6
MAX_MOVERS = 8

Matches = tuple[np.ndarray, np.ndarray]  # corners (n, 2) in the present frame, and in an earlier one


def find_movers(frames: Iterable[tuple[np.ndarray, float]]) -> list[Box]:
    """The movers in the last of some frames and their stamps, strongest first. Stamps may run backward."""
    seen = [(small_grey(frame), bounds_of(frame), stamp) for frame, stamp in frames]
    spaced = seen[-1:]
    for small, bounds, stamp in reversed(seen):
        if abs(stamp - spaced[-1][2]) >= MIN_FRAME_GAP_S and (bounds == spaced[0][1]).all():
            spaced.append((small, bounds, stamp))
    return moving_boxes([small for small, _, _ in spaced[:HISTORY_FRAMES]], spaced[0][1]) if spaced else []


def small_grey(frame: np.ndarray) -> np.ndarray:
    bounds = bounds_of(frame)
    size = np.maximum(np.rint(bounds * (THUMBNAIL_AREA_PX / bounds.prod()) ** 0.5), 16).astype(int)
    return cv2.GaussianBlur(thumbnail(frame, *size.tolist()), (3, 3), 0)


def moving_boxes(history: Sequence[np.ndarray], bounds: np.ndarray) -> list[Box]:
    """Strongest first, in a frame of `bounds` (w, h). `history` is from `small_grey`, newest first."""
    if len(history) < 3:
        return []
    now, earlier = history[0], [_exposed_like(each, history[0]) for each in history[1:]]
    corners = cv2.goodFeaturesToTrack(now, SCENE_CORNERS, 0.0005, 10)
    # This is asked first, since a large mover on plain ground has most of the corners and would win a vote.
    here, there = _tracked(now, earlier[1], corners, levels=0)
    at_rest = _covers(here[np.abs(there - here).max(1) < MAX_STILL_SHIFT_PX], now, MIN_STILL_COVER)
    boxes = _before_a_resting_camera(now, earlier) if at_rest else _before_a_moving_camera(now, earlier[:2], corners)
    whole: list[np.ndarray] = []
    for box in boxes:
        if not any((np.abs(centre_of(box) - centre_of(other)) < other[2:] / 2).all() for other in whole):
            whole.append(box)
    return [tuple((box * np.tile(bounds / bounds_of(now), 2)).tolist()) for box in whole]


def _before_a_resting_camera(now: np.ndarray, earlier: Sequence[np.ndarray]) -> Iterator[np.ndarray]:
    """Slow things show only in patches, which the change since the oldest frame joins."""
    for box, corners in _blobs(now, earlier[:2], _change(now, earlier[-1]) > FAINT_LEVELS):
        yield box if touches_edge(box, bounds_of(now)) else _without_trail(box, _tracked(now, earlier[0], corners))


def _before_a_moving_camera(
    now: np.ndarray, earlier: Sequence[np.ndarray], scene_corners: np.ndarray | None
) -> Iterator[np.ndarray]:
    """What neither a homography nor parallax explains."""
    aligned, planar = [], True
    for before in earlier:
        scene = _tracked(now, before, scene_corners)
        homography: np.ndarray = np.eye(3)
        # Corners that cluster belong to an object on a bare background, not to the scene.
        if _covers(scene[0], now, MIN_SCENE_COVER):
            homography, inliers = cv2.findHomography(*scene, cv2.RANSAC, 1.0)
            if homography is None:
                return
            planar = inliers.mean() > PLANAR_INLIER_SHARE
        aligned.append(_warped(before, now, homography))
    fundamental = None if planar else cv2.findFundamentalMat(*scene, cv2.FM_RANSAC, 0.7)[0]
    for box, corners in _blobs(now, aligned):
        if touches_edge(box, bounds_of(now)):
            continue  # perhaps scenery that is just entering the view
        if planar:
            own = not _stays_put(_tracked(now, aligned[1], corners))
        else:
            own = _breaks_rigidity(_tracked(now, earlier[1], corners), fundamental)
        if own:
            yield _without_trail(box, _tracked(now, aligned[0], corners))


def _blobs(
    now: np.ndarray, aligned: Sequence[np.ndarray], joining: np.ndarray | bool = False
) -> Iterator[tuple[np.ndarray, np.ndarray | None]]:
    """The box and corners of each patch that differs from both earlier frames, strongest first."""
    change = np.minimum(*(_change(now, before) for before in aligned))
    mask = cv2.morphologyEx(((change > 0) | joining).astype(np.uint8), cv2.MORPH_CLOSE, JOINING_KERNEL)
    _, labels = cv2.connectedComponents(mask)
    strengths = np.bincount(labels.ravel(), (change * (change > FAINT_LEVELS)).ravel())
    for label in np.argsort(-strengths)[: min(MAX_MOVERS, (strengths > MIN_BLOB_LEVELS).sum())]:
        blob = change * (labels == label)
        corners = cv2.goodFeaturesToTrack(now, 20, 0.05, 3, mask=(blob > 0).astype(np.uint8))
        (left, right), (top, bottom) = (_extent(blob.sum(axis)) for axis in (0, 1))
        yield np.array([left, top, right - left, bottom - top], float), corners


def _extent(profile: np.ndarray) -> tuple[int, int]:
    """Where a blob's summed change begins and ends. Its fringe is left out, except where the frame cuts it."""
    first, last = (profile.cumsum() / profile.sum()).searchsorted((FRINGE_SHARE, 1 - FRINGE_SHARE))
    return 0 if profile[:EDGE_PX].any() else first, len(profile) if profile[-EDGE_PX:].any() else last + 1


def _without_trail(box: np.ndarray, matches: Matches) -> np.ndarray:
    """A thing that is longer than its step also shows where it was a frame ago."""
    shift = np.median(matches[0] - matches[1], 0) if len(matches[0]) else np.zeros(2)
    shift *= np.abs(shift) < box[2:] / 2
    return np.concatenate([box[:2] + np.maximum(shift, 0), box[2:] - np.abs(shift)])


def _tracked(now: np.ndarray, before: np.ndarray, corners: np.ndarray | None, levels: int = 3) -> Matches:
    """The corners that optical flow tracks into `before` and back, with this many coarser levels."""
    if corners is None:
        return np.empty((0, 2)), np.empty((0, 2))
    there, found, _ = cv2.calcOpticalFlowPyrLK(now, before, corners, corners.copy(), winSize=(11, 11), maxLevel=levels)
    back, _, _ = cv2.calcOpticalFlowPyrLK(before, now, there, there.copy(), winSize=(11, 11), maxLevel=levels)
    kept = (found.ravel() > 0) & (np.abs(back - corners).reshape(-1, 2).max(1) < 0.5)
    return corners.reshape(-1, 2)[kept], there.reshape(-1, 2)[kept]


def _covers(corners: np.ndarray, picture: np.ndarray, share: float) -> bool:
    return len(corners) >= MIN_SCENE_CORNERS and cv2.contourArea(cv2.convexHull(corners)) > share * picture.size


def _exposed_like(picture: np.ndarray, other: np.ndarray) -> np.ndarray:
    return cv2.convertScaleAbs(picture, alpha=float(np.median((other[::4, ::4] + 1.0) / (picture[::4, ::4] + 1.0))))


def _warped(before: np.ndarray, now: np.ndarray, homography: np.ndarray) -> np.ndarray:
    aligned = now.copy()  # stays where the earlier frame shows nothing
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    cv2.warpPerspective(before, homography, now.shape[::-1], aligned, flags, cv2.BORDER_TRANSPARENT)
    return _exposed_like(aligned, now)


def _change(now: np.ndarray, aligned: np.ndarray) -> np.ndarray:
    """Grey levels of difference beyond what noise and a slight misalignment make."""
    slope = cv2.morphologyEx(now, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) / np.float32(2)
    return np.maximum(cv2.absdiff(now, aligned) - CHANGE_FLOOR_LEVELS - MISALIGNMENT_PX * slope, 0)


def _stays_put(matches: Matches) -> bool:
    here, there = matches
    return len(here) > 0 and bool(np.linalg.norm(there - here, axis=1).max() < MIN_OWN_MOTION_PX)


def _breaks_rigidity(matches: Matches, fundamental: np.ndarray | None) -> bool:
    """Whether most of the corners leave their epipolar lines, as nothing at rest can."""
    here, there = matches
    if fundamental is None or len(here) < 3:
        return False
    lines = cv2.computeCorrespondEpilines(here, 1, fundamental[:3]).reshape(-1, 3)
    return bool(np.median(np.abs((lines[:, :2] * there).sum(1) + lines[:, 2])) > MIN_OWN_MOTION_PX)
