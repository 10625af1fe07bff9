"""What `pursuit train depth --from` gains on an unseen scene and camera, against the truth of other flights."""

import argparse
import json
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from adaptation_scene import write_sequence

from pursuit_nodes.cli.main import main as pursuit
from pursuit_nodes.cli.table import table
from pursuit_nodes.depth.network import MODEL
from pursuit_nodes.weights import load_weights

FLIGHT_SEED, FLIGHT_FRAMES = 1, 384
TEST_SEEDS, TEST_FRAMES = (11, 12, 13), 48
MEASURES = ("abs_rel", "delta1", "rmse", "flicker")


def render(work: Path) -> None:
    """The flight to adapt to, with its true depth and without, and the flights to score on."""
    tests = {work / "tests" / str(seed): (seed, TEST_FRAMES) for seed in TEST_SEEDS}
    for folder, (seed, frames) in {work / "true_depth": (FLIGHT_SEED, FLIGHT_FRAMES), **tests}.items():
        if not (folder / "poses.txt").exists():
            write_sequence(folder, seed, frames)
    (work / "poses_alone").mkdir(exist_ok=True)
    for name in ("images", "camera.yaml", "poses.txt"):
        if not (link := work / "poses_alone" / name).exists():
            link.symlink_to(Path("..") / "true_depth" / name)


def run(*words: object) -> None:
    if pursuit(list(map(str, words))):
        raise SystemExit(1)


def scores(work: Path, *weights: object) -> list[str]:
    run("evaluate", "depth", work / "tests", "--out", work / "scores", "--overwrite", *weights)
    means = json.loads((work / "scores" / "depth.json").read_text())["means"]
    return [f"{means[name]:.3f}" for name in MEASURES]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path, help="a folder for the rendered flights, which are kept")
    parser.add_argument("--effort", default="1")
    args = parser.parse_args()
    render(args.work)
    rows = [["shipped", *scores(args.work), "", ""]]
    for teacher in ("poses_alone", "true_depth"):
        with TemporaryDirectory() as out:
            began = time.process_time()
            run("train", "depth", "--from", args.work / teacher, "--out", out, "--effort", args.effort)
            seconds = time.process_time() - began
            report = load_weights(MODEL, out).training["adapted"]
            held_back = f"{report['measure']} {report['before']:.4f} to {report['after']:.4f}"
            rows.append([teacher, *scores(args.work, "--weights", out), held_back, f"{seconds:.0f}"])
    print(table(["model", *MEASURES, "held back", "CPU seconds"], rows))


if __name__ == "__main__":
    main()
