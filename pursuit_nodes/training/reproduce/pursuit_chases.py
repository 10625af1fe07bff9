"""The pursuit paper's Figure 4: the trained model follows a chosen target through a video."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pursuit_nodes.errors import InputError
from pursuit_nodes.evaluation.sequences import footage_in
from pursuit_nodes.evaluation.tracking import true_boxes
from pursuit_nodes.messages.pictures import shrunk
from pursuit_nodes.sim.flight import demo_flight
from pursuit_nodes.tracking.boxes import bounds_of, centre_of, check_in_view
from pursuit_nodes.tracking.rbms import REACH_PX
from pursuit_nodes.tracking.tracker import Tracker
from pursuit_nodes.training.reproduce.footage import first_frames
from pursuit_nodes.training.reproduce.report import Row

MAX_CHASE_FRAMES = 240  # as in the paper's longest
RENDERED_CHASE_FRAMES = 150
RENDERED_SIZES_PX = ((240, 180), (480, 360))  # the ball moves twice as many pixels in the larger
STRIP_WIDTH_PX = 320  # of each frame shown
STRIP_FRAMES = 5
SPEED_SPAN_FRAMES = 5  # over which a target's speed is taken, since labels jitter


@dataclass(frozen=True)
class Chase:
    """`start` is the pixel x, y to follow; `truth` holds a box (x, y, w, h) for each frame, if there are labels."""

    name: str
    frames: Callable[[], Iterable[np.ndarray]]
    start: np.ndarray
    truth: np.ndarray | None = None


@dataclass(frozen=True)
class Strip:
    """`path` is the gaze (frames, 2) in the video's pixels, of which it has `bounds` (w, h). `shown` are small."""

    chase: Chase
    path: np.ndarray
    bounds: np.ndarray
    shown: dict[int, np.ndarray]


def labelled_chase(folder: Path) -> Chase:
    truth = true_boxes(folder)
    return chase_in(footage_in(folder), centre_of(truth[0]).tolist(), folder.resolve().name, truth)


def chase_in(video: Path, pixel: Sequence[float], name: str, truth: np.ndarray | None = None) -> Chase:
    """Reads the first frame now, so that bad input is refused before any training."""
    (first,), start = first_frames(video, 1), np.array(pixel)
    try:
        check_in_view(start, bounds_of(first.frame))
    except InputError as error:
        raise InputError(f"{video}: {error}") from error
    most = MAX_CHASE_FRAMES if truth is None else min(MAX_CHASE_FRAMES, len(truth))
    return Chase(name, lambda: (posed.frame for posed in first_frames(video, most)), start, truth)


def rendered_chase(width: int, height: int, frames: int) -> Chase:
    flight = demo_flight(width, height)
    views = (flight.view(number / flight.fps) for number in range(frames))
    images, boxes = zip(*((view.image, view.target_box or (np.nan,) * 4) for view in views), strict=True)
    return Chase(f"rendered ball, {width}x{height}", lambda: images, centre_of(np.array(boxes[0])), np.array(boxes))


def follow(chase: Chase, weights: Path) -> Strip:
    tracker, path, thumbnails = Tracker("paper", weights=str(weights)), [], []
    for number, frame in enumerate(chase.frames()):
        # The paper's model counts in frames, so any rising stamp will do.
        gaze = tracker.update(frame, number) if number else tracker.start_at(frame, chase.start.tolist())
        path.append(centre_of(np.array(gaze.box)))
        thumbnails.append(shrunk(frame, STRIP_WIDTH_PX))
    shown = np.linspace(0, len(path) - 1, STRIP_FRAMES).round().astype(int).tolist()
    return Strip(chase, np.array(path), bounds_of(frame), {number: thumbnails[number] for number in shown})


def chase_scores(path: np.ndarray, truth: np.ndarray) -> Row:
    """Shares of the frames that show the target. A gaze is on target while it lies within the true box."""
    truth = truth[: len(path)]
    visible = np.isfinite(truth).all(1)
    centres, sizes = truth[visible, :2] + truth[visible, 2:] / 2, truth[visible, 2:]
    span = min(SPEED_SPAN_FRAMES, len(centres) - 1)
    speeds = np.abs(centres[span:] - centres[: len(centres) - span]).max(1) / max(span, 1)

    def on_target(gaze: np.ndarray) -> float:
        return float((np.abs(gaze - centres) <= sizes / 2).all(1).mean())

    return {
        "frames": len(path),
        "within reach": float((speeds <= REACH_PX).mean()),
        "on target": on_target(path[visible]),
        "if the gaze stood still": on_target(path[0]),
    }
