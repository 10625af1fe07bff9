"""The tunings of the motion energy: one for each inverse depth along a pixel's flow line."""

import math
from types import ModuleType
from typing import Any

import numpy as np

TUNINGS = 32
# Tunings lie evenly in inverse depth for far things and evenly in its logarithm for near ones.
GROWTH = 0.115
# The tunings before this one are for things that recede, as nothing that stands still can.
AT_INFINITY = 2
TYPICAL_TUNING = 16

KNEE = 1 / math.expm1(GROWTH * (TYPICAL_TUNING - AT_INFINITY))


def nearness_of(tuning: Any, library: ModuleType = np) -> Any:
    """Inverse depth, in units of the scene's typical one, of (fractional) tunings. `library` may be torch."""
    return KNEE * (library.exp(GROWTH * (tuning - AT_INFINITY)) - 1)


def tuning_of(nearness: Any, library: ModuleType = np) -> Any:
    """The inverse of `nearness_of`."""
    return AT_INFINITY + library.log1p(nearness / KNEE) / GROWTH
