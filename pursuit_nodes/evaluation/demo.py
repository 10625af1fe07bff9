"""The demo's video and table, made from its bag."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from pathlib import Path

import cv2
import numpy as np

from pursuit_nodes.depth.depth_map import CONFIDENT
from pursuit_nodes.evaluation.depth_scores import depth_errors
from pursuit_nodes.geometry.frame_info import Header
from pursuit_nodes.messages.decoder import ImageDecoder, pixel_view
from pursuit_nodes.messages.depth import DepthOutputSettings
from pursuit_nodes.messages.gaze import box_from
from pursuit_nodes.messages.motion_feed import vector
from pursuit_nodes.messages.pictures import depth_picture, side_by_side
from pursuit_nodes.obstacles.target import box_centre
from pursuit_nodes.recordings.bag import Bag
from pursuit_nodes.recordings.calibration import camera_from_info
from pursuit_nodes.recordings.recording import Event
from pursuit_nodes.recordings.video_writer import VideoWriter

RENDERED = ("image", "camera_info", "sim/target", "sim/depth")
STAMPED = (*RENDERED, "gaze/twist", "gaze/box", "gaze/image", "depth/image", "depth/confidence")
RATED = ("image", "gaze/twist", "pan_tilt/commands", "depth/image")
HELD_FRAMES = 60  # until all the answers to a frame are in


def write_report(bag_folder: Path, video_path: Path) -> str:
    """Write the video, and give the table of errors and rates."""
    figures: dict[str, list[float]] = defaultdict(list)
    colour_range, decoder = DepthOutputSettings().colour_range, ImageDecoder()
    estimate = np.full((1, 1), np.nan, np.float32)
    with ExitStack() as stack:
        bag = Bag(str(bag_folder), list(bag_folder.glob("*.mcap")), {"image": "/image"}, stack)
        video = stack.enter_context(closing(VideoWriter(video_path)))
        for frame in _frames(bag):
            _score_pursuit(frame, figures)
            truth = pixel_view(frame["sim/depth"].message, "f4")
            if "depth/image" in frame and "depth/confidence" in frame:
                estimate = pixel_view(frame["depth/image"].message, "f4")
                _score_depth(estimate, pixel_view(frame["depth/confidence"].message, "f4"), truth, figures)
                figures["depth ms"].append(1e3 * (frame["depth/image"].seconds - frame["image"].seconds))
            camera = decoder.decode(frame.get("gaze/image", frame["image"]).message)
            panes = [
                (depth_picture(estimate, colour_range), "depth"),
                (depth_picture(truth, colour_range), "true depth"),
            ]
            video.write(side_by_side(camera, *panes), Header.of(frame["image"].message).seconds)
            figures["seconds"].append(frame["image"].seconds)
        counts = Counter({name.lstrip("/"): topic.count for name, topic in bag.topics.items()})
    return _table(figures, counts)


def _frames(bag: Bag) -> Iterator[dict[str, Event]]:
    """Each rendered frame's messages by topic."""
    held: dict[int, dict[str, Event]] = defaultdict(dict)

    def complete(frames: list[dict[str, Event]]) -> Iterator[dict[str, Event]]:
        return (frame for frame in frames if frame.keys() >= set(RENDERED))

    for event in bag.read({topic: f"/{topic}" for topic in STAMPED if f"/{topic}" in bag.topics}):
        held[Header.of(event.message).nanoseconds].setdefault(event.topic, event)
        if len(held) > HELD_FRAMES:
            yield from complete([held.pop(min(held))])
    yield from complete([held[stamp] for stamp in sorted(held)])


def _score_pursuit(frame: dict[str, Event], figures: dict[str, list[float]]) -> None:
    target = vector(frame["sim/target"].message.point)
    figures["pointing"].append(np.degrees(np.arctan2(np.hypot(*target[:2]), target[2])))
    if "gaze/twist" in frame:
        figures["twist ms"].append(1e3 * (frame["gaze/twist"].seconds - frame["image"].seconds))
    if "gaze/box" in frame:
        box, camera = box_from(frame["gaze/box"].message), camera_from_info(frame["camera_info"].message, False)
        figures["held"].append(box is not None)
        if box and camera:
            figures["box"].append(float(np.linalg.norm(box_centre(box) - camera.project(target))))


def _score_depth(depth: np.ndarray, confidence: np.ndarray, truth: np.ndarray, figures: dict[str, list[float]]) -> None:
    sure = cv2.resize(confidence, truth.shape[::-1], interpolation=cv2.INTER_NEAREST) >= CONFIDENT
    figures["confident"].append(float(sure.mean()))
    for name, scored in (("all", truth), ("sure", np.where(sure, truth, 0))):
        if errors := depth_errors(depth, scored):
            figures[name].append(errors.abs_rel)


def _table(figures: dict[str, list[float]], counts: Counter[str]) -> str:
    def cell(name: str, form: str, summary: Callable[[list[float]], object] = np.mean) -> str:
        return form.format(summary(figures[name])) if figures[name] else "not measured"

    seconds = np.ptp(figures["seconds"]) if len(figures["seconds"]) > 1 else np.nan
    rows = [
        ("target held", cell("held", "{:.0%} of frames")),
        ("pointing error, RMS", cell("pointing", "{:.2f} degrees", lambda values: np.sqrt(np.mean(np.square(values))))),
        ("box centre error, mean", cell("box", "{:.1f} px")),
        ("depth error (AbsRel), all pixels", cell("all", "{:.3f}")),
        ("depth error, confident pixels", f"{cell('sure', '{:.3f}')} on {cell('confident', '{:.0%}')} of the picture"),
        ("image to twist, median", cell("twist ms", "{:.1f} ms", np.median)),
        ("image to depth, median", cell("depth ms", "{:.1f} ms", np.median)),
        *((f"rate of {topic}", f"{(counts[topic] - 1) / seconds if counts[topic] else 0:.1f} Hz") for topic in RATED),
    ]
    return "".join(f"{name:36}{value}\n" for name, value in rows)
