"""Models scored on held-back segments, by the maps that a user would get: after the MRF and fusion."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np
import torch
from tqdm import tqdm

from pursuit_nodes.depth.dbn import DepthDbn
from pursuit_nodes.depth.plane_sweep.fusion import INNOVATION_FLOOR_SHARE, UNKNOWN_ERROR, FusedMap
from pursuit_nodes.depth.plane_sweep.packets import Viewpoint
from pursuit_nodes.depth.settings import DepthSettings
from pursuit_nodes.depth.smoother import MrfSmoother
from pursuit_nodes.errors import InputError
from pursuit_nodes.training.adaptation.photometric import frame_at_distance
from pursuit_nodes.training.adaptation.samples import energies_of, samples_of
from pursuit_nodes.training.adaptation.segments import Segment
from pursuit_nodes.training.adaptation.verdict import MIN_BATCH_FRAMES, batch_means

CONSISTENCY_SCENE_DEPTHS = 0.3  # how far on the later map is taken that a map should agree with


def held_back_errors(
    segments: Sequence[Segment], settings: DepthSettings, dbns: Mapping[str, DepthDbn]
) -> tuple[dict[str, dict[str, np.ndarray]], int]:
    """Each model's `batch_means` of each measure, on pixels that the first one chooses; and the frames scored."""
    found: dict[tuple[str, str], dict[tuple[int, int], list[float]]] = defaultdict(lambda: defaultdict(list))
    count = 0
    for index, segment in enumerate(tqdm(segments, "held back", mininterval=1.0)):
        energies = energies_of(segment, settings.width)
        views = [energy.viewpoint for energy in energies]
        samples = list(samples_of(segment, energies, next(iter(dbns.values()))))
        count += len(samples)
        for name, dbn in dbns.items():
            smoother = MrfSmoother(settings)
            maps = [np.nan_to_num(1 / smoother.update(dbn.update(energy)).depth) for energy in energies]
            for now, supervision in ((sample.number, sample.supervision) for sample in samples):
                error = supervision.mismatch(torch.from_numpy(maps[now] / views[now].scene_inverse_depth)).mean().item()
                run = index, now // MIN_BATCH_FRAMES
                found[name, "abs_rel" if segment.labelled else "mismatch"][run].append(error)
                if not segment.labelled:
                    found[name, "disagreement"][run].append(disagreement(now, views, maps))
    if not count:
        raise InputError("the last quarter of the recording, which is held back, has no parallax to judge by")
    errors: dict[str, dict[str, np.ndarray]] = defaultdict(dict)
    for (name, measure), runs in found.items():
        errors[name][measure] = batch_means(list(runs.values()))
    return errors, count


def disagreement(now: int, views: Sequence[Viewpoint], maps: Sequence[np.ndarray]) -> float:
    """The mean relative difference between a map of inverse depth and a later one warped back to its viewpoint."""
    later, _ = frame_at_distance(views, now, range(now + 1, len(views)), CONSISTENCY_SCENE_DEPTHS)
    view, present, zeros = views[now], maps[now], np.zeros_like(maps[now])
    warped, error, _ = FusedMap(0, views[later], np.stack([maps[later], zeros, zeros])).seen_from(view, 0, present)
    floor = INNOVATION_FLOOR_SHARE * view.scene_inverse_depth
    apart = (np.abs(warped - present) / (np.maximum(warped, present) + floor))[error < UNKNOWN_ERROR]
    return float(apart.mean()) if apart.size else 1.0
