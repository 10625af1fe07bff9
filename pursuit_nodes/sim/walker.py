"""A person who walks along a path, for a vehicle to follow."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from pursuit_nodes.geometry.poses import from_angles
from pursuit_nodes.sim import shapes, textures
from pursuit_nodes.sim.builder import Builder, Part
from pursuit_nodes.sim.paths import FlightPath
from pursuit_nodes.sim.scene import TARGET

HIP_HEIGHT_M = 0.88  # the middle of a person of 1.76 m
STRIDE_RAD, STRIDE_M = 0.35, 1.4
# From the hips: each ellipsoid's centre and radii in metres, and its BGR.
JACKET_BGR, TROUSERS_BGR = (0.1, 0.25, 1.0), (0.55, 0.25, 0.15)
TRUNK = (
    ((0, 0, 0.3), (0.15, 0.22, 0.38), JACKET_BGR),
    ((-0.17, 0, 0.36), (0.1, 0.15, 0.2), (0.1, 0.8, 0.95)),
    ((0, 0.25, 0.25), (0.06, 0.06, 0.33), JACKET_BGR),
    ((0, -0.25, 0.25), (0.06, 0.06, 0.33), JACKET_BGR),
    ((0.01, 0, 0.75), (0.1, 0.09, 0.12), (0.5, 0.62, 0.8)),
    ((-0.02, 0, 0.79), (0.1, 0.095, 0.09), (0.1, 0.15, 0.22)),
)
LEG = (((0, 0, -0.4), (0.1, 0.09, 0.47), TROUSERS_BGR), ((0.05, 0, -0.83), (0.14, 0.06, 0.05), (0.1, 0.1, 0.1)))


@dataclass(frozen=True)
class Walker:
    """`path` is that of the hips."""

    path: FlightPath

    def pose(self, t: float) -> np.ndarray:
        """4x4, the hips' frame to the world."""
        here = self.path.position(t)
        x, y, _ = self.path.position(t + 0.1) - here
        return from_angles(0, 0, math.atan2(y, x), here)

    def add_to(self, builder: Builder) -> None:
        cloth = builder.material(textures.mottled(builder.rng, (0.85, 0.85, 0.85), 0.15), 0.6)
        limbs = (TRUNK, self.pose), (LEG, partial(self._leg_pose, 1)), (LEG, partial(self._leg_pose, -1))
        for ellipsoids, pose in limbs:
            centres, radii, tints = map(np.array, zip(*ellipsoids, strict=True))
            builder.add_mover([Part(shapes.ellipsoids(centres, radii, 8), cloth, tints[:, None])], pose, TARGET)

    def _leg_pose(self, side: int, t: float) -> np.ndarray:
        swing = side * STRIDE_RAD * math.sin(math.tau * self.path.speed * t / STRIDE_M)
        return self.pose(t) @ from_angles(0, swing, 0, (0, 0.1 * side, 0))
