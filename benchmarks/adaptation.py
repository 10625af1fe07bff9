"""What `pursuit train depth --from` gains, against the truth of frames that it never read.

`field` is a scene and camera that the shipped model never saw. It knows `forest` and `room`, where the question is
whether the held-back validation keeps a model that is no better.
"""

import argparse
import json
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from adaptation_scene import FIELD_OF_VIEW_DEG, FPS, field_views, write_sequence

from pursuit_nodes.cli.main import main as pursuit
from pursuit_nodes.cli.table import table
from pursuit_nodes.depth.plane_sweep.network import MODEL
from pursuit_nodes.sim.flight import random_flight

FIELD_SEED = 1
FIELD_FRAMES = 384
FIELD_TEST_SEEDS = (11, 12, 13)
FAMILIAR_SEED = 21
FAMILIAR_FRAMES = 192
TEST_FRAMES = 48
FAMILIAR_SPEEDS_M_S = {"forest": 5.0, "room": 1.2}
MEASURES = ("abs_rel", "delta1", "rmse", "flicker")


def render(scene: str, work: Path) -> None:
    """The flight to adapt to, with its true depth and without, and the frames to score on."""
    if scene == "field":
        write_sequence(work / "true_depth", field_views(FIELD_SEED, FIELD_FRAMES))
        for seed in FIELD_TEST_SEEDS:
            write_sequence(work / "tests" / str(seed), field_views(seed, TEST_FRAMES))
    else:
        times = [index / FPS for index in range(FAMILIAR_FRAMES + TEST_FRAMES)]
        chosen = {"speed": FAMILIAR_SPEEDS_M_S[scene], "fps": FPS, "field_of_view": FIELD_OF_VIEW_DEG, "altitude": 1.6}
        flight = random_flight(FAMILIAR_SEED, scene, motion="forward", duration=times[-1], **chosen)
        write_sequence(work / "true_depth", map(flight.view, times[:FAMILIAR_FRAMES]))
        write_sequence(work / "tests" / "onward", map(flight.view, times[FAMILIAR_FRAMES:]))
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


def adapted(work: Path, supervision: str, effort: str) -> list[str]:
    """The adapted model is scored even if it was not kept."""
    with TemporaryDirectory() as name:
        out, began = Path(name), time.process_time()
        run("train", "depth", "--from", work / supervision, "--out", out, "--effort", effort)
        seconds, kept = time.process_time() - began, (out / f"{MODEL}.safetensors").exists()
        return [*scores(work, "--weights", out / "checkpoints" / "adaptation"), str(kept), f"{seconds:.0f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path, help="a folder for the rendered flights, which are kept")
    parser.add_argument("--scenes", nargs="+", choices=("field", *FAMILIAR_SPEEDS_M_S), default=["field"])
    parser.add_argument("--effort", default="1")
    args = parser.parse_args()
    rows = []
    for scene in args.scenes:
        work = args.work / scene
        render(scene, work)
        rows.append([scene, "shipped", *scores(work), "", ""])
        for supervision in ("poses_alone", "true_depth") if scene == "field" else ("poses_alone",):
            rows.append([scene, supervision, *adapted(work, supervision, args.effort)])
    print(table(["scene", "model", *MEASURES, "kept", "CPU seconds"], rows))


if __name__ == "__main__":
    main()
