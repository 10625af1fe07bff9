"""Trains a gaze RBM on the slip between a moving camera's views, as the paper does on moving patches."""

from collections import deque
from pathlib import Path
from typing import Any

import numpy as np

from pursuit_nodes.boltzmann.rbm import GatedRbm
from pursuit_nodes.pursuit.babbling.view import SIDE
from pursuit_nodes.pursuit.pyramid import LEAST_TEXTURE
from pursuit_nodes.pursuit.rbms import MODEL, REACH, GazeRbm, motion_code, rbm_arrays
from pursuit_nodes.pursuit.retina import PATCH, retinal_constancy
from pursuit_nodes.weights import save_weights

MEMORY = 256  # views
PASSING = 0.018  # the share of random saccades that the selectivity lets through
JUDGED = 4000  # the recent saccades over which that share is kept
SCORED = 500  # the recent lessons on which a layer is scored
RATE_GAIN = 3.0  # a noisy view's constancy is about a third at best, where a perfect one's is 1
INNER = SIDE - 2 * REACH


class GazePractice:
    """`gaze` starts from random weights. It is never told how the view moved."""

    def __init__(self, encoder: GatedRbm, rng: np.random.Generator) -> None:
        self.encoder, self._rng = encoder, rng
        self.gaze = GazeRbm.untrained(len(encoder.hidden_bias), rng)
        self.lessons = 0
        self._views = np.zeros((MEMORY, SIDE, SIDE), np.int8)
        self._seen = 0
        self._changes = np.empty(0)
        self._recent: deque[tuple[np.ndarray, np.ndarray]] = deque(maxlen=SCORED)

    def remember(self, view: np.ndarray) -> None:
        self._views[self._seen % MEMORY] = view
        self._seen += 1

    def practise(self, count: int) -> None:
        """Eq. 10, `count` times: take two views, shift the later one at random, and learn as far as they then agree.

        Pairs come from memory in any order, since a run of equal slips would make the layer forget the others.
        """
        rng, held = self._rng, min(self._seen, MEMORY)
        if held < 2:
            return
        first = rng.integers(held, size=count)
        second = (first + rng.integers(1, held, count)) % held
        saccades = rng.integers(-REACH, REACH + 1, (count, 2))
        windows = np.lib.stride_tricks.sliding_window_view(self._views, (INNER, INNER), (1, 2))
        before = windows[first, REACH, REACH].reshape(count, -1)
        after = windows[second, REACH + saccades[:, 1], REACH + saccades[:, 0]].reshape(count, -1)
        # The paper's α of 100 suits exact copies. No two frames of a camera pass it, so α follows their noise.
        changes = np.array([np.count_nonzero(row) for row in before != after]) / INNER**2
        self._changes = np.append(self._changes, changes)[-JUDGED:]
        limit = np.quantile(self._changes, PASSING)
        for trial in np.flatnonzero(changes < limit):
            constancy = float(retinal_constancy(before[trial], after[trial], 1 / limit))
            self._learn(self._views[[first[trial], second[trial]]], saccades[trial], constancy)

    def score(self, gaze: GazeRbm) -> float:
        """How often `gaze` names the saccade that kept the view constant, over the recent lessons."""
        if not self._recent:
            return 0.0
        codes, saccades = map(np.array, zip(*self._recent, strict=True))
        return float((gaze.shift(codes) == saccades).all(1).mean())

    def save(self, folder: Path, training: dict[str, Any]) -> None:
        """Both RBMs, as a folder that the parameter `weights` takes."""
        save_weights(folder, MODEL, rbm_arrays(self.encoder, self.gaze), {**training, "lessons": self.lessons})

    def _learn(self, views: np.ndarray, saccade: np.ndarray, constancy: float) -> None:
        x, y = self._rng.integers(SIDE - PATCH + 1, size=2)
        before, after = views[:, y : y + PATCH, x : x + PATCH].astype(np.float32)
        if before.mean() > LEAST_TEXTURE:
            code = motion_code(self.encoder, before, after)
            self.gaze.learn(code, saccade, min(RATE_GAIN * constancy, 1.0), self._rng)
            self._recent.append((code, saccade))
            self.lessons += 1
