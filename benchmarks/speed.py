"""Time everything that users call, on a rendered flight. Run it on a quiet machine."""

import argparse
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
    os.environ[variable] = "1"

import speed_live  # noqa: E402
import speed_offline  # noqa: E402
from speed_footage import FPS, Footage  # noqa: E402

SIZES = ("320x240", "640x480", "1920x1080", "3840x2160")
FRAMES = 60
Rows = Iterator[tuple[str, dict[str, float]]]


def api(sizes: list[Footage], _: Path) -> Rows:
    for footage in sizes:
        for preset in ("default", "paper"):
            yield f"{footage.name}, {preset}", speed_offline.api(footage, FRAMES, preset)


def replay(sizes: list[Footage], scratch: Path) -> Rows:
    for footage in sizes:
        speed_offline.api(footage, 25, "default")  # so that the bare loop pays for no start
        for form in ("raw", "jpeg", "h264"):
            bag = footage.write_bag(scratch / "bag", form, FRAMES)
            bare = 1e3 * speed_offline.bare_loop(footage, bag) / FRAMES
            plain, shown = (speed_offline.replay(footage, bag, *options) for options in (["--no-preview"], []))
            figures = {"bare ms": bare, "ms": plain["ms a frame"], "over bare": plain["ms a frame"] / bare}
            yield f"{footage.name}, {form}", {**figures, "ms with preview": shown["ms a frame"], "MB": shown["MB"]}
            shutil.rmtree(bag)


def length(sizes: list[Footage], scratch: Path) -> Rows:
    for footage in sizes:
        bags = [footage.write_bag(scratch / f"{footage.name}-{n}", "jpeg", n) for n in (FRAMES, 10 * FRAMES)]
        short, long = (speed_offline.replay(footage, bag) for bag in bags)
        per_frame = long["ms a frame"] / short["ms a frame"]
        figures = {"times the time": long["s"] / short["s"], "without the start": 10 * per_frame}
        yield footage.name, {**figures, "MB": short["MB"], "MB when ten times as long": long["MB"]}


def many(_: list[Footage], scratch: Path) -> Rows:
    footage = Footage(640, 480)
    for seconds in (16, 48):
        bags = [footage.write_bag(scratch / f"{seconds}-{number}", "jpeg", seconds * FPS) for number in range(4)]
        words = ("replay", *bags, "--no-preview", "--overwrite", "--out", scratch / "many", "--jobs")
        one, two = (speed_offline.command(*words, jobs)["s"] for jobs in (1, 2))
        yield f"four bags of {seconds} s", {"one worker s": one, "two workers s": two, "throughput ratio": one / two}


def live(sizes: list[Footage], _: Path) -> Rows:
    for footage in sizes:
        for how in ("one", "six", "csrt"):
            yield f"{footage.name}, {how}", speed_live.live(footage, how, 10)
    yield "640x480, one, paper", speed_live.live(Footage(640, 480), "one", 10, preset="paper")


def stop(_: list[Footage], __: Path) -> Rows:
    for how in ("one", "six"):
        yield how, speed_live.stopping(Footage(640, 480), how)


def start(_: list[Footage], scratch: Path) -> Rows:
    footage = Footage(640, 480)
    yield "--help", speed_offline.command("--help")
    words = ("replay", footage.write_bag(scratch / "tiny", "jpeg", 8), "--out", scratch / "started", "--overwrite")
    yield "replay of 8 frames, compiling", speed_offline.command(*words, NUMBA_CACHE_DIR=str(scratch / "cache"))
    yield "replay of 8 frames", speed_offline.command(*words, NUMBA_CACHE_DIR=str(scratch / "cache"))
    for how in ("one", "six"):
        yield how, speed_live.resting(footage, how)


def soak(_: list[Footage], __: Path) -> Rows:
    yield "30 minutes", speed_live.soak(Footage(640, 480), 30)


PARTS = {part.__name__: part for part in (api, replay, length, many, live, stop, start, soak)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(PARTS)} (default: all but soak)")
    parser.add_argument("--sizes", nargs="+", default=SIZES)
    arguments = parser.parse_args()
    sizes = [Footage(*map(int, size.split("x"))) for size in arguments.sizes]
    for name in arguments.parts or list(PARTS)[:-1]:
        with tempfile.TemporaryDirectory() as scratch:
            for label, figures in PARTS[name](sizes, Path(scratch)):
                cells = ", ".join(f"{key} {value:.3g}" for key, value in figures.items())
                print(f"{name:7}{label:32}{cells}", flush=True)


if __name__ == "__main__":
    main()
