"""The first depth stage: frames in, motion energy out."""

import math
from collections.abc import Callable

import numpy as np

from pursuit_nodes.depth.paper.packets import BankEnergy
from pursuit_nodes.depth.plane_sweep.packets import Energy
from pursuit_nodes.depth.settings import EnergySettings
from pursuit_nodes.depth.telemetry import Telemetry
from pursuit_nodes.errors import InputError
from pursuit_nodes.frames import checked_frame
from pursuit_nodes.geometry.camera import Camera
from pursuit_nodes.geometry.poses import checked_rigid


class MotionEnergy:
    """The stage, in either preset.

    `camera` may be distorted, or only `assumed`; frames of another size are taken as the same view.
    """

    def __init__(self, camera: Camera, settings: EnergySettings, assumed: bool = False) -> None:
        # As in the other two stages, a process loads only the preset that it runs.
        if settings.preset == "paper":
            from pursuit_nodes.depth.paper.filters import FilterBankEnergy

            self._update: Callable[..., Energy | BankEnergy] = FilterBankEnergy(camera).update
        else:
            from pursuit_nodes.depth.plane_sweep.energy import SweptEnergy

            self._update = SweptEnergy(camera, settings.width, assumed).update

    def update(
        self,
        frame: np.ndarray,
        stamp: float,
        pose: np.ndarray | None = None,
        *,
        speed: float | None = None,
        attitude: np.ndarray | None = None,
    ) -> Energy | BankEnergy:
        """The arguments are those of `DepthEstimator.update`. A reading that is not finite counts as missing."""
        if not math.isfinite(stamp):
            raise InputError(f"a frame's stamp must be a finite number of seconds, not {stamp}")
        pose, attitude = checked_rigid(pose, "a pose", 4), checked_rigid(attitude, "an attitude", 3)
        speed = abs(speed) if speed is not None and math.isfinite(speed) else None
        return self._update(checked_frame(frame), Telemetry(float(stamp), pose, speed, attitude))
