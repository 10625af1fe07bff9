"""Sub-pixel shifts from the gaze RBM, by population decoding."""

import math
from itertools import product

import numpy as np

from pursuit_nodes.tracking.rbms import GazeRbm

MEAN_FIELD_STEPS = 10
SOFTMAX_GAIN = 8.0  # on the cosine between a code and a prototype
CLEAR_SIGMA_PX = 0.95  # a reading has full weight up to this standard deviation, in retinal pixels
VAGUE_SIGMA_PX = 1.35  # and none from this


class PopulationReadout:
    """The gaze RBM generates a prototype code for each whole shift. A code's shift is a weighted mean of theirs."""

    def __init__(self, gaze: GazeRbm) -> None:
        shifts = np.array(list(product(range(-gaze.reach, gaze.reach + 1), repeat=2)))
        halves = gaze.halves(shifts)
        length = len(gaze.rbm.visible_bias) - halves.shape[1]
        codes = np.full((len(halves), length), 0.5, np.float32)
        for _ in range(MEAN_FIELD_STEPS):
            codes = gaze.rbm.visible(gaze.rbm.hidden(np.hstack([codes, halves])))[:, :length]
        self._mean, self._shifts = codes.mean(0), shifts.astype(float)
        self._squared_lengths = np.square(self._shifts).sum(1)
        self._prototypes = (codes - self._mean) / np.linalg.norm(codes - self._mean, axis=1, keepdims=True)

    def read(self, codes: np.ndarray) -> tuple[np.ndarray, float]:
        """The mean shift (x, y) of codes (n, hidden), and its standard deviation: 0.7 for a clear match, 2 for none."""
        weights = self._weights(codes).sum(0) / len(codes)
        mean = weights @ self._shifts
        return mean, math.sqrt(max(weights @ self._squared_lengths - mean @ mean, 0.0))

    def shifts(self, codes: np.ndarray) -> np.ndarray:
        """The shift (n, 2) of each of the codes (n, hidden)."""
        return self._weights(codes) @ self._shifts

    def _weights(self, codes: np.ndarray) -> np.ndarray:
        """(n, whole shifts): a softmax over the cosines between each code and the prototypes."""
        centred = codes - self._mean
        lengths = np.sqrt((centred * centred).sum(1, keepdims=True) + 1e-9)
        weights = np.exp(centred @ self._prototypes.T * (SOFTMAX_GAIN / lengths))
        return weights / weights.sum(1, keepdims=True)
