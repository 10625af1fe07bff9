"""A video file as a Recording."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice, zip_longest
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.format import Flags

from pursuit_nodes.errors import InputError
from pursuit_nodes.frames import MAX_SIDE_PX, check_size
from pursuit_nodes.geometry.pixel_layout import PixelLayout
from pursuit_nodes.recordings.footage import USUAL_FPS, Footage, nanoseconds
from pursuit_nodes.recordings.recording import Event
from pursuit_nodes.recordings.typestore import image_message

LONGEST_REORDER_FRAMES = 16  # H.264's and H.265's limit
MOST_MISSING_SHARE = 0.02  # by which a header may overstate the length of a whole video


class VideoFile(Footage):
    """Timed by the stream's own stamps from 0, else by the rate that its codec states; by `fps` if given.

    A first pass over the packets, which decodes nothing, gives every frame its number and time.
    """

    def __init__(self, path: Path, fps: float | None) -> None:
        self._path = path.resolve()
        try:
            with self._open() as container:
                stream = _video(container)
                size = stream.codec_context.width, stream.codec_context.height
                self._aspect = float(stream.sample_aspect_ratio or 1)
                seconds, missing, rate = self._index(container)
        except (av.FFmpegError, InputError) as error:
            cause = getattr(error, "strerror", error)
            raise InputError(f"{path} is no bag, and no video that can be read: {cause}") from error
        check_size(*size)
        if fps or seconds is None:
            seconds = np.arange(self._numbers.max() + 1) / (fps or rate or USUAL_FPS)
        super().__init__(str(path), nanoseconds(seconds), rate_assumed=not (fps or rate), missing=missing)

    def _open(self) -> InputContainer:
        return av.open(str(self._path), metadata_errors="replace")

    def _index(self, container: InputContainer) -> tuple[np.ndarray | None, int, float | None]:
        """Number the packets. Gives the frames' seconds if it has stamps, how many are cut off, and the stated rate."""
        stream = _video(container)
        rows = [(p.pts, p.dts, p.duration or 0, p.is_keyframe, p.is_discard) for p in _packets(container)]
        stamps, decoding, lengths, keys, hidden = np.array(rows, float).reshape(-1, 5).T
        hidden[: keys.argmax() if len(keys) else 0] = 1  # a capture that starts between key frames
        if hidden.all():
            raise InputError("it holds no frame")
        shown, self._keys = np.flatnonzero(hidden == 0), np.flatnonzero(keys)
        bare = Flags.no_timestamps in Flags(container.format.flags) or np.isnan(stamps).any()
        # A bare stream and AVI do not say in which order the frames are shown: only the decoder knows.
        unordered = bare or container.format.name == "avi"
        self._counted = unordered and stream.codec_context.has_b_frames
        if container.format.name == "avi":
            stamps = decoding
        # Where files were joined, the stamps start again.
        part = np.cumsum(np.diff(decoding, prepend=decoding[0]) < 0)
        order = shown if unordered else shown[np.lexsort((stamps[shown], part[shown]))]
        self._numbers = np.full(len(rows), -1)
        self._numbers[order] = np.arange(len(order))
        if bare:
            return None, 0, float(stream.codec_context.framerate or 0) or None
        tick = float(stream.time_base or 0)
        steps = np.diff(stamps[order]) * tick
        period = float(np.median(steps[steps > 0])) if (steps > 0).any() else 1 / USUAL_FPS
        seconds = np.cumsum([0, *np.where((steps > 0) & (np.diff(part[order]) == 0), steps, period)])
        alone = len(container.streams) == 1
        stated = stream.duration * tick if stream.duration else alone * (container.duration or 0) / av.time_base
        cut_off = stated - ((stamps + lengths).max() - stamps.min()) * tick
        return seconds, round(cut_off / period) if cut_off > MOST_MISSING_SHARE * stated + period else 0, 1 / period

    def _pictures(self, wanted: range) -> Iterator[Event]:
        read = 0
        for number, frame in self._frames(wanted.start):
            if number in wanted:
                read += 1
                layout = self._layout(frame)
                deep_grey = frame.format.name.startswith("gray1")  # as from a thermal core: 8 bits would lose it
                pixels = layout.upright(frame.to_ndarray(format="gray16le" if deep_grey else "bgr24"))
                message = image_message(self._header(number), pixels)
                message = replace(message, encoding="mono16") if deep_grey else message
                yield Event("image", self._times[number], message, number, layout)
            if number + 1 >= wanted.stop:
                break
        stated = len(wanted) + self._missing * (wanted.stop == len(self._times))
        if read < stated:
            self.remark(f"the video is damaged or cut short: {read} of its {stated} frames could be read")

    def _frames(self, start: int) -> Iterator[tuple[int, av.VideoFrame]]:
        """Numbered frames, from a key frame that is shown no later than frame `start`."""
        # Frames that are counted need a run-up, in which those that refer to the skipped part are missed.
        keys = self._keys[self._numbers[self._keys] <= start - 2 * LONGEST_REORDER_FRAMES * self._counted]
        first = int(keys[-1]) if len(keys) and start else 0
        with self._open() as container:
            frames = _decoded(container, first, self._numbers[first:].tolist())
            yield from _renumbered(frames, max(int(self._numbers[first]), 0)) if self._counted else frames

    def _layout(self, frame: av.VideoFrame) -> PixelLayout:
        """The display matrix takes a stored (x, y) to (a x + c y, b x + d y)."""
        matrix = frame.side_data.get("DISPLAYMATRIX")
        a, b, _, c, d = (1, 0, 0, 0, 1) if matrix is None else np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
        transposed = abs(b) > abs(a)
        x, y = (c, b) if transposed else (a, d)
        return PixelLayout(transposed, x < 0, y < 0, self._aspect)


def _video(container: InputContainer) -> av.VideoStream:
    """The main stream, where there is a thumbnail too."""
    stream = container.streams.best("video")
    if not isinstance(stream, av.VideoStream) or container.format.name == "tty":  # FFmpeg would draw a text file
        raise InputError("it holds no video")
    if not stream.codec_context:
        raise InputError("its codec is not one of FFmpeg's")
    return stream


def _packets(container: InputContainer) -> Iterator[av.Packet]:
    """The video's packets, up to where the file is cut."""
    with suppress(av.FFmpegError):
        yield from (packet for packet in container.demux(_video(container)) if packet.size)


def _decoded(container: InputContainer, first: int, numbers: list[int]) -> Iterator[tuple[int, av.VideoFrame]]:
    """The frames from packet `first` on, each with its packet's entry in `numbers`, unless that is negative."""
    decoder = _video(container).codec_context
    decoder.options, decoder.thread_type = {"max_pixels": str(MAX_SIDE_PX**2)}, "AUTO"
    for number, packet in zip_longest([*numbers, None], islice(_packets(container), first, first + len(numbers))):
        if packet is not None:
            packet.pts = number
        with suppress(av.FFmpegError):  # a damaged packet
            yield from ((each.pts, each) for each in decoder.decode(packet) if each.pts is not None and each.pts >= 0)


def _renumbered(frames: Iterator[tuple[int, av.VideoFrame]], first: int) -> Iterator[tuple[int, av.VideoFrame]]:
    """From the numbers of their packets, which start at `first`, to their places in the order shown."""
    early: set[int] = set()
    for number, frame in frames:
        # Each packet before `first` has been shown by now, or is lost.
        first = max(first, number - LONGEST_REORDER_FRAMES)
        early = {each for each in (*early, number) if each >= first}
        yield first + len(early) - 1, frame
