"""What the three stages of the `default` preset hand to one another."""

from dataclasses import dataclass

import numpy as np

from pursuit_nodes.depth.plane_sweep.tunings import nearness_of
from pursuit_nodes.depth.retina import PIXELS_PER_CELL
from pursuit_nodes.geometry.camera import Camera
from pursuit_nodes.geometry.flow import flow_along, flow_lines

# What `evidence.py` says of each cell: bytes for the DBN to read, and candidate tunings for it to vote on.
CHANNELS, PEAKS = 71, 4


@dataclass(frozen=True)
class Viewpoint:
    """Where a frame was taken from, and what became of it.

    `camera` is the depth map's pinhole, and `seen` marks its pixels that the lens covers (None: all). `pose` is 4x4,
    optical frame to world, and a prediction if the frame was damaged; poses compare only within one `epoch`.
    `typical` is the scene's typical inverse depth in the pose's unit, which is metres if `metric`. `doubt` is as in
    `doubt.py`. `reason` says why the frame gave no measurement.
    """

    camera: Camera
    seen: np.ndarray | None
    pose: np.ndarray
    epoch: int
    metric: bool
    typical: float
    doubt: float
    reason: str


@dataclass(frozen=True)
class Energy:
    """`evidence` is uint8 (CHANNELS, rows, columns) and `peaks` float32 tunings (PEAKS, rows, columns).

    `step` is 4x4, from this optical frame to the last one. All three are None if the frame gave no measurement.
    """

    stamp: float
    viewpoint: Viewpoint
    evidence: np.ndarray | None = None
    peaks: np.ndarray | None = None
    step: np.ndarray | None = None

    def image_motion(self) -> np.ndarray:
        """The strongest tuning's velocity, float32 (rows, columns, 2): x and y in cells a frame. Zero if none."""
        view = self.viewpoint
        rows, columns = view.camera.height // PIXELS_PER_CELL, view.camera.width // PIXELS_PER_CELL
        if self.peaks is None or self.step is None:
            return np.zeros((rows, columns, 2), np.float32)
        lines = flow_lines(view.camera.resized(columns, rows), self.step, view.typical)
        return -np.dstack(list(flow_along(lines, nearness_of(self.peaks[0]))))


@dataclass(frozen=True)
class RawDepth:
    """`beliefs` is float32 (6, h, w), in the order of `network.Beliefs`, or None if there was no energy."""

    stamp: float
    viewpoint: Viewpoint
    beliefs: np.ndarray | None = None
