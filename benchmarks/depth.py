"""Depth on real sequences with ground truth: error, calibration of the confidence, time, and the ablation.

For the times, run it with OPENBLAS_NUM_THREADS=1.
"""

import argparse
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from depth_yardstick import Estimate, contenders, load_yardstick, print_head, print_row

from pursuit_nodes.depth.depth_map import CONFIDENT, DepthMap
from pursuit_nodes.evaluation.depth import run_estimator
from pursuit_nodes.evaluation.depth_scores import relative_errors, resized_like, scored_pairs, scored_pixels
from pursuit_nodes.evaluation.true_depth import labelled_frames
from pursuit_nodes.geometry.camera import Camera

LARGE_RELATIVE_ERROR = 0.25
PIXELS_A_FRAME = 5000
CALIBRATION_COLUMNS = (
    "more confident half's error over the mean",
    "the same, ranked by frame",
    "confident",
    "of those, over 25 % off",
)


@dataclass(frozen=True)
class Run:
    """`errors` and `confidences` are (frames, pixels), of an even sample of each scored frame."""

    abs_rel: float
    delta1: float
    milliseconds: float
    errors: np.ndarray
    confidences: np.ndarray


def run(create: Callable[[Camera], Estimate], folder: Path, use_poses: bool) -> Run:
    errors, confidences = [], []

    def start(camera: Camera) -> Callable[..., DepthMap]:
        estimate = create(camera)
        return lambda frame, stamp, pose, **_: estimate(frame, stamp, pose)

    def sample(result: DepthMap, truth: np.ndarray) -> None:
        depths, truths = scored_pairs(result.depth, truth, rescale=not result.metric)
        chosen = np.linspace(0, len(truths) - 1, PIXELS_A_FRAME).astype(int)
        errors.append(relative_errors(depths, truths)[chosen])
        confidences.append(resized_like(result.confidence, truth)[scored_pixels(truth)][chosen])

    figures = run_estimator(start, labelled_frames(folder, {}, {}), use_poses, sample).figures
    return Run(figures["abs_rel"], figures["delta1"], figures["ms"], np.array(errors), np.array(confidences))


def calibration(runs: list[Run]) -> tuple[float, float, float, float | str]:
    """The figures of CALIBRATION_COLUMNS, over all the runs' pixels."""
    errors = np.concatenate([each.errors for each in runs])
    confidences = np.concatenate([each.confidences for each in runs])
    surer = errors.ravel()[np.argsort(-confidences, None)[: errors.size // 2]]
    surer_by_frame = np.take_along_axis(errors, np.argsort(-confidences)[:, : PIXELS_A_FRAME // 2], 1)
    confident = confidences >= CONFIDENT
    far_off = np.mean(errors[confident] > LARGE_RELATIVE_ERROR) if confident.any() else "none"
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
    makers = contenders(load_yardstick(args.yardstick), args.unpretrained)
    needed = "camera.yaml" if args.no_poses or args.all_sequences else "poses.txt"
    folders = sorted(path.parent for path in args.data.glob(f"*/{needed}"))
    names = [folder.name for folder in folders]

    print_head("", *names, "AbsRel", "δ1", "ms")
    runs = {}
    for name in makers if args.only == "all" else args.only.split(","):
        runs[name] = [run(makers[name], folder, not args.no_poses) for folder in folders]
        abs_rel, delta1, ms = np.mean([(each.abs_rel, each.delta1, each.milliseconds) for each in runs[name]], 0)
        print_row(name, *(each.abs_rel for each in runs[name]), abs_rel, delta1, f"{ms:.1f}")
    if "default" in runs:
        print_head("", *CALIBRATION_COLUMNS)
        for name, each in zip(names, runs["default"], strict=True):
            print_row(name, *calibration([each]))
        print_row("all", *calibration(runs["default"]))


if __name__ == "__main__":
    main()
