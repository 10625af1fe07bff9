"""`pursuit replay`'s time, memory and files on a sequence, and on the same flown to and fro for ten times as long."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np
from depth_yardstick import print_head, print_row

from pursuit_nodes.replay.options import BAG, MAP, SUMMARY

FPS = 10
LAPS = (1, 10)


def write_laps(sequence: Path, laps: int, folder: Path) -> list[str | Path]:
    """The words that replay the result."""
    video, poses = cv2.VideoCapture(str(sequence / "video.mp4")), np.loadtxt(sequence / "poses.txt")
    pictures = [cv2.imencode(".jpg", video.read()[1])[1].tobytes() for _ in poses]
    last = len(poses) - 1
    order = last - np.abs(last - np.arange(laps * len(poses)) % (2 * last))
    (folder / "frames").mkdir()
    for number, index in enumerate(order):
        (folder / "frames" / f"{number}.jpg").write_bytes(pictures[index])
    np.savetxt(folder / "poses.txt", np.column_stack([np.arange(len(order)) / FPS, poses[order, 1:]]), "%.9f")
    return [folder / "frames", "--poses", folder / "poses.txt", "--calibration", sequence / "camera.yaml"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Further options go to `pursuit replay`.")
    parser.add_argument("sequence", type=Path, help="a folder with video.mp4, poses.txt and camera.yaml")
    arguments, options = parser.parse_known_args()
    print_head("frames", "CPU, s", "peak memory, MB", "bag, MB", "map, MB")
    for laps in LAPS:
        with tempfile.TemporaryDirectory() as scratch:
            out, words = Path(scratch, "out"), write_laps(arguments.sequence, laps, Path(scratch))
            command = [sys.executable, "-m", "pursuit_nodes", "replay", *words, "--out", out, *options]
            _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
            if status:
                sys.exit(1)
            files = (sum(file.stat().st_size for file in out.glob(name)) for name in (f"{BAG}/*", MAP))
            figures = usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1e3, *(size / 1e6 for size in files)
            print_row(json.loads((out / SUMMARY).read_text())["frames"], *(f"{figure:.1f}" for figure in figures))


if __name__ == "__main__":
    main()
