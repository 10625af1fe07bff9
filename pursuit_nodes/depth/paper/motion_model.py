"""The thesis's motion model (section 3): template matching and max pooling in turn, from S1 up to C2.

Directions turn from image right toward image down. Speeds are in pixels a frame.
"""

import functools
import math

import cv2
import numpy as np

FRAMES = 20
CENTRE = 9  # the frame described, which leaves ten of the future
SPEEDS_PX_PER_FRAME = np.geomspace(0.1, 3.2, 9)
DIRECTIONS_RAD = np.arange(8) * math.tau / 8
VELOCITY_SHAPE = len(SPEEDS_PX_PER_FRAME), len(DIRECTIONS_RAD)
VELOCITY_COUNT = math.prod(VELOCITY_SHAPE)
C2_CELL_PX = 4  # the side of one C2 cell

WAVELENGTHS_PX = (4.0, 8.0)
SCALE_OF_SPEED = np.array([0, 0, 0, 0, 0, 1, 1, 1, 1])  # a short wave would alias at the high speeds
ORIENTATION_COUNT = len(DIRECTIONS_RAD) // 2
ENVELOPE_WAVELENGTHS = 0.4  # a Gabor's standard deviation
MAX_ENVELOPE_FRAMES = 4.0  # a temporal envelope's standard deviation
MIN_RESPONSE_LEVELS = 0.25  # a response below it counts as no contrast


def gabor_responses(grey: np.ndarray) -> np.ndarray:
    """The spatial half of S1, done once for each picture (h, w): complex64 (scales, orientations, h, w)."""
    picture = grey.astype(np.float32)
    parts = [cv2.merge([cv2.filter2D(picture, -1, part) for part in pair]) for pair in _gabor_pairs()]
    return np.array(parts).view(np.complex64).reshape(len(WAVELENGTHS_PX), ORIENTATION_COUNT, *grey.shape)


def motion_energy(clip: np.ndarray, oldest: int = 0) -> np.ndarray:
    """C2 for the centre of a clip: float32 (speeds, directions, h / C2_CELL_PX, w / C2_CELL_PX), -1 to 1.

    `clip` is a ring of `FRAMES` Gabor responses, which starts at `oldest`.
    """
    c1 = max_pool(s1(clip, oldest))
    return max_pool(s2(c1))


def s1(clip: np.ndarray, oldest: int = 0) -> np.ndarray:
    """The amplitude of each spatio-temporal quadrature pair, (speeds, directions, h, w)."""
    shape, filters = clip.shape[3:], np.roll(_temporal_filters(), oldest, -1)
    amplitudes = np.empty((len(SPEEDS_PX_PER_FRAME), 2, ORIENTATION_COUNT, math.prod(shape)), np.float32)
    for scale, orientation in np.ndindex(len(WAVELENGTHS_PX), ORIENTATION_COUNT):
        speeds = scale == SCALE_OF_SPEED
        matched = filters[speeds].reshape(-1, FRAMES) @ clip[:, scale, orientation].reshape(FRAMES, -1)
        amplitudes[speeds, :, orientation] = np.abs(matched).reshape(np.count_nonzero(speeds), 2, -1)
    return amplitudes.reshape(*VELOCITY_SHAPE, *shape)


def s2(c1: np.ndarray) -> np.ndarray:
    """The normalised dot product of C1 with one template for each velocity, as in MT's pattern cells."""
    inputs = c1.reshape(VELOCITY_COUNT, -1)
    length = np.sqrt(np.square(inputs).sum(0) + VELOCITY_COUNT * MIN_RESPONSE_LEVELS**2)
    return (_velocity_templates() @ inputs / length).reshape(c1.shape)


def max_pool(layer: np.ndarray) -> np.ndarray:
    """The largest of each 2x2 block over the last two axes."""
    rows = np.maximum(layer[..., ::2, :], layer[..., 1::2, :])
    return np.maximum(rows[..., ::2], rows[..., 1::2])


def tuned_velocities() -> np.ndarray:
    """x and y of each tuning, (VELOCITY_COUNT, 2)."""
    directions = np.column_stack([np.cos(DIRECTIONS_RAD), np.sin(DIRECTIONS_RAD)])
    return (SPEEDS_PX_PER_FRAME[:, None, None] * directions).reshape(-1, 2)


@functools.cache
def _gabor_pairs() -> list[tuple[np.ndarray, np.ndarray]]:
    """Even and odd kernels for each scale and orientation. They ignore the mean brightness."""
    pairs = []
    for wavelength in WAVELENGTHS_PX:
        y, x = np.mgrid[-wavelength : wavelength + 1, -wavelength : wavelength + 1]
        envelope = np.exp(-(x**2 + y**2) / (2 * (ENVELOPE_WAVELENGTHS * wavelength) ** 2))
        envelope /= envelope.sum()
        for angle in DIRECTIONS_RAD[:ORIENTATION_COUNT]:
            wave = np.exp(-1j * math.tau / wavelength * (x * math.cos(angle) + y * math.sin(angle)))
            kernel = envelope * (wave - (envelope * wave).sum())
            pairs.append((kernel.real.astype(np.float32), kernel.imag.astype(np.float32)))
    return pairs


@functools.cache
def _temporal_filters() -> np.ndarray:
    """Complex (speeds, 2, FRAMES): for motion along a Gabor's orientation, and against it."""
    frequency = (math.tau * SPEEDS_PX_PER_FRAME / np.array(WAVELENGTHS_PX)[SCALE_OF_SPEED])[:, None]
    time = np.arange(FRAMES) - CENTRE
    # Fast motion soon carries a feature out of the receptive field, so its filters are brief.
    envelope = np.exp(-((time / np.minimum(MAX_ENVELOPE_FRAMES, 3 / frequency)) ** 2) / 2)
    along = envelope / envelope.sum(1, keepdims=True) * np.exp(1j * frequency * time)
    return np.stack([along, along.conj()], 1).astype(np.complex64)


@functools.cache
def _velocity_templates() -> np.ndarray:
    """Unit rows (VELOCITY_COUNT, VELOCITY_COUNT): for each tuned velocity, the S1 filters that agree with it.

    A filter sees only the part of a velocity that lies along its own direction (the aperture problem).
    """
    speeds, velocities = np.repeat(SPEEDS_PX_PER_FRAME, len(DIRECTIONS_RAD)), tuned_velocities()
    along = velocities @ (velocities / speeds[:, None]).T
    tolerance = 0.15 + 0.25 * speeds
    templates = np.exp(-(((along - speeds) / tolerance) ** 2) / 2)
    templates -= templates.mean(1, keepdims=True)  # flicker drives every filter, and should match no velocity
    return (templates / np.linalg.norm(templates, axis=1, keepdims=True)).astype(np.float32)
