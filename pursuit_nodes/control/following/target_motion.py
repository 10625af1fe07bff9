"""Predicts a target's direction by a Kalman filter for each motion model and by its rhythm, as each has foreseen."""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from pursuit_nodes.control.following.head_path import fade
from pursuit_nodes.control.following.motion_models import motion_models
from pursuit_nodes.control.following.rhythm import Continuation, Rhythm

MODELS = motion_models()
READOUT = np.array([np.ones(MODELS.poles.size), MODELS.poles.ravel()])  # from modes to direction and rate
RECORD_MEMORY = 3.0  # seconds over which the record of a model, or of the rhythm, fades
SHARPNESS = 16  # a model that misses by 10 % more gets 1.1 ** -SHARPNESS of the weight
DOUBT = 10  # judged forecasts after which the weights are half as sharp as they will get
SWING_DOUBT = 15  # and after which a swing's handicap is halved: one of so many always fits a short path by chance
SWING_HANDICAP = 8.0  # nats
OTHER_AXIS = 0.2  # how much a squared miss in pan counts for tilt, and the other way
NOISE_FLOOR = 1e-4  # rad
JUMP = 5.0  # a surprise of this many standard deviations is a jump of the target
JUMP_PAUSE = 0.3  # seconds after a jump in which no other is declared
LEAP = 0.01  # rad; a jump that is too large to be the tracker's own
YOUTH = 5  # frames before the usual surprise is known
UPSET = 1.0  # seconds after a change of speed or a gap in which the rhythm is not asked, nor a forecast kept
GAP = 0.25  # seconds between samples
HINDSIGHT = 0.45  # seconds for which whatever hides a target drags its box aside first
LONGEST_COAST = 1.0  # seconds
FORESEEABLE = 0.012  # rad of usual miss
USUAL_MEMORY = 1.0  # seconds


class _Forecast(NamedTuple):
    """What was known at `time`: the direction's modes (2, MODES, models), and the models' weights (2, models).

    `trust` is the rhythm's share in the forecast.
    """

    time: float
    modes: np.ndarray
    weights: np.ndarray
    rhythm: Continuation | None = None
    trust: float = 0.0

    def at(self, time: float) -> np.ndarray:
        """Direction and rate (2, 2)."""
        modes = self.modes * np.exp(MODELS.poles * (time - self.time)) * self.weights[:, None]
        forecast = (READOUT @ modes.reshape(2, -1).T).real
        if self.rhythm and self.trust and time < self.rhythm.times[-1]:
            return forecast + self.trust * (self.rhythm.at(time) - forecast)
        return forecast


class _Step(NamedTuple):
    """What the last sample did to the filters. `growth` and `gain` are (MODES, models)."""

    elapsed: float
    growth: np.ndarray
    gain: np.ndarray
    jumped: bool
    before: _Forecast


