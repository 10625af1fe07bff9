"""Where the head was, from its joint states and the commands it was sent, and how late it obeys them."""

import math
from collections import deque

import numpy as np

KEPT = 2.0  # seconds of history
BREAK = 0.5  # seconds between samples, either way, across which nothing is interpolated
FRESH_COMMAND = 0.3  # seconds
FRESH_REPORT = 0.15  # slower joint states than this cannot tell where the head was at an exposure
LAGS = np.arange(-0.06, 0.6, 0.004)  # below zero for joint states that are stamped early
LAG_MEMORY = 2.0
DRIFT_MEMORY = 1.0
OFFSET_MEMORY = 0.3
OBEDIENCE_MEMORY = 0.3
GLITCH = 1.5  # rad; no lag explains such a gap between command and joint state
CLEAR_MOTION = 0.006  # rad; smaller commanded moves show nothing about the head
OBEYED_SHARE = 0.5  # a head obeys if it misses less than this share of the commanded move


def fade(elapsed: float, memory: float) -> float:
    """The share of a running mean that is replaced in `elapsed` seconds."""
    return 1 - math.exp(-elapsed / memory)


class Series:
    """Recent pan and tilt samples, interpolated between them and held beyond them. Pan is unwrapped."""

    def __init__(self) -> None:
        self._samples: deque[tuple[float, complex]] = deque(maxlen=2000)
        self._arrays: tuple[np.ndarray, np.ndarray] | None = None

    def add(self, time: float, pan: float, tilt: float) -> None:
        if not math.isfinite(time + pan + tilt):
            return
        if abs(time - self.latest) > BREAK:
            self._samples.clear()
        while self.latest >= time:
            self._samples.pop()
        while len(self._samples) > 2 and self._samples[1][0] < time - KEPT:
            self._samples.popleft()
        if self._samples:
            before = self._samples[-1][1].real
            pan = before + math.remainder(pan - before, math.tau)
        self._samples.append((time, complex(pan, tilt)))
        self._arrays = None

    @property
    def latest(self) -> float:
        return self._samples[-1][0] if self._samples else -math.inf

    @property
    def interval(self) -> float:
        """The mean time between samples."""
        return (self.latest - self._samples[0][0]) / (len(self._samples) - 1) if len(self._samples) > 1 else math.inf

    def at(self, times: np.ndarray | float) -> np.ndarray:
        """Pan and tilt, (..., 2); zeros before any sample."""
        if self._arrays is None:
            stamps, angles = zip(*(self._samples or [(0.0, 0j)]), strict=True)
            self._arrays = np.array(stamps), np.array(angles)
        return np.asarray(np.interp(times, *self._arrays))[..., None].view(float)


class HeadPath:
    """Add to `commands` and `reports`, call `refresh` once a frame, and read the rest.

    `reported` says that joint states come fast enough to be the path; otherwise the commands are. `lag` is the time
    from a command to its place in the path, `offset` the joint angles less the commanded ones, and `obeys` whether
    the joints have been seen to follow the commands.
    """

    def __init__(self) -> None:
        self.commands, self.reports = Series(), Series()
        self.commanded = self.reported = self.obeys = False
        self._joint_lag = 0.0
        self.offset = np.zeros(2)
        self._compared_at = -math.inf
        self._misfit = np.abs(LAGS) * 0.01  # a tie goes to the shorter lag
        self._mean_sent, self._mean_report = np.zeros((len(LAGS), 2)), np.zeros(2)
        self._asked = self._missed = 0.0

    def refresh(self, now: float) -> None:
        age = abs(now - self.reports.latest)
        self.commanded = abs(now - self.commands.latest) < FRESH_COMMAND
        self.reported = age < 2 * FRESH_REPORT and self.reports.interval < FRESH_REPORT
        if not (age < KEPT and self.commanded):
            self._compared_at = -math.inf
        elif self.reports.latest != self._compared_at:
            self._compare(self.reports.latest)
        self.obeys = self.obeys and age < KEPT

    @property
    def lag(self) -> float:
        return self._joint_lag if self.reported else 0.0

    def at(self, times: np.ndarray) -> np.ndarray:
        """Pan and tilt (n, 2). Past the last joint state, an obedient head is carried on by its commands."""
        if not self.reported:
            return self.commands.at(times)
        last = self.reports.latest
        since = self.commands.at(np.maximum(times, last) - self.lag) - self.commands.at(last - self.lag)
        return self.reports.at(times) + self.obeys * since

    def _compare(self, time: float) -> None:
        """Match the newest report with the commands at every lag, apart from a slow drift between the two."""
        sent, report = self.commands.at(time - LAGS), self.reports.at(time)
        elapsed, self._compared_at = time - self._compared_at, time
        leap = np.abs(report - sent[0] - self.offset).max()
        if not 0 < elapsed < KEPT or leap > GLITCH:
            self._mean_sent, self._mean_report = sent, report
            self.offset = report - self.commands.at(time - self._joint_lag)
            return
        asked, moved = sent - self._mean_sent, report - self._mean_report
        missed = ((asked - moved) ** 2).sum(axis=1)
        share = fade(elapsed, DRIFT_MEMORY)
        self._mean_sent, self._mean_report = self._mean_sent + share * asked, self._mean_report + share * moved
        self._misfit += fade(elapsed, LAG_MEMORY) * (np.log1p(missed / CLEAR_MOTION**2) - self._misfit)
        best = int(self._misfit.argmin())
        share = fade(elapsed, OBEDIENCE_MEMORY)
        self._asked += share * (asked[best] @ asked[best] - self._asked)
        self._missed += share * (missed[best] - self._missed)
        if max(self._asked, self._missed) > CLEAR_MOTION**2:
            self.obeys = bool(self._missed < OBEYED_SHARE**2 * self._asked)
        if self.obeys:
            self._joint_lag = float(LAGS[best])
        self.offset += fade(elapsed, OFFSET_MEMORY) * (report - self.commands.at(time - self._joint_lag) - self.offset)
