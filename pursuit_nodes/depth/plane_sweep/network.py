"""The DBN's outputs, read in the same way in training (torch) and inference (NumPy).

Its layers are defined in `training/context_dbn/model.py`.
"""

from types import ModuleType
from typing import Any, NamedTuple

from pursuit_nodes.depth.plane_sweep.packets import PEAKS
from pursuit_nodes.depth.plane_sweep.tunings import TYPICAL_TUNING

MODEL = "depth_default"
# Each of a cell's 2x2 pixels gets a guess of the DBN's own, a correction, the other five `Beliefs`,
# and a vote for that guess and for each peak.
OUTPUTS = 8 + PEAKS


class Beliefs(NamedTuple):
    """What the DBN says of each pixel of the depth map."""

    tuning: Any  # fractional; `tunings.nearness_of` makes it inverse depth
    error: Any  # the relative error to expect after the MRF
    sky: Any  # probability
    trust: Any  # this and the two bonds are the MRF's weights
    right: Any
    below: Any


def read_out(drives: Any, peaks: Any, library: ModuleType) -> Beliefs:
    """The last layer's drives (n, 4 * OUTPUTS, rows, columns) and the peaks (n, PEAKS, rows, columns) to maps.

    Each map is (n, 2 * rows, 2 * columns). `library` is NumPy or torch, as the arrays are.
    """
    count, _, rows, columns = drives.shape
    drives = drives.reshape(count, OUTPUTS, 4, rows, columns)
    guess, correction = drives[:, 0], drives[:, 1]
    positive = library.exp(drives[:, 2:].clip(-12, 12))
    error, odds, trust, right, below, own_vote = (positive[:, output] for output in range(6))
    votes = positive[:, 6:]
    voted = (votes * peaks[:, :, None]).sum(1) + own_vote * (TYPICAL_TUNING + 4 * guess)
    tuning = voted / (votes.sum(1) + own_vote) + 0.5 * correction

    def unfolded(blocks: Any) -> Any:
        pixels = library.empty_like(blocks).reshape(count, 2 * rows, 2 * columns)
        for block in range(4):
            pixels[:, block // 2 :: 2, block % 2 :: 2] = blocks[:, block]
        return pixels

    return Beliefs(*map(unfolded, (tuning, 0.1 * error, odds / (odds + 10), trust, right, below)))
