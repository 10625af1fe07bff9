"""Following a detector's late boxes on the real sequences. The detector is made from the labels.

A frame is on target if its state is `pursuing` and its box overlaps the label by over 0.5, and held if by over 0.1.
It is astray if it is `pursuing` and not held. Frames count from the first box's arrival, and sequences count alike.
"""

import argparse
import time
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from pursuit_nodes import Detection, InputError, Tracker
from pursuit_nodes.evaluation.tracking import frames_of, tracking_sequences, true_boxes
from pursuit_nodes.evaluation.tracking_scores import overlaps
from pursuit_nodes.frames import as_bgr

NOISE_SIZES = 0.08  # the deviation of a poor detector's centre, width and height
MISSED_SHARE = 0.3
FALSE_SHARE = 0.2  # of its frames have a box on the background
CROSSING_PERIODS_S = (5.0, 7.0)
TINTS_BGR = ((30, 120, 240), (200, 160, 40))
CROSSING_REACH_SIZES = 3.0
HIDDEN_IOU = 0.4  # the target is not detected behind a rival that overlaps it this much


@dataclass(frozen=True)
class Case:
    """`use` is "observe", "restart" to start on each box when it comes, or "first" for the first box alone, on time."""

    late_s: float = 0.2
    period_s: float = 0.0
    poor: bool = False
    rivals: str = ""  # or "strangers" or "twins"
    ids: bool = False
    use: str = "observe"


CASES = {
    "no detector": Case(0.0, use="first"),
    "restarting": Case(use="restart"),
    "200 ms": Case(),
    "500 ms at 2 Hz": Case(0.5, 0.5),
    "poor": Case(poor=True),
    "strangers and no detector": Case(0.0, rivals="strangers", use="first"),
    "strangers": Case(rivals="strangers"),
    "strangers and poor": Case(poor=True, rivals="strangers"),
    "twins and no detector": Case(0.0, rivals="twins", use="first"),
    "twins": Case(rivals="twins"),
    "twins and poor": Case(poor=True, rivals="twins"),
    "twins with ids": Case(rivals="twins", ids=True),
}


