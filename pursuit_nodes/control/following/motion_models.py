"""The kinds of motion that a target may have, each a linear system driven by white noise.

A system is written as a sum of modes exp(pole * t), which makes every time step exact and equally cheap.
Variances are in units of the tracker's noise, which therefore need not be known.
"""

import math
from typing import NamedTuple

import numpy as np

from pursuit_nodes.tracking.packets import NOMINAL_PERIOD_S

MODES = 4
START_SPEED = 300.0  # the spread of a new target's speed, in noise units a second
KICK_SPEED = 3000.0  # and of a sudden change of it
TONES = np.geomspace(0.12, 3.0, 56)  # Hz
TONE_BANDWIDTH = 3.0
TONE_DAMPING = 0.0005


class Models(NamedTuple):
    """Poles (MODES, models), the modes' covariances (MODES, MODES, models), and which models are pure swings.

    The covariances are those in the long run, at the start, and of a sudden change of speed.
    """

    poles: np.ndarray
    steady: np.ndarray
    start: np.ndarray
    kick: np.ndarray
    swings: np.ndarray


def motion_models() -> Models:
    """The first is a walk that slows down, a careful guess before anything is known."""
    walks = [_model((-0.01, -drag), bandwidth) for drag in (2.0, 0.05) for bandwidth in (17, 2, 4, 7, 11, 26, 40, 70)]
    strolls = [_model(_tone(0.15, 1.0), bandwidth) for bandwidth in (17, 40, 70)]  # walks that stay near one place
    stills = [_model((-0.1,), bandwidth) for bandwidth in (1, 5, 15, 50)]
    curves = [_model((-1.5, *_tone(0.3, 0.5)), bandwidth) for bandwidth in (4, 6, 9, 13, 19)]
    swings = [_model(_tone(hertz, TONE_DAMPING), TONE_BANDWIDTH * math.sqrt(1 + 2 * hertz)) for hertz in TONES]
    models = [*walks, *strolls, *stills, *curves, *swings]
    poles, steady, start, kick = (np.stack(column, axis=-1) for column in zip(*models, strict=True))
    return Models(poles, steady, start, kick, np.arange(len(models)) >= len(models) - len(swings))


def _tone(hertz: float, damping: float) -> tuple[complex, complex]:
    pole = math.tau * hertz * complex(-damping, 1)
    return pole, pole.conjugate()


def _model(own_poles: tuple[complex, ...], bandwidth: float) -> tuple[np.ndarray, ...]:
    """An unknown offset (mode 0) plus a system whose motion sinks into the noise at `bandwidth` rad/s.

    That holds for frames `NOMINAL_PERIOD_S` apart. Returns one column of each of the arrays in `Models` but the last.
    """
    order = len(own_poles)
    own = slice(1, 1 + order)
    poles = np.full(MODES, -1e-6 + 0j)
    poles[own] = own_poles
    from_derivatives = np.linalg.inv(np.vander(poles[own], increasing=True).T)
    drive = from_derivatives[:, -1] * bandwidth**order
    spread = from_derivatives * START_SPEED * 2.0 ** (np.arange(order) - 1)
    noise, start, kick = np.zeros((3, MODES, MODES), complex)
    noise[0, 0], noise[own, own] = 0.1, np.outer(drive, drive.conj()) * NOMINAL_PERIOD_S
    start[0, 0], start[own, own] = 1e8, spread @ spread.conj().T
    kick[own, own] = KICK_SPEED**2 * from_derivatives[:, 1:2] @ from_derivatives[:, 1:2].conj().T
    return poles, -noise / np.add.outer(poles, poles.conj()), start, kick
