"""Babbling on the simulated head, wired as the nodes wire it, on a mount whose signs and gain it is not told."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import cast

import numpy as np

from pursuit_nodes.control.babbling.babbler import Babbler
from pursuit_nodes.control.commander import Commander
from pursuit_nodes.geometry.camera import Camera
from pursuit_nodes.sim.head import SimulatedHead
from rigs.loop import CommandedHead
from rigs.motions import STEP_S, TIMES_S, Motion
from rigs.rig import Controller, Rig, Trace

WAKING_S = 0.5  # for the commander to wake


@dataclass
class Mounted:
    """A `Controller` behind a driver whose angles, times `scales`, are the true ones.

    A head that hangs upside down under an upright picture has both scales negative.
    """

    controller: Controller
    scales: tuple[float, float]

    def on_frame(self, head: SimulatedHead, now: float, stamp: float, rotation: np.ndarray, exposed: float) -> None:
        self._head = head
        self.controller.on_frame(cast(SimulatedHead, self), now, stamp, rotation, exposed)

    def on_joints(self, now: float, pan: float, tilt: float) -> None:
        self.controller.on_joints(now, pan / self.scales[0], tilt / self.scales[1])

    def on_timer(self, head: SimulatedHead, now: float) -> None:
        self._head = head
        self.controller.on_timer(cast(SimulatedHead, self), now)

    def command_position(self, now: float, pan: float, tilt: float) -> None:
        self._head.command_position(now, pan * self.scales[0], tilt * self.scales[1])

    def command_velocity(self, now: float, pan_rate: float, tilt_rate: float) -> None:
        self._head.command_velocity(now, pan_rate * self.scales[0], tilt_rate * self.scales[1])


@dataclass
class BabblingLoop(CommandedHead):
    """A `Controller`. `film` gives the frame that the camera takes at a rotation."""

    steering: Babbler
    film: Callable[[np.ndarray], np.ndarray]
    camera: Camera
    commander: Commander = field(default_factory=Commander)

    def on_frame(self, head: SimulatedHead, now: float, stamp: float, rotation: np.ndarray, exposed: float) -> None:
        self.commander.observe_rate(now, *self.steering.update(self.film(rotation), stamp, self.camera, now))
        self.on_timer(head, now)

    def run(self, rig: Rig, scales: tuple[float, float], start: tuple[float, float] = (0.0, 0.0)) -> Trace:
        """Until the babbler is done, with the head looking near `start` (pan, tilt)."""
        seconds = self.steering.seconds + WAKING_S
        return rig.run(
            Motion(np.tile(start, (len(TIMES_S) + round(seconds / STEP_S), 1))), Mounted(self, scales), seconds
        )
