"""The tunings of the motion energy: one for each inverse depth along a pixel's flow line."""

import math
from types import ModuleType
from typing import Any

import numpy as np

TUNING_COUNT = 32
# Tunings lie evenly in inverse depth for far things and evenly in its logarithm for near ones.
LOG_GROWTH = 0.115
# The tunings before this one are for things that recede, as nothing that stands still can.
INFINITY_TUNING = 2
SCENE_TUNING = 16

KNEE_INVERSE_DEPTH = 1 / math.expm1(LOG_GROWTH * (SCENE_TUNING - INFINITY_TUNING))


def inverse_depth_of(tuning: Any, library: ModuleType = np) -> Any:
    """Inverse depth, in units of the scene's, of (fractional) tunings. `library` may be torch."""
    return KNEE_INVERSE_DEPTH * (library.exp(LOG_GROWTH * (tuning - INFINITY_TUNING)) - 1)


def tuning_of(inverse_depth: Any, library: ModuleType = np) -> Any:
    """The inverse of `inverse_depth_of`."""
    return INFINITY_TUNING + library.log1p(inverse_depth / KNEE_INVERSE_DEPTH) / LOG_GROWTH
