"""The tunings of the motion energy: one for each inverse depth, along the flow lines that the camera's motion gives."""

import math
from types import ModuleType
from typing import Any

import numpy as np

from pursuit_nodes.geometry.camera import Camera

TUNINGS = 32
# Tunings lie evenly in inverse depth for far things and evenly in its logarithm for near ones.
GROWTH = 0.115
# The tunings before this one are for things that recede, as nothing that stands still can.
AT_INFINITY = 2
TYPICAL_TUNING = 16

KNEE = 1 / math.expm1(GROWTH * (TYPICAL_TUNING - AT_INFINITY))


def nearness_of(tuning: np.ndarray) -> np.ndarray:
    """Inverse depth, in units of the scene's typical one, of (fractional) tunings."""
    return KNEE * (np.exp(GROWTH * (tuning - AT_INFINITY)) - 1)


def tuning_of(nearness: Any, library: ModuleType = np) -> Any:
    """The inverse of `nearness_of`. `library` is NumPy or torch, as the array is."""
    return AT_INFINITY + library.log1p(nearness / KNEE) / GROWTH


def flow_lines(camera: Camera, step: np.ndarray, typical: float) -> np.ndarray:
    """3x4 float32: takes (x, y, 1, nearness) of a pixel to its homogeneous place in an earlier frame.

    `step` is 4x4, from the present optical frame to the earlier one; `typical` is the inverse depth of nearness 1.
    """
    unproject = np.array(
        [
            [1 / camera.fx, 0, -camera.cx / camera.fx, 0],
            [0, 1 / camera.fy, -camera.cy / camera.fy, 0],
            [0, 0, 1, 0],
            [0, 0, 0, typical],
        ]
    )
    return (camera.matrix @ step[:3] @ unproject).astype(np.float32)
