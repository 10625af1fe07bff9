"""The first depth stage as a recording or a robot drives it, and its picture."""

from collections import deque
from dataclasses import dataclass
from typing import Any

import numpy as np

from pursuit_nodes.depth.motion_energy import MotionEnergy
from pursuit_nodes.depth.settings import DepthSettings
from pursuit_nodes.geometry.navigation import Fix
from pursuit_nodes.outputs.output import Output
from pursuit_nodes.outputs.pictures import motion_picture
from pursuit_nodes.recordings.camera_feed import Shot
from pursuit_nodes.recordings.cdr import IMAGE, image_message

LONGEST_LAG = 32  # frames by which a preset may answer late


@dataclass(frozen=True)
class EnergyResult:
    """`shot` and `fix` are those of the frame that `energy` describes, which the paper preset takes from the past.

    While it gathers its first frames it describes one of them again and again; `repeats` is then set.
    """

    shot: Shot
    fix: Fix
    energy: Any
    repeats: bool


class EnergyStep:
    """Starts afresh when the camera changes, and knows which frame each result describes."""

    def __init__(self, settings: DepthSettings) -> None:
        self._settings = settings
        self._recent: deque[tuple[Shot, Fix]] = deque(maxlen=LONGEST_LAG)
        self._described: Shot | None = None

    def update(self, frame: np.ndarray, shot: Shot, fix: Fix) -> EnergyResult:
        if not self._recent or shot.camera != self._recent[-1][0].camera:
            self._stage = MotionEnergy(shot.camera, self._settings)
        self._recent.append((shot, fix))
        energy = self._stage.update(frame, shot.stamp, fix.pose, speed=fix.speed, attitude=fix.attitude)
        shot, fix = next((pair for pair in reversed(self._recent) if pair[0].stamp == energy.stamp), (shot, fix))
        repeats, self._described = shot is self._described, shot
        return EnergyResult(shot, fix, energy, repeats)


ENERGY_OUTPUTS: list[Output[EnergyResult]] = [
    Output(
        "motion/image",
        IMAGE,
        lambda result: image_message(result.shot.header, motion_picture(result.energy.image_motion())),
        for_show=True,
    )
]
