"""Fine-tuning on samples. Whatever a sample does not supervise is held near the starting model's prediction."""

from collections.abc import Sequence

import torch

from pursuit_nodes.depth.plane_sweep.network import Prediction
from pursuit_nodes.depth.plane_sweep.tunings import INFINITY_TUNING, inverse_depth_of
from pursuit_nodes.training.adaptation.photometric import SourceViews
from pursuit_nodes.training.adaptation.rehearsal import Rehearsal
from pursuit_nodes.training.adaptation.samples import Sample, Truth
from pursuit_nodes.training.checkpoints import Checkpoints
from pursuit_nodes.training.context_dbn.model import MAX_GRADIENT_NORM, NEAREST_TUNING, TorchDbn, loss, relax
from pursuit_nodes.training.descent import backpropagate, descend

BATCH_FRAMES = 2
PEAK_LEARNING_RATE = 5e-4
WARM_UP_SHARE = 0.05
# Weights of the distance from the starting model's depth (in tunings, over its expected error), error and sky.
DEPTH_ANCHOR_WEIGHT = 3e-4
ERROR_ANCHOR_WEIGHT = 0.02
SKY_ANCHOR_WEIGHT = 0.1
REHEARSAL_WEIGHT = 10.0  # of that distance from the shipped model, on one rendered frame a step
SMOOTHNESS_WEIGHT = 0.01


def fine_tune(
    model: TorchDbn, samples: Sequence[Sample], rehearsal: Rehearsal, checkpoints: Checkpoints, steps: int
) -> None:
    optimizer = torch.optim.Adam(model.parameters(), PEAK_LEARNING_RATE, betas=(0.9, 0.98))
    for rng in descend(checkpoints, "adapt", model, optimizer, steps=steps, warm_up=WARM_UP_SHARE):
        own = sum(_sample_loss(model, samples[index]) for index in rng.integers(len(samples), size=BATCH_FRAMES))
        forgetting = _drift(*rehearsal.predictions(model, rng)).mean()
        backpropagate(model, own + REHEARSAL_WEIGHT * forgetting, MAX_GRADIENT_NORM)


def _sample_loss(model: TorchDbn, sample: Sample) -> torch.Tensor:
    device = model.mean.device
    prediction = model(sample.evidence[None].to(device), sample.peaks[None].to(device))
    before = Prediction(*(part[None].to(device).float() for part in sample.before))
    if isinstance(sample.supervision, Truth):
        return _supervised_loss(prediction, before, sample.supervision)
    return _photometric_loss(prediction, before, sample.supervision)


def _supervised_loss(prediction: Prediction, before: Prediction, truth: Truth) -> torch.Tensor:
    """The loss of training from scratch, which reaches only the pixels whose truth is known."""
    inverse_depth, flags = (part[None].to(before.tuning.device) for part in (truth.inverse_depth, truth.flags))
    known = ~inverse_depth.isnan()
    masked = Prediction(*(torch.where(known, part, part.detach()) for part in prediction))
    inverse_depth = torch.where(known, inverse_depth.float(), _measurable(before.tuning))
    return loss(masked, inverse_depth, flags) + (_drift(prediction, before) * ~known).mean()


def _photometric_loss(prediction: Prediction, before: Prediction, sources: SourceViews) -> torch.Tensor:
    tuning = relax(prediction)[0]
    roughness = sum(torch.log1p(tuning.diff(dim=axis).abs()).mean() for axis in (0, 1))
    mismatch = sources.mismatch(_measurable(tuning)).mean()
    return mismatch + SMOOTHNESS_WEIGHT * roughness + _drift(prediction, before).mean()


def _drift(prediction: Prediction, before: Prediction) -> torch.Tensor:
    return (
        DEPTH_ANCHOR_WEIGHT * (prediction.tuning - before.tuning).abs() / before.error.clamp(0.02, 0.2)
        + ERROR_ANCHOR_WEIGHT * torch.log((prediction.error + 0.002) / (before.error + 0.002)).abs()
        + SKY_ANCHOR_WEIGHT * (prediction.sky - before.sky).abs()
    )


def _measurable(tuning: torch.Tensor) -> torch.Tensor:
    """Within the range that the DBN can measure."""
    return inverse_depth_of(tuning.clamp(INFINITY_TUNING, NEAREST_TUNING), torch)
