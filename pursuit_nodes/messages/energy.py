"""The first depth stage as a recording or a robot drives it, and its picture."""

from collections import deque
from dataclasses import dataclass
from typing import Any

import numpy as np

from pursuit_nodes.depth.motion_energy import MotionEnergy
from pursuit_nodes.depth.settings import DepthSettings
from pursuit_nodes.geometry.frame_info import FrameInfo
from pursuit_nodes.geometry.navigation import NavState
from pursuit_nodes.messages.output import Output
from pursuit_nodes.messages.pictures import motion_picture
from pursuit_nodes.messages.types import IMAGE, image_message

LONGEST_LAG = 32  # frames by which a preset may answer late


@dataclass(frozen=True)
class EnergyResult:
    """`info` and `nav` are those of the frame that `energy` describes, which the paper preset takes from the past.

    While it gathers its first frames it describes one of them again and again; `repeats` is then set.
    """

    info: FrameInfo
    nav: NavState
    energy: Any
    repeats: bool


class EnergyStep:
    """Starts afresh when the camera changes, and knows which frame each result describes."""

    def __init__(self, settings: DepthSettings) -> None:
        self._settings = settings
        self._recent: deque[tuple[FrameInfo, NavState]] = deque(maxlen=LONGEST_LAG)
        self._described: FrameInfo | None = None

    def update(self, frame: np.ndarray, info: FrameInfo, nav: NavState) -> EnergyResult:
        if not self._recent or info.camera != self._recent[-1][0].camera:
            self._stage = MotionEnergy(info.camera, self._settings)
        self._recent.append((info, nav))
        energy = self._stage.update(frame, info.stamp, nav.pose, speed=nav.speed, attitude=nav.attitude)
        info, nav = next((pair for pair in reversed(self._recent) if pair[0].stamp == energy.stamp), (info, nav))
        repeats, self._described = info is self._described, info
        return EnergyResult(info, nav, energy, repeats)


ENERGY_OUTPUTS: list[Output[EnergyResult]] = [
    Output(
        "motion/image",
        IMAGE,
        lambda result: image_message(result.info.header, motion_picture(result.energy.image_motion())),
        for_show=True,
    )
]
