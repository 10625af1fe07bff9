"""The retina: glimpses (resampled crops) of a frame, their positive contrast, and retinal constancy."""

import cv2
import numpy as np

from pursuit_nodes.frames import as_grey

FIELD_PX = 14  # side of the receptive field
PATCH_PX = 3 * FIELD_PX  # the field and the eight windows around it
SELECTIVITY = 100.0  # α of eq. 14

CONTRAST_KERNEL = cv2.getGaussianKernel(7, 1.6, cv2.CV_32F)  # the neighbourhood that contrast is measured against
NOISE_FLOOR_LEVELS = 1.0  # keeps a flat area from being amplified into texture
CONTRAST_THRESHOLD_SIGMAS = 0.3  # local standard deviations above the local mean
MIN_LIT_SHARE = 0.02  # share of a view that must have contrast


def glimpse(frame: np.ndarray, centre: np.ndarray, step: float | np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """A crop of `size` (w, h) around `centre`, with `step` (one, or x and y) frame pixels to each of its own.

    Coordinates count from the frame's top-left corner, as boxes do. Beyond the frame its edge is repeated.
    """
    step_x, step_y = step.tolist() if isinstance(step, np.ndarray) else (step, step)
    oversampling = 2 if max(step_x, step_y) > 2 else 1  # bilinear sampling alone would alias
    width, height = size[0] * oversampling, size[1] * oversampling
    (x, y), step_x, step_y = centre.tolist(), step_x / oversampling, step_y / oversampling
    left, top = x - 0.5 - step_x * (width - 1) / 2, y - 0.5 - step_y * (height - 1) / 2
    warp = np.array([[step_x, 0, left], [0, step_y, top]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    seen = cv2.warpAffine(frame, warp, (width, height), flags=flags, borderMode=cv2.BORDER_REPLICATE)
    return cv2.resize(seen, size, interpolation=cv2.INTER_AREA) if oversampling > 1 else seen


def thumbnail(frame: np.ndarray, width: int, height: int) -> np.ndarray:
    """The whole frame in grey at this size, from four samples a pixel whatever the frame's own size."""
    samples = as_grey(cv2.resize(frame, (2 * width, 2 * height), interpolation=cv2.INTER_NEAREST))
    return cv2.resize(samples, (width, height), interpolation=cv2.INTER_AREA)


def positive_contrast(grey: np.ndarray) -> np.ndarray:
    """Local contrast normalisation, thresholded: float32 ones where a pixel is brighter than its neighbourhood."""
    levels = grey.astype(np.float32, order="C")
    detail = levels - cv2.sepFilter2D(levels, -1, CONTRAST_KERNEL, CONTRAST_KERNEL)
    variance = cv2.sepFilter2D(np.square(detail), -1, CONTRAST_KERNEL, CONTRAST_KERNEL, delta=NOISE_FLOOR_LEVELS**2)
    return (detail > CONTRAST_THRESHOLD_SIGMAS * np.sqrt(variance)).astype(np.float32)


def retinal_image(
    frame: np.ndarray, centre: np.ndarray, step: float | np.ndarray = 1.0, side: int = PATCH_PX
) -> np.ndarray:
    """The positive contrast of a square glimpse."""
    return positive_contrast(as_grey(glimpse(frame, centre, step, (side, side))))


def windows(image: np.ndarray) -> np.ndarray:
    """(..., rows * 14, columns * 14) cut into (..., rows * columns, 196) receptive fields."""
    *batch, height, width = image.shape
    tiles = image.reshape(*batch, height // FIELD_PX, FIELD_PX, width // FIELD_PX, FIELD_PX).swapaxes(-3, -2)
    return tiles.reshape(*batch, -1, FIELD_PX * FIELD_PX)


def retinal_constancy(before: np.ndarray, after: np.ndarray, selectivity: float = SELECTIVITY) -> np.ndarray:
    """Eq. 14 over the last axis: 1 for equal views (values 0 to 1), falling to 0 as they differ."""
    return np.maximum(0.0, 1.0 - selectivity * np.square(before - after).mean(-1))


def normalised_constancy(before: np.ndarray, after: np.ndarray) -> float:
    """Eq. 14 for two float32 images (h, w) of zeros and ones, with the α at which unrelated images score 0."""
    lit = cv2.countNonZero(before)
    if not MIN_LIT_SHARE * before.size <= lit < before.size:
        return 0.0
    return max(0.0, 1 - cv2.norm(before, after, cv2.NORM_L1) / (2 * lit * (1 - lit / before.size)))
