"""From where the target is in the picture to how fast the gaze should turn."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pursuit_nodes.geometry.camera import Camera
from pursuit_nodes.pursuit.gaze import Gaze
from pursuit_nodes.settings import Settings, setting


@dataclass(frozen=True)
class FollowerSettings(Settings):
    max_speed: float = setting(2.0, "Speed limit of each joint, rad/s.", 0.01, 50)
    max_acceleration: float = setting(20.0, "Acceleration limit of each joint, rad/s^2.", 0.01, 1000)


class GazeRate(NamedTuple):
    """rad/s in REP 103 signs: +pan (angular.z) turns left, +tilt (angular.y) looks down."""

    pan_rate: float = 0.0
    tilt_rate: float = 0.0


class Follower:
    def __init__(self, settings: FollowerSettings | None = None) -> None:
        self.settings = settings or FollowerSettings()
        self.delay = 0.0
        self.predicting = False

    def observe_head(self, stamp: float, pan: float, tilt: float) -> None:
        """A joint state, in REP 103 signs."""

    def observe_command(self, stamp: float, pan: float, tilt: float) -> None:
        """Where the commander has told the head to be, in REP 103 signs."""

    def update(self, gaze: Gaze, camera: Camera, now: float) -> GazeRate:
        if gaze.box is None:
            return GazeRate()
        x, y, w, h = gaze.box
        centre = np.array([x + w / 2 - 0.5, y + h / 2 - 0.5])
        here, soon = np.arctan(camera.rays(np.array([centre, centre + 0.01 * np.array(gaze.velocity)]))[:, :2])
        rate = np.clip(2 * here + 0.5 * (soon - here) / 0.01, -self.settings.max_speed, self.settings.max_speed)
        return GazeRate(-float(rate[0]), float(rate[1]))
