"""16-bit pictures to 8 bits, with their contrast and without flicker."""

import cv2
import numpy as np

SENSOR_BITS = (8, 10, 12, 14, 16)
OUTLIER_PERCENT = 1.0  # of the pixels at either end, which may be clipped: dead ones, or the sun
BULK_PERCENT = 10.0  # at either end, outside the bulk of the picture
LEAST_REACH_COUNTS = 768  # beyond the bulk, so that a warm body before a plain wall keeps its detail
LEAST_FILL = 0.2  # of the window of counts, below which the picture has lost its contrast
NARROWEST_WINDOW_COUNTS = 256
DRIFT_PER_FRAME = 0.005  # of the window's width: about one grey level
SAMPLED_PIXELS = 2**14


class ToneMap:
    """Maps a window of counts to 0..255: the sensor's whole range if the picture uses it, else the picture's band.

    The window stands still while it fits and drifts when it does not, so that a thing keeps its grey from frame to
    frame. It jumps only when most of the picture has left it, as after a thermal core's shutter.
    """

    def __init__(self) -> None:
        self._window = np.zeros(2)

    def __call__(self, pixels: np.ndarray) -> np.ndarray:
        """`pixels` is uint16, (h, w) or (h, w, channels)."""
        stride = int((pixels.shape[0] * pixels.shape[1] / SAMPLED_PIXELS) ** 0.5) | 1  # odd, for Bayer patterns
        sample = np.atleast_3d(pixels)[::stride, ::stride, :3]
        dark, middle, bright = _levels(sample)
        low, high = self._window
        if not low <= middle < high:
            self._window = _window_for(dark, bright)
        elif dark < low or bright >= high or bright - dark < LEAST_FILL * (high - low):
            step = DRIFT_PER_FRAME * (high - low)
            self._window += np.clip(_window_for(dark, bright) - self._window, -step, step)
        low, high = self._window
        gain = 256 / (high - low)
        # The half makes OpenCV's rounding a shift by whole bits, where the window is the sensor's range.
        return cv2.convertScaleAbs(np.maximum(pixels, np.uint16(low)), alpha=gain, beta=-int(low) * gain - 0.499)


def _levels(sample: np.ndarray) -> np.ndarray:
    """The darkest, middle and brightest counts that matter."""
    percents = OUTLIER_PERCENT, 50, 100 - OUTLIER_PERCENT, BULK_PERCENT, 100 - BULK_PERCENT
    *levels, low, high = np.percentile(sample, percents)
    if not 0 < high - low < LEAST_FILL * low:
        return np.array(levels)
    # Beside a narrow band on a high level, a fire or a black border must not take all the greys.
    reach = max(2 * (high - low), LEAST_REACH_COUNTS)
    return np.clip(levels, low - reach, high + reach)


def _window_for(dark: float, bright: float) -> np.ndarray:
    whole = next(2**bits for bits in SENSOR_BITS if bright < 2**bits)
    if dark == bright or bright - dark >= LEAST_FILL * whole:
        return np.array([0.0, whole])
    width = max(1.5 * (bright - dark), NARROWEST_WINDOW_COUNTS)
    return max((dark + bright - width) / 2, 0) + np.array([0, width])
