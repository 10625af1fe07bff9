"""The depth estimator's result for one frame."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pursuit_nodes.geometry.camera import Camera
from pursuit_nodes.odometry.findings import NO_FINDINGS, Findings

CONFIDENT = 0.5
CONFIDENT_RELATIVE_ERROR = 0.09  # the expected error at which confidence is one half
MAX_MARGIN_SHARE = 0.15  # unless the scale is less certain than that
MAX_SCALE_ERROR = 0.5  # beyond it, as under a frozen picture, no range is known


def rounded(lengths: np.ndarray) -> np.ndarray:
    """Float32 cut to 12 bits, or 0.05 %. The other bits are noise, which no bag compresses."""
    return (lengths.view(np.uint32) & 0xFFFFF000).view(np.float32)


def confidence_of(error: np.ndarray) -> np.ndarray:
    """0 to 1, from the expected relative error."""
    return 1 / (1 + (error / CONFIDENT_RELATIVE_ERROR) ** 2)


@dataclass(frozen=True)
class DepthMap:
    """`depth` is float32 (h, w) along the optical axis: NaN where unknown, +Inf for sky.

    It is in metres if `metric`, else in a unit of its own. `confidence` is float32 (h, w), 0 to 1; a pixel
    counts as confident from `CONFIDENT` up. `camera` is the pinhole that fits both. `stamp` is that of the frame
    described, in seconds. `reason` says in a few words why depth is missing or held, and is empty when all is well.
    `pose` is 4x4, optical frame to world, in the unit of `depth`, or None if it is unknown.

    `surface` is `depth`, but nearer where an unsure pixel may belong to a thing that stands in front; None if it is
    the same.
    """

    stamp: float
    depth: np.ndarray
    confidence: np.ndarray
    metric: bool
    camera: Camera
    reason: str = ""
    pose: np.ndarray | None = None
    findings: Findings = NO_FINDINGS
    surface: np.ndarray | None = None

    @cached_property
    def error(self) -> np.ndarray:
        """The relative error to expect, at most 1."""
        return np.minimum(CONFIDENT_RELATIVE_ERROR * np.sqrt(1 / np.maximum(self.confidence, 1e-6) - 1), 1)

    @cached_property
    def obstacle_depth(self) -> np.ndarray:
        """The depth within which something probably stands: at the surface, or nearer by the expected error."""
        if (scale_error := self.findings.scale_error) > MAX_SCALE_ERROR:
            return np.full_like(self.depth, np.nan)
        nearer = self.depth * (1 - np.minimum(self.error, max(MAX_MARGIN_SHARE, scale_error)))
        return nearer if self.surface is None else np.minimum(nearer, self.surface)

    @cached_property
    def obstacle_surface(self) -> np.ndarray:
        """The surface, wherever `obstacle_depth` is known."""
        surface = self.depth if self.surface is None else self.surface
        return np.where(np.isnan(self.obstacle_depth), self.obstacle_depth, surface)