def with_rivals(kind: str, frames: list, stamps: np.ndarray, truth: np.ndarray) -> Iterator[tuple[np.ndarray, list]]:
    """Two mirror images of the target swing through it, in front. Strangers wear other colours in their upper half."""
    for frame, stamp, box in zip(frames, stamps, truth, strict=True):
        x, y, w, h = np.nan_to_num(box).clip(0).round().astype(int)
        patch, painted, boxes = as_bgr(frame)[y : y + h, x : x + w], as_bgr(frame).copy(), []
        h, w = patch.shape[:2]
        for side, tint, period in zip((1, -1), TINTS_BGR, CROSSING_PERIODS_S, strict=True):
            copy = patch[:, ::-1].copy()
            if kind == "strangers":
                shirt = copy[h // 8 : h // 2, w // 6 : w - w // 6]
                shirt[:] = shirt // 2 + np.array(tint, np.uint8) // 2
            left = x + round(side * CROSSING_REACH_SIZES * w * np.cos(2 * np.pi * stamp / period))
            top = y + side * h // 8
            inside = w * h and 0 <= left <= frame.shape[1] - w and 0 <= top <= frame.shape[0] - h
            if inside:
                painted[top : top + h, left : left + w] = copy
            boxes.append((left, top, w, h) if inside else (np.nan,) * 4)
        yield painted, boxes


def detect(case: Case, boxes: np.ndarray, bounds: np.ndarray, rng: np.random.Generator) -> list[Detection]:
    """From the true `boxes` of the target and then its rivals."""
    hidden = (overlaps(boxes[1:], boxes[:1]) > HIDDEN_IOU).any()
    found = {number: box for number, box in enumerate(boxes) if np.isfinite(box).all() and (number or not hidden)}
    if case.poor:
        for number, box in list(found.items()):
            shift, growth = NOISE_SIZES * rng.normal(size=(2, 2)) * box[2:]
            found[number] = box + np.concatenate([shift - growth / 2, growth])
            if rng.random() < MISSED_SHARE:
                del found[number]
        if rng.random() < FALSE_SHARE and np.isfinite(boxes[0]).all():
            found[-1] = np.concatenate([rng.random(2) * (bounds - boxes[0, 2:]), boxes[0, 2:]])
    return [Detection(found[n], "thing", id=str(n) * case.ids) for n in rng.permutation(list(found))]


def run(case: Case, frames: list[np.ndarray], stamps: np.ndarray, truth: np.ndarray, seed: int) -> dict[str, float]:
    """The first report holds the target alone, so that there is no doubt which is meant."""
    tracker, rng, bounds = Tracker(target_class="thing"), np.random.default_rng(seed), np.array(frames[0].shape[1::-1])
    scenes = with_rivals(case.rivals, frames, stamps, truth) if case.rivals else ((frame, []) for frame in frames)
    reports, reported_at, boxes, frame_s, report_s = [], -np.inf, [], [], [0.0]
    for index, ((frame, rivals), stamp) in enumerate(zip(scenes, stamps, strict=True)):
        began, arrived = time.thread_time(), None
        while reports and reports[0][1] + case.late_s < stamp + 1e-3 and case.use != "first":
            arrived = reports.pop(0)
            if case.use == "observe":
                tracker.observe(*arrived)
                report_s.append(time.thread_time() - began)
                began = time.thread_time()
        box = truth[0] if case.use == "first" and not index else None
        box = arrived[0][0].box if case.use == "restart" and arrived and arrived[0] else box
        try:
            gaze = tracker.update(frame, stamp) if box is None else tracker.start(frame, box, stamp)
        except InputError:  # a label beyond the edge
            gaze = tracker.update(frame, stamp)
        frame_s.append(time.thread_time() - began)
        boxes.append(gaze.box if gaze.state == "pursuing" else (np.nan,) * 4)
        if stamp > reported_at + case.period_s - 1e-3:
            first = [Detection(truth[0], "thing", id="0" * case.ids)]
            reports.append((detect(case, np.array([truth[index], *rivals]), bounds, rng) if index else first, stamp))
            reported_at = stamp
    counted = stamps > case.late_s - 1e-3
    found, truth = np.array(boxes)[counted], truth[counted]
    overlap, present = np.nan_to_num(overlaps(found, truth)), np.isfinite(truth[:, 0])
    return {
        "on target, %": 100 * np.mean(overlap[present] > 0.5),
        "held, %": 100 * np.mean(overlap[present] > 0.1),
        "astray, %": 100 * np.mean(np.isfinite(found[:, 0]) & (overlap <= 0.1)),
        "mean IoU, %": 100 * np.mean(overlap[present]),
        "ms a frame": 1e3 * np.mean(frame_s),
        "ms a report": 1e3 * np.mean(report_s),
        "longest report, ms": 1e3 * max(report_s),
    }


def load(folder: Path, limit: int | None) -> tuple[list[np.ndarray], np.ndarray, np.ndarray]:
    frames, stamps = zip(*islice(frames_of(folder), limit), strict=True)
    return list(frames), np.subtract(stamps, stamps[0]), true_boxes(folder)[:limit]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sequences", type=Path, nargs="+", help="labelled sequences, or folders of them")
    parser.add_argument("--only", default=",".join(CASES), help="names of rows, with commas between")
    parser.add_argument("--frames", type=int, help="of each sequence, at most")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    results: dict[str, list[dict[str, float]]] = {name: [] for name in arguments.only.split(",")}
    for folder in tracking_sequences(arguments.sequences):
        footage = load(folder, arguments.frames)
        for name, runs in results.items():
            runs.append(run(CASES[name], *footage, arguments.seed))
        print(folder.name, *(f"{runs[-1]['on target, %']:.0f}/{runs[-1]['held, %']:.0f}" for runs in results.values()))
    columns = list(runs[0])
    print("\n| |", " | ".join(columns), "|\n" + "| --- " * (len(columns) + 1) + "|")
    for name, runs in results.items():
        print(f"| {name} |", " | ".join(f"{np.mean([each[c] for each in runs]):.1f}" for c in columns), "|")


if __name__ == "__main__":
    main()
