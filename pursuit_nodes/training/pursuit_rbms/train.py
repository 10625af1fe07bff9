"""Trains the pursuit paper's two RBMs from still pictures set in motion. No label is used."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from pursuit_nodes.boltzmann.rbm import GatedRbm
from pursuit_nodes.errors import InputError
from pursuit_nodes.frames import as_grey
from pursuit_nodes.sim.photos import fingerprint
from pursuit_nodes.tracking.rbms import MODEL, REACH_PX, GazeRbm, motion_code, rbm_arrays
from pursuit_nodes.tracking.retina import FIELD_PX, PATCH_PX, SELECTIVITY, positive_contrast, retinal_constancy
from pursuit_nodes.training.checkpoints import Checkpoints, as_arrays
from pursuit_nodes.training.pictures import training_pictures
from pursuit_nodes.training.stacking import learn_batch
from pursuit_nodes.weights import save_weights

GATED_FACTORS = 200
CODE_UNITS = 100
BATCH_PAIRS = 100
ENCODER_BATCHES = 15_000
ENCODER_LEARNING_RATE = 3e-3
SACCADES = 150_000
SACCADES_A_STEP = 500  # drawn together; each is still learnt on its own
PATCH_MARGIN_PX = 2 * REACH_PX  # room for a motion and a saccade against it
HELD_OUT_EVERY = 8


# Draws this many receptive fields (count, 14, 14), then the same fields a frame later.
FieldPairs = Callable[[np.random.Generator, int], list[np.ndarray]]


class MovingPatches:
    """Square patches of pictures' positive contrast, which can be cut again at a shift."""

    def __init__(self, pictures: Sequence[np.ndarray]) -> None:
        least = PATCH_PX + 2 * PATCH_MARGIN_PX + 1
        images = [positive_contrast(as_grey(picture)) for picture in pictures if min(picture.shape[:2]) >= least]
        if not images:
            raise InputError(f"training needs photos of at least {least}x{least} pixels")
        self._pixels = np.concatenate([image.astype(np.uint8).ravel() for image in images])
        self._sizes = np.array([image.shape[::-1] for image in images])
        self._starts = np.cumsum(self._sizes.prod(1)) - self._sizes.prod(1)

    def draw(self, rng: np.random.Generator, side: int, *shifts: np.ndarray) -> list[np.ndarray]:
        """Random patches (n, side, side), then the same with their content moved by each of `shifts` (n, 2)."""
        chosen = rng.integers(len(self._sizes), size=len(shifts[0]))
        corners = rng.integers(PATCH_MARGIN_PX, self._sizes[chosen] - side - PATCH_MARGIN_PX)
        widths = self._sizes[chosen, 0]
        grid = self._starts[chosen, None, None] + widths[:, None, None] * np.arange(side)[:, None] + np.arange(side)
        places = (corners - shift for shift in (0, *shifts))
        return [self._pixels[grid + (at[:, 1] * widths + at[:, 0])[:, None, None]].astype(np.float32) for at in places]

    def pairs(self, rng: np.random.Generator, count: int) -> list[np.ndarray]:
        return self.draw(rng, FIELD_PX, random_shifts(rng, count))


def random_shifts(rng: np.random.Generator, count: int, reach: int = REACH_PX) -> np.ndarray:
    return rng.integers(-reach, reach + 1, (count, 2))


