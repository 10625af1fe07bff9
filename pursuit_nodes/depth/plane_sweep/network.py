"""The DBN's outputs, read in the same way in training (torch) and inference (NumPy).

Its layers are defined in `training/context_dbn/model.py`.
"""

from collections.abc import Callable
from types import ModuleType
from typing import Any, NamedTuple

from pursuit_nodes.depth.plane_sweep.packets import PEAKS
from pursuit_nodes.depth.plane_sweep.tunings import SCENE_TUNING

MODEL = "depth_default"
# Each of a cell's 2x2 pixels gets a regressed tuning, a correction, the other five fields of `Prediction`,
# and a mixing weight for that tuning and for each peak.
OUTPUTS = 8 + PEAKS


class Prediction(NamedTuple):
    """The DBN's outputs for each pixel of the depth map."""

    tuning: Any  # fractional; `tunings.inverse_depth_of` makes it inverse depth
    error: Any  # the relative error to expect after the MRF
    sky: Any  # probability
    data_weight: Any  # this is the MRF's; `right` and `below` are its smoothness weights
    right: Any
    below: Any


def read_out(logits: Any, peaks: Any, library: ModuleType, exp: Callable[[Any], Any] | None = None) -> Prediction:
    """The last layer's logits (n, 4 * OUTPUTS, rows, columns) and the peaks (n, PEAKS, rows, columns) to maps.

    Each map is (n, 2 * rows, 2 * columns). `library` is NumPy or torch, as the arrays are; `exp` stands in for its own.
    """
    count, _, rows, columns = logits.shape
    logits = logits.reshape(count, OUTPUTS, 4, rows, columns)
    regressed, correction = logits[:, 0], logits[:, 1]
    positive = (exp or library.exp)(logits[:, 2:].clip(-12, 12))
    error, odds, data_weight, right, below, own_weight = (positive[:, output] for output in range(6))
    weights = positive[:, 6:]
    mixed = (weights * peaks[:, :, None]).sum(1) + own_weight * (SCENE_TUNING + 4 * regressed)
    tuning = mixed / (weights.sum(1) + own_weight) + 0.5 * correction

    def unfolded(blocks: Any) -> Any:
        pixels = library.empty_like(blocks).reshape(count, 2 * rows, 2 * columns)
        for block in range(4):
            pixels[:, block // 2 :: 2, block % 2 :: 2] = blocks[:, block]
        return pixels

    return Prediction(*map(unfolded, (tuning, 0.1 * error, odds / (odds + 10), data_weight, right, below)))
