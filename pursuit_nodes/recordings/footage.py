"""Pictures with no ROS messages around them, and the camera's motion from a file."""

import heapq
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from pursuit_nodes.errors import InputError
from pursuit_nodes.geometry.frame_info import NANOSECONDS, OPTICAL_FRAME, Header
from pursuit_nodes.interfaces import ODOMETRY, STAMPED_TWIST
from pursuit_nodes.recordings.pose_file import FORMATS, PoseTable, odometry_fields, read_poses
from pursuit_nodes.recordings.pose_times import UNIX_TIMES_S, placed, stated_seconds
from pursuit_nodes.recordings.recording import MARGIN_NS, Event, Recording, printable
from pursuit_nodes.recordings.text_files import listing_formats, naming
from pursuit_nodes.recordings.typestore import build

IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".tif", ".tiff", ".bmp", ".pgm", ".ppm", ".webp")
VIDEO_SUFFIXES = (".mp4", ".mkv", ".avi", ".mov", ".webm")
USUAL_FPS = 30.0
RATE_ASSUMED = (
    f"nothing gives the frame rate, so {USUAL_FPS:g} frames a second are assumed and a speed gives no metres; "
    "--fps states it"
)
NEEDS_RATE = "nothing gives the pictures' frame rate, so its times cannot be matched to them; state it with --fps"
MOST_LENGTH_ERROR_S = 2.0  # between a video and its subtitles


class Footage(Recording):
    """`times` are the pictures', in nanoseconds. `dated` ones are on a clock that poses may share.

    `names` are the numbers in their file names, and `missing` counts those cut off a damaged video.
    """

    def __init__(
        self,
        name: str,
        times: list[int],
        rate_assumed: bool,
        dated: bool = False,
        names: Sequence[int] = (),
        missing: int = 0,
    ) -> None:
        super().__init__({"image": printable(name)}, len(times), origin=times[0], rate_assumed=rate_assumed)
        self._times, self._dated, self._names, self._missing = times, dated, names, missing
        self._wanted, self._mount = range(len(times)), np.eye(4)
        self._poses, self._speeds = PoseTable(None, []), np.empty(0)
        self._motion_times: list[int] = []
        if rate_assumed:
            self.remark(RATE_ASSUMED)

    def add_motion(self, path: Path) -> None:
        """Poses, or the speed in a drone's subtitles."""
        subtitled = path.suffix.lower() in (".srt", *VIDEO_SUFFIXES)
        self._motion_times = self._add_speeds(path) if subtitled else self._add_poses(path)
        self.sources["velocity" if subtitled else "odom"] = printable(str(path))

    def select(self, start: float, end: float | None) -> None:
        self._wanted = self._selected(self._times, start, end)

    def place_camera(self, body_mount: np.ndarray | None, turn: np.ndarray | None = None) -> None:
        mount = body_mount if self._poses.of_body and body_mount is not None else np.eye(4)
        self._mount = mount if turn is None else mount @ turn

    def events(self) -> Iterator[Event]:
        return heapq.merge(self._motion(), self._pictures(self._wanted), key=lambda event: event.nanoseconds)

    def _add_poses(self, path: Path) -> list[int]:
        """With a pose for each picture, the pictures take the poses' times. Else the two must share a clock."""
        self._poses = read_poses(path)
        own = np.array(self._times) / NANOSECONDS
        with naming(path):
            stated = stated_seconds(self._poses)
            seconds = placed(self._poses, own, self._names, not self.rate_assumed) if stated is None else stated
            self._poses, seconds = self._poses.only(np.isfinite(seconds)), seconds[np.isfinite(seconds)]
            if seconds[0] < 0 or seconds[-1] >= UNIX_TIMES_S[1]:
                raise InputError(f"times must be seconds from 0 up, not {seconds[0]:g} to {seconds[-1]:g}")
            times, apart = nanoseconds(seconds), seconds[0] > own[-1] or seconds[-1] < own[0]
            one_each = stated is not None and len(times) in (len(own), len(own) + self._missing)
            if one_each and (apart or not self._dated):
                self._times, self.origin, self.rate_assumed = times[: len(own)], times[0], False
                self.remarks = [remark for remark in self.remarks if remark != RATE_ASSUMED]
            elif apart:
                raise InputError(
                    f"its {len(times)} times ({seconds[0]:.2f} to {seconds[-1]:.2f} s) miss the pictures', which start "
                    f"at {own[0]:.2f} s; give times on that clock, or one pose for each of the {len(own)} pictures"
                )
            elif stated is not None and self.rate_assumed:
                raise InputError(NEEDS_RATE)
        return times

    def _add_speeds(self, path: Path) -> list[int]:
        from pursuit_nodes.recordings.subtitles import read_speeds  # FFmpeg is slow to load

        with listing_formats(path, "pose", FORMATS):
            seconds, speeds = read_speeds(path)
            if self.rate_assumed:
                raise InputError(NEEDS_RATE)
        length, known = (self._times[-1] - self.origin) / NANOSECONDS, np.isfinite(speeds)
        if abs(seconds[-1] - length) > MOST_LENGTH_ERROR_S:
            self.remark(
                f"the subtitles last {seconds[-1]:.1f} s and the pictures {length:.1f} s; "
                "unless they start together, the metres are wrong"
            )
        if not known.all():
            self.remark(
                f"the subtitles' GPS is missing or too coarse to give a speed for {1 - known.mean():.0%} of them"
            )
        self._speeds = speeds[known]
        return [self.origin + time for time in nanoseconds(seconds[known])]

    def _motion(self) -> Iterator[Event]:
        """Each comes one early, so that no picture has to wait for the one after it."""
        first, last = self._times[self._wanted[0]] - MARGIN_NS, self._times[self._wanted[-1]] + MARGIN_NS
        for index, time in enumerate(self._motion_times):
            if not first <= time <= last:
                continue
            before = self._motion_times[max(index - 1, 0)]
            early = before if time - before <= MARGIN_NS else time
            if len(self._speeds):
                twist = {"linear": {"x": float(self._speeds[index])}}
                yield Event("velocity", early, build(STAMPED_TWIST, header=Header(time, ""), twist=twist))
            else:
                fields = odometry_fields(Header(time, "odom"), OPTICAL_FRAME, self._poses.poses[index] @ self._mount)
                yield Event("odom", early, build(ODOMETRY, **fields))

    def _header(self, number: int) -> Header:
        return Header(self._times[number], OPTICAL_FRAME)

    def _pictures(self, wanted: range) -> Iterator[Event]:
        raise NotImplementedError


def nanoseconds(seconds: np.ndarray) -> list[int]:
    """To the microsecond, which is all that a float holds of a Unix time."""
    return [round(time * 1e6) * 1000 for time in seconds.tolist()]
