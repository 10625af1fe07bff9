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
from pursuit_nodes.recordings.output_folder import set_aside
from pursuit_nodes.training.adaptation.fine_tuning import REHEARSAL_WEIGHT, fine_tune
from pursuit_nodes.training.adaptation.rehearsal import Rehearsal
from pursuit_nodes.training.adaptation.samples import Sample, energies_of, samples_of
from pursuit_nodes.training.adaptation.segments import Segment, choose_segments
from pursuit_nodes.training.adaptation.validation import held_back_errors
from pursuit_nodes.training.adaptation.verdict import Scores, objection
from pursuit_nodes.training.checkpoints import Checkpoints
from pursuit_nodes.training.context_dbn.model import TorchDbn
from pursuit_nodes.training.context_dbn.train import save

MAX_SEGMENTS = 32
HELD_BACK_SHARE = 0.25
ADAPTATION_STEPS = 1000
MAX_STEPS_A_SAMPLE = 10  # more would learn a short recording by heart


@dataclass(frozen=True)
class Outcome:
    """`errors` are those `before` and `after`, and those of any model `already there` in the output.

    `objection` says why the adapted model was not kept, and is empty if it was.
    """

    learnt_frames: int
    held_back_frames: int
    errors: dict[str, dict[str, float]]
    objection: str


def adapt(
    frames: Iterable[LabelledFrame],
    settings: DepthSettings,
    out: Path,
    *,
    seed: int = 0,
    device: str = "cpu",
    effort: float = 1.0,
) -> Outcome:
    """Start from `settings.weights`. The weights in `out` are written only if there is no objection."""
    folders = {"before": settings.weights}
    if (out / f"{MODEL}.safetensors").exists():
        folders["already there"] = str(out)
    dbns = {name: DepthDbn(replace(settings, weights=folder)) for name, folder in folders.items()}
    model = TorchDbn.load(settings.weights).to(device)
    segments = choose_segments(frames, settings.width, MAX_SEGMENTS, seed)
    split = len(segments) - math.ceil(HELD_BACK_SHARE * len(segments))
    samples: list[Sample] = []
    for segment in tqdm(segments[:split], "samples", mininterval=1.0):
        samples += samples_of(segment, energies_of(segment, settings.width), dbns["before"])
    if not samples:
        raise InputError("no frame to learn from has parallax: the camera must travel, not only turn")

    steps = max(2, round(effort * min(ADAPTATION_STEPS, MAX_STEPS_A_SAMPLE * len(samples))))
    recipe = {"samples": _fingerprint(samples, segments), "rehearsal": REHEARSAL_WEIGHT}
    checkpoints = Checkpoints(out / "checkpoints" / "adaptation", seed, recipe)
    rehearsal = Rehearsal(checkpoints.folder / "rendered", effort, device)
    fine_tune(model, samples, rehearsal, checkpoints, steps)
    # The file is what is validated, rounding included.
    save(model, checkpoints.folder, {})
    folders["after"] = str(checkpoints.folder)
    dbns["after"] = DepthDbn(replace(settings, weights=folders["after"]))
    errors, judged = held_back_errors(segments[split:], settings, dbns)
    scores = {name: Scores(errors[name], rehearsal.error(folder)) for name, folder in folders.items()}
    objections = (objection(scores["after"], other) for name, other in scores.items() if name != "after")
    means = {name: each.means for name, each in scores.items()}
    outcome = Outcome(len(samples), judged, means, next(filter(None, objections), ""))
    if not outcome.objection:
        if "already there" in dbns and Path(settings.weights).resolve() == out.resolve():  # they are an input
            set_aside(out, [f"{MODEL}.safetensors"])
        save(model, out, {"seed": seed, "device": device, "steps": steps, "adapted": vars(outcome)})
    return outcome


def _fingerprint(samples: Sequence[Sample], segments: Sequence[Segment]) -> int:
    """Changes with the recording, the settings and the starting weights, so that only the same run resumes."""
    labels = (each.label for segment in segments for each in segment.frames if each.label is not None)
    arrays = (*labels, *(sample.before.tuning.numpy() for sample in samples))
    return crc32(np.array([crc32(array.tobytes()) for array in arrays]).tobytes())
