"""The peer of the closed-loop benchmark: a PID on the target's offset, and the search for its gains."""

import itertools
from typing import NamedTuple

import numpy as np
from rigs.loop import Loop, NoisyEye
from rigs.motions import Motion
from rigs.rig import Rig
from scipy.optimize import minimize

from pursuit_nodes.control.following.follower import Follower, GazeRate
from pursuit_nodes.control.following.offset import offset_and_slip
from pursuit_nodes.geometry.camera import Camera
from pursuit_nodes.tracking.gaze import Gaze

SEARCH_S = 6.0


class Gains(NamedTuple):
    """From offset (rad) to rate (rad/s). `smoothing` is the time constant of the derivative's filter."""

    proportional: float
    integral: float
    derivative: float
    smoothing: float


# What `search` finds for each total delay.
SYNTHETIC_GAINS = {
    0.05: Gains(13.1, 185.0, 0.639, 0.00121),
    0.1: Gains(10.7, 57.7, 0.646, 0.00111),
    0.2: Gains(6.13, 0.00325, 0.554, 6.42e-07),
}
REAL_GAINS = {
    0.05: Gains(16.3, 9.6, 0.392, 0.000499),
    0.1: Gains(10.0, 2.82, 0.513, 0.000161),
    0.2: Gains(4.21, 1.32, 0.651, 0.000145),
}


class Pid(Follower):
    """Takes the follower's place, with the same geometry, commander and limits."""

    def __init__(self, gains: Gains) -> None:
        super().__init__()
        self._gains = gains
        self._tilt_rad = 0.0
        self._integral, self._slope = np.zeros(2), np.zeros(2)
        self._last: tuple[float, np.ndarray] | None = None

    def observe_head(self, stamp: float, pan: float, tilt: float) -> None:
        self._tilt_rad = tilt

    def observe_command(self, stamp: float, pan: float, tilt: float) -> None:
        pass

    def update(self, gaze: Gaze, camera: Camera, now: float) -> GazeRate:
        seen = offset_and_slip(gaze, camera, self._tilt_rad)
        if seen is None:
            return GazeRate()
        gains, top = self._gains, self.limits.speed[0]
        offset = seen[0]
        if self._last:
            elapsed = gaze.stamp - self._last[0]
            self._slope += (offset - self._last[1] - elapsed * self._slope) / (elapsed + gains.smoothing)
            self._integral = np.clip(self._integral + gains.integral * offset * elapsed, -top, top)
        self._last = (gaze.stamp, offset)
        return GazeRate(*(gains.proportional * offset + self._integral + gains.derivative * self._slope).tolist())


def errors(gains: Gains, motions: list[Motion], delay: float, camera: Camera) -> np.ndarray:
    """RMS error on each motion, with measurements as noisy as NanoTrack's in place of images."""
    loops = (Loop(NoisyEye(motion, camera, seed=seed), camera, Pid(gains)) for seed, motion in enumerate(motions))
    return np.array([Rig(delay).run(motion, loop, SEARCH_S).rms() for motion, loop in zip(motions, loops, strict=True)])


def search(motions: list[Motion], delay: float, camera: Camera, pooled: bool) -> Gains:
    """The least error, as the RMS of all runs if `pooled`, else as their geometric mean: a grid, then Nelder-Mead."""

    def cost(logarithms: np.ndarray) -> float:
        squares = errors(Gains(*np.exp(logarithms)), motions, delay, camera) ** 2
        return float(np.log(squares.mean()) if pooled else np.log(squares).mean())

    late = delay + 1 / 30
    grid = itertools.product(
        np.array([0.6, 1.0, 1.4]) / late, np.array([0.1, 0.4, 0.9]) / late**2, (0.2, 0.45, 0.7), [0.005]
    )
    start = min(np.log(list(grid)), key=cost)
    simplex = np.vstack([start, start + np.diag([0.2, 0.6, 0.3, -1.5])])
    found = minimize(cost, start, method="Nelder-Mead", options={"initial_simplex": simplex, "maxfev": 50})
    return Gains(*(float(f"{gain:.3g}") for gain in np.exp(found.x)))
