"""Time everything that users call, on a rendered flight. Run it on a quiet machine."""

import argparse
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from pathlib import Path

for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
    os.environ[variable] = "1"
sys.path.append(str(Path(__file__).resolve().parent.parent / "test"))  # for ros_graph

import speed_live  # noqa: E402
import speed_offline  # noqa: E402
from speed_footage import FPS, Footage  # noqa: E402
from speed_offline import command  # noqa: E402

import pursuit_nodes  # noqa: E402
from pursuit_nodes.nodes.dds import PROFILE_VARIABLES  # noqa: E402

SIZES = ("320x240", "640x480", "1920x1080", "3840x2160")
LENGTHS = (30, 300)  # frames
LIVE_SECONDS = 10
# Each model's smaller effort; the larger is ten times that.
EFFORTS = {
    ("pursuit", "paper"): 0.1,
    ("pursuit", "default"): 0.003,
    ("depth", "paper"): 0.003,
    ("depth", "default"): 0.001,
}
Figures = dict[str, float]
Rows = Iterator[tuple[str, Figures]]


@dataclass
class Bench:
    sizes: list[str]
    seed: int
    scratch: Path

    def each_size(self) -> Iterator[Footage]:
        return (Footage(*map(int, size.split("x")), self.seed) for size in self.sizes)

    @cached_property
    def usual(self) -> Footage:
        return Footage(640, 480, self.seed)

    @property
    def out(self) -> tuple[object, ...]:
        return "--out", tempfile.mkdtemp(dir=self.scratch)


def growth(short: Figures, long: Figures) -> Figures:
    return {
        "s": short["s"],
        "long s": long["s"],
        "times": long["s"] / short["s"],
        "MB": short["MB"],
        "long MB": long["MB"],
    }


def api(bench: Bench) -> Rows:
    for footage in bench.each_size():
        for preset in ("default", "paper"):
            for count in LENGTHS:
                yield f"{footage.name}, {preset}, {count}", speed_offline.api(footage, count, preset)


def replay(bench: Bench) -> Rows:
    for footage in bench.each_size():
        for form, preset in (("raw", "default"), ("jpeg", "default"), ("h264", "default"), ("jpeg", "paper")):
            speed_offline.api(footage, LENGTHS[0], preset)  # so that the bare loop pays for no start
            runs = []
            for count in LENGTHS:
                bag = footage.write_bag(bench.scratch / "bag", form, count)
                os.sync()  # or the kernel would write it out during the timing
                bare = speed_offline.bare_loop(footage, bag, preset)
                runs.append(plain := speed_offline.replay(footage, bag, "--preset", preset, "--no-preview"))
                figures = {"bare ms": bare, "ms": plain["ms"], "over bare": plain["ms"] / bare}
                if preset == "default":
                    figures["ms with preview"] = speed_offline.replay(footage, bag)["ms"]
                if preset == "default" and count == LENGTHS[1]:
                    with speed_offline.one_core():
                        figures["on one core"] = speed_offline.replay(footage, bag, "--no-preview")["ms"] / bare
                yield f"{footage.name}, {form}, {preset}, {count}", figures
                shutil.rmtree(bag)
            yield f"{footage.name}, {form}, {preset}", growth(*runs)


def many(bench: Bench) -> Rows:
    for seconds in (16, 48):
        bags = [bench.usual.write_bag(bench.scratch / f"{seconds}-{n}", "jpeg", seconds * FPS) for n in range(4)]
        one, two = (command("replay", *bags, "--no-preview", *bench.out, "--jobs", jobs)["s"] for jobs in (1, 2))
        yield f"four bags of {seconds} s", {"one worker s": one, "two workers s": two, "throughput ratio": one / two}


def live(bench: Bench) -> Rows:
    for footage in bench.each_size():
        for form, how in [*product(["raw"], ("two", "three", "six", "csrt")), *product(["jpeg"], ("two", "csrt"))]:
            yield f"{footage.name}, {form}, {how}", speed_live.live(footage, how, LIVE_SECONDS, form)
        yield f"{footage.name}, raw, guarded", speed_live.live(footage, "guarded", LIVE_SECONDS, follow_distance=4.0)
        yield f"{footage.name}, raw, two, paper", speed_live.live(footage, "two", LIVE_SECONDS, preset="paper")


def stop(bench: Bench) -> Rows:
    for how, tries in (("two", 100), ("six", 30)):
        for failure, figures in speed_live.stopping(bench.usual, how, tries):
            yield f"{how}, {failure}", figures


def start(bench: Bench) -> Rows:
    yield "--help", command("--help")
    # A file in each cache folder's place makes the copy read-only to Python and Numba, even for root.
    package = bench.scratch / "install" / "pursuit_nodes"
    shutil.copytree(Path(pursuit_nodes.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    for module in package.rglob("__init__.py"):
        module.with_name("__pycache__").touch()
    words = ("replay", bench.usual.write_bag(bench.scratch / "tiny", "jpeg", 8), "--target", "300,200,40,40")
    for label in ("read-only, first", "read-only, second"):
        figures = command(*words, *bench.out, folder=package.parent, XDG_CACHE_HOME=str(bench.scratch / "home"))
        yield f"replay of 8 frames, {label}", figures
    yield "replay of 8 frames", command(*words, *bench.out)
    for how in ("two", "six"):
        yield how, speed_live.resting(bench.usual, how)


def evaluate(bench: Bench) -> Rows:
    for footage in bench.each_size():
        sequences = [footage.write_sequence(bench.scratch / f"{footage.name}-{n}", n) for n in LENGTHS]
        for pipeline in ("tracking", "depth"):
            short, long = (command("evaluate", pipeline, sequence, *bench.out) for sequence in sequences)
            further = 1e3 * (long["s"] - short["s"]) / (LENGTHS[1] - LENGTHS[0])
            yield f"{footage.name}, {pipeline}", {"ms a further frame": further, **growth(short, long)}


def train(bench: Bench) -> Rows:
    for (pipeline, preset), effort in EFFORTS.items():
        words = ("train", pipeline, "--preset", preset, "--effort")
        yield (
            f"{pipeline}, {preset}, effort {effort}",
            growth(*(command(*words, e, *bench.out) for e in (effort, 10 * effort))),
        )
    for footage in bench.each_size():
        sequences = [footage.write_sequence(bench.scratch / f"{footage.name}-{n}", n) for n in (100, 1000)]
        runs = (command("train", "depth", "--from", path, "--effort", 0.05, *bench.out) for path in sequences)
        yield f"{footage.name}, adapting depth", growth(*runs)


def soak(bench: Bench) -> Rows:
    yield "30 minutes", speed_live.soak(bench.usual, 30)


PARTS = {part.__name__: part for part in (api, replay, many, live, stop, start, evaluate, train, soak)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(PARTS)} (default: all but soak)")
    parser.add_argument("--sizes", nargs="+", default=SIZES)
    parser.add_argument("--seed", type=int, default=1, help="of the flight")
    parser.add_argument("--stock-publisher", action="store_true", help="send images without our Fast DDS profile")
    arguments = parser.parse_args()
    for name in PROFILE_VARIABLES * arguments.stock_publisher:
        os.environ.pop(name, None)
    for name in arguments.parts or list(PARTS)[:-1]:
        with tempfile.TemporaryDirectory() as scratch:
            for label, figures in PARTS[name](Bench(arguments.sizes, arguments.seed, Path(scratch))):
                cells = ", ".join(f"{key} {value:.3g}" for key, value in figures.items())
                print(f"{name:9}{label:40}{cells}", flush=True)


if __name__ == "__main__":
    main()
