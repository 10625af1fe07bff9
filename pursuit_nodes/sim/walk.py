"""An endless walk through a forest, and a drone that must find its own way behind the walker."""

import math

import numpy as np

from pursuit_nodes.frames import check_size
from pursuit_nodes.sim.builder import Builder, Route
from pursuit_nodes.sim.drone import SimulatedDrone
from pursuit_nodes.sim.flight import Flight, summer_flight
from pursuit_nodes.sim.forest import Woodland, build_forest, rolling_ground
from pursuit_nodes.sim.paths import FlightPath, Sway
from pursuit_nodes.sim.shapes import UP
from pursuit_nodes.sim.textures import Photos
from pursuit_nodes.sim.trees import Species
from pursuit_nodes.sim.walker import HIP_HEIGHT_M, Walker

SPEED_M_PER_S, LAP_S, BENDS_A_LAP, BEND_M = 1.1, 120.0, 11, 1.3
DEMO_SEED = 6  # a forest in which the straight way to the walker meets a tree
START_BEHIND_M = 5.0
WAY_CLEARANCE_M = 0.4
BEECH = Species(False, 13.0, 0.012, 0.45, 0.7, (0.27, 0.35, 0.43), (0.15, 0.42, 0.3))
BIRCH = Species(False, 11.0, 0.011, 0.5, 0.6, (0.55, 0.58, 0.6), (0.15, 0.45, 0.36))


def walk_flight(width: int = 320, height: int = 240, seed: int = DEMO_SEED) -> Flight:
    """Only the walker's own winding way is clear of trees, and the drone's start. `path` is the walker's."""
    check_size(width, height)
    rng = np.random.default_rng(seed)
    ground, steady = rolling_ground(rng), Sway(*np.zeros((3, 3, 1)))
    bends = Sway(np.array([[0], [BEND_M], [0]]), np.full((3, 1), BENDS_A_LAP / LAP_S), np.full((3, 1), math.pi / 2))
    curvature = math.tau / (SPEED_M_PER_S * LAP_S)
    path = FlightPath(ground, HIP_HEIGHT_M, SPEED_M_PER_S, curvature, bends, (0.0, 0.0, 0.0), steady, steady)
    times = np.arange(0, LAP_S, 0.25)
    way = np.array([path.position(t) for t in times])
    start = way[0] - np.outer(np.linspace(0, START_BEHIND_M + 0.5, 20), (1, 0, 0))
    nowhere = way + 100 * UP  # the camera has no set way, so no mover can be in it
    builder = Builder(rng, Photos(None), Route(times, nowhere, np.r_[start, way], WAY_CLEARANCE_M))
    build_forest(builder, ground, Woodland((BEECH, BIRCH), 4.0, (0.17, 0.36, 0.34), 0.3, 0.15, 0.85))
    walker = Walker(path)
    walker.add_to(builder)
    return summer_flight(width, height, path, builder, walker)


def drone_behind(flight: Flight) -> SimulatedDrone:
    return SimulatedDrone(flight.path.ground, flight.path.position(0) - (START_BEHIND_M, 0, 0))
