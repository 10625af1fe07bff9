"""What the thesis's stages hand to each other. Each describes the centre frame of a clip, and has its stamp."""

from dataclasses import dataclass

import numpy as np

from pursuit_nodes.depth.paper.motion_model import C2_CELL_PX, VELOCITY_COUNT, tuned_velocities
from pursuit_nodes.geometry.camera import Camera


@dataclass(frozen=True)
class ClipInfo:
    """How a clip was flown and seen.

    `camera` is the pinhole of the grid of C2 cells; `seen` marks the cells that the lens covers, and is None if it
    covers all. `step` is the metres flown a frame, None if unknown. `reason` says why the depth is missing or
    cannot be trusted, and is empty when all is well.
    """

    camera: Camera
    seen: np.ndarray | None = None
    step: float | None = None
    reason: str = ""


@dataclass(frozen=True)
class BankEnergy:
    """`c2` is float16 (speeds, directions, h, w), or None when there is nothing to read."""

    stamp: float
    clip: ClipInfo
    c2: np.ndarray | None = None

    def image_motion(self) -> np.ndarray:
        """The strongest tuning's velocity at each cell (Figure 3): float32 (h, w, 2), x and y, in cells a frame."""
        height, width = self.clip.camera.height, self.clip.camera.width
        if self.c2 is None:
            return np.zeros((height, width, 2), np.float32)
        strongest = self.c2.reshape(VELOCITY_COUNT, height, width).argmax(0)
        return (tuned_velocities()[strongest] / C2_CELL_PX).astype(np.float32)


@dataclass(frozen=True)
class DbnDepth:
    """Float32 (h, w) or None: the logarithm of depth in steps of one frame's flight, and its expected error."""

    stamp: float
    clip: ClipInfo
    log_depth: np.ndarray | None = None
    error: np.ndarray | None = None
