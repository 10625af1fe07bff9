"""The demo's video and table, made from its bag."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from pathlib import Path

import cv2
import numpy as np

from pursuit_nodes.depth.depth_map import CONFIDENT
from pursuit_nodes.evaluation.depth_scores import depth_errors
from pursuit_nodes.evaluation.plan import Plan
from pursuit_nodes.geometry.frame_info import Header
from pursuit_nodes.geometry.poses import OPTICAL_TO_BODY, from_quaternion, pan_tilt
from pursuit_nodes.messages.decoder import ImageDecoder, pixel_view
from pursuit_nodes.messages.depth import DepthOutputSettings
from pursuit_nodes.messages.gaze import box_from
from pursuit_nodes.messages.motion_feed import vector
from pursuit_nodes.messages.pictures import depth_picture, fitted, side_by_side
from pursuit_nodes.obstacles.boxes import box_centre
from pursuit_nodes.recordings.bag import Bag
from pursuit_nodes.recordings.calibration import camera_from_info
from pursuit_nodes.recordings.recording import Event
from pursuit_nodes.recordings.video_writer import VideoWriter
from pursuit_nodes.sim.drone import RADIUS_M

FOLLOW_DISTANCE_M, FPS = 4.0, 12.0
RENDERED = ("image", "camera_info", "odom", "joint_states", "sim/target", "sim/depth", "sim/scan")
ANSWERS = ("gaze/twist", "gaze/box", "gaze/image", "gaze/point", "depth/image", "depth/confidence", "depth/scan")
RATED = ("image", "gaze/twist", "depth/image", "flight/cmd_vel")
HELD_STAMPS = 300  # until all the answers to a frame are in
PANE_PX = (384, 288)
KEPT_WITHIN_M, RANGE_WITHIN_SHARE = 1.5, 0.15
TOO_SLOW = "This machine was too slow for these figures to count: it kept {:.1f} of {:g} frames a second."
LEAST_RATE_SHARE = 0.9  # of `FPS`, in frames with depth, for the figures to count


def write_report(bag_folder: Path, video_path: Path) -> str:
    """Write the video, and give the table of errors and rates."""
    figures: dict[str, list[float]] = defaultdict(list)
    colour_range, decoder = DepthOutputSettings().colour_range, ImageDecoder()
    estimate, plan = np.full((1, 1), np.nan, np.float32), Plan(*PANE_PX)
    with ExitStack() as stack:
        bag = Bag(str(bag_folder), list(bag_folder.glob("*.mcap")), {"image": "/image"}, stack)
        video = stack.enter_context(closing(VideoWriter(video_path)))
        for frame in _frames(bag):
            _score_pursuit(frame, figures)
            from_above = _score_flight(frame, figures, plan)
            truth = pixel_view(frame["sim/depth"].message, "f4")
            if "depth/image" in frame and "depth/confidence" in frame:
                estimate = pixel_view(frame["depth/image"].message, "f4")
                _score_depth(estimate, pixel_view(frame["depth/confidence"].message, "f4"), truth, figures)
                figures["depth ms"].append(1e3 * (frame["depth/image"].seconds - frame["image"].seconds))
            camera = decoder.decode(frame.get("gaze/image", frame["image"]).message)
            panes = (depth_picture(estimate, colour_range), "depth"), (from_above, "from above")
            video.write(side_by_side(fitted(camera, *PANE_PX), *panes), Header.of(frame["image"].message).seconds)
            figures["seconds"].append(frame["image"].seconds)
        counts = Counter({name.lstrip("/"): topic.count for name, topic in bag.topics.items()})
    return _table(figures, counts)


def _frames(bag: Bag) -> Iterator[dict[str, Event]]:
    """Each rendered frame's messages by topic."""
    held: dict[int, dict[str, Event]] = defaultdict(dict)

    def complete(frames: list[dict[str, Event]]) -> Iterator[dict[str, Event]]:
        return (frame for frame in frames if frame.keys() >= set(RENDERED))

    for event in bag.read({topic: f"/{topic}" for topic in (*RENDERED, *ANSWERS) if f"/{topic}" in bag.topics}):
        held[Header.of(event.message).nanoseconds].setdefault(event.topic, event)
        if len(held) > HELD_STAMPS:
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


def _score_flight(frame: dict[str, Event], figures: dict[str, list[float]], plan: Plan) -> np.ndarray:
    """Also draws the frame's plan."""
    odometry, target = frame["odom"].message.pose.pose, vector(frame["sim/target"].message.point)
    body = from_quaternion([*vector(odometry.orientation), odometry.orientation.w], vector(odometry.position).tolist())
    camera = body @ pan_tilt(*frame["joint_states"].message.position) @ OPTICAL_TO_BODY
    walker, true_ranges = camera[:3] @ np.append(target, 1), frame["sim/scan"].message.ranges
    figures["distance"].append(math.dist(walker[:2], body[:2, 3]))
    figures["kept"].append(abs(figures["distance"][-1] - FOLLOW_DISTANCE_M) < KEPT_WITHIN_M)
    figures["clearance"].append(float(true_ranges.min()) - RADIUS_M)
    found = np.linalg.norm(vector(frame["gaze/point"].message.point)) if "gaze/point" in frame else math.inf
    figures["ranged"].append(float(abs(found / np.linalg.norm(target) - 1) < RANGE_WITHIN_SHARE))
    return plan.draw(body, walker, true_ranges, frame["depth/scan"].message.ranges if "depth/scan" in frame else None)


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
    kept = f"within {KEPT_WITHIN_M:g} m of {FOLLOW_DISTANCE_M:g} m in {cell('kept', '{:.0%}')} of frames"
    rows = [
        ("distance kept", f"{cell('distance', '{:.1f}', np.min)} to {cell('distance', '{:.1f} m', np.max)}; {kept}"),
        ("least clearance", cell("clearance", "{:.2f} m", np.min)),
        (f"target's range within {RANGE_WITHIN_SHARE:.0%}", cell("ranged", "{:.0%} of frames")),
        ("target held", cell("held", "{:.0%} of frames")),
        ("pointing error, RMS", cell("pointing", "{:.2f} degrees", lambda values: np.sqrt(np.mean(np.square(values))))),
        ("box centre error, mean", cell("box", "{:.1f} px")),
        ("depth error (AbsRel), all pixels", cell("all", "{:.3f}")),
        ("depth error, confident pixels", f"{cell('sure', '{:.3f}')} on {cell('confident', '{:.0%}')} of the picture"),
        ("image to twist, median", cell("twist ms", "{:.1f} ms", np.median)),
        ("image to depth, median", cell("depth ms", "{:.1f} ms", np.median)),
        *((f"rate of {topic}", f"{(counts[topic] - 1) / seconds if counts[topic] else 0:.1f} Hz") for topic in RATED),
    ]
    table = "".join(f"{name:36}{value}\n" for name, value in rows)
    rate = len(figures["depth ms"]) / seconds
    return table if rate >= LEAST_RATE_SHARE * FPS else f"{table}\n{TOO_SLOW.format(rate, FPS)}\n"
