"""Trains the depth `paper` preset: render, pre-train, fine-tune, cross-validate the MRF, and score on new forests."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from tqdm import tqdm

from pursuit_nodes.depth.depth_map import CONFIDENT
from pursuit_nodes.depth.paper.mrf import confidence_of, most_probable
from pursuit_nodes.depth.paper.network import LOG_DEPTH_RANGE, MODEL, depth_and_error, read_out, top_layer, windows
from pursuit_nodes.sim.photos import fingerprint
from pursuit_nodes.training.checkpoints import Checkpoints, as_shipped
from pursuit_nodes.training.paper_dbn.clips import GRID, Clips, render_clips
from pursuit_nodes.training.paper_dbn.network import HYPERPARAMETERS, Network, fine_tune, linear_fit, pretrain
from pursuit_nodes.weights import save_weights

AMOUNTS = {
    "training_flights": 360,
    "validation_flights": 24,
    "test_flights": 50,
    "sample_windows": 100_000,  # for pre-training and for linear regression
    "pretraining_steps": 2000,  # for each RBM
    "fine_tuning_steps": 1800,
}
ALPHA1_CHOICES = (0.03, 0.1, 0.3, 1.0, 3.0, 10.0)
# α2 / α1, which is the stiffness between neighbours of like depth.
STIFFNESS_CHOICES = (0.125, 0.25, 0.5, 1.0, 2.0, 4.0)
ERROR_RIDGE = 1e-3


@dataclass(frozen=True)
class Study:
    """One run's rendered forests. `inputs` (n, 648) and `log_depths` (n,) are a sample of the training ones."""

    amounts: dict[str, int]
    checkpoints: Checkpoints
    training: Clips
    validation: Clips
    test: Clips
    inputs: torch.Tensor
    log_depths: torch.Tensor
    rng: np.random.Generator


def train(out: Path, *, photos: Path | None, seed: int = 0, device: str = "cpu", effort: float = 1.0) -> dict[str, Any]:
    """Write the model to `out` and return its figures on forests that it never saw."""
    return train_on(render_study(out / "checkpoints" / MODEL, photos, seed, effort), out, device)


def render_study(folder: Path, photos: Path | None, seed: int, effort: float) -> Study:
    """`folder` is for checkpoints."""
    amounts = {name: math.ceil(effort * amount) for name, amount in AMOUNTS.items()}
    checkpoints = Checkpoints(folder, seed, {**amounts, **HYPERPARAMETERS, "photos": photos and fingerprint(photos)})
    training, validation, test = (
        render_clips(name, amounts[name], photos, checkpoints)
        for name in ("training_flights", "validation_flights", "test_flights")
    )
    rng = np.random.default_rng(seed)
    sample = training.sample(amounts["sample_windows"], rng)
    return Study(amounts, checkpoints, training, validation, test, *sample, rng)


def train_on(study: Study, out: Path, device: str) -> dict[str, float]:
    amounts, checkpoints, validation = study.amounts, study.checkpoints, study.validation
    network = Network(study.inputs, study.log_depths).to(device)
    pretrain(network, study.inputs.to(device), checkpoints, amounts["pretraining_steps"])
    fine_tune(network, study.training, checkpoints, amounts["fine_tuning_steps"])

    # From here on the weights are rounded as they ship, so the figures are those of the file.
    arrays = as_shipped(network)
    arrays |= _fit_error_unit(arrays, validation, amounts["sample_windows"] // 3, study.rng)
    arrays["mrf.alphas"] = np.array(cross_validate(_predict(arrays, validation)[0], validation.truth()))
    figures = score(arrays, linear_fit(study.inputs.numpy(), study.log_depths.numpy()), study.test)
    recipe = dict(checkpoints.recipe)
    photos = recipe.pop("photos") is not None
    save_weights(
        out, MODEL, arrays, {"seed": checkpoints.seed, "recipe": recipe, "photos": photos, "held_out": figures}
    )
    return figures


def r_squared(estimate: np.ndarray, truth: np.ndarray) -> float:
    """The thesis's measure (section 5.4)."""
    return float(1 - np.mean((truth - estimate) ** 2) / np.var(truth))


def cross_validate(predictions: np.ndarray, truth: np.ndarray) -> tuple[float, float]:
    """The α1 and α2 that give the best R² on these maps (clips, h, w), which the network did not learn from.

    R² of depth counts as much as that of its logarithm, which alone would blur the skyline.
    """

    def fit_score(alphas: tuple[float, float]) -> float:
        smoothed = _smoothed(predictions, *alphas)
        return r_squared(smoothed, truth) + r_squared(np.exp(smoothed), np.exp(truth))

    choices = [(alpha1, alpha1 * stiffness) for alpha1 in ALPHA1_CHOICES for stiffness in STIFFNESS_CHOICES]
    return max(tqdm(choices, "mrf"), key=fit_score)


def score(arrays: dict[str, np.ndarray], linear: tuple[np.ndarray, np.ndarray], clips: Clips) -> dict[str, float]:
    """R² over all cells, of log depth and of depth itself; and how well confidence sorts the errors."""
    truth, (predictions, errors) = clips.truth(), _predict(arrays, clips)
    regressed = np.array([windows(c2) @ linear[0] + linear[1] for c2 in clips.maps()]).reshape(truth.shape)
    smoothed = _smoothed(predictions, *arrays["mrf.alphas"])
    estimates = {"linear": np.clip(regressed, *LOG_DEPTH_RANGE), "dbn": predictions, "dbn_mrf": smoothed}
    figures = {f"r2_{name}": r_squared(estimate, truth) for name, estimate in estimates.items()}
    figures |= {f"r2_depth_{name}": r_squared(np.exp(estimate), np.exp(truth)) for name, estimate in estimates.items()}
    residuals, confident = np.abs(smoothed - truth), confidence_of(predictions, errors) >= CONFIDENT
    figures |= {"log_error": residuals.mean(), "confident_share": confident.mean()}
    if confident.any():
        figures["log_error_where_confident"] = residuals[confident].mean()
    return {name: round(float(figure), 4) for name, figure in figures.items()}


def _fit_error_unit(
    arrays: dict[str, np.ndarray], clips: Clips, count: int, rng: np.random.Generator
) -> dict[str, np.ndarray]:
    """A second linear output, which predicts the size of the first one's error."""
    inputs, log_depths = clips.sample(count, rng)
    features = top_layer(arrays, inputs.numpy())
    residuals = np.abs(read_out(arrays, "depth", features)[:, 0] - log_depths.numpy())
    return dict(zip(("error.weight", "error.bias"), linear_fit(features, residuals, ERROR_RIDGE), strict=True))


def _predict(arrays: dict[str, np.ndarray], clips: Clips) -> tuple[np.ndarray, np.ndarray]:
    """Log depths and their expected errors, each (clips, h, w)."""
    maps = np.array([depth_and_error(arrays, top_layer(arrays, windows(c2)), GRID) for c2 in clips.maps()])
    return maps[:, 0], maps[:, 1]


def _smoothed(predictions: np.ndarray, alpha1: float, alpha2: float) -> np.ndarray:
    return np.array([most_probable(prediction, alpha1, alpha2) for prediction in predictions])
