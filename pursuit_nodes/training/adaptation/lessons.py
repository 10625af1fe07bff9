"""Stretches run through the real stages, and made into lessons: what the DBN reads, and what to hold it to."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import torch

from pursuit_nodes.depth.dbn import DepthDbn
from pursuit_nodes.depth.plane_sweep.energy import SweptEnergy
from pursuit_nodes.depth.plane_sweep.network import Beliefs
from pursuit_nodes.depth.plane_sweep.packets import Energy, RawDepth
from pursuit_nodes.training.adaptation.stretches import Stretch
from pursuit_nodes.training.adaptation.witnesses import Witnesses, call_witnesses, texture
from pursuit_nodes.training.context_dbn.samples import NEAREST, THIN, unit_of

# Frames at a stretch's start whose baselines are still short, and the step between lessons.
WARM_UP, STRIDE = 5, 2
# What stands out this much from a surround of this size is a thin thing.
THIN_STEP, THIN_SURROUND = 1.25, np.ones((3, 3), np.uint8)


@dataclass(frozen=True)
class Truth:
    """(h, w) each: nearness (0 for sky, NaN where unknown) and the flags that the loss takes."""

    nearness: torch.Tensor
    flags: torch.Tensor

    def mismatch(self, nearness: torch.Tensor) -> torch.Tensor:
        """The relative error of depth, up to 1, of each known pixel that is not sky."""
        solid = self.nearness > 0
        return (self.nearness[solid].float() / nearness[solid] - 1).abs().clamp(max=1)


@dataclass(frozen=True)
class Lesson:
    """`number` counts within the stretch. `before` is what the starting model believed, as float16."""

    number: int
    evidence: torch.Tensor
    peaks: torch.Tensor
    before: Beliefs
    teacher: Truth | Witnesses


def energies_of(stretch: Stretch, width: int) -> list[Energy]:
    stage = SweptEnergy(stretch.camera, width)
    return [stage.update(m.grey, m.stamp, m.nav.pose, m.nav.speed, m.nav.attitude) for m in stretch.moments]


def lessons_of(stretch: Stretch, energies: Sequence[Energy], dbn: DepthDbn) -> Iterator[Lesson]:
    views = [energy.viewpoint for energy in energies]
    textures = [texture(moment.grey, view) for moment, view in zip(stretch.moments, views, strict=True)]
    labelled = stretch.labelled
    numbers = [n for n in range(WARM_UP, len(views)) if not labelled or stretch.moments[n].label is not None]
    for number in numbers[:: STRIDE if len(numbers) > len(views) / STRIDE else 1]:
        energy, label = energies[number], stretch.moments[number].label
        raw = dbn.update(energy)
        if not isinstance(raw, RawDepth) or raw.beliefs is None:
            continue
        teacher = (
            call_witnesses(number, views, textures, raw.beliefs[0], stretch.seen)
            if label is None
            else _truth(label, energy, raw.beliefs[0])
        )
        if teacher is not None:
            before = Beliefs(*torch.from_numpy(raw.beliefs).half())
            yield Lesson(number, torch.as_tensor(energy.evidence), torch.as_tensor(energy.peaks), before, teacher)


def _truth(label: np.ndarray, energy: Energy, tuning: np.ndarray) -> Truth | None:
    nearness = label.astype(np.float32) / energy.viewpoint.typical
    solid = nearness > 0
    if not solid.any():
        return None
    if not energy.viewpoint.metric:
        nearness *= unit_of(tuning[solid], nearness[solid])
    surround = cv2.morphologyEx(np.nan_to_num(nearness, nan=NEAREST), cv2.MORPH_OPEN, THIN_SURROUND)
    flags = (THIN * (nearness > THIN_STEP * surround)).astype(np.uint8)
    return Truth(torch.from_numpy(np.minimum(nearness, NEAREST)).half(), torch.from_numpy(flags))
