"""Adapt the DBN on the earlier part of a recording, and keep it only if it does better on the rest."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from zlib import crc32

import numpy as np
from tqdm import tqdm

from pursuit_nodes.depth.dbn import DepthDbn
from pursuit_nodes.depth.plane_sweep.network import MODEL
from pursuit_nodes.depth.settings import DepthSettings
from pursuit_nodes.errors import InputError
from pursuit_nodes.evaluation.true_depth import LabelledFrame
from pursuit_nodes.training.adaptation.lessons import Lesson, energies_of, lessons_of
from pursuit_nodes.training.adaptation.stretches import Stretch, choose_stretches
from pursuit_nodes.training.adaptation.tuning import fine_tune
from pursuit_nodes.training.adaptation.verdict import Errors, held_back_errors, is_better
from pursuit_nodes.training.checkpoints import Checkpoints
from pursuit_nodes.training.context_dbn.model import TorchDbn
from pursuit_nodes.training.context_dbn.train import save
from pursuit_nodes.weights import load_weights

MOST_STRETCHES, HELD_BACK = 32, 0.25
STEPS = 1000


@dataclass(frozen=True)
class Outcome:
    """`errors` are the held-back ones `before` and `after`, and those of any model `already there` in the output."""

    learnt_frames: int
    held_back_frames: int
    errors: dict[str, Errors]

    @property
    def better(self) -> bool:
        return all(is_better(self.errors["after"], rival) for name, rival in self.errors.items() if name != "after")


def adapt(
    frames: Iterable[LabelledFrame],
    settings: DepthSettings,
    out: Path,
    *,
    seed: int = 0,
    device: str = "cpu",
    effort: float = 1.0,
) -> Outcome:
    """Start from `settings.weights`. The weights in `out` are written only if the outcome is `better`."""
    dbns = {"before": DepthDbn(settings)}
    if (out / f"{MODEL}.safetensors").exists():
        dbns["already there"] = DepthDbn(replace(settings, weights=str(out)))
    model = TorchDbn.from_arrays(load_weights(MODEL, settings.weights).arrays).to(device)
    stretches = choose_stretches(frames, settings.width, MOST_STRETCHES, seed)
    split = len(stretches) - math.ceil(HELD_BACK * len(stretches))
    lessons = [
        lesson
        for stretch in tqdm(stretches[:split], "lessons", mininterval=1.0)
        for lesson in lessons_of(stretch, energies_of(stretch, settings.width), dbns["before"])
    ]
    if not lessons:
        raise InputError("no frame to learn from has parallax: the camera must travel, not only turn")

    steps = max(2, round(STEPS * effort))
    checkpoints = Checkpoints(out / "checkpoints" / "adaptation", seed, {"lessons": _fingerprint(lessons, stretches)})
    fine_tune(model, lessons, checkpoints, steps)
    # What is judged is the file, rounding included.
    save(model, checkpoints.folder, {})
    dbns["after"] = DepthDbn(replace(settings, weights=str(checkpoints.folder)))
    errors, judged = held_back_errors(stretches[split:], settings, dbns)
    outcome = Outcome(len(lessons), judged, errors)
    if outcome.better:
        save(model, out, {"seed": seed, "device": device, "steps": steps, "adapted": vars(outcome)})
    return outcome


def _fingerprint(lessons: Sequence[Lesson], stretches: Sequence[Stretch]) -> int:
    """Changes with the recording, the settings and the starting weights, so that only the same run resumes."""
    labels = (moment.label for stretch in stretches for moment in stretch.moments if moment.label is not None)
    arrays = (*labels, *(lesson.before.tuning.numpy() for lesson in lessons))
    return crc32(np.array([crc32(array.tobytes()) for array in arrays]).tobytes())
