"""Adapt the DBN on the earlier part of a recording, and keep it only if it does better on the rest."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from zlib import crc32

import numpy as np
import torch
from tqdm import tqdm

from pursuit_nodes.depth.dbn import DepthDbn
from pursuit_nodes.depth.network import MODEL
from pursuit_nodes.depth.settings import DepthSettings
from pursuit_nodes.depth.smoother import MrfSmoother
from pursuit_nodes.errors import InputError
from pursuit_nodes.training.adaptation.lessons import Lesson, energies_of, lessons_of
from pursuit_nodes.training.adaptation.stretches import Stretch, choose_stretches
from pursuit_nodes.training.adaptation.tuning import fine_tune
from pursuit_nodes.training.checkpoints import Checkpoints
from pursuit_nodes.training.depth_default import save
from pursuit_nodes.training.depth_default_model import TorchDbn
from pursuit_nodes.training.evaluation.true_depth import LabelledFrame
from pursuit_nodes.weights import load_weights

MOST_STRETCHES, HELD_BACK = 32, 0.25
STEPS = 1000
# A smaller share of the held-back error than this is no gain.
LEAST_GAIN = 0.002


@dataclass(frozen=True)
class Outcome:
    """The held-back `measure` of the starting model, the adapted one, and any that the output folder held."""

    measure: str
    learnt_frames: int
    held_back_frames: int
    before: float
    after: float
    replaced: float | None

    @property
    def better(self) -> bool:
        return all(self.after < (1 - LEAST_GAIN) * rival for rival in (self.before, self.replaced) if rival is not None)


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
    starting = DepthDbn(settings)
    replaced = DepthDbn(replace(settings, weights=str(out))) if (out / f"{MODEL}.safetensors").exists() else None
    model = TorchDbn.from_arrays(load_weights(MODEL, settings.weights).arrays).to(device)
    stretches = choose_stretches(frames, settings.width, MOST_STRETCHES, seed)
    split = len(stretches) - math.ceil(HELD_BACK * len(stretches))
    lessons = [
        lesson
        for stretch in tqdm(stretches[:split], "lessons", mininterval=1.0)
        for lesson in lessons_of(stretch, energies_of(stretch, settings.width), starting)
    ]
    if not lessons:
        raise InputError("no frame to learn from has parallax: the camera must travel, not only turn")

    steps = max(2, round(STEPS * effort))
    checkpoints = Checkpoints(out / "checkpoints" / "adaptation", seed, {"lessons": _fingerprint(lessons, stretches)})
    fine_tune(model, lessons, checkpoints, steps)
    if not all(parameter.isfinite().all() for parameter in model.parameters()):
        raise InputError("the training diverged; check the calibration, the poses and the depth's unit")
    # What is judged is the file, rounding included.
    save(model, checkpoints.folder, {})
    adapted = DepthDbn(replace(settings, weights=str(checkpoints.folder)))

    errors = held_back_errors(stretches[split:], settings, [starting, adapted, *filter(None, [replaced])])
    before, after, *rest = errors.mean(0).tolist()
    measure = "abs_rel" if stretches[0].labelled else "mismatch"
    outcome = Outcome(measure, len(lessons), len(errors), before, after, rest[0] if rest else None)
    if outcome.better:
        save(model, out, {"seed": seed, "device": device, "steps": steps, "adapted": vars(outcome)})
    return outcome


def held_back_errors(stretches: Sequence[Stretch], settings: DepthSettings, dbns: Sequence[DepthDbn]) -> np.ndarray:
    """(frames, dbns): each one's error after the MRF and fusion, on the same pixels, which the first one chooses."""
    rows = []
    for stretch in tqdm(stretches, "held back", mininterval=1.0):
        energies = energies_of(stretch, settings.width)
        teachers = {lesson.number: lesson.teacher for lesson in lessons_of(stretch, energies, dbns[0])}
        smoothers = [MrfSmoother(settings) for _ in dbns]
        for number, energy in enumerate(energies):
            maps = [smoother.update(dbn.update(energy)) for dbn, smoother in zip(dbns, smoothers, strict=True)]
            if number in teachers:
                nearnesses = (np.nan_to_num(1 / (found.depth * energy.viewpoint.typical)) for found in maps)
                rows.append([teachers[number].mismatch(torch.from_numpy(each)).mean().item() for each in nearnesses])
    if not rows:
        raise InputError("the last quarter of the recording, which is held back, has no parallax to judge by")
    return np.array(rows)


def _fingerprint(lessons: Sequence[Lesson], stretches: Sequence[Stretch]) -> int:
    """Changes with the recording, the settings and the starting weights, so that only the same run resumes."""
    labels = (moment.label for stretch in stretches for moment in stretch.moments if moment.label is not None)
    arrays = (*labels, *(lesson.before.tuning.numpy() for lesson in lessons))
    return crc32(np.array([crc32(array.tobytes()) for array in arrays]).tobytes())
