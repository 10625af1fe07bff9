"""The times that images' file names hold."""

import re
from calendar import timegm
from collections.abc import Iterator, Sequence

import numpy as np

from pursuit_nodes.geometry.frame_info import NANOSECONDS

# Ten digits of seconds, and any more are the fraction: so the unit need not be known.
UNIX_TIME = re.compile(r"(?<!\d)0*(1\d{9})(?:([._,-]?)(\d{1,9}))?(?!\d)")
DATE = re.compile(
    r"(?<!\d)(20\d\d)\D?(0[1-9]|1[0-2])\D?([0-3]\d)\D{0,4}([0-2]\d)\D?([0-5]\d)\D?([0-5]\d)"
    r"(?:(\D?)((?<=[.,])\d{1,9}|\d{3}|\d{6}|\d{9}))?(?!\d)"
)
TIME_OF_DAY = re.compile(r"(?<!\d)([0-2]\d)(?:[-_:.]|(?=\d{4}\.))([0-5]\d)[-_:.]?([0-5]\d)([._,-])(\d{1,9})(?!\d)")
SECONDS_AND_NANOSECONDS = re.compile(r"(\d+)([_-])(\d{9})(?!\d)")
WITH_UNIT = re.compile(r"(\d+(?:\.\d+)?)[ _]?([mun]?s)(?:ec)?(?![a-z])")
UNITS_NS = {"s": NANOSECONDS, "ms": 10**6, "us": 10**3, "ns": 1}
SHORTEST_STEP_NS = 2 * 10**6  # below which the digits are a counter
MOST_FRAMES = 10**7  # four days of video
LONGEST_COUNTER_DIGITS = 5  # after a session's start time
USUAL_STEPS_NS = (8 * 10**6, 2 * NANOSECONDS)  # they span under a thousandfold, so at most one unit fits
MOST_JITTER = 0.1  # of a step
LEAST_STEADY_SHARE = 0.8  # of the steps


def name_times(names: list[str]) -> list[int] | None:
    """Nanoseconds for each name, or None if the names do not all hold times of their own."""
    for times in _readings(names):
        if len(set(times)) == len(names) and (len(names) == 1 or _step(times) >= SHORTEST_STEP_NS):
            return times
    return None


def _readings(names: list[str]) -> Iterator[list[int]]:
    """The surest first."""

    def found(pattern: re.Pattern[str]) -> list[tuple[str, ...]]:
        return [match.groups("") for name in names if (match := pattern.search(name))]

    yield _with_fractions([(int(whole), mark, part) for whole, mark, part in found(UNIX_TIME)])
    yield _with_fractions([(timegm(tuple(map(int, date))), mark, part) for *date, mark, part in found(DATE)])
    yield [round(float(number) * UNITS_NS[unit]) for number, unit in found(WITH_UNIT)]
    of_day = [(3600 * int(h) + 60 * int(m) + int(s), mark, part) for h, m, s, mark, part in found(TIME_OF_DAY)]
    two_fields = [(int(whole), mark, part) for whole, mark, part in found(SECONDS_AND_NANOSECONDS)]
    for times in (_with_fractions(of_day), *_since_boot(names), _with_fractions(two_fields)):
        if USUAL_STEPS_NS[0] <= _step(times) <= USUAL_STEPS_NS[1] and max(times) < 10**9 * NANOSECONDS:
            yield times


def _with_fractions(stamps: list[tuple[int, str, str]]) -> list[int]:
    """Each is whole seconds, a separator, and the digits after it."""
    if not stamps:
        return []
    seconds, marks, parts = zip(*stamps, strict=True)
    digits = max(map(len, parts))
    if marks[0] in ("_", "-") and len(set(seconds)) == 1 and digits <= LONGEST_COUNTER_DIGITS:
        return []
    # A decimal fraction may lack its last zeros, and a field of its own its first. The steadier reading is right.
    readings = [
        [whole * NANOSECONDS + int(pad(part, digits, "0").ljust(9, "0")) for whole, _, part in stamps]
        for pad in (str.ljust, str.rjust)
    ]
    return min(readings, key=_unsteadiness)


def _since_boot(names: list[str]) -> Iterator[list[int]]:
    """Each number in the names, in each unit, if it rises with those before it."""
    fields = list(zip(*(re.findall(r"\d+(?:\.\d+)?", name) for name in names), strict=False))
    columns = [[float(number) for number in field] for field in fields]
    for index, (field, numbers) in enumerate(zip(fields, columns, strict=True)):
        rows = sorted(zip(*columns[: index + 1], strict=True))
        if np.all(np.diff([row[-1] for row in rows]) > 0):
            no_counter = min(numbers) > MOST_FRAMES or _jitters(numbers)
            units = ["s"] if all("." in number for number in field) else ["ms"] * no_counter + ["us", "ns"]
            yield from ([round(number * UNITS_NS[unit]) for number in numbers] for unit in units)


def _jitters(numbers: list[float]) -> bool:
    """Whether they step as a clock's readings do. Every nth frame's numbers, even rounded, take at most two steps."""
    steps = np.diff(sorted(numbers))
    steady = steps[np.abs(steps - _step(numbers)) <= MOST_JITTER * _step(numbers)]
    return len(set(steady)) > 2 and len(steady) >= LEAST_STEADY_SHARE * len(steps)


def _unsteadiness(times: list[int]) -> float:
    steps = np.diff(sorted(times))
    return float(steps.std() / steps.mean()) if steps.any() else np.inf


def _step(times: Sequence[float]) -> float:
    return float(np.median(np.diff(sorted(times)))) if len(times) > 1 else 0.0
