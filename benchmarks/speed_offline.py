"""The Python API and the command line."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from speed_footage import FPS, Footage

from pursuit_nodes import DepthEstimator, Tracker
from pursuit_nodes.recordings.decoder import ImageDecoder
from pursuit_nodes.recordings.opening import open_recording

PURSUIT = [sys.executable, "-m", "pursuit_nodes"]


def api(footage: Footage, count: int, preset: str) -> dict[str, float]:
    tracker, estimator = Tracker(preset), DepthEstimator(footage.camera, preset)
    tracker.start(footage.frame(0), footage.box)
    times = []
    for index in range(1, count):
        began = time.perf_counter()
        tracker.update(footage.frame(index), index / FPS)
        tracked = time.perf_counter()
        estimator.update(footage.frame(index), index / FPS, footage.pose(index))
        times.append((tracked - began, time.perf_counter() - tracked))
    return dict(zip(("tracker ms", "depth ms"), 1e3 * np.mean(times[20:], axis=0), strict=True))


def command(*words: object, **environment: str) -> dict[str, float]:
    """The wall time and the peak memory of one `pursuit` command."""
    began = time.perf_counter()
    with subprocess.Popen([*PURSUIT, *map(str, words)], stdout=subprocess.DEVNULL, env=os.environ | environment) as run:
        peak = 0
        while run.poll() is None:  # the parent's own peak would pass for the child's in wait4
            status = Path(f"/proc/{run.pid}/status").read_text().partition("VmHWM:")[2].split()
            peak = int(status[0]) if status else peak
            time.sleep(0.01)
    assert run.returncode == 0
    return {"s": time.perf_counter() - began, "MB": peak / 1024}


def bare_loop(footage: Footage, bag: Path) -> float:
    """Seconds to decode the bag's images and make the two Python calls on each."""
    began, decoder = time.perf_counter(), ImageDecoder()
    tracker, estimator = Tracker(), DepthEstimator(footage.camera)
    with open_recording(str(bag), {"odom": "", "camera_info": ""}) as recording:
        for index, event in enumerate(recording.events()):
            frame = decoder.decode(event.message)
            tracker.update(frame, index / FPS) if index else tracker.start(frame, footage.box)
            estimator.update(frame, index / FPS, footage.pose(index))
    return time.perf_counter() - began


def replay(footage: Footage, bag: Path, *options: str) -> dict[str, float]:
    """`ms a frame` leaves out the start, which `s` includes."""
    out = bag.with_name("out")
    whole = command("replay", bag, "--out", out, "--overwrite", "--target", ",".join(map(str, footage.box)), *options)
    summary = json.loads((out / "summary.json").read_text())
    return {**whole, "ms a frame": summary["ms_per_frame"]}
