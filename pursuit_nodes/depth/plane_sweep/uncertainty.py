"""The depth error to expect from errors in the camera's estimated motion. No match shows it: a wrong motion fits too.

Each uncertainty is of inverse depth, in units of the scene's.
"""

import math

import numpy as np

from pursuit_nodes.depth.plane_sweep.keyframes import Baseline
from pursuit_nodes.depth.plane_sweep.tunings import inverse_depth_of
from pursuit_nodes.geometry.quantile import quantile

CALIBRATION_ERROR_SHARE = 0.008  # of a turn, which passes for parallax through a calibration that is a little off
FOCAL_ERROR_SHARE = 0.1  # of the focal length's error, which a refined turn does not absorb
ROLLING_SHUTTER_S = 0.005  # by which a row of the picture may be older than its stamp
VISUAL_TURN_ERROR_SHARE = 0.03  # of a turn that is estimated from the pictures alone, in a scene whose relief is one
HIDDEN_TURN_RATIO = 0.5  # the turn, over the parallax, that may have been taken for a slide even where none was seen
STILL_INVERSE_DEPTH = 0.1  # under it a cell stands still in the picture
MAX_STILL_SHARE = 0.5  # of the textured cells; beyond it the rest seem to move by themselves
TEXTURED_LEVELS = 3.0  # of local contrast


def rotation_uncertainty(baseline: Baseline, turn_rate: float, focal_error: float) -> float:
    """From turning while moving. `turn_rate` is in pixels a second, and `focal_error` is relative."""
    share = math.hypot(CALIBRATION_ERROR_SHARE, FOCAL_ERROR_SHARE * focal_error)
    return (share * baseline.turn + ROLLING_SHUTTER_S * turn_rate) / baseline.parallax


def vision_only_uncertainty(baseline: Baseline, peak: np.ndarray, contrast: np.ndarray) -> float:
    """From having neither pose nor attitude. `peak` (tunings) and `contrast` are of the same cells.

    Sliding past a flat scene looks like turning, and traffic before a still camera looks like its own motion.
    """
    inverse_depth = inverse_depth_of(peak[contrast > TEXTURED_LEVELS])
    if not inverse_depth.size:
        return 0.0
    relief = quantile(inverse_depth, 0.75) - quantile(inverse_depth, 0.25)
    turn_error = VISUAL_TURN_ERROR_SHARE * math.hypot(baseline.turn / baseline.parallax, HIDDEN_TURN_RATIO)
    still_share = np.mean(inverse_depth < STILL_INVERSE_DEPTH)
    return math.hypot(turn_error / (relief + 0.02), max(still_share - MAX_STILL_SHARE, 0))
