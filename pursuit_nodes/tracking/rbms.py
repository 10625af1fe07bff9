"""The paper's two layers: the gated RBM that codes motion, and the RBM that turns the code into gaze."""

import math
from dataclasses import dataclass, fields
from itertools import product

import numpy as np

from pursuit_nodes.boltzmann.contrastive_divergence import contrastive_divergence
from pursuit_nodes.boltzmann.rbm import GatedRbm, Rbm
from pursuit_nodes.tracking.retina import windows
from pursuit_nodes.weights import load_weights

MODEL = "pursuit_paper"
REACH = 2  # the largest shift, retinal pixels (eq. 16)
GAZE_HIDDEN = 25
GAZE_LEARNING_RATE = 0.05  # γ of eq. 15
IMAGINING_STEPS = 10
CLEAR, VAGUE = 0.95, 1.35  # a reading is wholly trusted up to the first scatter of its votes, and not from the second
TUNING = 8.0  # how sharply a shift's vote falls as the code departs from the one imagined for it


def motion_code(encoder: GatedRbm, before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """Eq. 9 on each 14x14 window of two retinal images (..., h, w), mean-pooled: (..., hidden)."""
    return encoder.hidden(windows(after), windows(before)).mean(-2)


@dataclass(frozen=True)
class GazeRbm:
    """An RBM over a motion code and two one-hot halves, for horizontal and vertical shifts up to `reach` (eq. 13)."""

    rbm: Rbm
    reach: int = REACH

    @classmethod
    def untrained(cls, code_length: int, rng: np.random.Generator, reach: int = REACH) -> "GazeRbm":
        visible = code_length + 2 * (2 * reach + 1)
        weights = rng.normal(0, 0.05, (visible, GAZE_HIDDEN)).astype(np.float32)
        return cls(Rbm(weights, np.zeros(visible, np.float32), np.zeros(GAZE_HIDDEN, np.float32)), reach)

    def learn(self, code: np.ndarray, saccade: np.ndarray, constancy: float, rng: np.random.Generator) -> None:
        """Eq. 10 and 15: one update, in place, from one `saccade` (whole x, y) at a rate gated by its constancy."""
        if constancy > 0:
            pattern = np.hstack([code[None], self.halves(saccade[None])])
            for name, ascent in contrastive_divergence(self.rbm, pattern, rng).items():
                getattr(self.rbm, name)[...] += GAZE_LEARNING_RATE * constancy * ascent

    def shift(self, code: np.ndarray) -> np.ndarray:
        """Eq. 11 and 12, one Gibbs step from the code alone: each half's most active unit, as whole pixels (..., 2)."""
        *batch, length = code.shape
        shifts = 2 * self.reach + 1
        visible = np.full((*batch, length + 2 * shifts), 1 / shifts, np.float32)
        visible[..., :length] = code
        halves = self.rbm.visible_drive(self.rbm.hidden(visible))[..., length:].reshape(*batch, 2, shifts)
        return halves.argmax(-1) - self.reach

    def halves(self, shifts: np.ndarray) -> np.ndarray:
        """Whole shifts (n, 2) as gaze vectors."""
        return np.eye(2 * self.reach + 1, dtype=np.float32)[shifts + self.reach].reshape(len(shifts), -1)


class PopulationReadout:
    """Shifts finer than a pixel. The gaze RBM, run downward, imagines the code of each whole shift;
    a real code then lies between those it resembles."""

    def __init__(self, gaze: GazeRbm) -> None:
        shifts = np.array(list(product(range(-gaze.reach, gaze.reach + 1), repeat=2)))
        halves = gaze.halves(shifts)
        length = len(gaze.rbm.visible_bias) - halves.shape[1]
        codes = np.full((len(halves), length), 0.5, np.float32)
        for _ in range(IMAGINING_STEPS):
            codes = gaze.rbm.visible(gaze.rbm.hidden(np.hstack([codes, halves])))[:, :length]
        self._mean, self._shifts = codes.mean(0), shifts.astype(float)
        self._squared_lengths = np.square(self._shifts).sum(1)
        self._imagined = (codes - self._mean) / np.linalg.norm(codes - self._mean, axis=1, keepdims=True)

    def read(self, codes: np.ndarray) -> tuple[np.ndarray, float]:
        """The mean shift (x, y) of codes (n, hidden), and the votes' scatter: 0.7 for a clear match, 2 for none."""
        votes = self._votes(codes).sum(0) / len(codes)
        mean = votes @ self._shifts
        return mean, math.sqrt(max(votes @ self._squared_lengths - mean @ mean, 0.0))

    def shifts(self, codes: np.ndarray) -> np.ndarray:
        """The shift (n, 2) of each of the codes (n, hidden)."""
        return self._votes(codes) @ self._shifts

    def _votes(self, codes: np.ndarray) -> np.ndarray:
        """(n, whole shifts): a softmax over the cosines between each code and those imagined."""
        centred = codes - self._mean
        lengths = np.sqrt((centred * centred).sum(1, keepdims=True) + 1e-9)
        votes = np.exp(centred @ self._imagined.T * (TUNING / lengths))
        return votes / votes.sum(1, keepdims=True)


def rbm_arrays(encoder: GatedRbm, gaze: GazeRbm) -> dict[str, np.ndarray]:
    """The contents of the weights file."""
    layers = {"encoder": encoder, "gaze": gaze.rbm}
    return {f"{layer}.{name}": array for layer, rbm in layers.items() for name, array in vars(rbm).items()}


def load_rbms(folder: str = "") -> tuple[GatedRbm, GazeRbm]:
    arrays = load_weights(MODEL, folder).arrays
    encoder = GatedRbm(*(arrays[f"encoder.{field.name}"] for field in fields(GatedRbm)))
    return encoder, GazeRbm(Rbm(*(arrays[f"gaze.{field.name}"] for field in fields(Rbm))))
