"""Whether a picture has moved, whatever its noise. Pictures are thumbnails."""

import cv2
import numpy as np

from pursuit_nodes.frames import as_grey
from pursuit_nodes.geometry.camera import Camera
from pursuit_nodes.tracking.gaze import Box

THUMBNAIL_PX = (80, 60)
SAMPLES_A_SIDE = 4  # of a thumbnail's pixel; their mean has a quarter of the sensor's noise
DETAIL_GREY_LEVELS = 3.0
STRONGEST_GREY_LEVELS = 20.0  # so that a clock drawn over a frozen picture counts for little
CHANGED_SHARE = 0.1
NOISE_SIGMAS = 4.0
SIGNIFICANT_MEDIANS = 10.0  # 6.7 standard deviations
# Of the picture's energy. A shift by a tenth of a pixel gives the first; only moving stripes reach the second.
ASYMMETRY_SHARES = (0.04, 0.6)


def thumbnail(frame: np.ndarray) -> np.ndarray:
    """The local contrast of the whole frame in grey levels, float32, which a change of exposure hardly moves."""
    size = tuple(side * SAMPLES_A_SIDE for side in THUMBNAIL_PX)
    samples = as_grey(cv2.resize(frame, size, interpolation=cv2.INTER_NEAREST))
    small = cv2.resize(samples, THUMBNAIL_PX, interpolation=cv2.INTER_AREA).astype(np.float32)
    return np.clip(small - cv2.blur(small, (7, 7)), -STRONGEST_GREY_LEVELS, STRONGEST_GREY_LEVELS)


def thumbnail_region(box: Box, camera: Camera) -> tuple[slice, slice]:
    """The rows and columns of a thumbnail around a box in the frame."""
    corners = np.array([box[:2], np.add(box[:2], box[2:])]) * THUMBNAIL_PX / (camera.width, camera.height)
    (left, top), (right, bottom) = np.clip(corners, 0, THUMBNAIL_PX).astype(int).tolist()
    return np.s_[max(top - 1, 0) : bottom + 2, max(left - 1, 0) : right + 2]


def shared_detail(before: np.ndarray, after: np.ndarray) -> float:
    """The share of pixels that have the same contrast in both, as noise has not."""
    return float(np.mean(before * after > DETAIL_GREY_LEVELS**2))


def has_moved(pictures: np.ndarray, target: tuple[slice, slice] | None) -> bool:
    """Whether the last of `pictures` (n, rows, columns) has moved. Against a plain sky only the `target` may have."""
    halves = np.split(pictures, 2, axis=2)  # which shift even if the whole picture turns or grows
    if any(_has_shifted(before, half[-1]) for half in halves for before in half[:-1]):
        return True
    changed = _changed_pixels(pictures[0], *pictures[-2:])
    return bool(max(changed.mean(), changed[target].mean()) > CHANGED_SHARE)


def _has_shifted(before: np.ndarray, after: np.ndarray) -> bool:
    """Two takes of a still picture correlate alike at opposite shifts, under any noise. Motion breaks that symmetry."""
    cross = cv2.mulSpectrums(cv2.dft(after), cv2.dft(before), 0, conjB=True)
    correlation = cv2.idft(cross, flags=cv2.DFT_SCALE)
    asymmetry = np.abs(correlation - np.roll(correlation[::-1, ::-1], 1, (0, 1))) / 2
    least, most = np.multiply(ASYMMETRY_SHARES, (np.vdot(before, before) + np.vdot(after, after)) / 2)
    return bool(asymmetry.max() > np.clip(SIGNIFICANT_MEDIANS * np.median(asymmetry), least, most))


def _changed_pixels(first: np.ndarray, last: np.ndarray, picture: np.ndarray) -> np.ndarray:
    """Where `picture` differs from the `first` by more than noise, which is measured against the `last`."""
    change, mean, noise = (cv2.blur(each, (3, 3)) for each in (picture - first, (picture + first) / 2, picture - last))
    return np.abs(change) > DETAIL_GREY_LEVELS + np.abs(mean) / 2 + NOISE_SIGMAS * noise.std()
