"""What the eye takes in: glimpses of a frame, their positive contrast, and retinal constancy."""

import cv2
import numpy as np

from pursuit_nodes.frames import as_grey
from pursuit_nodes.kernels import kernel

FIELD = 14  # side of the receptive field, pixels
PATCH = 3 * FIELD  # the field and the eight windows around it
SELECTIVITY = 100.0  # α of eq. 14

RADIUS = 3  # of the neighbourhood that contrast is measured against
GAUSSIAN = cv2.getGaussianKernel(2 * RADIUS + 1, 1.6, cv2.CV_32F).ravel()
NOISE_FLOOR = 1.0  # grey levels; keeps a flat area from being amplified into texture
CONTRAST_THRESHOLD = 0.3  # in local standard deviations


def glimpse(frame: np.ndarray, centre: np.ndarray, step: float | np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """`size` (w, h) pixels around `centre`, each `step` (one, or x and y) frame pixels wide, at a cost free of both.

    Coordinates count from the frame's top-left corner, as boxes do. Beyond the frame its edge is repeated.
    """
    step_x, step_y = step.tolist() if isinstance(step, np.ndarray) else (step, step)
    fine = 2 if max(step_x, step_y) > 2 else 1  # bilinear sampling alone would alias
    width, height = size[0] * fine, size[1] * fine
    x, y = centre.tolist()
    left, top = x - 0.5 - step_x / fine * (width - 1) / 2, y - 0.5 - step_y / fine * (height - 1) / 2
    warp = np.array([[step_x / fine, 0, left], [0, step_y / fine, top]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    seen = cv2.warpAffine(frame, warp, (width, height), flags=flags, borderMode=cv2.BORDER_REPLICATE)
    return cv2.resize(seen, size, interpolation=cv2.INTER_AREA) if fine > 1 else seen


def overview(frame: np.ndarray, width: int, height: int) -> np.ndarray:
    """The whole frame in grey at this size, from four samples a pixel whatever the frame's own size."""
    samples = as_grey(cv2.resize(frame, (2 * width, 2 * height), interpolation=cv2.INTER_NEAREST))
    return cv2.resize(samples, (width, height), interpolation=cv2.INTER_AREA)


def positive_contrast(grey: np.ndarray) -> np.ndarray:
    """Local contrast normalisation, thresholded: float32 ones where a pixel outshines its neighbourhood."""
    detail = grey.astype(np.float32, order="C")
    _threshold_contrast(detail)
    return detail


# On images this small, OpenCV's filters take several times as long to set up as to run.
@kernel(fastmath=True, error_model="numpy")
def _threshold_contrast(image: np.ndarray) -> None:
    detail, energy = image.ravel(), np.empty(image.shape, np.float32)
    mean, squares = _blurred(image).ravel(), energy.ravel()
    for i in range(len(detail)):
        detail[i] -= mean[i]
        squares[i] = detail[i] * detail[i]
    variance = _blurred(energy).ravel()
    for i in range(len(detail)):
        detail[i] = detail[i] > np.float32(CONTRAST_THRESHOLD) * np.sqrt(variance[i] + np.float32(NOISE_FLOOR**2))


@kernel(fastmath=True, error_model="numpy")
def _blurred(image: np.ndarray) -> np.ndarray:
    """By the Gaussian, with the image mirrored at its edges."""
    height, width = image.shape
    pitch = width + 2 * RADIUS
    padded = np.zeros((height + 2 * RADIUS + 1, pitch), np.float32)
    for row in range(height + 2 * RADIUS):
        y = _mirrored(row - RADIUS, height)
        for x in range(width):
            padded[row, RADIUS + x] = image[y, x]
        for x in range(RADIUS):
            padded[row, x] = image[y, _mirrored(x - RADIUS, width)]
            padded[row, RADIUS + width + x] = image[y, _mirrored(width + x, width)]
    # Taken as one long row, each pass is one long loop.
    smooth = padded.ravel()
    for stride in (pitch, 1):
        smooth = _filtered(smooth, stride)
    blurred = np.empty((height, width), np.float32)
    for y in range(height):
        line = smooth[y * pitch :]
        for x in range(width):
            blurred[y, x] = line[x]
    return blurred


@kernel(fastmath=True, error_model="numpy")
def _filtered(values: np.ndarray, stride: int) -> np.ndarray:
    result = np.empty(len(values) - 2 * RADIUS * stride, np.float32)
    for i in range(len(result)):
        total = np.float32(0)
        for tap in range(2 * RADIUS + 1):
            total += GAUSSIAN[tap] * values[np.uint64(i + tap * stride)]
        result[i] = total
    return result


@kernel()
def _mirrored(index: int, length: int) -> int:
    return abs(length - 1 - abs(length - 1 - abs(index))) if length > RADIUS else 0


def retinal_image(
    frame: np.ndarray, centre: np.ndarray, step: float | np.ndarray = 1.0, side: int = PATCH
) -> np.ndarray:
    """The positive contrast of a square glimpse."""
    return positive_contrast(as_grey(glimpse(frame, centre, step, (side, side))))


def windows(image: np.ndarray) -> np.ndarray:
    """(..., rows * 14, columns * 14) cut into (..., rows * columns, 196) receptive fields."""
    *batch, height, width = image.shape
    tiles = image.reshape(*batch, height // FIELD, FIELD, width // FIELD, FIELD).swapaxes(-3, -2)
    return tiles.reshape(*batch, -1, FIELD * FIELD)


def retinal_constancy(before: np.ndarray, after: np.ndarray, selectivity: float = SELECTIVITY) -> np.ndarray:
    """Eq. 14 over the last axis: 1 for equal views (values 0 to 1), falling to 0 as they differ."""
    return np.maximum(0.0, 1.0 - selectivity * np.square(before - after).mean(-1))
