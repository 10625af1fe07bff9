"""Predicts a target's direction: a Kalman filter for each motion model, weighted by how well each has foreseen."""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from pursuit_nodes.pursuit.motion_models import motion_models

MODELS = motion_models()
RECORD_MEMORY = 3.0  # seconds over which a model's misses fade
SHARPNESS = 12  # a model that misses by 10 % more gets 1.1 ** -SHARPNESS of the weight
OTHER_AXIS = 0.2  # how much a squared miss in pan counts for tilt, and the other way
NOISE_FLOOR = 1e-4  # rad
JUMP = 5.0  # a surprise of this many standard deviations is a jump of the target
JUMP_PAUSE = 0.3  # seconds after a jump in which no other is declared and no forecast is judged
HABIT_FRAMES = 30  # how many past surprises the learned correction reads
HABIT_MEMORY = 6.0  # seconds
HABIT_RIDGE = 0.5
DOUBT = 10  # judged forecasts after which the weights are half as sharp as they will get
HINDSIGHT = 0.45  # seconds for which whatever hides a target drags its box aside first
FORESEEABLE = 0.01  # rad of mean miss
YOUTH = 20  # frames whose surprises tell of the filters' start rather than of the target


class _Forecast(NamedTuple):
    time: float
    modes: np.ndarray
    weights: np.ndarray
    surprises: np.ndarray


class Habits:
    """Learns online, by ridge regression, what the recent surprises tell about the filters' coming miss.

    This catches what no single model has, such as a base that sways at several frequencies.
    """

    def __init__(self) -> None:
        self._gram = np.zeros((HABIT_FRAMES, HABIT_FRAMES))
        self._cross = np.zeros(HABIT_FRAMES)

    def learn(self, surprises: np.ndarray, miss: np.ndarray, elapsed: float) -> None:
        """`surprises` (HABIT_FRAMES, 2) preceded `miss` (2,)."""
        kept = math.exp(-elapsed / HABIT_MEMORY)
        self._gram = kept * self._gram + surprises @ surprises.T
        self._cross = kept * self._cross + surprises @ miss

    def expected_miss(self, surprises: np.ndarray) -> np.ndarray:
        ridge = HABIT_RIDGE * self._gram.diagonal().max() + NOISE_FLOOR**2
        return np.linalg.solve(self._gram + ridge * np.eye(HABIT_FRAMES), self._cross) @ surprises


