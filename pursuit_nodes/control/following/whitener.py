"""Ways to take from a signal what its last few frames foretell, which leaves its twitches."""

import math
from collections import deque

import numpy as np

FIRST_VARIANCE, LEAST_VARIANCE = 1e-7, 1e-10  # of whitened bends, rad^2
MEMORY = 100  # frames
RIDGE = 1.0  # in frames' worth of evidence


class Bends:
    """Second differences, which are zero at a steady speed however the frames are spaced."""

    def __init__(self) -> None:
        self._recent: deque[tuple[float, np.ndarray]] = deque(maxlen=3)

    def add(self, time: float, signals: np.ndarray) -> np.ndarray | None:
        """Scaled so that white noise keeps its size; None for the first two frames. Times must rise."""
        self._recent.append((time, signals))
        if len(self._recent) < 3:
            return None
        (start, first), (middle, second), _ = self._recent
        early, late = middle - start, time - middle
        return (early * (signals - second) - late * (second - first)) / math.hypot(early, late, early + late)


class Whitener:
    """An autoregression, learned online."""

    def __init__(self, order: int, channels: int) -> None:
        self._recent = np.zeros((order + 1, channels, 2))
        self._gram = np.zeros((order + 1, order + 1))

    def whiten(self, signals: np.ndarray, blend: np.ndarray, variance: np.ndarray) -> np.ndarray:
        """Filter every channel of `signals` (channels, 2) by the fit to their `blend`.

        `variance` (2,) is the usual size of the result; frames far above it count no more than ordinary ones.
        """
        self._recent = np.concatenate([signals[None], self._recent[:-1]])
        weights = np.linalg.solve(self._gram[1:, 1:] + RIDGE * np.eye(len(self._gram) - 1), self._gram[1:, 0])
        blended = blend @ self._recent
        blended /= np.sqrt(variance + (blended**2).mean(axis=0))
        self._gram = self._gram * (1 - 1 / MEMORY) + blended @ blended.T
        return signals - np.tensordot(weights, self._recent[1:], 1)


def student_cost(squares: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """The negative log likelihood, up to a constant, of squared residuals (..., 2) with heavy tails."""
    freedom = 4.0
    return (freedom / 2 + 1) * np.log1p(squares @ (1 / (freedom * variance)))
