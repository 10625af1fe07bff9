"""Telling a frame that was held up on its way, whatever clock stamps it and however fast a bag is played."""

from collections import deque
from statistics import median

HISTORY_FRAMES = 9
MOST_STALE_FRAMES = 2  # as many as the queues on the way hold; after that the delay is taken as the new normal


class Staleness:
    def __init__(self) -> None:
        self._age: float | None = None
        self._steps: deque[float] = deque(maxlen=HISTORY_FRAMES)
        self._held_up, self._in_a_row = 0.0, 0

    def is_stale(self, stamp: float, now: float, limit: float) -> bool:
        """Whether the next frame comes over `limit` later than those before it did. All are seconds."""
        before, self._age = self._age, now - stamp
        if before is None:
            return False
        step = self._age - before
        self._held_up += step - median(self._steps or [step])
        self._steps.append(step)
        stale = self._held_up > limit and self._in_a_row < MOST_STALE_FRAMES
        self._held_up, self._in_a_row = (self._held_up, self._in_a_row + 1) if stale else (0.0, 0)
        return stale
