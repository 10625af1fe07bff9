"""The depth estimator's result for one frame."""

from dataclasses import dataclass

import numpy as np

from pursuit_nodes.geometry.camera import Camera
from pursuit_nodes.odometry.findings import NO_FINDINGS, Findings

CONFIDENT = 0.5


@dataclass(frozen=True)
class DepthMap:
    """`depth` is float32 (h, w) along the optical axis: NaN where unknown, +Inf for sky.

    It is in metres if `metric`, else in a unit of its own. `confidence` is float32 (h, w), 0 to 1; a pixel
    counts as confident from `CONFIDENT` up. `camera` is the pinhole that fits both. `stamp` is that of the frame
    described, in seconds. `reason` says in a few words why depth is missing or held, and is empty when all is well.
    `pose` is 4x4, optical frame to world, in the unit of `depth`, or None if it is unknown.
    """

    stamp: float
    depth: np.ndarray
    confidence: np.ndarray
    metric: bool
    camera: Camera
    reason: str = ""
    pose: np.ndarray | None = None
    findings: Findings = NO_FINDINGS
