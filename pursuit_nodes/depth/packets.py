"""What the three stages of the `default` preset hand to one another."""

from dataclasses import dataclass

import numpy as np

from pursuit_nodes.geometry.camera import Camera


@dataclass(frozen=True)
class Viewpoint:
    """Where a frame was taken from, and what became of it.

    `pose` is 4x4, optical frame to world, chained from frame to frame so that stages may skip packets; it is None
    if unknown, and poses compare only within one `epoch`. `typical` is the scene's typical
    inverse depth in the pose's unit, which is metres if `metric`. `camera` is the depth map's pinhole, and `seen`
    marks its pixels that the lens covers (None: all). `reason` says why the frame gave no measurement.
    """

    camera: Camera
    pose: np.ndarray | None
    epoch: int
    metric: bool
    typical: float
    seen: np.ndarray | None
    reason: str


@dataclass(frozen=True)
class Energy:
    """`evidence` is uint8 (channels, rows, columns) and `peaks` float32 tunings (3, rows, columns), or both None."""

    stamp: float
    viewpoint: Viewpoint
    evidence: np.ndarray | None = None
    peaks: np.ndarray | None = None


@dataclass(frozen=True)
class RawDepth:
    """`beliefs` is float32 (6, h, w), in the order of `network.Beliefs`, or None if there was no energy."""

    stamp: float
    viewpoint: Viewpoint
    beliefs: np.ndarray | None = None
