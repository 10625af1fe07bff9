"""Brings stamps from another clock, such as a played bag's or a second machine's, onto ours."""

import math

TRUSTED_AGE_S = 0.05  # if some stamps arrive within this time, the clocks are taken to agree
CLOCK_DRIFT_S_PER_S = 0.002  # how fast two clocks may drift apart
CLOCK_JUMP_S = 0.5  # a message that seems so much later than usual means that a clock has jumped


class ClockGap:
    """Add `gap` to a stamp. It holds steady, so the intervals between stamps are kept.

    An offset between clocks cannot be told from a delay. Whatever is taken out here, the follower measures as delay.
    """

    def __init__(self) -> None:
        self.gap = 0.0
        self._least_age = math.inf
        self._stamp = self._observed_at = -math.inf

    def observe(self, stamp: float, now: float) -> None:
        age = now - stamp
        if not math.isfinite(age):
            return
        least_age = min(self._least_age + CLOCK_DRIFT_S_PER_S * abs(now - self._observed_at), age)
        # A stamp that stands still says nothing, and the arrival takes its place.
        self._least_age = age if stamp == self._stamp or age - least_age > CLOCK_JUMP_S else least_age
        self._stamp, self._observed_at = stamp, now
        self.gap = self._least_age - min(max(self._least_age, 0.0), TRUSTED_AGE_S)
