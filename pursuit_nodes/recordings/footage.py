"""Pictures with no ROS messages around them, and their poses from a file."""

import heapq
from collections.abc import Iterator
from pathlib import Path

from pursuit_nodes.errors import InputError
from pursuit_nodes.geometry.frame_info import NANOSECONDS, OPTICAL_FRAME, Header
from pursuit_nodes.interfaces import ODOMETRY
from pursuit_nodes.recordings.pose_file import odometry_fields, read_poses
from pursuit_nodes.recordings.recording import MARGIN_NS, Event, Recording
from pursuit_nodes.recordings.typestore import build

IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".tif", ".tiff", ".bmp", ".pgm", ".ppm", ".webp")
VIDEO_SUFFIXES = (".mp4", ".mkv", ".avi", ".mov", ".webm")
USUAL_FPS = 30.0
LATEST_STAMP_S = 2**31 - 1


class Footage(Recording):
    """`times` are the pictures', in nanoseconds. `dated` ones are on a clock that poses must share."""

    def __init__(self, name: str, times: list[int], rate_assumed: bool, dated: bool = False) -> None:
        super().__init__({"image": name}, len(times), origin=times[0], rate_assumed=rate_assumed)
        self._times, self._dated, self._wanted = times, dated, range(len(times))
        self._poses: list[Event] = []

    def add_poses(self, path: Path) -> None:
        """With a pose for each picture, the pictures take the poses' times. Else the two must share a clock."""
        stamps, poses = read_poses(path)
        if stamps[0] < 0 or stamps[-1] > LATEST_STAMP_S:
            raise InputError(f"{path}: times must be seconds from 0 up, not {stamps[0]:g} to {stamps[-1]:g}")
        times = [round(stamp * 1e6) * 1000 for stamp in stamps]
        if len(times) == len(self._times) and not self._dated:
            self._times, self.origin, self.rate_assumed = times, times[0], False
        if times[0] > self._times[-1] or times[-1] < self.origin:
            raise InputError(
                f"{path}: its times ({stamps[0]:.2f} to {stamps[-1]:.2f} s) miss the pictures', which start at "
                f"{self.origin / NANOSECONDS:.2f} s; give times on that clock, or one pose for each picture"
            )
        self.sources["odom"] = str(path)
        # Each comes one pose early, so that no picture has to wait for the pose after it.
        self._poses = [
            Event("odom", early, build(ODOMETRY, **odometry_fields(Header(time, "odom"), OPTICAL_FRAME, pose)))
            for early, time, pose in zip([times[0], *times], times, poses, strict=False)
        ]

    def select(self, start: float, end: float | None) -> None:
        self._wanted = self._selected(self._times, start, end)

    def events(self) -> Iterator[Event]:
        first, last = self._times[self._wanted[0]] - MARGIN_NS, self._times[self._wanted[-1]] + MARGIN_NS
        poses = (event for event in self._poses if first <= event.nanoseconds <= last)
        return heapq.merge(poses, self._pictures(self._wanted), key=lambda event: event.nanoseconds)

    def _header(self, number: int) -> Header:
        return Header(self._times[number], OPTICAL_FRAME)

    def _pictures(self, wanted: range) -> Iterator[Event]:
        raise NotImplementedError
