"""Tracking beside NanoTrack v3, and what each part of the `default` preset earns.

Scores the two halves of the real sequences, the same backward, faster and shaken, and rendered flights.
For the times, run it with OPENBLAS_NUM_THREADS=1.
"""

import argparse
import runpy
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from unittest.mock import patch

import cv2
import numpy as np
from tqdm import tqdm

from pursuit_nodes import Tracker
from pursuit_nodes.evaluation.tracking import StartTracker, frames_of, run_tracker, true_boxes
from pursuit_nodes.sim.flight import random_flight
from pursuit_nodes.tracking.catch_up import pursuit as catch_up
from pursuit_nodes.tracking.motion_encoder import MotionEncoder
from pursuit_nodes.tracking.packets import MotionCode

PERIOD_S = 1 / 30
# Sequences of one source video stay together.
FIRST_HALF = ("gull", "basketball", "crossing", "carchase", "truck4", "boat", "s1001", "ball1", "vot_car1", "2014_car")
FLIGHTS = [(seed, kind) for seed in (101, 102) for kind in ("forest", "street", "room")]
FLIGHT_FRAMES = 120
SHIFTED_FRAMES = 60
JOLT_PX = 80.0  # in one frame
GLIDE_PX = (0.7, 0.3)  # in one frame
GLIDING = "gliding"

Footage = tuple[tuple[str, ...], list[np.ndarray], np.ndarray]  # the columns it counts in, frames, true boxes


def ours(preset: str = "default") -> StartTracker:
    def start(frame, box, stamp):
        tracker = Tracker(preset)
        tracker.start(frame, box, stamp)
        return lambda frame, stamp: tracker.update(frame, stamp).box

    return start


def contenders(yardstick: Path) -> dict[str, tuple[StartTracker, AbstractContextManager]]:
    """Each tracker, and the change to the product under which it runs."""
    nanotrack = runpy.run_path(str(yardstick.resolve() / "nanotrack.py"))["start"]

    def uncoded(_encoder, frame, stamp, fixation):
        """No motion is measured, and templates are updated at their usual rate."""
        return MotionCode(stamp, frame, fixation.target if fixation else 0, constancy=0.6)

    return {
        "nano3": (lambda frame, box, _: nanotrack(frame, box), nullcontext()),
        "default": (ours(), nullcontext()),
        "no RBM velocity": (ours(), patch.object(MotionEncoder, "encode", uncoded)),
        "no saccades": (ours(), patch.object(catch_up.CatchUpPursuit, "_catch_up", lambda *_: None)),
        "no prediction": (ours(), patch.object(catch_up, "VELOCITY_GAIN", 0.0)),
        "paper": (ours("paper"), nullcontext()),
    }


def moved(frames: list[np.ndarray], truth: np.ndarray, shifts: np.ndarray) -> tuple[list[np.ndarray], np.ndarray]:
    """The first frames and their boxes, each moved by its shift in pixels. A target moved out is absent."""
    size = frames[0].shape[1::-1]
    frames = [
        cv2.warpAffine(frame, np.c_[np.eye(2), shift], size, borderMode=cv2.BORDER_REPLICATE)
        for frame, shift in zip(frames, shifts, strict=False)
    ]
    boxes = truth[: len(shifts)] + np.pad(shifts, ((0, 0), (0, 2)))
    centres = boxes[:, :2] + boxes[:, 2:] / 2
    boxes[((centres < 0) | (centres >= size)).any(1)] = np.nan
    return frames, boxes


def real_footage(data: Path) -> Iterator[Footage]:
    for folder in sorted(path.parent for path in data.glob("tracking/*/groundtruth.txt")):
        frames, truth = [frame for frame, _ in frames_of(folder)], true_boxes(folder)
        yield ("all", "half A" if any(word in folder.name for word in FIRST_HALF) else "half B"), frames, truth
        yield ("backward",), frames[::-1], truth[::-1]
        yield ("every 3rd frame",), frames[::3], truth[::3]
        jolts = np.random.default_rng(0).uniform(-JOLT_PX / 2, JOLT_PX / 2, (SHIFTED_FRAMES, 2))
        jolts[0] = 0
        yield ("shaken",), *moved(frames, truth, jolts)
        glide = np.outer(range(SHIFTED_FRAMES), GLIDE_PX)
        yield (GLIDING,), *moved(frames[:1] * len(glide), truth[[0] * len(glide)], glide)


def rendered_footage(data: Path) -> Iterator[Footage]:
    for seed, kind in FLIGHTS:
        flight = random_flight(seed, kind, data / "photos" / "evaluation_only", fps=1 / PERIOD_S, target=True)
        views = [flight.view(index * PERIOD_S) for index in range(FLIGHT_FRAMES)]
        first = next((index for index, view in enumerate(views[:-10]) if view.target_box), None)
        if first is not None:
            truth = np.array([view.target_box or (np.nan,) * 4 for view in views[first:]])
            yield ("rendered",), [view.image for view in views[first:]], truth


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds tracking/ and photos/")
    parser.add_argument("yardstick", type=Path, help="the folder that holds nanotrack.py")
    parser.add_argument("--only", help="names of rows, with commas between")
    arguments = parser.parse_args()
    if not (arguments.data / "tracking").is_dir() or not (arguments.yardstick / "nanotrack.py").is_file():
        parser.error("needs DATA/tracking/ and YARDSTICK/nanotrack.py")
    cv2.setNumThreads(1)
    rows = contenders(arguments.yardstick)
    rows = {name: row for name, row in rows.items() if name in (arguments.only or ",".join(rows)).split(",")}

    results: dict[str, dict[str, list[dict[str, float]]]] = {}
    for source in (real_footage, rendered_footage):
        for columns, frames, truth in tqdm(source(arguments.data), source.__name__):
            for name, (start, change) in rows.items():
                with change:
                    run = run_tracker(start, ((frame, index * PERIOD_S) for index, frame in enumerate(frames)), truth)
                jitter = float(np.diff(run.centre_errors).std())
                for column in columns:
                    results.setdefault(column, {}).setdefault(name, []).append({**run.figures, "jitter": jitter})

    def mean(column: str, name: str, figure: str) -> float:
        return float(np.mean([figures[figure] for figures in results[column][name]]))

    columns = sorted(
        results.keys() - {GLIDING}, key=lambda column: (column != "all", not column.startswith("half"), column)
    )
    print("| AUC / precision |", " | ".join(columns), "| jitter, px | ms |\n" + "| --- " * (len(columns) + 3) + "|")
    for name in rows:
        cells = (f"{mean(column, name, 'auc'):.3f} / {mean(column, name, 'precision'):.3f}" for column in columns)
        print(
            f"| {name} |", " | ".join(cells), f"| {mean(GLIDING, name, 'jitter'):.2f} | {mean('all', name, 'ms'):.2f} |"
        )


if __name__ == "__main__":
    main()
