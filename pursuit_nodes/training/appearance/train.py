"""Trains the appearance network of the `default` pursuit preset, on synthetic episodes made as it goes."""

from pathlib import Path
from typing import Any

import numpy as np
import torch

from pursuit_nodes.sim.photos import fingerprint
from pursuit_nodes.tracking.catch_up.appearance import MODEL
from pursuit_nodes.training.appearance.backdrops import mosaic
from pursuit_nodes.training.appearance.episodes import EpisodeMaker, Episodes
from pursuit_nodes.training.appearance.export import export
from pursuit_nodes.training.appearance.figures import random_figures
from pursuit_nodes.training.appearance.network import AppearanceNetwork
from pursuit_nodes.training.appearance.sprites import crowded, render_sprites
from pursuit_nodes.training.checkpoints import Checkpoints
from pursuit_nodes.training.descent import backpropagate, descend
from pursuit_nodes.training.devices import graphed
from pursuit_nodes.training.pictures import training_pictures
from pursuit_nodes.weights import save_weights

TRAINING_STEPS = 60_000
BATCH_EPISODES = 160
FIGURE_COUNT = 16_000
TILES_A_SIDE = 24
PEAK_LEARNING_RATE = 3e-3
WARM_UP_SHARE = 0.005
MAX_GRADIENT_NORM = 5.0
HELD_OUT_DATA_SHARE = 0.01  # new figures and backdrops, as a share of those in training
HELD_OUT_BATCHES = 10
HELD_OUT_BATCH_EPISODES = 32


def train(out: Path, *, photos: Path | None, seed: int = 0, device: str = "cpu", effort: float = 1.0) -> dict[str, Any]:
    """Write the weights into `out`. Returns the mean overlap on figures and backdrops that training never saw."""
    rng, where = np.random.default_rng(seed), torch.device(device)
    torch.manual_seed(seed)
    pictures = training_pictures(photos, rng)
    # Below a tenth of the effort, every amount shrinks together, so that a smoke test takes seconds on a CPU.
    scale = min(1.0, (10 * effort) ** 3)
    steps, batch = max(2, round(TRAINING_STEPS * effort * scale)), max(4, round(BATCH_EPISODES * scale))
    network = AppearanceNetwork().to(where)
    optimizers = _optimizers(network)
    maker = _episode_maker(pictures, scale, batch, rng, where)
    if where.type == "cuda":
        torch.backends.cudnn.benchmark = True
    compute_gradients = graphed(lambda: backpropagate(network, _loss(network, maker.make()), MAX_GRADIENT_NORM), where)
    recipe = {"photos": fingerprint(photos), "effort": effort, "batch": batch}
    checkpoints = Checkpoints(out / "checkpoints", seed, recipe)
    for _ in descend(checkpoints, "appearance", network, *optimizers, steps=steps, warm_up=WARM_UP_SHARE):
        compute_gradients()
    return _score_and_save(network.cpu(), pictures, out, {"seed": seed, "steps": steps, **recipe}, scale)


@torch.no_grad()
def _score_and_save(
    network: AppearanceNetwork, pictures: list[np.ndarray], out: Path, recipe: dict[str, Any], scale: float
) -> dict[str, Any]:
    """On the CPU: score the trained network on fresh episodes, quantise it on them, and write the weights."""
    rng = np.random.default_rng([recipe["seed"], 1])
    torch.manual_seed(rng.integers(2**63))
    batch = max(4, round(HELD_OUT_BATCH_EPISODES * scale))
    maker = _episode_maker(pictures, scale * HELD_OUT_DATA_SHARE, batch, rng, torch.device("cpu"))
    network.eval()
    figures = {"overlap": float(np.mean([network.loss(maker.make())[1] for _ in range(HELD_OUT_BATCHES)]))}
    save_weights(out, MODEL, export(network, maker.make()), {**recipe, **figures})
    return figures


def _episode_maker(
    pictures: list[np.ndarray], share: float, batch: int, rng: np.random.Generator, device: torch.device
) -> EpisodeMaker:
    atlas = mosaic(pictures, max(2, round(TILES_A_SIDE * share**0.5)), rng, device)
    sprites = render_sprites(random_figures(round(FIGURE_COUNT * share), rng), atlas)
    return EpisodeMaker(crowded(atlas, sprites), sprites, batch)


def _optimizers(network: AppearanceNetwork) -> tuple[torch.optim.Optimizer, torch.optim.Optimizer]:
    """Muon for the inner layers, whose kernels it takes as flat views of the same memory; Adam for the rest."""
    matrices, others = [], []
    for parameter in network.parameters():
        parameter.grad = torch.zeros_like(parameter)
        if parameter.ndim > 1 and min(parameter.shape[:2]) >= 16:
            matrices.append(parameter.detach().flatten(1))
            matrices[-1].grad = parameter.grad.flatten(1)
        else:
            others.append(parameter)
    muon = torch.optim.Muon(matrices, PEAK_LEARNING_RATE, weight_decay=0.05, adjust_lr_fn="match_rms_adamw")
    return muon, torch.optim.Adam(others, PEAK_LEARNING_RATE, betas=(0.9, 0.99))


def _loss(network: AppearanceNetwork, episodes: Episodes) -> torch.Tensor:
    with torch.autocast(network.cells.device.type, torch.bfloat16, enabled=network.cells.is_cuda, cache_enabled=False):
        return network.loss(episodes)[0]
