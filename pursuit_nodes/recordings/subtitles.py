"""A drone's speed from the subtitles of its video, as DJI's models write them."""

import re
from contextlib import suppress
from pathlib import Path

import av
import numpy as np
from scipy.ndimage import maximum_filter1d

from pursuit_nodes.recordings.text_files import OtherFormatError

DEGREE_M = 111_200.0  # of latitude; within 0.6 % anywhere
STEP_S = 0.1
SPANS_S = (1.0, 2.0, 4.0, 8.0)  # over which the track gives a speed: the shortest that its rounding allows
MOST_SPEED_ERROR = 0.1  # share of the speed, by rounding
NEGLIGIBLE_SPEED_M_S = 0.15
MOST_ACCELERATION_M_S2 = 25.0  # more is a jump of the position
LONGEST_GAP_S = 2.5

VALUE = r"\s*:?\s*(-?\d+(?:\.\d+)?)"
LATITUDE, LONGITUDE = re.compile(rf"latitude{VALUE}"), re.compile(rf"longt?itude{VALUE}")  # the Mavic 2's has the t
# Older models give the longitude first; the Matrice 300, whose third value ends in M, the latitude.
GPS = re.compile(rf"\b(?:GPS|RTK)\s*\({VALUE},{VALUE}(?:,[^)]*?(M?))?\)")
HEIGHTS = [re.compile(rf"\b{name}{VALUE}") for name in ("rel_alt", "H", "BAROMETER", "Hb", "altitude")]
VELOCITY = re.compile(rf"H\.S{VALUE}m/s, V\.S{VALUE}m/s")


def read_speeds(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """Seconds (n,) from the video's start, and m/s (n,): NaN where the subtitles do not show the speed.

    `path` is an .SRT, or a video with such a track.
    """
    seconds, texts, end = _cues(path)
    grid = np.arange(0, end + STEP_S, STEP_S)
    stated = np.array([_values(VELOCITY, text, 2) for text in texts]).reshape(-1, 2)
    places = np.array([_place(text) for text in texts]).reshape(-1, 3)
    if (known := np.isfinite(stated).all(axis=1)).sum() > len(texts) / 2:
        speeds = np.interp(grid, seconds[known], np.hypot(*stated[known].T))
    elif (known := np.isfinite(places[:, :2]).all(axis=1) & places[:, :2].any(axis=1)).sum() > 1:
        speeds = _track_speeds(seconds[known], places[known], grid)
    else:
        raise OtherFormatError("its subtitles hold no GPS position and no speed")
    after = np.searchsorted(times := seconds[known], grid).clip(0, known.sum() - 1)
    gaps = np.maximum(times[after], grid) - np.minimum(times[np.maximum(after - 1, 0)], grid)
    sudden = np.abs(np.diff(speeds, prepend=np.nan)) > MOST_ACCELERATION_M_S2 * STEP_S
    jumps = maximum_filter1d(sudden, round(2 * SPANS_S[0] / STEP_S))
    return grid, np.where((gaps > LONGEST_GAP_S) | jumps, np.nan, speeds)


def _cues(path: Path) -> tuple[np.ndarray, list[str], float]:
    """Each subtitle's start in seconds and its text, and when the last one ends."""
    cues: list[tuple[float, str, float]] = []
    with suppress(av.FFmpegError), av.open(str(path.expanduser().resolve()), metadata_errors="replace") as container:
        for stream in container.streams.subtitles[:1]:
            tick = float(stream.time_base or 0)
            cues += (
                (each.pts * tick, bytes(each).decode(errors="replace"), (each.pts + (each.duration or 0)) * tick)
                for each in container.demux(stream)
                if each.pts is not None
            )
    if not cues:
        raise OtherFormatError("it holds no subtitles")
    cues.sort()
    return np.array([cue[0] for cue in cues]), [cue[1] for cue in cues], cues[-1][2]


def _values(pattern: re.Pattern[str], text: str, count: int = 1) -> list[float]:
    found = pattern.search(text)
    return [float(value) for value in found.groups()[:count]] if found else [np.nan] * count


def _place(text: str) -> list[float]:
    """Latitude and longitude in degrees, and the height in metres."""
    place = _values(LATITUDE, text) + _values(LONGITUDE, text)
    if found := GPS.search(text):
        first, second = float(found[1]), float(found[2])
        place = [first, second] if found[3] or abs(second) > 90 else [second, first]
    heights = (float(found[1]) for pattern in HEIGHTS if (found := pattern.search(text)))
    return [*place, next(heights, np.nan)]


def _track_speeds(seconds: np.ndarray, places: np.ndarray, grid: np.ndarray) -> np.ndarray:
    decimals = next((count for count in range(7) if np.allclose(places[:, :2].round(count), places[:, :2], 0, 1e-9)), 7)
    rounding_m = DEGREE_M * 10.0**-decimals
    north, east = places[:, 0], np.unwrap(places[:, 1], period=360) * np.cos(np.radians(places[0, 0]))
    axes = [_changes(seconds, values) for values in (north * DEGREE_M, east * DEGREE_M, places[:, 2])]
    period = float(np.median(np.diff(seconds)))
    speeds: np.ndarray = np.full(len(grid), np.nan)
    for span in reversed(np.minimum(SPANS_S, seconds[-1] - seconds[0])):
        # Several slopes, each over half of the span, average the rounding out.
        starts = np.clip(grid - span / 2, seconds[0], seconds[-1] - span)[:, None] + np.linspace(0, span / 2, 5)
        slopes = [np.mean(np.interp(starts + span / 2, *axis) - np.interp(starts, *axis), axis=1) for axis in axes]
        found = np.linalg.norm(slopes, axis=0) / (span / 2)
        # Rounding matters little where the track crosses several of its steps, and each crossing is well timed.
        blur = np.where(found * span > 2 * rounding_m, np.minimum(found * period, rounding_m) / 2, rounding_m)
        speeds = np.where(blur / span <= np.maximum(MOST_SPEED_ERROR * found, NEGLIGIBLE_SPEED_M_S), found, speeds)
    return speeds


def _changes(seconds: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The samples that differ from the one before: the others only repeat the last fix, or its rounding."""
    seconds, values = seconds[np.isfinite(values)], values[np.isfinite(values)]
    if not len(values):
        return np.zeros(1), np.zeros(1)
    fresh = np.diff(values, prepend=np.nan) != 0
    times, values = seconds[fresh], values[fresh]
    if len(times) > 1 and 0 < seconds[-1] - times[-1] <= times[-1] - times[-2]:  # the next change was not yet due
        return np.append(times, 2 * times[-1] - times[-2]), np.append(values, 2 * values[-1] - values[-2])
    return times, values
