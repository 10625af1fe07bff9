"""The pursuit paper's Figure 3 and the effect of α: gaze RBMs learn from random saccades and are tested as they go."""

import math
from typing import NamedTuple

import numpy as np
import torch

from pursuit_nodes.boltzmann.rbm import GatedRbm
from pursuit_nodes.tracking.rbms import MODEL, REACH_PX, GazeRbm, rbm_arrays
from pursuit_nodes.tracking.retina import SELECTIVITY
from pursuit_nodes.training.checkpoints import Checkpoints, as_arrays
from pursuit_nodes.training.pursuit_rbms.train import (
    CODE_UNITS,
    SACCADES,
    SACCADES_A_STEP,
    MovingPatches,
    accuracy,
    babble,
)
from pursuit_nodes.weights import save_weights

SIMULATED_SOURCE, VIDEO_SOURCE = "simulated motion", "video"
TESTS_A_CURVE = 16
TEST_SHIFTS = 1000


class Condition(NamedTuple):
    """What the encoder learnt from, the largest shift in pixels, and α. With α = 0, constancy is always 1."""

    encoder: str = SIMULATED_SOURCE
    reach: int = REACH_PX
    selectivity: float = SELECTIVITY

    @property
    def chance(self) -> float:
        return 1 / (2 * self.reach + 1) ** 2


AS_PUBLISHED, UNGATED = Condition(), Condition(selectivity=0.0)
FIGURE_3 = tuple(Condition(encoder, reach) for encoder in (SIMULATED_SOURCE, VIDEO_SOURCE) for reach in (1, 2))
# Unrelated views differ in about 0.4 of their pixels, so these few α span all from an open gate to a shut one.
SELECTIVITIES = (UNGATED, *(Condition(selectivity=alpha) for alpha in (2.0, 3.0, 5.0)), AS_PUBLISHED)
CONDITIONS = tuple(dict.fromkeys(FIGURE_3 + SELECTIVITIES))


class Curve(NamedTuple):
    """`accuracy` (..., tests) is on held-out pictures. `learnt` is the share of saccades that passed the gate, and
    `right` the share of the learning that came from saccades equal to the motion. Leading axes are trials.
    """

    accuracy: np.ndarray
    learnt: np.ndarray
    right: np.ndarray

    @property
    def final(self) -> float:
        return float(self.accuracy[..., -1].mean())


def saccades_at_tests(effort: float) -> np.ndarray:
    """How many saccades have been made at each test; the tests are closer at the start."""
    steps = math.ceil(effort * SACCADES / SACCADES_A_STEP)
    return SACCADES_A_STEP * np.unique(np.geomspace(1, steps, TESTS_A_CURVE).round().astype(int))


def learning_curve(
    condition: Condition,
    encoder: GatedRbm,
    patches: tuple[MovingPatches, MovingPatches],
    tests: np.ndarray,
    rng: np.random.Generator,
) -> tuple[GazeRbm, Curve]:
    """Train on the first of `patches`, and test on the second after each number of saccades in `tests`."""
    gaze, (seen, held_out) = GazeRbm.untrained(CODE_UNITS, rng, condition.reach), patches
    updates, accuracies = [], []
    for made in range(SACCADES_A_STEP, tests[-1] + 1, SACCADES_A_STEP):
        updates.append(babble(gaze, encoder, seen, rng, SACCADES_A_STEP, condition.selectivity))
        if made in tests:
            accuracies.append(accuracy(encoder, gaze, held_out, TEST_SHIFTS))
    constancy, matched = map(np.concatenate, zip(*updates, strict=True))
    right = constancy[matched].sum() / (constancy.sum() or 1)
    return gaze, Curve(np.array(accuracies), np.array(len(constancy) / tests[-1]), np.array(right))


def run_trial(
    encoders: dict[str, GatedRbm],
    patches: tuple[MovingPatches, MovingPatches],
    tests: np.ndarray,
    checkpoints: Checkpoints,
) -> Curve:
    """One curve for each of CONDITIONS. The published condition's weights are left in the checkpoints' folder."""
    count = len(CONDITIONS)
    curves = {"accuracy": torch.zeros(count, len(tests)), "learnt": torch.zeros(count), "right": torch.zeros(count)}
    for index, rng in checkpoints.steps("gaze_rbms", curves, count=count):
        encoder = encoders[CONDITIONS[index].encoder]
        gaze, curve = learning_curve(CONDITIONS[index], encoder, patches, tests, rng)
        for name, value in curve._asdict().items():
            curves[name][index] = torch.from_numpy(value)
        if CONDITIONS[index] == AS_PUBLISHED:
            save_weights(checkpoints.folder, MODEL, rbm_arrays(encoder, gaze), {"seed": checkpoints.seed})
    return Curve(**as_arrays(curves))


def by_condition(trials: list[Curve]) -> dict[Condition, Curve]:
    stacked = [np.stack(parts, 1) for parts in zip(*trials, strict=True)]
    return dict(zip(CONDITIONS, map(Curve, *stacked), strict=True))
