"""The times that images' file names hold."""

import re
from calendar import timegm
from collections.abc import Callable

import numpy as np

from pursuit_nodes.geometry.frame_info import NANOSECONDS

# Ten digits of seconds, and any more are the fraction: so the unit need not be known.
UNIX_TIME = re.compile(r"(?<!\d)(1\d{9})(?:([._,-]?)(\d{1,9}))?(?!\d)")
DATE = re.compile(
    r"(?<!\d)(20\d\d)\D?(0[1-9]|1[0-2])\D?([0-3]\d)\D{0,4}([0-2]\d)\D?([0-5]\d)\D?([0-5]\d)(?:\D?(\d{3}|\d{6}|\d{9}))?(?!\d)"
)
WITH_UNIT = re.compile(r"(\d+(?:\.\d+)?)[ _]?(s|ms|us|ns)(?![a-z])")
UNITS_NS = {"s": NANOSECONDS, "ms": 10**6, "us": 10**3, "ns": 1}
SHORTEST_STEP_NS = 2 * 10**6  # below which the digits are a counter
MOST_FRAMES = 10**7  # four days of video
USUAL_STEPS_NS = (8 * 10**6, 2 * NANOSECONDS)  # they span under a thousandfold, so at most one unit fits


def name_times(names: list[str]) -> list[int] | None:
    """Nanoseconds for each name, or None if the names do not all hold times of their own."""
    readers: tuple[Callable[[list[str]], list[int]], ...] = (_unix_times, _dates, _with_units, _since_boot)
    for read in readers:
        times = read(names)
        if len(set(times)) == len(names) and (len(names) == 1 or _step(times) >= SHORTEST_STEP_NS):
            return times
    return None


def _unix_times(names: list[str]) -> list[int]:
    found = [match.groups("") for name in names if (match := UNIX_TIME.search(name))]
    # A stamp's two fields, printed as they are, lack the zeros before the nanoseconds and not those after.
    two_fields = any(mark and len(fraction) == 9 for _, mark, fraction in found)
    return [int(whole + (part.rjust if two_fields else part.ljust)(9, "0")) for whole, _, part in found]


def _dates(names: list[str]) -> list[int]:
    found = [match.groups("") for name in names if (match := DATE.search(name))]
    return [timegm(tuple(map(int, date))) * NANOSECONDS + int(part.ljust(9, "0")) for *date, part in found]


def _with_units(names: list[str]) -> list[int]:
    return [round(float(match[1]) * UNITS_NS[match[2]]) for name in names if (match := WITH_UNIT.search(name))]


def _since_boot(names: list[str]) -> list[int]:
    """Seconds with a fraction, or the unit that gives a usual frame rate. Few milliseconds may be frame numbers."""
    numbers = [max(re.findall(r"\d+(?:\.\d+)?", name), key=len, default="0") for name in names]
    whole_units = ["ms"] * (min(map(float, numbers)) > MOST_FRAMES) + ["us", "ns"]
    for unit in ["s"] if all("." in number for number in numbers) else whole_units:
        times = [round(float(number) * UNITS_NS[unit]) for number in numbers]
        if USUAL_STEPS_NS[0] <= _step(times) <= USUAL_STEPS_NS[1] and max(times) < 10**9 * NANOSECONDS:
            return times
    return []


def _step(times: list[int]) -> float:
    return float(np.median(np.diff(sorted(times)))) if len(times) > 1 else 0.0
