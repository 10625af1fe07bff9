"""Recent pan and tilt angles, to be read at any time."""

import math

import numpy as np

KEPT_S = 10.0
MOST_SAMPLES = 4000


class AngleHistory:
    """`times` (n,) are seconds and `angles` (n, 2) rad, with pan unwrapped. A gap over `longest_gap_s` empties it."""

    def __init__(self, longest_gap_s: float = 0.5) -> None:
        self._longest_gap_s = longest_gap_s
        self.clear()

    def clear(self) -> None:
        self.times: np.ndarray = np.empty(0)
        self.angles: np.ndarray = np.empty((0, 2))

    @property
    def latest(self) -> float:
        """The time of the last sample."""
        return self.times.item(-1) if len(self.times) else -math.inf

    @property
    def period(self) -> float:
        """The mean time between samples."""
        return (self.latest - self.times.item(0)) / (len(self.times) - 1) if len(self.times) > 1 else math.inf

    def add(self, time: float, pan: float, tilt: float) -> None:
        """Samples that are not earlier than this one are dropped. One that is not finite is ignored."""
        if not math.isfinite(time + pan + tilt):
            return
        if abs(time - self.latest) > self._longest_gap_s:
            self.clear()
        first, end = self.times.searchsorted((time - KEPT_S, time))
        kept = slice(max(first, end + 1 - MOST_SAMPLES), end)
        if end:
            before = self.angles.item(end - 1, 0)
            pan = before + math.remainder(pan - before, math.tau)
        self.times = np.concatenate([self.times[kept], [time]])
        self.angles = np.concatenate([self.angles[kept], [(pan, tilt)]])

    def at(self, times: np.ndarray | float) -> np.ndarray:
        """Pan and tilt (..., 2), interpolated between samples and held beyond them; zeros without any."""
        if not len(self.times):
            return np.zeros((*np.shape(times), 2))
        both_axes = self.angles.view(complex)[:, 0]  # so that one search serves the two
        return np.asarray(np.interp(times, self.times, both_axes))[..., None].view(float)

    def travel(self, end: float, seconds: float) -> np.ndarray:
        """The range (2,) that each angle covered in the `seconds` up to `end`."""
        return np.ptp(self.at(np.linspace(end - seconds, end, 8)), axis=0)
