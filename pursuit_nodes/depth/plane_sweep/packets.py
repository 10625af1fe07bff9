"""What the three stages of the `default` preset hand to one another."""

import math
from dataclasses import dataclass, field, replace

import numpy as np

from pursuit_nodes.depth.plane_sweep.tunings import inverse_depth_of
from pursuit_nodes.depth.retina import MAP_CELL_PX
from pursuit_nodes.geometry.camera import Camera
from pursuit_nodes.geometry.flow import flow_along, flow_lines
from pursuit_nodes.geometry.poses import inverse
from pursuit_nodes.odometry.findings import NO_FINDINGS, Findings

CHANNELS = 71  # bytes a cell that `evidence.py` makes for the DBN
PEAKS = 4  # candidate tunings a cell, which the DBN mixes


@dataclass(frozen=True)
class Viewpoint:
    """Where a frame was taken from, and whether it gave a measurement.

    `camera` is the depth map's pinhole, and `seen` marks its pixels that the lens covers (None: all). `pose` is 4x4,
    optical frame to world, and a prediction if the frame was damaged; poses compare only within one `epoch`.
    `scene_inverse_depth` is as in `scene_scale.py`, in the pose's unit, which is metres if `metric`.
    `motion_uncertainty` is as in `uncertainty.py`. `reason` says why the frame gave no measurement.
    `world_pose` is the depth map's `pose`. `picture` is the frame as uint8 grey, in `camera`.
    """

    camera: Camera
    seen: np.ndarray | None
    pose: np.ndarray
    epoch: int
    metric: bool
    scene_inverse_depth: float
    motion_uncertainty: float = 0.0
    reason: str = ""
    world_pose: np.ndarray | None = None
    picture: np.ndarray = field(default_factory=lambda: np.empty((0, 0), np.uint8))
    findings: Findings = NO_FINDINGS

    def compares_with(self, other: "Viewpoint") -> bool:
        """Whether both are of one epoch and one camera, which may have zoomed."""
        unzoomed = replace(other.camera, fx=self.camera.fx, fy=self.camera.fy)
        return (self.epoch, self.camera) == (other.epoch, unzoomed)

    def distance_to(self, other: "Viewpoint") -> float:
        """In this view's scene depths."""
        return math.dist(other.pose[:3, 3], self.pose[:3, 3]) * self.scene_inverse_depth

    def lines_to(self, other: "Viewpoint") -> np.ndarray:
        """The `flow_lines` from this view's pixels to the other's, whose focal length may differ."""
        zoom = np.float32(other.camera.matrix @ np.linalg.inv(self.camera.matrix))
        return zoom @ flow_lines(self.camera, inverse(other.pose) @ self.pose)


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
        rows, columns = view.camera.height // MAP_CELL_PX, view.camera.width // MAP_CELL_PX
        if self.peaks is None or self.step is None:
            return np.zeros((rows, columns, 2), np.float32)
        lines = flow_lines(view.camera.resized(columns, rows), self.step, view.scene_inverse_depth)
        return -np.dstack(list(flow_along(lines, inverse_depth_of(self.peaks[0]))))


@dataclass(frozen=True)
class RawDepth:
    """`prediction` is float32 (6, h, w), in the order of `network.Prediction`; `peak` is the energy's first.

    Both are None if there was no energy.
    """

    stamp: float
    viewpoint: Viewpoint
    prediction: np.ndarray | None = None
    peak: np.ndarray | None = None
