"""How far the camera's estimated motion may mislead the whole sweep. No match can show this: a wrong motion fits too.

Each doubt is an expected error of nearness, which is inverse depth in units of the typical one.
"""

import math

import numpy as np

from pursuit_nodes.depth.plane_sweep.history import Baseline
from pursuit_nodes.depth.plane_sweep.tunings import nearness_of
from pursuit_nodes.geometry.quantile import quantile

# The share of a turn that passes for parallax, through a calibration that is a little off.
LENS_SLIP = 0.008
# Seconds by which a row of the picture may be older than its stamp says.
SHUTTER_SLIP = 0.005
# The same share as LENS_SLIP, for a turn that only the pictures tell of, in a scene whose relief is one.
TURN_SLIP = 0.03
# The turn, over the parallax, that may have been taken for a slide even where no turn was seen.
HIDDEN_TURN = 0.5
# Under this nearness a cell stands still in the picture.
STILL = 0.1
# The share of the textured cells that may stand still before the rest seem to move by themselves.
MOST_STILL = 0.5
# Grey levels of local contrast.
TEXTURED = 3.0


def turning_doubt(baseline: Baseline, turn_rate: float) -> float:
    """From turning while moving. `turn_rate` is in pixels a second."""
    return (LENS_SLIP * baseline.turn + SHUTTER_SLIP * turn_rate) / baseline.parallax


def unaided_doubt(baseline: Baseline, peak: np.ndarray, contrast: np.ndarray) -> float:
    """From having only the pictures to go by. `peak` (tunings) and `contrast` are of the same cells.

    Sliding past a flat scene looks like turning, and traffic before a still camera looks like its own motion.
    """
    nearness = nearness_of(peak[contrast > TEXTURED])
    if not nearness.size:
        return 0.0
    relief = quantile(nearness, 0.75) - quantile(nearness, 0.25)
    flatness = TURN_SLIP * math.hypot(baseline.turn / baseline.parallax, HIDDEN_TURN) / (relief + 0.02)
    return math.hypot(flatness, max(np.mean(nearness < STILL) - MOST_STILL, 0))
