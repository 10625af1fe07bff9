"""Depth on real sequences with ground truth: error, honesty of the confidence, time, and the ablation."""

import argparse
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import yaml
from depth_yardstick import Estimate, contenders, load_yardstick, print_head, print_row

from pursuit_nodes.depth.depth_map import CONFIDENT
from pursuit_nodes.geometry.camera import Camera
from pursuit_nodes.training.depth_scores import FARTHEST, depth_errors, scored_pairs

WARM_UP = 5
FAR_OFF = 0.25
PIXELS_A_FRAME = 5000
HONESTY = ("surer half's error over the mean", "the same, ranked by frame", "confident", "of those, over 25 % off")


@dataclass(frozen=True)
class Run:
    """`errors` and `confidences` are (frames, pixels), of an even sample of each scored frame."""

    abs_rel: float
    delta1: float
    milliseconds: float
    errors: np.ndarray
    confidences: np.ndarray


def run(create: Callable[[Camera], Estimate], folder: Path, use_poses: bool, yardstick: dict[str, Any]) -> Run:
    lens = yaml.safe_load((folder / "camera.yaml").read_text())
    fps, video = lens.pop("fps"), cv2.VideoCapture(str(folder / "video.mp4"))
    posed = use_poses and (folder / "poses.txt").exists()
    stamps, poses = yardstick["read_poses"](folder / "poses.txt") if posed else (None, None)
    estimate, seconds, scores, errors, confidences = create(Camera(**lens)), [], [], [], []
    while (frame := video.read()[1]) is not None:
        index, began = len(seconds), time.thread_time()
        result = estimate(frame, *((float(stamps[index]), poses[index]) if posed else (index / fps, None)))
        seconds.append(time.thread_time() - began)
        if index >= WARM_UP and (path := folder / "depth" / f"{index:06d}.png").exists():
            truth = cv2.imread(str(path), cv2.IMREAD_UNCHANGED) / 256
            scores.append(depth_errors(result.depth, truth, rescale=not posed)[:2])
            depths, truths = scored_pairs(result.depth, truth, rescale=not posed)
            confidence = cv2.resize(result.confidence, truth.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
            sample = np.linspace(0, len(truths) - 1, PIXELS_A_FRAME).astype(int)
            errors.append(np.fmin(np.abs(depths / truths - 1), 1)[sample])
            confidences.append(confidence[(truth > 0) & (truth <= FARTHEST)][sample])
    return Run(*np.mean(scores, 0), 1e3 * np.mean(seconds[WARM_UP:]), np.array(errors), np.array(confidences))


def honesty(runs: list[Run]) -> tuple[float, float, float, float | str]:
    """The figures of HONESTY, over all the runs' pixels."""
    errors = np.concatenate([each.errors for each in runs])
    confidences = np.concatenate([each.confidences for each in runs])
    surer = errors.ravel()[np.argsort(-confidences, None)[: errors.size // 2]]
    surer_by_frame = np.take_along_axis(errors, np.argsort(-confidences)[:, : PIXELS_A_FRAME // 2], 1)
    confident = confidences >= CONFIDENT
    far_off = np.mean(errors[confident] > FAR_OFF) if confident.any() else "none"
    return surer.mean() / errors.mean(), surer_by_frame.mean() / errors.mean(), confident.mean(), far_off


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder of sequences")
    parser.add_argument("yardstick", type=Path, help="the folder with the peer's depth.py")
    parser.add_argument("--only", default="dis,default", help="contenders, with commas, or `all`")
    parser.add_argument("--no-poses", action="store_true")
    parser.add_argument("--all-sequences", action="store_true", help="also those that have no poses")
    parser.add_argument("--unpretrained", type=Path, help="weights trained without the RBMs, for the ablation")
    args = parser.parse_args()
    yardstick = load_yardstick(args.yardstick)
    makers = contenders(yardstick, args.unpretrained)
    needed = "camera.yaml" if args.no_poses or args.all_sequences else "poses.txt"
    folders = sorted(path.parent for path in args.data.glob(f"*/{needed}"))
    names = [folder.name for folder in folders]

    print_head("", *names, "AbsRel", "δ1", "CPU ms")
    runs = {}
    for name in makers if args.only == "all" else args.only.split(","):
        runs[name] = [run(makers[name], folder, not args.no_poses, yardstick) for folder in folders]
        abs_rel, delta1, ms = np.mean([(each.abs_rel, each.delta1, each.milliseconds) for each in runs[name]], 0)
        print_row(name, *(each.abs_rel for each in runs[name]), abs_rel, delta1, f"{ms:.1f}")
    if "default" in runs:
        print_head("", *HONESTY)
        for name, each in zip(names, runs["default"], strict=True):
            print_row(name, *honesty([each]))
        print_row("all", *honesty(runs["default"]))


if __name__ == "__main__":
    main()
