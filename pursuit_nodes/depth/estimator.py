"""Depth from one moving camera, for use without ROS."""

from dataclasses import fields, replace
from functools import cache
from typing import Any

import numpy as np

from pursuit_nodes.depth.depth_map import DepthMap
from pursuit_nodes.depth.pipeline import DepthPipeline
from pursuit_nodes.depth.settings import DepthSettings
from pursuit_nodes.depth.warm_up import warm_up_motion_energy, warm_up_smoother
from pursuit_nodes.geometry.camera import Camera
from pursuit_nodes.geometry.frame_info import OPTICAL_FRAME, FrameInfo, Header
from pursuit_nodes.geometry.navigation import NO_NAVIGATION
from pursuit_nodes.settings import check_names


class DepthEstimator:
    """`camera` may be distorted; the maps are not. `settings` are the fields of `DepthSettings`."""

    def __init__(self, camera: Camera, preset: str = "default", **settings: Any) -> None:
        check_names(settings, (entry.name for entry in fields(DepthSettings)))
        self.settings = DepthSettings(preset=preset, **settings)
        self._camera, self._pipeline = camera, DepthPipeline(self.settings, self.settings, self.settings)
        if preset == "default":
            _warm_up()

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
        info = FrameInfo(Header(0, OPTICAL_FRAME), stamp, stamp, self._camera)
        energy = self._pipeline.measure(frame, info, replace(NO_NAVIGATION, pose=pose, speed=speed, attitude=attitude))
        return self._pipeline.estimate(energy).content


@cache
def _warm_up() -> None:
    """Some kernels are first needed when something comes near, which is no time to compile them."""
    warm_up_motion_energy(DepthSettings())
    warm_up_smoother(DepthSettings())
