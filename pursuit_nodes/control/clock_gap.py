"""Brings stamps from another clock, such as a played bag's or a second machine's, onto ours."""

import math

TRUSTED_AGE = 0.05  # seconds; stamps whose youngest are no older than this are left as they are
CREEP = 0.002  # seconds a second by which two clocks may drift apart
LONGEST_WAIT = 0.5  # seconds; a message that seems so much later than usual means that a clock has jumped


class ClockGap:
    """Add `gap` to a stamp. It holds steady, so the intervals between stamps are kept.

    An offset between clocks cannot be told from a delay. Whatever is taken out here, the follower measures as delay.
    """

    def __init__(self) -> None:
        self.gap = 0.0
        self._youngest = math.inf
        self._stamp = self._observed_at = -math.inf

    def observe(self, stamp: float, now: float) -> None:
        age = now - stamp
        if not math.isfinite(age):
            return
        youngest = min(self._youngest + CREEP * abs(now - self._observed_at), age)
        # A stamp that stands still says nothing, and the arrival takes its place.
        self._youngest = age if stamp == self._stamp or age - youngest > LONGEST_WAIT else youngest
        self._stamp, self._observed_at = stamp, now
        self.gap = self._youngest - min(max(self._youngest, 0.0), TRUSTED_AGE)
