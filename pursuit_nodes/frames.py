"""What every stage takes as a picture, checked at the door."""

import cv2
import numpy as np

from pursuit_nodes.errors import InputError

MAX_SIDE_PX = 8192
MAX_MESSAGE_BYTES = 8 * MAX_SIDE_PX**2 + 2**20


def check_size(width: int, height: int) -> None:
    """Refuse an empty or oversized picture, before anything is allocated for it."""
    if not (0 < width <= MAX_SIDE_PX and 0 < height <= MAX_SIDE_PX):
        raise InputError(f"a {width}x{height} image is outside the limits of 1 to {MAX_SIDE_PX} pixels a side")


def checked_frame(frame: np.ndarray) -> np.ndarray:
    """The frame as contiguous uint8, (h, w, 3) BGR or (h, w) grey."""
    if not isinstance(frame, np.ndarray):
        raise InputError(f"a frame must be a NumPy array, not {type(frame).__name__}")
    if frame.dtype != np.uint8 or frame.ndim < 2 or frame.shape[2:] not in ((), (1,), (3,)):
        raise InputError(f"a frame must be uint8, (h, w, 3) BGR or (h, w) grey, not {frame.dtype} {frame.shape}")
    check_size(frame.shape[1], frame.shape[0])
    return np.ascontiguousarray(frame[..., 0] if frame.shape[2:] == (1,) else frame)


def as_grey(frame: np.ndarray) -> np.ndarray:
    return frame if frame.ndim == 2 else cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY)


def as_bgr(frame: np.ndarray) -> np.ndarray:
    return frame if frame.ndim == 3 else cv2.cvtColor(frame, cv2.COLOR_GRAY2BGR)
