"""What the two pursuit stages hand each other. Positions are frame pixels from the top-left corner."""

import math
from dataclasses import dataclass
from numbers import Real

import numpy as np

from pursuit_nodes.errors import InputError

Pair = tuple[float, float]

NOMINAL_PERIOD_S = 1 / 30
MIN_PERIOD_S = 1e-3
MAX_PERIOD_S = 1.0


@dataclass(frozen=True, eq=False)
class Fixation:
    """The gaze generator's feedback: the fixation point at `stamp`, and the retinal images there.

    It carries the images themselves, so the encoder keeps no frame and late feedback is still right.
    """

    stamp: float
    target: int  # counts the selections, so that a code made for an earlier target is ignored
    centre: Pair
    size: Pair
    velocity: Pair  # the target's own, without the camera's; pixels a second
    retina: np.ndarray  # (levels, 42, 42) uint8 zeros and ones, coarsest first


@dataclass(frozen=True, eq=False)
class MotionCode:
    """The motion encoder's output. Without a fixation it holds the frame alone."""

    stamp: float
    frame: np.ndarray
    target: int = 0  # the fixation's
    code: np.ndarray | None = None  # pooled hidden probabilities, h1 of eq. 9: (100,), or (2, 100) in `default`
    centre: Pair = (0.0, 0.0)  # where the retina lay for `code`, which describes the slip that is left
    step: Pair = (1.0, 1.0)  # frame pixels to a retinal pixel
    constancy: float = 0.0  # retinal constancy between now and the fixation, 0 to 1
    camera_shift: Pair = (0.0, 0.0)  # of the whole scene since the previous frame


def checked_stamp(stamp: float) -> float:
    if not (isinstance(stamp, Real) and math.isfinite(stamp)):
        raise InputError(f"a stamp must be a finite number of seconds, not {stamp!r}")
    return float(stamp)


def interval(earlier: float, later: float) -> float:
    """Seconds between two stamps; the nominal period where they repeat or run backward, and a second at most."""
    return min(later - earlier, MAX_PERIOD_S) if later - earlier >= MIN_PERIOD_S else NOMINAL_PERIOD_S


def pair(vector: np.ndarray) -> Pair:
    return float(vector[0]), float(vector[1])
