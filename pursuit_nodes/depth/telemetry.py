"""What comes with a frame into the first stage."""

from typing import NamedTuple

import numpy as np


class Telemetry(NamedTuple):
    """The arguments of `DepthEstimator.update`, already checked."""

    stamp: float
    pose: np.ndarray | None = None
    speed: float | None = None
    attitude: np.ndarray | None = None
