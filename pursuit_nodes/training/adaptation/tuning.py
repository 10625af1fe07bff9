"""Fine-tuning on lessons. Whatever a lesson does not speak of is held near the starting model's answer."""

from collections.abc import Sequence

import torch

from pursuit_nodes.depth.plane_sweep.network import Beliefs
from pursuit_nodes.depth.plane_sweep.tunings import AT_INFINITY, nearness_of
from pursuit_nodes.training.adaptation.lessons import Lesson, Truth
from pursuit_nodes.training.adaptation.witnesses import Witnesses
from pursuit_nodes.training.checkpoints import Checkpoints
from pursuit_nodes.training.context_dbn.model import NEAREST_TUNING, TorchDbn, loss, relax
from pursuit_nodes.training.schedule import set_rate

BATCH, PEAK_RATE, WARM_UP = 2, 5e-4, 0.05
# The pull of the starting model's depth (for each tuning apart, over its expected error), expected error and sky.
DEPTH_ANCHOR, ERROR_ANCHOR, SKY_ANCHOR = 3e-4, 0.02, 0.1
SMOOTHNESS = 0.01


def fine_tune(model: TorchDbn, lessons: Sequence[Lesson], checkpoints: Checkpoints, steps: int) -> None:
    device = model.mean.device
    optimizer = torch.optim.Adam(model.parameters(), betas=(0.9, 0.98))
    for step, rng in checkpoints.steps("adapt", model.state_dict(), optimizer, count=steps):
        set_rate(optimizer, PEAK_RATE, (step + 0.5) / steps, WARM_UP)
        optimizer.zero_grad()
        for index in rng.integers(len(lessons), size=BATCH):
            lesson = lessons[index]
            beliefs = model(lesson.evidence[None].to(device), lesson.peaks[None].to(device))
            before = Beliefs(*(part[None].to(device).float() for part in lesson.before))
            if isinstance(lesson.teacher, Truth):
                _against_truth(beliefs, before, lesson.teacher).backward()
            else:
                _against_witnesses(beliefs, before, lesson.teacher).backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 0.3)
        optimizer.step()


def _against_truth(beliefs: Beliefs, before: Beliefs, truth: Truth) -> torch.Tensor:
    """The loss of training from scratch, which reaches only the pixels whose truth is known."""
    nearness, flags = (part[None].to(before.tuning.device) for part in (truth.nearness, truth.flags))
    known = ~nearness.isnan()
    taught = Beliefs(*(torch.where(known, part, part.detach()) for part in beliefs))
    nearness = torch.where(known, nearness.float(), _nearness(before.tuning))
    return loss(taught, nearness, flags) + (_drift(beliefs, before) * ~known).mean()


def _against_witnesses(beliefs: Beliefs, before: Beliefs, witnesses: Witnesses) -> torch.Tensor:
    tuning = relax(beliefs)[0]
    roughness = sum(torch.log1p(tuning.diff(dim=axis).abs()).mean() for axis in (0, 1))
    return witnesses.mismatch(_nearness(tuning)).mean() + SMOOTHNESS * roughness + _drift(beliefs, before).mean()


def _drift(beliefs: Beliefs, before: Beliefs) -> torch.Tensor:
    return (
        DEPTH_ANCHOR * (beliefs.tuning - before.tuning).abs() / before.error.clamp(0.02, 0.2)
        + ERROR_ANCHOR * torch.log((beliefs.error + 0.002) / (before.error + 0.002)).abs()
        + SKY_ANCHOR * (beliefs.sky - before.sky).abs()
    )


def _nearness(tuning: torch.Tensor) -> torch.Tensor:
    """Within the range that the DBN can measure."""
    return nearness_of(tuning.clamp(AT_INFINITY, NEAREST_TUNING), torch)
