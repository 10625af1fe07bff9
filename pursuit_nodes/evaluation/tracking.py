"""One pass of a tracker over an OTB-style sequence."""

import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pursuit_nodes.errors import InputError
from pursuit_nodes.evaluation.sequences import find_sequences, footage_in
from pursuit_nodes.evaluation.tracking_scores import centre_errors, overlaps, scored_frames, tracking_scores
from pursuit_nodes.geometry.frame_info import Header
from pursuit_nodes.messages.decoder import ImageDecoder
from pursuit_nodes.recordings.number_rows import read_rows
from pursuit_nodes.recordings.opening import open_recording
from pursuit_nodes.tracking.gaze import Box

# Each name of a file of boxes, and the number that it gives the first pixel.
LABEL_FILES = {"groundtruth.txt": 0, "groundtruth_rect.txt": 1}
UNTIMED_FRAMES = 3

# Given the first frame, its box and its stamp, a tracker gives the function that takes each further frame and stamp.
StartTracker = Callable[[np.ndarray, Box, float], Callable[[np.ndarray, float], Box | None]]


@dataclass(frozen=True)
class TrackingRun:
    """`overlaps` and `centre_errors` (pixels) are for each scored frame."""

    figures: dict[str, float]
    overlaps: np.ndarray
    centre_errors: np.ndarray


def tracking_sequences(paths: Iterable[Path]) -> list[Path]:
    wanted = "sequence with a groundtruth.txt"
    return find_sequences(paths, lambda folder: any((folder / name).is_file() for name in LABEL_FILES), wanted)


def true_boxes(folder: Path) -> np.ndarray:
    """(n, 4), counted from pixel 0; NaN where the target is absent."""
    name = next(name for name in LABEL_FILES if (folder / name).is_file())
    boxes = np.array([row for _, row in read_rows(folder / name, "x y w h")])
    boxes[:, :2] -= LABEL_FILES[name]
    boxes[~(boxes[:, 2:] > 0).all(axis=1)] = np.nan
    if not np.isfinite(boxes[0]).all() or not scored_frames(boxes).any():
        raise InputError(f"{folder / name} needs a box in the first frame and in a later one")
    return boxes


def frames_of(folder: Path) -> Iterator[tuple[np.ndarray, float]]:
    """Each frame and its stamp in seconds."""
    decoder = ImageDecoder()
    with open_recording(str(footage_in(folder))) as recording:
        for event in recording.events():
            yield decoder.decode(event.message), Header.of(event.message).seconds


def run_tracker(start: StartTracker, frames: Iterable[tuple[np.ndarray, float]], truth: np.ndarray) -> TrackingRun:
    """The tracker starts from the first true box and is never reset. Where it gives no box, its last one stands."""
    boxes: list[Box] = []
    seconds, update = [], None
    for frame, stamp in frames:
        if update is None:
            box: Box | None = tuple(truth[0].tolist())
            update = start(frame, tuple(truth[0].tolist()), stamp)
        else:
            began = time.perf_counter()
            box = update(frame, stamp)
            seconds.append(time.perf_counter() - began)
        boxes.append(boxes[-1] if box is None else box)
    if len(boxes) != len(truth):
        raise InputError(f"there are {len(boxes)} frames but {len(truth)} true boxes")
    found, scored = np.array(boxes, float), scored_frames(truth)
    overlap, error = overlaps(found[scored], truth[scored]), centre_errors(found[scored], truth[scored])
    milliseconds = 1e3 * float(np.mean(seconds[UNTIMED_FRAMES:] or seconds))
    return TrackingRun({**tracking_scores(overlap, error), "ms": milliseconds}, overlap, error)
