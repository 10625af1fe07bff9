"""The Python API and the command line."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import psutil
from speed_footage import FPS, Footage

from pursuit_nodes import DepthEstimator, Tracker
from pursuit_nodes.messages.decoder import ImageDecoder
from pursuit_nodes.recordings.opening import open_recording

# The commands choose their own number of threads.
OWN_ENVIRONMENT = {name: value for name, value in os.environ.items() if "THREADS" not in name}
SETTLING_FRAMES = 20  # for which the paper preset only gathers


def api(footage: Footage, count: int, preset: str) -> dict[str, float]:
    tracker, estimator = Tracker(preset), DepthEstimator(footage.camera, preset)
    tracker.start(footage.frame(0), footage.box())
    times = []
    for index in range(1, count):
        began = time.perf_counter()
        tracker.update(footage.frame(index), index / FPS)
        tracked = time.perf_counter()
        estimator.update(footage.frame(index), index / FPS, footage.pose(index))
        times.append((tracked - began, time.perf_counter() - tracked))
    return dict(zip(("tracker ms", "depth ms"), 1e3 * np.mean(times[SETTLING_FRAMES:], axis=0), strict=True))


def command(*words: object, folder: Path | None = None, **environment: str) -> dict[str, float]:
    """The wall time and the peak memory of one `pursuit` command, run in `folder`, and whether it says it compiles."""
    line = [sys.executable, "-m", "pursuit_nodes", *map(str, words)]
    with tempfile.TemporaryFile("w+") as log:
        began, peak = time.perf_counter(), 0
        with psutil.Popen(line, stdout=log, stderr=log, cwd=folder, env=OWN_ENVIRONMENT | environment) as run:
            while run.poll() is None:
                peak = max(peak, run.memory_info().rss)
                time.sleep(0.01)
        seconds = time.perf_counter() - began
        log.seek(0)
        said = log.read()
    if run.returncode:
        raise subprocess.SubprocessError(said)
    return {"s": seconds, "MB": peak / 2**20, **({"says it compiles": 1} if "compiling" in said else {})}


@contextmanager
def one_core() -> Iterator[None]:
    """For the commands that are started inside."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(cores)])
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


def bare_loop(footage: Footage, recording: Path, preset: str = "default") -> float:
    """Milliseconds to decode an image and make the two Python calls on it, after the first."""
    decoder, tracker, estimator = ImageDecoder(), Tracker(preset), DepthEstimator(footage.camera, preset)
    done = []
    with open_recording(str(recording), {"odom": "", "camera_info": ""}) as bag:
        for index, event in enumerate(bag.events()):
            frame = decoder.decode(event.message)
            tracker.update(frame, index / FPS) if index else tracker.start(frame, footage.box())
            estimator.update(frame, index / FPS, footage.pose(index))
            done.append(time.perf_counter())
    return 1e3 * float(np.mean(np.diff(done)))


def replay(footage: Footage, bag: Path, *options: str) -> dict[str, float]:
    """`ms` is a frame's after the first; `s` includes the start."""
    out, target = bag.with_name("out"), ",".join(map(str, footage.box()))
    whole = command("replay", bag, "--out", out, "--overwrite", "--target", target, *options)
    return {**whole, "ms": json.loads((out / "summary.json").read_text())["ms_per_frame"]}
