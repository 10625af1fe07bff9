"""Train the `default` depth preset's DBN: greedy pre-training as RBMs, then fine-tuning through the MRF."""

import math
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from pursuit_nodes.boltzmann.rbm import GaussianRbm, Rbm
from pursuit_nodes.depth.plane_sweep.network import MODEL
from pursuit_nodes.sim.photos import fingerprint
from pursuit_nodes.training.checkpoints import Checkpoints, as_shipped
from pursuit_nodes.training.context_dbn.model import MAX_GRADIENT_NORM, UPWARD, TorchDbn, loss, relative_error, relax
from pursuit_nodes.training.context_dbn.samples import render_samples
from pursuit_nodes.training.descent import backpropagate, descend
from pursuit_nodes.training.devices import graphed
from pursuit_nodes.training.stacking import INITIAL_WEIGHT_SIGMA, learn_batch
from pursuit_nodes.weights import save_weights

FLIGHTS = 1200
HELD_OUT_FLIGHTS = 40
PRETRAINING_STEPS = 500
PRETRAINING_FRAMES = 512
PRETRAINING_BATCH = 512
FINE_TUNING_STEPS = 23000
BATCH_FRAMES = 32
PEAK_LEARNING_RATE = 2e-3
WARM_UP_SHARE = 0.02
WEIGHT_DECAY = 0.05

# The four arrays of `flight_samples` for samples of one size, each stacked.
Samples = list[torch.Tensor]


def train(
    out: Path, *, photos: Path | None, seed: int = 0, device: str = "cpu", effort: float = 1.0, pretraining: bool = True
) -> dict[str, Any]:
    """Write the weights into `out`, and return their errors on flights that they never saw.

    Without `pretraining` the network starts from random weights, for the ablation.
    """
    # A small effort shrinks faster than it says, so that 0.01 is a test of seconds on a CPU.
    share = effort * min(1, 10 * effort)
    flights, held_out = max(2, round(FLIGHTS * share)), max(1, round(HELD_OUT_FLIGHTS * min(share, 1)))
    steps = max(2, round(FINE_TUNING_STEPS * share))
    recipe = {"flights": flights, "steps": steps, "batch": BATCH_FRAMES, "pretraining": pretraining}
    seeds = range(1_000_000 * (seed + 1), 1_000_000 * (seed + 1) + held_out + flights)
    folder, textures = out / "checkpoints" / MODEL, fingerprint(photos)
    paths = render_samples(folder / f"photos_{textures}", seeds, photos)
    checkpoints = Checkpoints(folder, seed, {**recipe, "photos": textures})
    data = load_samples(paths[held_out:], device)
    model = new_model(data, seed)
    if pretraining:
        pretrain(model, data, checkpoints, max(2, round(PRETRAINING_STEPS * min(share, 1))))
    fine_tune(model, data, checkpoints, steps)
    figures = evaluate(model, load_samples(paths[:held_out], device))
    save(model, out, {"seed": seed, "device": device, **recipe, "photos": photos is not None, "held_out": figures})
    return figures


def load_samples(paths: Sequence[Path], device: str) -> list[Samples]:
    by_size = defaultdict(list)
    for path in paths:
        with np.load(path) as file:
            if file.files:
                flight = [torch.from_numpy(file[name]).to(device) for name in file.files]
                by_size[flight[0].shape[1:]].append(flight)
    return [[torch.cat(field) for field in zip(*by_size.pop(size), strict=True)] for size in sorted(by_size)]


def new_model(data: list[Samples], seed: int) -> TorchDbn:
    torch.manual_seed(seed)
    evidence = torch.cat([_spread_over(group[0], 200).transpose(0, 1).flatten(1) for group in data], 1).float()
    model = TorchDbn().to(evidence.device)
    model.mean[:, 0, 0], model.spread[:, 0, 0] = evidence.mean(1), evidence.std(1) + 2
    return model


