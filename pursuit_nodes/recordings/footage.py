"""Video files and image folders as Recordings, with poses from a file."""

import heapq
import re
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from pursuit_nodes.errors import InputError
from pursuit_nodes.frames import check_size
from pursuit_nodes.geometry.frame_info import NANOSECONDS, OPTICAL_FRAME, Header
from pursuit_nodes.interfaces import COMPRESSED_IMAGE, ODOMETRY, Message
from pursuit_nodes.recordings.pose_file import odometry_fields, read_poses
from pursuit_nodes.recordings.recording import Event, Recording
from pursuit_nodes.recordings.typestore import build, image_message

IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".tif", ".tiff", ".bmp", ".pgm", ".ppm", ".webp")
USUAL_FPS = 30.0
VIDEO_SUFFIXES = (".mp4", ".mkv", ".avi", ".mov", ".webm")
LONGEST_HOLE_FRAMES = 300  # failed reads in a row after which a video has ended
LATEST_STAMP_S = 2**31 - 1


class Footage(Recording):
    """Pictures with no ROS messages around them."""

    def __init__(self, name: str, frame_count: int | None) -> None:
        super().__init__({"image": name}, frame_count)
        self._poses: list[Event] = []
        self._stamps: list[int] | None = None

    def add_poses(self, path: Path) -> None:
        """With a pose for each picture, the pictures take the poses' times. Else the two must share a clock."""
        stamps, poses = read_poses(path)
        if stamps[0] < 0 or stamps[-1] > LATEST_STAMP_S:
            raise InputError(f"{path}: times must be seconds from 0 up, not {stamps[0]:g} to {stamps[-1]:g}")
        times = [_nanoseconds(stamp) for stamp in stamps]
        if len(times) == self.frame_count and self._stamps is None:
            self._stamps = times
        first, last = (self._stamps[0], self._stamps[-1]) if self._stamps else (0, 3600 * NANOSECONDS)
        if times[0] > last or times[-1] < first:
            raise InputError(
                f"{path}: its times ({stamps[0]:.2f} to {stamps[-1]:.2f} s) miss the pictures', which start at "
                f"{first / NANOSECONDS:.2f} s; give times on that clock, or one pose for each picture"
            )
        self.sources["odom"] = str(path)
        # Each comes one pose early, so that no picture has to wait for the pose after it.
        self._poses = [
            Event("odom", early, build(ODOMETRY, **odometry_fields(Header(time, "odom"), OPTICAL_FRAME, pose)))
            for early, time, pose in zip([times[0], *times], times, poses, strict=False)
        ]

    def events(self) -> Iterator[Event]:
        images = (Event("image", Header.of(message).nanoseconds, message) for message in self._images())
        return heapq.merge(self._poses, images, key=lambda event: event.nanoseconds)

    def _header(self, index: int, seconds: float) -> Header:
        given = self._stamps is not None and index < len(self._stamps)
        return Header(self._stamps[index] if self._stamps and given else _nanoseconds(seconds), OPTICAL_FRAME)

    def _images(self) -> Iterator[Message]:
        raise NotImplementedError


class VideoFile(Footage):
    """Timed by the file's own stamps from 0, or by `fps` if given."""

    def __init__(self, path: Path, fps: float | None) -> None:
        self._path, self._fps = path, fps
        video = self._open()
        try:
            if not video.isOpened() or path.suffix.lower() == ".txt":  # FFmpeg would draw the text
                raise InputError(f"{path} is no bag, and no video that can be read")
            check_size(int(video.get(cv2.CAP_PROP_FRAME_WIDTH)), int(video.get(cv2.CAP_PROP_FRAME_HEIGHT)))
            super().__init__(str(path), max(int(video.get(cv2.CAP_PROP_FRAME_COUNT)), 0) or None)
        finally:
            video.release()

    def _open(self) -> cv2.VideoCapture:
        return cv2.VideoCapture(str(self._path.resolve()), cv2.CAP_FFMPEG)

    def _images(self) -> Iterator[Message]:
        video = self._open()
        period = 1 / (self._fps or video.get(cv2.CAP_PROP_FPS) or USUAL_FPS)
        seconds, index, read, failures, damaged = -period, -1, 0, 0, False
        try:
            while failures < LONGEST_HOLE_FRAMES:
                if (frame := video.read()[1]) is None:
                    failures += 1
                    continue
                stated = video.get(cv2.CAP_PROP_POS_MSEC) / 1000
                # After a hole only the time tells which frame this is.
                steps = max(round(stated * video.get(cv2.CAP_PROP_FPS)) - index, 1) if damaged or failures else 1
                damaged, failures, index, read = damaged or bool(failures), 0, index + steps, read + 1
                seconds = stated if stated > seconds and stated >= 0 and not self._fps else seconds + steps * period
                yield image_message(self._header(index, seconds), frame)
            if damaged or read < 0.98 * (self.frame_count or 0):
                self.remark(f"the video is damaged or cut short: {read} of its {self.frame_count} frames could be read")
        finally:
            video.release()


class ImageFolder(Footage):
    """Timed by names that are Unix times (TUM's seconds, EuRoC's nanoseconds), else by `fps`."""

    def __init__(self, name: str, paths: list[Path], fps: float | None) -> None:
        super().__init__(name, len(paths))
        self._paths, self._fps = paths, fps or USUAL_FPS
        names = [re.fullmatch(r"(1\d{9})(?:\.(\d{1,9})|(\d{9}))", path.stem) for path in paths]
        if all(names) and not fps:
            timed = sorted(zip((int(n[1] + (n[2] or n[3]).ljust(9, "0")) for n in names if n), paths, strict=True))
            self._stamps, self._paths = [time for time, _ in timed], [path for _, path in timed]

    def _images(self) -> Iterator[Message]:
        for index, path in enumerate(self._paths):
            header = self._header(index, index / self._fps)
            yield build(COMPRESSED_IMAGE, header=header, format=path.suffix[1:], data=np.fromfile(path, np.uint8))


def _nanoseconds(seconds: float) -> int:
    return round(seconds * 1e6) * 1000