def train_encoder(pairs: FieldPairs, checkpoints: Checkpoints, batches: int, device: str = "cpu") -> GatedRbm:
    """The gated RBM, by CD-1 on pairs of receptive fields one frame apart."""
    torch.manual_seed(checkpoints.seed)
    weights = (0.03 * torch.randn(units, GATED_FACTORS) for units in (FIELD_PX**2, FIELD_PX**2, CODE_UNITS))
    biases = torch.full((FIELD_PX**2,), -0.7), torch.full((CODE_UNITS,), -2.0)
    rbm = GatedRbm(*(tensor.to(device) for tensor in (*weights, *biases)))
    optimizer = torch.optim.Adam(vars(rbm).values(), ENCODER_LEARNING_RATE)
    for step, rng in checkpoints.steps("motion_encoder", vars(rbm), optimizer, count=batches):
        optimizer.param_groups[0]["lr"] = ENCODER_LEARNING_RATE * min(1, 2 * (1 - step / batches))
        before, after = (torch.from_numpy(field).flatten(1).to(device) for field in pairs(rng, BATCH_PAIRS))
        learn_batch(rbm, optimizer, after, before)
    return GatedRbm(**as_arrays(vars(rbm)))


def babble(
    gaze: GazeRbm,
    encoder: GatedRbm,
    patches: MovingPatches,
    rng: np.random.Generator,
    count: int,
    selectivity: float = SELECTIVITY,
) -> tuple[np.ndarray, np.ndarray]:
    """Eq. 10: watch a patch move for a frame, make a random saccade, and learn as far as the view stayed the same.

    Returns the constancy of each saccade that was learnt from, and whether it had matched the motion.
    """
    motions, saccades = random_shifts(rng, count, gaze.reach), random_shifts(rng, count, gaze.reach)
    # A saccade equal to the motion brings the first view back onto the retina.
    first, second, third = patches.draw(rng, PATCH_PX, motions, motions - saccades)
    field = np.s_[:, FIELD_PX:-FIELD_PX, FIELD_PX:-FIELD_PX]
    constancy = retinal_constancy(first[field].reshape(count, -1), third[field].reshape(count, -1), selectivity)
    # An empty field is constant under any saccade and would add only noise.
    informative = (constancy > 0) & first[field].any((1, 2))
    if informative.any():
        codes = motion_code(encoder, first[informative], second[informative])
        for code, saccade, rate in zip(codes, saccades[informative], constancy[informative], strict=True):
            gaze.learn(code, saccade, rate, rng)
    return constancy[informative], (motions == saccades).all(1)[informative]


def accuracy(encoder: GatedRbm, gaze: GazeRbm, patches: MovingPatches, count: int = 2000) -> float:
    """The share of random shifts that the model names exactly, in both axes."""
    rng = np.random.default_rng(0)
    shifts = random_shifts(rng, count, gaze.reach)
    return float((gaze.shift(motion_code(encoder, *patches.draw(rng, PATCH_PX, shifts))) == shifts).all(1).mean())


def train(out: Path, *, photos: Path | None, seed: int = 0, device: str = "cpu", effort: float = 1.0) -> dict[str, Any]:
    """Write the weights into `out`. Returns the accuracy on every eighth picture, which training leaves out."""
    rng = np.random.default_rng(seed)
    pictures = training_pictures(photos, rng)
    patches = MovingPatches([picture for index, picture in enumerate(pictures) if index % HELD_OUT_EVERY] or pictures)
    batches, steps = max(1, round(effort * ENCODER_BATCHES)), max(1, round(effort * SACCADES / SACCADES_A_STEP))
    recipe = {"photos": fingerprint(photos), "effort": effort}
    checkpoints = Checkpoints(out / "checkpoints", seed, recipe)

    encoder = train_encoder(patches.pairs, checkpoints, batches, device)
    gaze = GazeRbm.untrained(CODE_UNITS, rng)
    shared = {name: torch.from_numpy(array) for name, array in vars(gaze.rbm).items()}
    for _, step_rng in checkpoints.steps("gaze_rbm", shared, count=steps):
        babble(gaze, encoder, patches, step_rng, SACCADES_A_STEP)

    figures = {"shift_accuracy": accuracy(encoder, gaze, MovingPatches(pictures[::HELD_OUT_EVERY]))}
    arrays = {name: array.astype(np.float16) for name, array in rbm_arrays(encoder, gaze).items()}
    save_weights(out, MODEL, arrays, {"seed": seed, **recipe, **figures})
    return figures
