"""Which of a joint's reported angles to believe. Angles are rad, times seconds on a steady clock."""

import math
from collections import deque
from itertools import pairwise

SLOWEST_PERIOD_S = 1.0  # between joint states
JITTER_S = 0.15
LATE_PERIODS = 1.35
DISPUTE_S = JITTER_S + LATE_PERIODS * SLOWEST_PERIOD_S  # in which even the slowest publisher speaks
LEAST_RESOLUTION_RAD = 0.02
DISAGREEMENT_RAD = 0.05
MOST_NOISE_RAD = 0.04
NOISE_MEMORY_S = 20.0
SPIKE_RAD = 0.1


class Feedback:
    """`angle` is the last one believed, from `time`. `outlier` is a sudden one that waits for the next to agree."""

    def __init__(self) -> None:
        self.angle: float | None = None
        self.outlier: float | None = None
        self.time = self._heard_at = self._disputed_at = -math.inf
        self._publishers, self._noise = 1, 0.0
        self._distinct: deque[float] = deque(maxlen=4)
        self._intervals: deque[float] = deque([0.0, 0.0], maxlen=5)

    def observe(self, now: float, angle: float, speed: float, publishers: int) -> bool:
        """Whether `angle` is believed, of a joint that is driven at up to `speed` (rad/s; zero while it rests).

        With several `publishers`, an outlier may be another one's opinion, and so may a newcomer's first angles.
        """
        elapsed, self._heard_at = abs(now - self._heard_at), now
        self._intervals.append(min(elapsed, SLOWEST_PERIOD_S))
        outlier, self.outlier = self.outlier, None
        jump = 0.0 if self.angle is None else abs(angle - self.angle)
        driven = speed and not self.disputed(now)
        tolerance = self.resolution + (SPIKE_RAD + speed * max(elapsed, self.period) if driven else 0.0)
        confirmed = outlier is not None and self.angle is not None and abs(angle - outlier) < jump - tolerance / 2
        if jump > tolerance and not confirmed:
            self.outlier = angle
        refuted = outlier is not None and not confirmed and abs(angle - outlier) > DISAGREEMENT_RAD
        if publishers > 1 and (publishers > self._publishers or refuted or jump > max(tolerance, SPIKE_RAD)):
            self._disputed_at = now
        self._publishers = publishers
        if not self.disputed(now):
            self._measure_noise(angle, elapsed)
        if self.outlier is None:
            self.angle, self.time = angle, now
        return self.outlier is None and not self.disputed(now)

    def disputed(self, now: float) -> bool:
        return abs(now - self._disputed_at) < DISPUTE_S

    @property
    def resolution(self) -> float:
        """The least change that is no noise."""
        return LEAST_RESOLUTION_RAD + 2 * self._noise

    @property
    def period(self) -> float:
        """The longest usual time between joint states. One gap does not make the publisher a slow one."""
        return sorted(self._intervals)[-2]

    def overdue(self, now: float) -> float:
        """Seconds by which the next angle is late; negative while it is not, and before the first."""
        return -math.inf if self.angle is None else abs(now - self.time) - JITTER_S - LATE_PERIODS * self.period

    def _measure_noise(self, angle: float, elapsed: float) -> None:
        """A little up, down and up again is noise, and no motion."""
        self._noise *= math.exp(-elapsed / NOISE_MEMORY_S)
        if not self._distinct or angle != self._distinct[-1]:
            self._distinct.append(angle)
            steps = [after - before for before, after in pairwise(self._distinct)]
            zigzag = len(steps) == 3 and steps[0] * steps[1] < 0 and steps[1] * steps[2] < 0
            if zigzag and max(map(abs, steps)) < SPIKE_RAD:
                self._noise = max(self._noise, min(*map(abs, steps), MOST_NOISE_RAD))
