"""Smooth random paths through a z-up world. They start near the origin and set off along +x."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from pursuit_nodes.geometry.poses import from_angles, turned

MOTIONS = ("forward", "sideways", "backward", "turning", "hover", "handheld")

Ground = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""The ground's height at x and y, in metres."""


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def level_ground(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return np.zeros_like(x + y)


@dataclass(frozen=True)
class Sway:
    """A sum of sinusoids for each of several channels. The fields are (channels, sinusoids)."""

    amplitudes: np.ndarray
    hertz: np.ndarray
    phases: np.ndarray

    @classmethod
    def random(
        cls, rng: np.random.Generator, reach: Sequence[float], slowest: float, fastest: float, period: float = 0.0
    ) -> "Sway":
        """Channel i stays within `reach[i]` of zero. With a `period`, it repeats after that many seconds."""
        hertz = np.geomspace(slowest, fastest, 3) * rng.uniform(0.85, 1.15, (len(reach), 3))
        if period:
            hertz = np.ceil(hertz * period) / period
        shares = (1 / hertz) / (1 / hertz).sum(1, keepdims=True)
        return cls(np.array(reach)[:, None] * shares, hertz, math.tau * rng.random(np.shape(hertz)))

    def __call__(self, t: float) -> np.ndarray:
        return (self.amplitudes * np.sin(math.tau * self.hertz * t + self.phases)).sum(1)


@dataclass(frozen=True)
class FlightPath:
    """An arc over the ground, with sway. Metres, seconds and radians."""

    ground: Ground
    height: float
    speed: float
    curvature: float
    drift: Sway  # along the arc, to its left, up
    look: tuple[float, float, float]  # roll, pitch and yaw away from the arc
    turn: Sway  # about `look`
    shake: Sway  # likewise, but fast

    def heading(self, t: float) -> float:
        return self.curvature * self.speed * t

    def position(self, t: float) -> np.ndarray:
        bend, flown = self.heading(t), self.speed * t
        on_arc = flown * np.sinc(bend / math.tau) * np.array([math.cos(bend / 2), math.sin(bend / 2), 0])
        x, y, z = on_arc + turned((0, 0, bend)) @ self.drift(t)
        return np.array([x, y, z + self.height + self.ground(x, y)])

    def body_pose(self, t: float) -> np.ndarray:
        """4x4, body frame (x ahead, y left, z up) to world."""
        roll, pitch, yaw = self.look + self.turn(t) + self.shake(t)
        return from_angles(roll, pitch, self.heading(t) + yaw, self.position(t))


def random_path(
    rng: np.random.Generator, motion: str, speed: float, height: float, leeway: float, ground: Ground
) -> FlightPath:
    """One of `MOTIONS`, within `leeway` metres of the x axis. With endless leeway, a turning path bends."""
    weave = min(leeway, rng.uniform(0, 0.2) * speed)
    drift = [rng.uniform(0, 0.2) * speed, weave, min(weave / 2, 0.3 * height)]
    turn = rng.uniform(0, 1) ** 2 * np.array([0.06, 0.05, 0.15])
    shake, curvature = rng.uniform(0, 1) ** 3 * 0.004, 0.0
    pitch = rng.uniform(-0.08, 0.2) + rng.uniform(0, 0.7) * (height > 4)
    yaw = rng.normal(0, 0.08)
    if motion == "sideways":
        yaw = rng.choice([-1, 1]) * rng.uniform(0.6, 2.0)
    elif motion == "backward":
        yaw = math.pi + rng.normal(0, 0.25)
    elif motion == "turning":
        turn = rng.uniform(0.4, 1) * np.array([0.2, 0.2, 1.0])
        curvature = rng.uniform(-0.4, 0.4) / max(speed, 1) if math.isinf(leeway) else 0.0
    elif motion == "hover":
        speed, drift, yaw = 0.0, [log_uniform(rng, 0.002, 0.05)] * 3, rng.uniform(-math.pi, math.pi)
        turn = turn * rng.choice([1, 6])
    elif motion == "handheld":
        speed, drift = min(speed, 1.5) * rng.uniform(0.1, 0.8), [0.4, min(leeway, 0.4), 0.15 * min(height, 1.5)]
        turn, shake = rng.uniform(0.3, 1) * np.array([0.15, 0.25, 0.5]), rng.uniform(0.003, 0.015)
        pitch, yaw = rng.uniform(0, 0.6), rng.uniform(-math.pi, math.pi)
    look = (rng.normal(0, 0.03), pitch, yaw)
    sways = Sway.random(rng, drift, 0.1, 0.4), Sway.random(rng, list(turn), 0.1, 0.5)
    return FlightPath(ground, height, speed, curvature, sways[0], look, sways[1], Sway.random(rng, [shake] * 3, 1.5, 6))