class TargetMotion:
    """Filters several signals (channels, 2) of pan and tilt, of which the target's direction is a `blend` (channels,).

    The filters are linear, so a better blend, as when the delay is measured anew, corrects the whole past at once.
    For each sample call `observe`, which is quick and all that `predict` needs, and later `digest`.
    """

    def __init__(self, time: float, signals: np.ndarray, blend: np.ndarray) -> None:
        self.time = self._jumped_at = time
        self.signals, self._blend = signals, blend
        self._frames = self._judged = 0
        self._jump: np.ndarray | None = None
        self._upset_at = -math.inf
        self._leapt = False
        self._speed_kept = 0.5  # the share of recent leaps after which the speed was unchanged
        self._covariance = MODELS.start.copy()
        self._narrow(self._gain())
        self._modes = np.zeros((*signals.shape, *MODELS.poles.shape), complex)
        self._modes[:, :, 0] = signals[..., None]
        self._variance = np.zeros(2)
        self._misses, weights = np.zeros((2, 2, MODELS.poles.shape[1]))
        weights[:, 0] = 1
        self._now = _Forecast(time, self._blended_modes(), weights)
        self._past: deque[_Forecast] = deque(maxlen=200)
        self._foreseeable: deque[_Forecast] = deque(maxlen=200)
        self._rhythm = Rhythm(time, signals)
        self._rhythm_record = np.zeros(2)  # what it would have mended, and what it would have added
        self._usual_miss = 0.0

    @property
    def ready(self) -> bool:
        return self._frames > 0

    def observe(self, time: float, signals: np.ndarray) -> None:
        """Take a later sample: the Kalman update of the direction alone, which is the sum of its modes."""
        elapsed, self.time, self.signals = time - self.time, time, signals
        self._frames += 1
        if elapsed > GAP:
            self._upset_at = time
        direction, before = self._blend @ signals, self._now
        growth = np.exp(MODELS.poles * elapsed)
        spread = growth[:, None] * growth.conj()
        self._covariance = (self._covariance - MODELS.steady) * spread + MODELS.steady
        modes = before.modes * growth
        surprises = direction[:, None] - modes.sum(axis=1).real
        shares = before.weights / np.sqrt(self._covariance.sum(axis=(0, 1)).real + 1)
        jumped = self._watch_for_jump((shares * surprises).sum(axis=1), spread)
        self._watch_for_leap(before.weights * surprises)
        gain = self._gain()
        self._step = _Step(elapsed, growth, gain, jumped, before)
        rhythm = before.rhythm and before.rhythm.corrected(time, direction, jumped)
        self._now = _Forecast(time, modes + gain * surprises[:, None], before.weights, rhythm, self._trust)

    def predict(self, time: float, hidden: bool = False) -> np.ndarray:
        """Direction (rad) and rate (rad/s) in rows, pan and tilt in columns, at a time about one horizon ahead.

        A `hidden` target that moved foreseeably is carried on from before it began to be covered.
        """
        if hidden and self._foreseeable:
            return self._foreseeable[0].at(time)
        forecast = self._now.at(time)
        if self._leapt:  # only the next frame will tell its speed
            forecast *= self._speed_kept
            forecast[0] += (1 - self._speed_kept) * self._now.at(self.time)[0]
        return forecast

    def digest(self, blend: np.ndarray, horizon: float) -> None:
        """Update every signal's filters, take a new `blend`, and judge the forecasts made `horizon` seconds ago."""
        elapsed, growth, gain, jumped, before = self._step
        self._narrow(gain)
        self._modes *= growth
        self._modes += gain * (self.signals[..., None] - self._modes.sum(axis=2).real)[:, :, None]
        direction = self._blend @ self.signals
        jump = (direction - before.at(self.time)[0]) / self._blend[0] if jumped else np.zeros(2)
        self._rhythm.add(self.time, self.signals, jump)
        weights = self._judge(direction, elapsed, horizon - elapsed / 2)  # so that the nearest frame is taken

        self._blend = blend
        rhythm = self._rhythm.continuation(blend, horizon + HINDSIGHT + LONGEST_COAST)
        self._now = _Forecast(self.time, self._blended_modes(), weights, rhythm, self._trust)
        if self.time - self._jumped_at > JUMP_PAUSE / 3:
            self._past.append(self._now)
        self._keep_for_hindsight()

    @property
    def _calm(self) -> bool:
        return self.time - self._upset_at > UPSET

    @property
    def _trust(self) -> float:
        """The share of the rhythm that would have mended the filters' misses best."""
        mended, tried = self._rhythm_record.tolist()
        return min(mended / tried, 1.0) if mended > 0 and self._calm else 0.0

    def _keep_for_hindsight(self) -> None:
        kept = self._foreseeable
        if self._calm and self._judged > DOUBT and self._usual_miss < FORESEEABLE:
            kept.append(self._now)
            while kept[0].time < self.time - HINDSIGHT:
                kept.popleft()
        elif kept and kept[0].time < self.time - HINDSIGHT:
            kept.popleft()  # one a frame, so that they outlast a glimpse of the cover

    def _blended_modes(self) -> np.ndarray:
        modes = self._blend @ self._modes.view(float).reshape(len(self._blend), -1)
        return modes.view(complex).reshape(self._modes.shape[1:])

    def _gain(self) -> np.ndarray:
        link = self._covariance.sum(axis=1)
        return link / (link.sum(axis=0).real + 1)

    def _narrow(self, gain: np.ndarray) -> None:
        covariance = self._covariance - gain[:, None] * self._covariance.sum(axis=0)
        self._covariance = (covariance + covariance.conj().swapaxes(0, 1)) / 2

    def _watch_for_jump(self, surprise: np.ndarray, spread: np.ndarray) -> bool:
        """Whether the filters must forget the position. If the frame after a jump surprises too, they forget the speed.

        A tracker's slip for one frame is two opposite jumps, and says nothing about the speed.
        """
        limit = JUMP**2 * (self._variance + NOISE_FLOOR**2) if self._frames > YOUTH else np.inf
        squares, jump, self._jump = surprise**2, self._jump, None
        self._variance += (np.minimum(squares, limit) - self._variance) * max(1 / 30, 1 / self._frames)
        if jump is not None:
            jumped = math.hypot(*(surprise + jump)) < math.hypot(*jump) / 2
            if not jumped and (squares > limit / 4).any():
                self._covariance += MODELS.kick * spread
                self._upset_at = self.time
        elif jumped := bool((squares > limit).any()) and self.time - self._jumped_at > JUMP_PAUSE:
            self._jumped_at, self._jump = self.time, surprise
            self._past.clear()
        if jumped:
            self._covariance[0, 0] += MODELS.start[0, 0]
        return jumped

    def _watch_for_leap(self, weighted_surprises: np.ndarray) -> None:
        if self._leapt:
            self._speed_kept += ((self._upset_at < self.time) - self._speed_kept) / 2
        self._leapt = self._jump is not None and math.hypot(*weighted_surprises.sum(axis=1)) > LEAP

    def _judge(self, direction: np.ndarray, elapsed: float, horizon: float) -> np.ndarray:
        """The models' weights (2, models), once the forecast made a horizon ago has met the truth."""
        while len(self._past) > 1 and self._past[1].time <= self.time - horizon:
            self._past.popleft()
        if not self._past or self._past[0].time > self.time - horizon:
            return self._now.weights
        old = self._past[0]
        misses = direction[:, None] - (np.exp(MODELS.poles * (self.time - old.time)) * old.modes).sum(axis=1).real
        self._judge_rhythm(old, direction, (old.weights * misses).sum(axis=1), elapsed)
        sizes = np.sqrt(misses**2 + OTHER_AXIS * misses[::-1] ** 2 + NOISE_FLOOR**2)
        self._misses = self._misses * math.exp(-elapsed / RECORD_MEMORY) + sizes
        self._judged += 1
        sharpness = SHARPNESS * self._judged / (self._judged + DOUBT)
        handicaps = MODELS.swings * (SWING_HANDICAP * SWING_DOUBT / (self._judged + SWING_DOUBT))
        weights = (self._misses.min(axis=1, keepdims=True) / self._misses) ** sharpness * np.exp(-handicaps)
        return weights / weights.sum(axis=1, keepdims=True)

    def _judge_rhythm(self, old: _Forecast, direction: np.ndarray, miss: np.ndarray, elapsed: float) -> None:
        """`miss` (2,) is that of the filters together. Large ones count less, so that one mishap is soon forgiven."""
        added = old.rhythm.at(self.time)[0] - (direction - miss) if old.rhythm else np.zeros(2)
        size = math.hypot(*added, *miss, NOISE_FLOOR)
        self._rhythm_record = self._rhythm_record * math.exp(-elapsed / RECORD_MEMORY) + [miss, added] @ added / size
        self._usual_miss += fade(elapsed, USUAL_MEMORY) * (math.hypot(*(miss - old.trust * added)) - self._usual_miss)
