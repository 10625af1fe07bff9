"""Depth from one moving camera: the three stages in a row."""

from dataclasses import fields
from typing import Any

import numpy as np

from pursuit_nodes.depth.dbn import DepthDbn
from pursuit_nodes.depth.depth_map import DepthMap
from pursuit_nodes.depth.motion_energy import MotionEnergy
from pursuit_nodes.depth.settings import DepthSettings
from pursuit_nodes.depth.smoother import MrfSmoother
from pursuit_nodes.geometry.camera import Camera
from pursuit_nodes.settings import check_names


class DepthEstimator:
    """`camera` may be distorted; the maps are not. `settings` are the fields of `DepthSettings`."""

    def __init__(self, camera: Camera, preset: str = "default", **settings: Any) -> None:
        check_names(settings, (entry.name for entry in fields(DepthSettings)))
        self.settings = DepthSettings(preset=preset, **settings)
        self._motion_energy = MotionEnergy(camera, self.settings)
        self._dbn = DepthDbn(self.settings)
        self._smoother = MrfSmoother(self.settings)

    def update(
        self,
        frame: np.ndarray,
        stamp: float,
        pose: np.ndarray | None = None,
        *,
        speed: float | None = None,
        attitude: np.ndarray | None = None,
    ) -> DepthMap:
        """The depth of `frame` (uint8 BGR or grey), taken at `stamp` seconds.

        `pose` is 4x4, optical frame to world, in metres. Without it, `speed` (m/s along the path) gives the scale,
        and `attitude` (3x3, optical frame to any fixed frame) helps with the turns. With neither, depth is relative.
        """
        energy = self._motion_energy.update(frame, stamp, pose, speed=speed, attitude=attitude)
        raw = self._dbn.update(energy)
        return self._smoother.update(raw)
