"""A beach ball that weaves ahead of the camera, for the tracker to follow."""

import math
from dataclasses import dataclass

import numpy as np

from pursuit_nodes.geometry.poses import pan_tilt, rigid, turned
from pursuit_nodes.sim import shapes, textures
from pursuit_nodes.sim.builder import Builder, Part
from pursuit_nodes.sim.paths import FlightPath, Sway
from pursuit_nodes.sim.scene import TARGET

PANELS_BGR = np.array([(0.1, 0.1, 1), (1, 1, 1), (1, 0.35, 0.05), (0.05, 0.85, 1), (1, 1, 1), (0.05, 0.4, 1)])


@dataclass(frozen=True)
class Target:
    path: FlightPath
    distance: float  # metres from the camera
    radius: float
    weave: Sway  # pan and tilt from the path's steady heading, and the logarithm of the distance
    tumble: Sway  # a rotation vector

    def pose(self, t: float) -> np.ndarray:
        """4x4, the ball's frame to the world."""
        pan, tilt, farther = self.weave(t)
        heading = self.path.heading(t) + self.path.look[2]
        offset = pan_tilt(heading + pan, tilt)[:3, 0] * self.distance * math.exp(farther)
        return rigid(turned((0, 0, heading)) @ turned(self.tumble(t)), self.path.position(t) + offset)

    def add_to(self, builder: Builder) -> None:
        ball = shapes.ellipsoids(np.zeros((1, 3)), np.full((1, 3), self.radius), 36)
        # The poles face the camera, so that it sees every panel.
        x, y, z = ball.normals[0].T
        tints = PANELS_BGR[(np.arctan2(z, y) / math.tau % 1 * len(PANELS_BGR)).astype(int) % len(PANELS_BGR)]
        tints[np.abs(x) > 0.96] = 0.1
        skin = builder.material(textures.mottled(builder.rng, (0.9, 0.9, 0.9), 0.06), 4 * self.radius)
        builder.add_mover([Part(ball, skin, 1.25 * tints)], self.pose, TARGET)
