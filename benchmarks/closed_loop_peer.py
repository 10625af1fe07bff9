"""The peer of the closed-loop benchmark: a PID on the target's offset, and the search for its gains."""

import itertools
from typing import NamedTuple

import numpy as np
from rigs.loop import Loop, NoisyEye
from rigs.motions import SCENARIOS
from rigs.rig import Rig
from scipy.optimize import minimize

from pursuit_nodes.control.following.follower import Follower, GazeRate, joint_offset, target_rays
from pursuit_nodes.geometry.camera import Camera
from pursuit_nodes.tracking.gaze import Gaze

SEARCH_SEEDS = (100, 101, 102)
SEARCH_SECONDS = 6.0


class Gains(NamedTuple):
    """From offset (rad) to rate (rad/s). `smoothing` is the time constant of the derivative's filter."""

    proportional: float
    integral: float
    derivative: float
    smoothing: float


# What `search` finds for each total delay.
GAINS = {
    0.05: Gains(13.1, 185.0, 0.639, 0.00121),
    0.1: Gains(10.7, 57.7, 0.646, 0.00111),
    0.2: Gains(6.13, 0.00325, 0.554, 6.42e-07),
}


class Pid(Follower):
    """Takes the follower's place, with the same geometry, commander and limits."""

    def __init__(self, gains: Gains) -> None:
        super().__init__()
        self._gains = gains
        self._integral, self._slope = np.zeros(2), np.zeros(2)
        self._last: tuple[float, np.ndarray] | None = None

    def update(self, gaze: Gaze, camera: Camera, now: float) -> GazeRate:
        rays = target_rays(gaze, camera)
        if rays is None:
            return GazeRate()
        gains, top = self._gains, self.limits.speed[0]
        offset = joint_offset(rays[0], self._path.reports.at(now)[1])
        if self._last:
            elapsed = gaze.stamp - self._last[0]
            self._slope += (offset - self._last[1] - elapsed * self._slope) / (elapsed + gains.smoothing)
            self._integral = np.clip(self._integral + gains.integral * offset * elapsed, -top, top)
        self._last = (gaze.stamp, offset)
        return GazeRate(*(gains.proportional * offset + self._integral + gains.derivative * self._slope).tolist())


def scenario_errors(gains: Gains, delay: float, camera: Camera) -> np.ndarray:
    """RMS error in each scenario and seed, with measurements as noisy as NanoTrack's in place of images."""
    errors = []
    for seed, (index, scenario) in itertools.product(SEARCH_SEEDS, enumerate(SCENARIOS.values())):
        motion = scenario(np.random.default_rng([seed, index]))
        loop = Loop(NoisyEye(motion, camera, seed=index), camera, Pid(gains))
        errors.append(Rig(delay).run(motion, loop, SEARCH_SECONDS).rms())
    return np.array(errors)


def search(delay: float, camera: Camera) -> Gains:
    """The least RMS error over all scenarios together: a grid, then Nelder-Mead from its best point."""

    def cost(logarithms: np.ndarray) -> float:
        return float(np.log(np.mean(scenario_errors(Gains(*np.exp(logarithms)), delay, camera) ** 2)))

    late = delay + 1 / 30
    grid = itertools.product(
        np.array([0.6, 1.0, 1.4]) / late, np.array([0.1, 0.4, 0.9]) / late**2, (0.2, 0.45, 0.7), [0.005]
    )
    start = min(np.log(list(grid)), key=cost)
    simplex = np.vstack([start, start + np.diag([0.2, 0.6, 0.3, -1.5])])
    found = minimize(cost, start, method="Nelder-Mead", options={"initial_simplex": simplex, "maxfev": 50})
    return Gains(*(float(f"{gain:.3g}") for gain in np.exp(found.x)))
