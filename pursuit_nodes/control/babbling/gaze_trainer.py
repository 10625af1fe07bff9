"""Trains a gaze RBM on the slip between a moving camera's views, as the paper does on moving patches."""

from collections import deque
from pathlib import Path
from typing import Any

import numpy as np

from pursuit_nodes.boltzmann.rbm import GatedRbm
from pursuit_nodes.control.babbling.view import SIDE_PX
from pursuit_nodes.tracking.rbms import MODEL, REACH_PX, GazeRbm, motion_code, rbm_arrays
from pursuit_nodes.tracking.retina import MIN_LIT_SHARE, PATCH_PX, retinal_constancy
from pursuit_nodes.weights import save_weights

BUFFERED_VIEWS = 256
ACCEPTED_SHARE = 0.018  # of random saccades, which the selectivity lets through
THRESHOLD_TRIALS = 4000  # the recent saccades over which that share is kept
SCORED_SAMPLES = 500  # the recent samples on which a layer is scored
LEARNING_RATE_GAIN, MAX_LEARNING_RATE = 10.0, 1.5  # noisy views' constancy stays far below the 1 of exact copies
CANDIDATE_PATCHES = 4
INNER_PX = SIDE_PX - 2 * REACH_PX


class GazeTrainer:
    """`gaze` starts from random weights. It is never told how the view moved."""

    def __init__(self, encoder: GatedRbm, rng: np.random.Generator) -> None:
        self.encoder, self._rng = encoder, rng
        self.gaze = GazeRbm.untrained(len(encoder.hidden_bias), rng)
        self.samples = 0
        self._views = np.zeros((BUFFERED_VIEWS, SIDE_PX, SIDE_PX), np.int8)
        self._seen = 0
        self._changes: np.ndarray = np.empty(0)
        self._recent: deque[tuple[np.ndarray, np.ndarray]] = deque(maxlen=SCORED_SAMPLES)

    def remember(self, view: np.ndarray) -> None:
        self._views[self._seen % BUFFERED_VIEWS] = view
        self._seen += 1

    def train(self, count: int, annealing: float = 1.0) -> None:
        """Eq. 10, `count` times: take two views, shift the later one at random, and learn as far as they then agree.

        Pairs come from a replay buffer in any order, since a run of equal slips would make the layer forget the others.
        `annealing` scales the learning rate.
        """
        rng, held = self._rng, min(self._seen, BUFFERED_VIEWS)
        if held < 2:
            return
        first = rng.integers(held, size=count)
        second = (first + rng.integers(1, held, count)) % held
        saccades = rng.integers(-REACH_PX, REACH_PX + 1, (count, 2))
        windows = np.lib.stride_tricks.sliding_window_view(self._views, (1, INNER_PX, INNER_PX))[:, :, :, 0]
        before = windows[first, REACH_PX, REACH_PX]
        after = windows[second, REACH_PX + saccades[:, 1], REACH_PX + saccades[:, 0]]
        changed = before != after
        # The paper's α of 100 suits exact copies. No two frames of a camera pass it, so α follows their noise.
        changes = np.array([np.count_nonzero(pixels) for pixels in changed]) / INNER_PX**2
        self._changes = np.append(self._changes, changes)[-THRESHOLD_TRIALS:]
        threshold = float(np.quantile(self._changes, ACCEPTED_SHARE))
        for trial in np.flatnonzero(changes < threshold):
            constancy = float(retinal_constancy(before[trial].ravel(), after[trial].ravel(), 1 / threshold))
            rate = annealing * min(LEARNING_RATE_GAIN * constancy, MAX_LEARNING_RATE)
            self._learn(
                before[trial], windows[second[trial], REACH_PX, REACH_PX], changed[trial], saccades[trial], rate
            )

    def score(self, gaze: GazeRbm) -> float:
        """How often `gaze` names the saccade that kept the view constant, over the recent samples."""
        if not self._recent:
            return 0.0
        codes, saccades = map(np.array, zip(*self._recent, strict=True))
        return float((gaze.shift(codes) == saccades).all(1).mean())

    def save(self, folder: Path, training: dict[str, Any]) -> None:
        """Both RBMs, as a folder that the parameter `weights` takes."""
        save_weights(folder, MODEL, rbm_arrays(self.encoder, self.gaze), {**training, "lessons": self.samples})

    def _learn(
        self, before: np.ndarray, after: np.ndarray, changed: np.ndarray, saccade: np.ndarray, rate: float
    ) -> None:
        """Eq. 15 on the steadiest of a few patches: the contrast of a blank sky is only noise."""
        places = [
            np.s_[y : y + PATCH_PX, x : x + PATCH_PX]
            for x, y in self._rng.integers(INNER_PX - PATCH_PX + 1, size=(CANDIDATE_PATCHES, 2))
        ]
        textured = [place for place in places if before[place].mean() > MIN_LIT_SHARE]
        if textured:
            place = min(textured, key=lambda place: changed[place].sum() / before[place].sum())
            pair, saccade = _mirrored(np.array([before[place], after[place]], np.float32), saccade, self._rng)
            code = motion_code(self.encoder, *pair)
            self.gaze.learn(code, saccade, rate, self._rng)
            self._recent.append((code, saccade))
            self.samples += 1


def _mirrored(pair: np.ndarray, saccade: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """One of the eight symmetries of a square, for patches (2, h, w) and their saccade: one scene has few slants."""
    x, y, swap = rng.choice((1, -1), 3)
    pair, saccade = pair[:, ::y, ::x], saccade * (x, y)
    return (pair.swapaxes(1, 2), saccade[::-1]) if swap < 0 else (pair, saccade)