@torch.no_grad()
def pretrain(model: TorchDbn, data: list[Samples], checkpoints: Checkpoints, steps: int) -> None:
    """Each upward layer in turn, as an RBM over windows of the one below (CD-1). No true depth is read."""
    below = model.standardised(_spread_over(max(data, key=lambda group: len(group[0]))[0], PRETRAINING_FRAMES))
    for name, (_, units, window, stride) in UPWARD.items():
        first = name == "cell"
        windows = functional.unfold(below, window, padding=window // 2, stride=stride)
        windows = windows.transpose(1, 2).flatten(0, 1)
        patterns = windows if first else (windows + 1) / 2
        torch.manual_seed(checkpoints.seed)
        weights = INITIAL_WEIGHT_SIGMA * torch.randn(patterns.shape[1], units, device=below.device)
        visible_bias = patterns.mean(0) if first else torch.logit(patterns.mean(0), 0.01)
        rbm = (GaussianRbm if first else Rbm)(weights, visible_bias, weights.new_zeros(units))
        optimizer = torch.optim.Adam(vars(rbm).values(), 3e-3)
        for _ in checkpoints.steps(f"rbm_{name}", vars(rbm), optimizer, count=steps):
            learn_batch(rbm, optimizer, patterns[torch.randint(len(patterns), (PRETRAINING_BATCH,))])
        # Fine-tuning starts from the RBM's features, centred and scaled so that no unit is saturated or silent.
        logits = windows @ rbm.weights
        scale = 0.7 / (logits.std(0) + 1e-3)
        kernel, bias = model[name].parameters()
        kernel.copy_((rbm.weights * scale).T.reshape(kernel.shape))
        bias.copy_(-logits.mean(0) * scale)
        below = model.units(name, below)


def fine_tune(model: TorchDbn, data: list[Samples], checkpoints: Checkpoints, steps: int) -> None:
    device = model.mean.device
    optimizer = torch.optim.AdamW(
        model.parameters(), PEAK_LEARNING_RATE, (0.9, 0.98), weight_decay=WEIGHT_DECAY, fused=device.type == "cuda"
    )
    counts = np.array([len(group[0]) for group in data])
    rows = torch.zeros(min(BATCH_FRAMES, int(counts.max())), dtype=torch.long, device=device)

    def compute_gradients(group: Samples) -> None:
        evidence, peaks, inverse_depth, flags = (field[rows] for field in group)
        backpropagate(model, loss(model(evidence, peaks), inverse_depth.float(), flags), MAX_GRADIENT_NORM)

    by_size = [graphed(partial(compute_gradients, group), device) for group in data]
    for rng in descend(checkpoints, "fine_tune", model, optimizer, steps=steps, warm_up=WARM_UP_SHARE):
        size = rng.choice(len(data), p=counts / counts.sum())
        rows.copy_(torch.from_numpy(rng.integers(counts[size], size=len(rows))), non_blocking=True)
        by_size[size]()


@torch.no_grad()
def evaluate(model: TorchDbn, data: list[Samples]) -> dict[str, float]:
    """The mean relative error (capped at 1, sky left out) of the pooled peak, the DBN, and the DBN with the MRF."""
    errors = defaultdict(list)
    for group in data:
        for evidence, peaks, inverse_depth, _ in zip(*(field.split(BATCH_FRAMES) for field in group), strict=True):
            prediction = model(evidence, peaks)
            peak = functional.interpolate(peaks[:, :1].float(), scale_factor=2)[:, 0]
            for name, tuning in (("peak", peak), ("dbn", prediction.tuning), ("dbn_and_mrf", relax(prediction))):
                errors[name].append(relative_error(tuning, inverse_depth.float())[inverse_depth > 0].abs().clamp(max=1))
    return {f"error_{name}": round(torch.cat(parts).mean().item(), 4) for name, parts in errors.items()}


def save(model: TorchDbn, out: Path, training: dict[str, Any]) -> None:
    save_weights(out, MODEL, as_shipped(model), training)


def _spread_over(field: torch.Tensor, count: int) -> torch.Tensor:
    return field[:: math.ceil(len(field) / count)]
