"""The paper's two layers: the gated RBM that codes motion, and the RBM that turns the code into gaze."""

from dataclasses import dataclass, fields

import numpy as np

from pursuit_nodes.boltzmann.contrastive_divergence import contrastive_divergence
from pursuit_nodes.boltzmann.rbm import GatedRbm, Rbm
from pursuit_nodes.pursuit.retina import windows
from pursuit_nodes.weights import load_weights

MODEL = "pursuit_paper"
REACH = 2  # the largest shift, retinal pixels (eq. 16)
GAZE_HIDDEN = 25
GAZE_LEARNING_RATE = 0.05  # γ of eq. 15
# The gaze units' odds are near 0 or 1 even between two whole shifts; softened, their mean lies between them.
SOFTENING = 0.3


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
            halves = np.eye(2 * self.reach + 1, dtype=np.float32)[saccade + self.reach]
            pattern = np.concatenate([code, halves.ravel()])[None]
            for name, ascent in contrastive_divergence(self.rbm, pattern, rng).items():
                getattr(self.rbm, name)[...] += GAZE_LEARNING_RATE * constancy * ascent

    def shift(self, code: np.ndarray) -> np.ndarray:
        """The paper's read-out: the most active unit of each half, as whole pixels (..., 2)."""
        return self._gibbs_step(code).argmax(-1) - self.reach

    def fine_shift(self, code: np.ndarray) -> np.ndarray:
        """The mean shift of each half's population, which resolves parts of a pixel: (..., 2)."""
        odds = np.exp(SOFTENING * self._gibbs_step(code))
        return odds @ np.arange(-self.reach, self.reach + 1.0) / odds.sum(-1)

    def _gibbs_step(self, code: np.ndarray) -> np.ndarray:
        """Eq. 11 and 12: up from the code with the gaze undecided, then down. Log odds, (..., 2, shifts)."""
        *batch, length = code.shape
        shifts = 2 * self.reach + 1
        visible = np.full((*batch, length + 2 * shifts), 1 / shifts, np.float32)
        visible[..., :length] = code
        return self.rbm.visible_drive(self.rbm.hidden(visible))[..., length:].reshape(*batch, 2, shifts)


def rbm_arrays(encoder: GatedRbm, gaze: GazeRbm) -> dict[str, np.ndarray]:
    """The contents of the weights file."""
    layers = {"encoder": encoder, "gaze": gaze.rbm}
    return {f"{layer}.{name}": array for layer, rbm in layers.items() for name, array in vars(rbm).items()}


def load_rbms(folder: str = "") -> tuple[GatedRbm, GazeRbm]:
    arrays = load_weights(MODEL, folder).arrays
    encoder = GatedRbm(*(arrays[f"encoder.{field.name}"] for field in fields(GatedRbm)))
    return encoder, GazeRbm(Rbm(*(arrays[f"gaze.{field.name}"] for field in fields(Rbm))))
