"""Models judged on held-back stretches, by the maps that a user would get: after the MRF and fusion."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np
import torch
from tqdm import tqdm

from pursuit_nodes.depth.dbn import DepthDbn
from pursuit_nodes.depth.plane_sweep.fusion import FAR, UNKNOWN, Memory
from pursuit_nodes.depth.plane_sweep.packets import Viewpoint
from pursuit_nodes.depth.settings import DepthSettings
from pursuit_nodes.depth.smoother import MrfSmoother
from pursuit_nodes.errors import InputError
from pursuit_nodes.training.adaptation.lessons import energies_of, lessons_of
from pursuit_nodes.training.adaptation.stretches import Stretch
from pursuit_nodes.training.adaptation.witnesses import nearest_travel

# In typical depths: how far on the map is taken that a map should agree with.
HINDSIGHT = 0.3
# Shares of an error. A model can line pictures up a few per cent better and still be farther from the truth, as by
# thickening branches. So short of a clear gain its maps must also agree better with later ones, which it never learnt.
LEAST_GAIN, CLEAR_GAIN, AGREEMENT_GAIN = 0.002, 0.2, 0.05

Errors = Mapping[str, float]


def is_better(errors: Errors, rival: Errors) -> bool:
    def gains(measure: str, share: float) -> bool:
        return errors[measure] < (1 - share) * rival[measure]

    if "abs_rel" in errors:
        return gains("abs_rel", LEAST_GAIN)
    return gains("mismatch", CLEAR_GAIN) or (gains("mismatch", LEAST_GAIN) and gains("disagreement", AGREEMENT_GAIN))


def held_back_errors(
    stretches: Sequence[Stretch], settings: DepthSettings, dbns: Mapping[str, DepthDbn]
) -> tuple[dict[str, Errors], int]:
    """Each model's mean errors, on pixels that the first one chooses, and the number of frames judged."""
    found: dict[str, dict[str, list[float]]] = {name: defaultdict(list) for name in dbns}
    count = 0
    for stretch in tqdm(stretches, "held back", mininterval=1.0):
        energies = energies_of(stretch, settings.width)
        views = [energy.viewpoint for energy in energies]
        lessons = list(lessons_of(stretch, energies, next(iter(dbns.values()))))
        count += len(lessons)
        for name, dbn in dbns.items():
            smoother = MrfSmoother(settings)
            maps = [np.nan_to_num(1 / smoother.update(dbn.update(energy)).depth) for energy in energies]
            for now, teacher in ((lesson.number, lesson.teacher) for lesson in lessons):
                error = teacher.mismatch(torch.from_numpy(maps[now] / views[now].typical)).mean().item()
                found[name]["abs_rel" if stretch.labelled else "mismatch"].append(error)
                if not stretch.labelled:
                    found[name]["disagreement"].append(disagreement(now, views, maps))
    if not count:
        raise InputError("the last quarter of the recording, which is held back, has no parallax to judge by")
    return {name: {key: float(np.mean(values)) for key, values in found[name].items()} for name in dbns}, count


def disagreement(now: int, views: Sequence[Viewpoint], maps: Sequence[np.ndarray]) -> float:
    """The mean relative difference between a map of inverse depth and a later one carried back to its viewpoint."""
    later, _ = nearest_travel(views, now, range(now + 1, len(views)), HINDSIGHT)
    view, present, zeros = views[now], maps[now], np.zeros_like(maps[now])
    carried, error, _ = Memory(0, views[later], np.stack([maps[later], zeros, zeros])).seen_from(view, 0, present)
    apart = (np.abs(carried - present) / (np.maximum(carried, present) + FAR * view.typical))[error < UNKNOWN]
    return float(apart.mean()) if apart.size else 1.0
