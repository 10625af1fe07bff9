"""Finds out, without joint states, whether the picture answers the commands at all.

In a closed loop a target's motion can always be mistaken for the head's. So the twist gets a small wiggle that no
target could know, until the picture is seen to repeat it.
"""

import math

import numpy as np

from pursuit_nodes.control.following.head_path import fade
from pursuit_nodes.control.following.whitener import FIRST_VARIANCE, LEAST_VARIANCE, Whitener, student_cost

WIGGLE = np.repeat(np.diff(np.random.default_rng(1).integers(2, size=(32, 2)), axis=0), 2, axis=0)  # a row a frame
WIGGLE_STEP = 0.005  # rad a frame
FASTEST_WIGGLE = 0.15  # rad/s
RETRY_FRAMES = 300
CONVINCED = 15.0  # nats; evidence is kept within a little more, so that it can soon be overturned
ADRIFT = 0.05  # rad; a lasting offset that no head which answers would leave
ADRIFT_MEMORY = 0.3  # seconds
ORDER = 3


class Probe:
    """`answered` is the verdict. Bends and blend are those of `ImageResponse`, with the target's offset first."""

    def __init__(self, channels: int) -> None:
        self.answered = False
        self._evidence = 0.0
        self._frames = 0
        self._whiteners = [Whitener(ORDER, channels), Whitener(ORDER, channels)]
        self._variance = np.full(2, FIRST_VARIANCE)
        self._drift = np.zeros(2)

    def wiggle(self, period: float) -> np.ndarray:
        """The rates to add to this frame's twist."""
        frame = self._frames % RETRY_FRAMES
        if self.answered or frame >= len(WIGGLE):
            return np.zeros(2)
        return WIGGLE[frame] * min(WIGGLE_STEP / period, FASTEST_WIGGLE)

    def observe(self, offset: np.ndarray, bends: np.ndarray, blend: np.ndarray, period: float) -> None:
        """Which is the smoother: the target's offset with the commands added, or without?"""
        self._frames += 1
        self._drift += fade(period, ADRIFT_MEMORY) * (offset - self._drift)
        blends = (blend / blend[0], np.eye(len(blend))[0])
        squares = np.square(
            [b @ whitener.whiten(bends, b, self._variance) for b, whitener in zip(blends, self._whiteners, strict=True)]
        )
        usual = np.minimum(squares.mean(axis=0), 100 * self._variance) + LEAST_VARIANCE
        self._variance += 0.1 * (usual - self._variance)
        with_commands, without = student_cost(squares, self._variance)
        self._evidence = float(np.clip(self._evidence + without - with_commands, -CONVINCED / 3, 1.5 * CONVINCED))
        if self._evidence > CONVINCED:
            self.answered = True
        elif self._evidence < 0 and math.hypot(*self._drift) > ADRIFT:
            self.answered = False
