"""The paper's two layers: the gated RBM that codes motion, and the RBM that turns the code into gaze."""

from dataclasses import dataclass, fields

import numpy as np

from pursuit_nodes.boltzmann.rbm import GatedRbm, Rbm, contrastive_divergence
from pursuit_nodes.tracking.retina import windows
from pursuit_nodes.weights import load_weights

MODEL = "pursuit_paper"
REACH_PX = 2  # the largest shift, retinal pixels (eq. 16)
GAZE_HIDDEN_UNITS = 25
GAZE_LEARNING_RATE = 0.05  # γ of eq. 15


def motion_code(encoder: GatedRbm, before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """Eq. 9 on each 14x14 window of two retinal images (..., h, w), mean-pooled: (..., hidden)."""
    return encoder.hidden(windows(after), windows(before)).mean(-2)


@dataclass(frozen=True)
class GazeRbm:
    """An RBM over a motion code and two one-hot halves, for horizontal and vertical shifts up to `reach` (eq. 13)."""

    rbm: Rbm
    reach: int = REACH_PX

    @classmethod
    def untrained(cls, code_length: int, rng: np.random.Generator, reach: int = REACH_PX) -> "GazeRbm":
        visible = code_length + 2 * (2 * reach + 1)
        weights = rng.normal(0, 0.05, (visible, GAZE_HIDDEN_UNITS)).astype(np.float32)
        return cls(Rbm(weights, np.zeros(visible, np.float32), np.zeros(GAZE_HIDDEN_UNITS, np.float32)), reach)

    def learn(self, code: np.ndarray, saccade: np.ndarray, constancy: float, rng: np.random.Generator) -> None:
        """Eq. 10 and 15: one update, in place, from one `saccade` (whole x, y) at a rate gated by its constancy."""
        if constancy > 0:
            pattern = np.hstack([code[None], self.halves(saccade[None])])
            for name, ascent in contrastive_divergence(self.rbm, pattern, rng=rng).items():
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


def rbm_arrays(encoder: GatedRbm, gaze: GazeRbm) -> dict[str, np.ndarray]:
    """The contents of the weights file."""
    layers = {"encoder": encoder, "gaze": gaze.rbm}
    return {f"{layer}.{name}": array for layer, rbm in layers.items() for name, array in vars(rbm).items()}


def load_rbms(folder: str = "") -> tuple[GatedRbm, GazeRbm]:
    arrays = load_weights(MODEL, folder).arrays
    encoder = GatedRbm(*(arrays[f"encoder.{field.name}"] for field in fields(GatedRbm)))
    return encoder, GazeRbm(Rbm(*(arrays[f"gaze.{field.name}"] for field in fields(Rbm))))
