"""Seeded motions of a target and of the head's base, for trying a follower. Angles are rad, times seconds."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import signal

STEP_S = 0.002
DURATION_S = 16.0
TIMES_S = np.arange(-1.0, DURATION_S + 1.0, STEP_S)
TILT_SHARE = np.array([1.0, 0.5])
SINE_SPEED_RAD_S = 0.5  # at the peak, at every frequency
HIDDEN_FOR_S = 0.4


@dataclass(frozen=True)
class Motion:
    """Pan and tilt (n, 2) at `TIMES_S` of the target and of the base, and the moments when the target is covered."""

    target: np.ndarray
    base: np.ndarray | None = None
    covered_at: tuple[float, ...] = ()

    def at(self, time: float) -> tuple[np.ndarray, np.ndarray]:
        """The target's direction and the base's."""
        index, share = divmod((time - TIMES_S[0]) / STEP_S, 1)
        weights, pair = np.array([1 - share, share]), slice(int(index), int(index) + 2)
        return weights @ self.target[pair], np.zeros(2) if self.base is None else weights @ self.base[pair]

    def since_covered(self, time: float) -> float:
        """Seconds from the middle of the nearest occlusion."""
        return min((time - moment for moment in self.covered_at), key=abs, default=math.inf)


def still(rng: np.random.Generator) -> Motion:
    return Motion(np.tile(rng.uniform(-0.1, 0.1, 2), (len(TIMES_S), 1)))


def sinusoid(rng: np.random.Generator, hertz: float) -> Motion:
    return Motion(_tone(rng, hertz, SINE_SPEED_RAD_S / (math.tau * hertz)))


def step_ramps(rng: np.random.Generator) -> Motion:
    """Every 2 to 3 s the target jumps by up to 0.05 rad and sets off towards the other side at a new speed."""
    path, start = np.zeros((len(TIMES_S), 2)), 0.0
    while start < DURATION_S:
        later = start <= TIMES_S
        here = path[later][0]
        speed = -np.sign(here + rng.normal(0, 1e-3, 2)) * rng.uniform(0.15, 0.35, 2) * TILT_SHARE
        path[later] = here + rng.uniform(-0.05, 0.05, 2) * TILT_SHARE + np.outer(TIMES_S[later] - start, speed)
        start += rng.uniform(2, 3)
    return Motion(path)


def random_walk(rng: np.random.Generator, order: int) -> Motion:
    """White noise drives the acceleration (order 2) or the jerk (order 3); the RMS speed is 0.25 rad/s."""
    path = _noise(rng, signal.butter(order, 0.2 if order == 2 else 0.3, fs=1 / STEP_S, output="sos"))
    return Motion(path * 0.25 * TILT_SHARE / (np.diff(path, axis=0).std(axis=0) / STEP_S))


def shaking_base(rng: np.random.Generator) -> Motion:
    """A slow target seen from a base that sways at two frequencies and trembles at random."""
    tremor = _noise(rng, signal.butter(2, (0.5, 4), "bandpass", fs=1 / STEP_S, output="sos"))
    sway = _tone(rng, rng.uniform(1.2, 1.8), 0.02) + _tone(rng, rng.uniform(2.3, 3.0), 0.008)
    return Motion(_tone(rng, 0.1, 0.3), sway + 0.002 * tremor / tremor.std(axis=0))


def random_sway(rng: np.random.Generator) -> np.ndarray:
    """Pan and tilt (n, 2) of a base that sways at 0.3 to 1 Hz and never repeats itself; 10 mrad RMS in pan."""
    sway = _noise(rng, signal.butter(2, (0.3, 1.0), "bandpass", fs=1 / STEP_S, output="sos"))
    return 0.01 * TILT_SHARE * sway / sway.std(axis=0)


def occlusion(rng: np.random.Generator) -> Motion:
    return Motion(sinusoid(rng, 0.3).target, covered_at=(rng.uniform(5, 7), rng.uniform(10, 13)))


SCENARIOS: dict[str, Callable[[np.random.Generator], Motion]] = {
    **{f"sine {hertz} Hz": partial(sinusoid, hertz=hertz) for hertz in (0.2, 0.4, 0.7, 1.0)},
    "step-ramps": step_ramps,
    "rough walk": partial(random_walk, order=2),
    "smooth walk": partial(random_walk, order=3),
    "shaking base": shaking_base,
    "occlusion": occlusion,
}


def _tone(rng: np.random.Generator, hertz: float, amplitude: float) -> np.ndarray:
    return amplitude * TILT_SHARE * np.sin(math.tau * hertz * TIMES_S[:, None] + rng.uniform(0, math.tau, 2))


def _noise(rng: np.random.Generator, sections: np.ndarray) -> np.ndarray:
    return signal.sosfilt(sections, rng.normal(size=(2 * len(TIMES_S), 2)), axis=0)[len(TIMES_S) :]
