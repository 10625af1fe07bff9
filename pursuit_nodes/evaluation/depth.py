"""One pass of a depth estimator over frames with true depth."""

import math
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from pursuit_nodes.depth.depth_map import DepthMap
from pursuit_nodes.depth.paper.filters import WARMING_UP
from pursuit_nodes.depth.pipeline import LONGEST_LAG_FRAMES
from pursuit_nodes.errors import InputError
from pursuit_nodes.evaluation.depth_scores import MAX_SCORED_DEPTH_M, MIN_SCORED_DEPTH_M, depth_errors
from pursuit_nodes.evaluation.true_depth import LabelledFrame
from pursuit_nodes.frames import as_grey
from pursuit_nodes.geometry.camera import Camera
from pursuit_nodes.messages.pictures import shrunk

WARM_UP_FRAMES = 5
FLICKER_SIZE_PX = (160, 120)
EXAMPLE_WIDTH_PX = 640

# Given the camera, an estimator gives a function with the signature of DepthEstimator.update.
StartEstimator = Callable[[Camera], Callable[..., DepthMap]]


@dataclass(frozen=True)
class DepthRun:
    """`abs_rel` holds (frame number, error) for each scored frame. `example` is a picture, its map and its truth."""

    figures: dict[str, float]
    abs_rel: list[tuple[int, float]]
    example: tuple[np.ndarray, np.ndarray, np.ndarray]


def run_estimator(
    start: StartEstimator,
    frames: Iterable[LabelledFrame],
    poses: bool = True,
    observe: Callable[[DepthMap, np.ndarray], None] | None = None,
) -> DepthRun:
    """Frames are scored from the sixth on, and with the paper preset once its first clip is full.

    A map that is not in metres is first scaled to the truth's median. `observe` is shown each scored map and its truth.
    """
    recent: dict[float, LabelledFrame] = {}  # the paper preset answers late
    rows, curve, seconds, flicker, camera = [], [], [], Flicker(), None
    for labelled in frames:
        _, _, frame, info, nav = labelled.posed
        if info.camera != camera:
            camera, update = info.camera, start(info.camera)
        if not poses:
            nav = replace(nav, pose=None, speed=None, attitude=None)
        began = time.perf_counter()
        found = update(frame, info.stamp, nav.pose, speed=nav.speed, attitude=nav.attitude)
        warming = found.reason == WARMING_UP
        if not warming and labelled.posed.number >= WARM_UP_FRAMES:
            seconds.append(time.perf_counter() - began)
        recent[info.stamp] = labelled
        if len(recent) > LONGEST_LAG_FRAMES:
            del recent[next(iter(recent))]
        described = recent.pop(found.stamp, None)
        if described is None or described.truth is None or described.posed.number < WARM_UP_FRAMES or warming:
            continue
        if errors := depth_errors(found.depth, described.truth, rescale=not found.metric):
            change = flicker.update(described.posed.frame, found.depth, described.truth)
            rows.append({**errors._asdict(), "flicker": change, "in_metres": float(found.metric)})
            curve.append((described.posed.number, errors.abs_rel))
            example = described.posed.frame, found.depth, described.truth
            if observe:
                observe(found, described.truth)
    if not rows:
        raise InputError("no frame after the estimator's warm-up has true depth under the image's stamp")
    figures = {**mean_figures(rows), "ms": 1e3 * float(np.mean(seconds))}
    picture, depth, truth = example
    stride = math.ceil(truth.shape[1] / EXAMPLE_WIDTH_PX)
    return DepthRun(figures, curve, (shrunk(picture, EXAMPLE_WIDTH_PX), depth, truth[::stride, ::stride].copy()))


def mean_figures(rows: Sequence[Mapping[str, float]]) -> dict[str, float]:
    """Each measure's mean over the rows in which it is defined; NaN if there is none."""
    defined = {name: [row[name] for row in rows if math.isfinite(row[name])] for name in rows[0]}
    return {name: float(np.mean(values)) if values else math.nan for name, values in defined.items()}


class Flicker:
    """How much a point's error changes from one scored frame to the next: the median change of log(estimate / truth).

    Points are followed by optical flow. A steady bias does not count, but a scale that wavers does.
    """

    def __init__(self) -> None:
        self._flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
        self._last: tuple[np.ndarray, np.ndarray] | None = None

    def update(self, frame: np.ndarray, depth: np.ndarray, truth: np.ndarray) -> float:
        grey = cv2.resize(as_grey(frame), FLICKER_SIZE_PX, interpolation=cv2.INTER_AREA)
        depth, truth = (
            cv2.resize(each, FLICKER_SIZE_PX, interpolation=cv2.INTER_NEAREST_EXACT) for each in (depth, truth)
        )
        known = (truth >= MIN_SCORED_DEPTH_M) & (truth <= MAX_SCORED_DEPTH_M) & np.isfinite(depth) & (depth > 0)
        error = np.full(truth.shape, np.nan, np.float32)
        error[known] = np.log(depth[known] / truth[known])
        last, self._last = self._last, (grey, error)
        if last is None:
            return np.nan
        flow = self._flow.calc(grey, last[0], np.zeros((*grey.shape, 2), np.float32))
        places = flow + np.indices(grey.shape, np.float32)[::-1].transpose(1, 2, 0)
        before = cv2.remap(last[1], places[..., 0], places[..., 1], cv2.INTER_NEAREST, borderValue=(np.nan,))
        change = np.abs(error - before)
        return float(np.nanmedian(change)) if np.isfinite(change).any() else np.nan
