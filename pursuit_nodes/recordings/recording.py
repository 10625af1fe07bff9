"""What every bag, video, folder and stream looks like to its readers."""

import os
import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from pursuit_nodes.errors import InputError
from pursuit_nodes.geometry.frame_info import NANOSECONDS
from pursuit_nodes.geometry.pixel_layout import AS_SHOWN, PixelLayout
from pursuit_nodes.geometry.pose_buffer import MAX_POSE_GAP_S
from pursuit_nodes.interfaces import Message

MARGIN_NS = round(MAX_POSE_GAP_S * NANOSECONDS)  # of motion that is read before and after a part of a recording


@dataclass(frozen=True)
class Event:
    """A message for our input `topic` (`image`, `odom` and so on), and when it was recorded.

    A picture's `number` counts from the start of the whole recording. `layout` is how it was stored, if that has
    been undone already.
    """

    topic: str
    nanoseconds: int
    message: Message
    number: int = 0
    layout: PixelLayout = AS_SHOWN

    @property
    def seconds(self) -> float:
        return self.nanoseconds / NANOSECONDS


@dataclass
class Recording:
    """`sources` names what feeds each of our input topics. `remarks` grows as damage is found.

    `origin` is when the whole recording starts, in nanoseconds on the clock of its events. `frame_count` is that
    of the part that is read. With `rate_assumed`, nothing tells how far apart in time the pictures are.
    """

    sources: dict[str, str] = field(default_factory=dict)
    frame_count: int | None = None
    camera_topic: str = ""
    live: bool = False
    remarks: list[str] = field(default_factory=list)
    origin: int = 0
    rate_assumed: bool = False

    def events(self) -> Iterator[Event]:
        """From the start, in the order recorded."""
        raise NotImplementedError

    def select(self, start: float, end: float | None) -> None:
        """Give only the pictures from `start` up to `end`, in seconds from `origin`, and what goes with them."""
        raise InputError("--start and --end are for recordings, not for a live camera")

    def _selected(self, times: Sequence[int], start: float, end: float | None) -> range:
        """The numbers of the pictures, taken at these rising `times`, that `select` means."""

        def number(seconds: float) -> int:  # half a millisecond early, since stamps are rounded
            return bisect_left(times, (seconds - 5e-4) * NANOSECONDS, key=lambda time: time - self.origin)

        numbers = range(number(start), len(times) if end is None else number(end))
        if not numbers:
            first, last = ((time - self.origin) / NANOSECONDS for time in (times[0], times[-1]))
            part = f"from {start:g} s " + ("on" if end is None else f"to {end:g} s")
            raise InputError(f"there is no picture {part}: the recording has them from {first:.2f} to {last:.2f} s")
        self.frame_count = len(numbers)
        return numbers

    def place_camera(self, body_mount: np.ndarray | None, turn: np.ndarray | None = None) -> None:
        """For poses from a file: the camera in the IMU's frame, should they be the IMU's, and a turn of it. 4x4."""

    def remark(self, text: str) -> None:
        if (text := printable(text)) not in self.remarks:
            self.remarks.append(text)


def printable(name: str) -> str:
    """A file's name with the bytes that are not UTF-8 spelt out, since no message or log can hold them."""
    return os.fsencode(name).decode(errors="backslashreplace")


def in_natural_order(paths: Iterator[Path]) -> list[Path]:
    """`part_2` before `part_10`."""
    return sorted(paths, key=lambda path: re.sub(r"\d+", lambda digits: digits[0].zfill(24), path.name))
