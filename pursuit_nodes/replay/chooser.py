"""One frame of a recording with rulers and its movers, from which to choose a target."""

import math
from collections.abc import Generator, Iterable, Mapping, Sequence
from contextlib import closing
from itertools import cycle, takewhile
from typing import NamedTuple

import cv2
import numpy as np

from pursuit_nodes.errors import InputError
from pursuit_nodes.frames import as_bgr
from pursuit_nodes.geometry.frame_info import NANOSECONDS
from pursuit_nodes.messages.pairing import PairingSettings
from pursuit_nodes.messages.pictures import shrunk, text_size, write
from pursuit_nodes.messages.posed_frames import PosedFrames
from pursuit_nodes.recordings.opening import open_recording
from pursuit_nodes.tracking.movers import HISTORY_S, find_movers

SEARCHED_WIDTH_PX = 640
SHOWN_SIDES_PX = (960, 1920)  # the longer side is brought between these
RULER_PX = 56
MIN_TICK_SPACING_PX = 64
BOX_COLOURS = ((80, 255, 80), (0, 220, 255), (255, 220, 0), (255, 130, 255))


class Choice(NamedTuple):
    """`start` is the frame's time, as `--start` takes it. `boxes` are x, y, w, h in its pixels, strongest first."""

    start: str
    frame: np.ndarray
    boxes: list[list[int]]


def choice_at(source: str, topics: Mapping[str, str], fps: float | None, start: float) -> Choice:
    """The frame that a replay from `start` would begin with."""

    def frames(since: float) -> Generator[tuple[np.ndarray, float], None, None]:
        with open_recording(source, topics, fps, start=since) as recording:
            if recording.live:
                raise InputError("targets needs a recording; on a live camera, click the target in the picture")
            for posed in PosedFrames(recording, PairingSettings()):
                yield posed.frame, (posed.recorded - recording.origin) / NANOSECONDS

    def small(frames: Iterable[tuple[np.ndarray, float]]) -> list[tuple[np.ndarray, float]]:
        return [(shrunk(frame, SEARCHED_WIDTH_PX), seconds) for frame, seconds in frames]

    with closing(frames(start)) as onward:
        frame, seconds = chosen = next(onward)
        after = small(takewhile(lambda each: each[1] <= seconds + HISTORY_S, onward))
    with closing(frames(max(seconds - HISTORY_S, 0))) as leading:
        before = small(takewhile(lambda each: each[1] < seconds, leading))
    (present,) = small([chosen])
    boxes, ahead = find_movers([*before, present]), find_movers([*reversed(after), present])
    if ahead and not 0 < len(boxes) <= 2 * len(ahead):  # what is only starting to move shows in pieces, if at all
        boxes = ahead
    scale = frame.shape[1] / present[0].shape[1]
    whole = [[round(number * scale) for number in box] for box in boxes]
    return Choice(f"{math.floor(seconds * 1000 + 1e-6) / 1000:.3f}".rstrip("0").rstrip("."), frame, whole)


def target_option(box: Sequence[int]) -> str:
    return f"--target {','.join(map(str, box))}"


def choice_picture(choice: Choice) -> np.ndarray:
    """uint8 BGR."""
    (height, width), longest = choice.frame.shape[:2], max(choice.frame.shape[:2])
    scale = np.clip(longest, *SHOWN_SIDES_PX) / longest
    size = max(round(width * scale), 1), max(round(height * scale), 1)
    picture = as_bgr(cv2.resize(choice.frame, size, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC))
    spacing = next(step for step in np.outer(10 ** np.arange(5), (1, 2, 5)).flat if step * scale >= MIN_TICK_SPACING_PX)
    columns, rows = ({f"{at}": int(at * scale) for at in range(0, side, spacing)} for side in (width, height))
    for line in (np.s_[:, list(columns.values())], np.s_[list(rows.values())]):
        picture[line] = picture[line] // 2 + 80
    picture = cv2.copyMakeBorder(picture, RULER_PX, 0, RULER_PX, 0, cv2.BORDER_CONSTANT)
    line_px = text_size(picture, "0")[1]
    write(picture, f"--start {choice.start}", (0, 0))
    for text, x in columns.items():
        write(picture, text, (RULER_PX + x - text_size(picture, text)[0] // 2, RULER_PX - line_px))
    for text, y in rows.items():
        write(picture, text, (0, RULER_PX + y - line_px // 2))
    _draw_movers(picture, choice.boxes, scale)
    return picture


def _draw_movers(picture: np.ndarray, boxes: Sequence[Sequence[int]], scale: float) -> None:
    """Each label goes above its box, or as far below that as the earlier labels leave room."""
    labels = []
    taken = np.zeros(picture.shape[:2], bool)
    for number, (box, colour) in enumerate(zip(boxes, cycle(BOX_COLOURS)), 1):
        x, y, w, h = (round(value * scale) for value in box)
        x, y = x + RULER_PX, y + RULER_PX
        cv2.rectangle(picture, (x, y), (x + w, y + h), colour, 2)
        width, height = text_size(picture, text := f"{number}: {target_option(box)}")
        x, y = max(min(x, picture.shape[1] - width), 0), max(y - height, RULER_PX)
        while taken[y : y + height, x : x + width].any():
            y += height
        taken[y : y + height, x : x + width] = True
        labels.append((text, (x, y), colour))
    for label in labels:
        write(picture, *label)
