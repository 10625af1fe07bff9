"""Training samples from segments run through the real stages: what the DBN reads, and what supervises it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import torch

from pursuit_nodes.depth.dbn import DepthDbn
from pursuit_nodes.depth.plane_sweep.energy import SweptEnergy
from pursuit_nodes.depth.plane_sweep.network import Prediction
from pursuit_nodes.depth.plane_sweep.packets import Energy, RawDepth
from pursuit_nodes.sim.scene import THIN
from pursuit_nodes.training.adaptation.photometric import SourceViews, choose_source_views, texture
from pursuit_nodes.training.adaptation.segments import Segment
from pursuit_nodes.training.context_dbn.samples import MAX_INVERSE_DEPTH, unit_of

WARM_UP_FRAMES = 5  # at a segment's start, whose baselines are still short
SAMPLE_STRIDE_FRAMES = 2
THIN_DEPTH_RATIO = 1.25  # what stands out this much from its surround is a thin thing
THIN_KERNEL = np.ones((3, 3), np.uint8)


@dataclass(frozen=True)
class Truth:
    """(h, w) each: inverse depth over the scene's (0 for sky, NaN where unknown), and the loss's flags."""

    inverse_depth: torch.Tensor
    flags: torch.Tensor

    def mismatch(self, inverse_depth: torch.Tensor) -> torch.Tensor:
        """The relative error of depth, up to 1, of each known pixel that is not sky."""
        solid = self.inverse_depth > 0
        return (self.inverse_depth[solid].float() / inverse_depth[solid] - 1).abs().clamp(max=1)


@dataclass(frozen=True)
class Sample:
    """`number` counts within the segment. `before` is the starting model's prediction, as float16."""

    number: int
    evidence: torch.Tensor
    peaks: torch.Tensor
    before: Prediction
    supervision: Truth | SourceViews


def energies_of(segment: Segment, width: int) -> list[Energy]:
    stage = SweptEnergy(segment.camera, width, segment.assumed)
    return [stage.update(each.grey, each.telemetry) for each in segment.frames]


def samples_of(segment: Segment, energies: Sequence[Energy], dbn: DepthDbn) -> Iterator[Sample]:
    views = [energy.viewpoint for energy in energies]
    textures = [texture(view) for view in views]
    labelled = segment.labelled
    numbers = [n for n in range(WARM_UP_FRAMES, len(views)) if not labelled or segment.frames[n].label is not None]
    for number in numbers[:: SAMPLE_STRIDE_FRAMES if len(numbers) > len(views) / SAMPLE_STRIDE_FRAMES else 1]:
        energy, label = energies[number], segment.frames[number].label
        raw = dbn.update(energy)
        if not isinstance(raw, RawDepth) or raw.prediction is None:
            continue
        supervision = (
            choose_source_views(number, views, textures, raw.prediction[0])
            if label is None
            else _truth(label, energy, raw.prediction[0])
        )
        if supervision is not None:
            before = Prediction(*torch.from_numpy(raw.prediction).half())
            yield Sample(number, torch.as_tensor(energy.evidence), torch.as_tensor(energy.peaks), before, supervision)


def _truth(label: np.ndarray, energy: Energy, tuning: np.ndarray) -> Truth | None:
    inverse_depth = label.astype(np.float32) / energy.viewpoint.scene_inverse_depth
    solid = inverse_depth > 0
    if not solid.any():
        return None
    if not energy.viewpoint.metric:
        inverse_depth *= unit_of(tuning[solid], inverse_depth[solid])
    surround = cv2.morphologyEx(np.nan_to_num(inverse_depth, nan=MAX_INVERSE_DEPTH), cv2.MORPH_OPEN, THIN_KERNEL)
    flags = (THIN * (inverse_depth > THIN_DEPTH_RATIO * surround)).astype(np.uint8)
    return Truth(torch.from_numpy(np.minimum(inverse_depth, MAX_INVERSE_DEPTH)).half(), torch.from_numpy(flags))
