"""Where the head was, from its joint states and the commands it was sent, and how late it obeys them."""

import math

import numpy as np

KEPT = 2.0  # seconds of history
MOST_SAMPLES = 2000
BREAK = 0.5  # seconds between samples, either way, across which nothing is interpolated
FRESH_COMMAND = 0.3  # seconds
FRESH_REPORT = 0.15  # slower joint states than this cannot tell where the head was at an exposure
LAGS = np.arange(-0.06, 0.6, 0.004)  # below zero for joint states that are stamped early
# Seconds over which each running mean fades.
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
        self.latest = -math.inf
        self._times, self._angles = np.zeros(2 * MOST_SAMPLES), np.zeros(2 * MOST_SAMPLES, complex)
        self._first = self._end = 0  # the samples lie between; they move to the front when the arrays are full

    def add(self, time: float, pan: float, tilt: float) -> None:
        if not math.isfinite(time + pan + tilt):
            return
        times, angles, first, end = self._times, self._angles, self._first, self._end
        if abs(time - self.latest) > BREAK:
            first = end
        while end > first and times[end - 1] >= time:
            end -= 1
        while end - first >= MOST_SAMPLES or (end - first > 2 and times[first + 1] < time - KEPT):
            first += 1
        if end > first:
            before = angles[end - 1].real
            pan = before + math.remainder(pan - before, math.tau)
        if end == len(times):
            times[: end - first], angles[: end - first] = times[first:], angles[first:]
            first, end = 0, end - first
        times[end], angles[end] = time, complex(pan, tilt)
        self.latest, self._first, self._end = time, first, end + 1

    @property
    def interval(self) -> float:
        """The mean time between samples."""
        steps = self._end - self._first - 1
        return (self.latest - self._times.item(self._first)) / steps if steps > 0 else math.inf

    def at(self, times: np.ndarray | float) -> np.ndarray:
        """Pan and tilt, (..., 2); zeros before any sample."""
        kept = slice(self._first, max(self._end, 1))
        return np.asarray(np.interp(times, self._times[kept], self._angles[kept]))[..., None].view(float)


class HeadPath:
    """Add to `commands` and `reports`, call `refresh` and then `compare` once a frame, and read the rest.

    `reported` says that joint states come fast enough to be the path; otherwise the commands are. `lag` is the time
    from a command to its place in the path, `offset` the joint angles less the commanded ones, and `obeys` whether
    the joints have been seen to follow the commands.
    """

    def __init__(self) -> None:
        self.commands, self.reports = Series(), Series()
        self.commanded = self.reported = self.obeys = self._comparable = False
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
        self._comparable = age < KEPT and self.commanded
        if not self._comparable:
            self._compared_at = -math.inf
        self.obeys = self.obeys and age < KEPT

    @property
    def lag(self) -> float:
        return self._joint_lag if self.reported else 0.0

    def at(self, times: np.ndarray) -> np.ndarray:
        """Pan and tilt (n, 2). Past the last joint state, an obedient head is carried on by its commands."""
        if not self.reported:
            return self.commands.at(times)
        last = self.reports.latest
        if not self.obeys:
            return self.reports.at(times)
        sent = self.commands.at(np.maximum(np.append(times, last), last) - self.lag)
        return self.reports.at(times) + (sent[:-1] - sent[-1])

    def compare(self) -> None:
        """Match the newest report with the commands at every lag, apart from a slow drift between the two."""
        time = self.reports.latest
        if not self._comparable or time == self._compared_at:
            return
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