class TargetMotion:
    """Filters several signals (channels, 2) of pan and tilt, of which the target's direction is a blend.

    The filters are linear, so a better blend, as when the delay is measured anew, corrects the whole past at once.
    """

    def __init__(self, time: float, signals: np.ndarray) -> None:
        count = len(MODELS.poles)
        self.time = self._jumped_at = time
        self.signals = signals
        self._frames = self._judged = 0
        self._jump: np.ndarray | None = None
        self._covariance = MODELS.start.copy()
        self._modes = np.zeros((*MODELS.poles.shape, signals.size), complex)
        self._modes[:, 0] = signals.ravel()
        self._correct(np.zeros((count, signals.size)))
        self._variance = np.zeros(2)
        self._misses = np.zeros((count, 2))
        weights = np.zeros((count, 2))
        weights[0] = 1
        self._now = _Forecast(time, np.zeros((*MODELS.poles.shape, 2), complex), weights, np.zeros((HABIT_FRAMES, 2)))
        self._past: deque[_Forecast] = deque(maxlen=200)
        self._foreseeable: deque[_Forecast] = deque(maxlen=200)
        self._habits = Habits()

    @property
    def ready(self) -> bool:
        return self._frames > 0

    def observe(self, time: float, signals: np.ndarray, blend: np.ndarray, horizon: float) -> np.ndarray:
        """Take a later sample, and judge the models on forecasts `horizon` seconds old.

        Returns each signal's surprise (channels, 2): the part that its own past did not foretell.
        """
        elapsed, self.time, self.signals = time - self.time, time, signals
        self._frames += 1
        self._advance(elapsed)
        surprises = signals.ravel() - self._modes.real.sum(axis=1)
        shares = self._now.weights / np.sqrt(self._covariance.real.sum(axis=(1, 2)) + 1)[:, None]
        surprise = np.einsum("ma,mca->ca", shares, surprises.reshape(-1, *signals.shape))
        self._watch_for_jump(blend @ surprise)
        self._correct(surprises)
        weights = self._judge(blend @ signals, elapsed, horizon)
        settled = time - self._jumped_at > JUMP_PAUSE / 3
        recent = np.vstack([blend @ surprise, self._now.surprises[:-1]]) * (settled and self._frames > YOUTH)
        modes = np.stack([self._modes[..., axis::2] @ blend for axis in (0, 1)], axis=-1)
        self._now = _Forecast(time, modes, weights, recent)
        if settled:
            self._past.append(self._now)
        self._keep_for_hindsight(elapsed)
        return surprise

    def predict(self, time: float, hidden: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """Direction (rad) and rate (rad/s), pan and tilt, at a time about one horizon ahead.

        A `hidden` target that moved foreseeably is carried on from before it began to be covered.
        """
        known = self._foreseeable[0] if hidden and self._foreseeable else self._now
        growth = np.exp(MODELS.poles * (time - known.time))
        by_model = (np.stack([growth, growth * MODELS.poles], axis=1) @ known.modes).real
        direction, rate = (by_model * known.weights[:, None]).sum(axis=0)
        return direction + (0.0 if hidden else self._habits.expected_miss(known.surprises)), rate

    def _keep_for_hindsight(self, elapsed: float) -> None:
        mean_miss = self._misses.min(axis=0).max() / max(min(self._judged, RECORD_MEMORY / elapsed), 1)
        if self._judged > DOUBT and mean_miss < FORESEEABLE:
            self._foreseeable.append(self._now)
        while self._foreseeable and self._foreseeable[0].time < self.time - HINDSIGHT:
            self._foreseeable.popleft()

    def _advance(self, elapsed: float) -> None:
        growth = np.exp(MODELS.poles * elapsed)
        spread = growth[:, :, None] * growth[:, None, :].conj()
        decay = MODELS.poles[:, :, None] + MODELS.poles[:, None, :].conj()
        self._covariance = self._covariance * spread + MODELS.noise * (spread - 1) / decay
        self._modes *= growth[:, :, None]

    def _correct(self, surprises: np.ndarray) -> None:
        """The Kalman update for a measurement that is the sum of the modes."""
        link = self._covariance.sum(axis=2)
        gain = link / (link.real.sum(axis=1, keepdims=True) + 1)
        self._covariance -= gain[:, :, None] * link[:, None, :].conj()
        self._covariance = (self._covariance + self._covariance.conj().swapaxes(1, 2)) / 2
        self._modes += gain[:, :, None] * surprises[:, None, :]

    def _watch_for_jump(self, surprise: np.ndarray) -> None:
        """At a jump the filters forget the position; if the next frame surprises too, also the speed.

        A tracker's slip for one frame is two opposite jumps, and says nothing about the speed.
        """
        limit = JUMP**2 * (self._variance + NOISE_FLOOR**2) if self._frames > YOUTH / 4 else np.inf
        jump, self._jump = self._jump, None
        if jump is not None:
            came_back = np.linalg.norm(surprise + jump) < np.linalg.norm(jump) / 2
            if came_back:
                self._covariance[:, 0, 0] += MODELS.start[:, 0, 0]
            elif (surprise**2 > limit / 4).any():
                self._covariance += MODELS.start
        elif (surprise**2 > limit).any() and self.time - self._jumped_at > JUMP_PAUSE:
            self._jumped_at, self._jump = self.time, surprise
            self._covariance[:, 0, 0] += MODELS.start[:, 0, 0]
            self._past.clear()
        self._variance += (np.minimum(surprise**2, limit) - self._variance) * max(1 / 30, 1 / self._frames)

    def _judge(self, direction: np.ndarray, elapsed: float, horizon: float) -> np.ndarray:
        """The models' weights (models, 2), once the forecast made a horizon ago has met the truth."""
        while len(self._past) > 1 and self._past[1].time <= self.time - horizon:
            self._past.popleft()
        if not self._past or self._past[0].time > self.time - horizon:
            return self._now.weights
        old = self._past[0]
        misses = direction - (np.exp(MODELS.poles * (self.time - old.time))[:, None] @ old.modes)[:, 0].real
        self._habits.learn(old.surprises, (old.weights * misses).sum(axis=0), elapsed)
        sizes = np.sqrt(misses**2 + OTHER_AXIS * misses[:, ::-1] ** 2 + NOISE_FLOOR**2)
        self._misses = self._misses * math.exp(-elapsed / RECORD_MEMORY) + sizes
        self._judged += 1
        sharpness = SHARPNESS * self._judged / (self._judged + DOUBT)
        weights = (self._misses.min(axis=0) / self._misses) ** sharpness
        return weights / weights.sum(axis=0)
