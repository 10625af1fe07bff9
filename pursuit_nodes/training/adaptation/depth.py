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
from pursuit_nodes.training.adaptation.fine_tuning import fine_tune
from pursuit_nodes.training.adaptation.samples import Sample, energies_of, samples_of
from pursuit_nodes.training.adaptation.segments import Segment, choose_segments
from pursuit_nodes.training.adaptation.validation import Errors, held_back_errors, is_better
from pursuit_nodes.training.checkpoints import Checkpoints
from pursuit_nodes.training.context_dbn.model import TorchDbn
from pursuit_nodes.training.context_dbn.train import save
from pursuit_nodes.weights import load_weights

MAX_SEGMENTS = 32
HELD_BACK_SHARE = 0.25
ADAPTATION_STEPS = 1000


@dataclass(frozen=True)
class Outcome:
    """`errors` are the held-back ones `before` and `after`, and those of any model `already there` in the output."""

    learnt_frames: int
    held_back_frames: int
    errors: dict[str, Errors]

    @property
    def better(self) -> bool:
        return all(is_better(self.errors["after"], other) for name, other in self.errors.items() if name != "after")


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
    segments = choose_segments(frames, settings.width, MAX_SEGMENTS, seed)
    split = len(segments) - math.ceil(HELD_BACK_SHARE * len(segments))
    samples: list[Sample] = []
    for segment in tqdm(segments[:split], "samples", mininterval=1.0):
        samples += samples_of(segment, energies_of(segment, settings.width), dbns["before"])
    if not samples:
        raise InputError("no frame to learn from has parallax: the camera must travel, not only turn")

    steps = max(2, round(ADAPTATION_STEPS * effort))
    checkpoints = Checkpoints(out / "checkpoints" / "adaptation", seed, {"samples": _fingerprint(samples, segments)})
    fine_tune(model, samples, checkpoints, steps)
    # The file is what is validated, rounding included.
    save(model, checkpoints.folder, {})
    dbns["after"] = DepthDbn(replace(settings, weights=str(checkpoints.folder)))
    errors, judged = held_back_errors(segments[split:], settings, dbns)
    outcome = Outcome(len(samples), judged, errors)
    if outcome.better:
        if "already there" in dbns and Path(settings.weights).resolve() == out.resolve():  # they are an input
            set_aside(out, [f"{MODEL}.safetensors"])
        save(model, out, {"seed": seed, "device": device, "steps": steps, "adapted": vars(outcome)})
    return outcome


def _fingerprint(samples: Sequence[Sample], segments: Sequence[Segment]) -> int:
    """Changes with the recording, the settings and the starting weights, so that only the same run resumes."""
    labels = (each.label for segment in segments for each in segment.frames if each.label is not None)
    arrays = (*labels, *(sample.before.tuning.numpy() for sample in samples))
    return crc32(np.array([crc32(array.tobytes()) for array in arrays]).tobytes())
