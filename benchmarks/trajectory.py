"""The error of `pursuit replay`'s trajectory.txt on sequences with true poses, when it is not given them."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from depth_yardstick import print_head, print_row
from scipy.spatial.transform import Rotation

from pursuit_nodes.parameters import NODE_SETTINGS
from pursuit_nodes.replay.job import replay
from pursuit_nodes.replay.options import TRAJECTORY, ReplayOptions

COLUMNS = ("poses given", "placed", "length, m", "position error, m", "% of length", "end's turn error, degrees")
# The share of the sequence, from and to, in which the poses are withheld.
WITHHELD = {"none": (0, 1), "but for the middle third": (1 / 3, 2 / 3), "from halfway": (0, 1 / 2)}


def replayed(sequence: Path, fps: float, given: np.ndarray) -> np.ndarray:
    """Rows as in a TUM file, in and out."""
    with tempfile.TemporaryDirectory() as scratch:
        poses, out = Path(scratch, "poses.txt"), Path(scratch, "out")
        np.savetxt(poses, given, "%.9f")
        values = {node: {"calibration": str(sequence / "camera.yaml")} for node in NODE_SETTINGS}
        options = ReplayOptions(values, poses=poses if len(given) else None, fps=fps, preview=False, only="depth")
        replay(str(sequence / "video.mp4"), out, options, overwrite=False)
        return np.loadtxt(out / TRAJECTORY)


def aligned(found: np.ndarray, true: np.ndarray) -> np.ndarray:
    """Positions (n, 3) under the similarity that brings them nearest to the true ones (Umeyama, 1991)."""
    centred, target = found - found.mean(axis=0), true - true.mean(axis=0)
    turned = Rotation.align_vectors(target, centred)[0].apply(centred)
    return turned * (turned * target).sum() / (turned**2).sum() + true.mean(axis=0)


def figures(sequence: Path, truth: np.ndarray, withheld: tuple[float, float]) -> list[object]:
    """With no pose given the trajectory is aligned first; with some, it is judged as it is, on the other frames."""
    hidden = np.arange(*(round(share * len(truth)) for share in withheld))
    fps = (len(truth) - 1) / np.ptp(truth[:, 0])
    truth[:, 0] = np.arange(len(truth)) / fps  # a pose for each frame, on the video's clock
    found = replayed(sequence, fps, np.delete(truth, hidden, axis=0))
    numbers = np.rint(found[:, 0] * fps).astype(int)
    found, true = found[np.isin(numbers, hidden)], truth[numbers[np.isin(numbers, hidden)]]
    positions = aligned(found[:, 1:4], true[:, 1:4]) if len(hidden) == len(truth) else found[:, 1:4]
    error = float(np.sqrt(np.square(positions - true[:, 1:4]).sum(axis=1).mean()))
    length = float(np.linalg.norm(np.diff(truth[hidden, 1:4], axis=0), axis=1).sum())
    ours, theirs = (Rotation.from_quat(rows[0, 4:]).inv() * Rotation.from_quat(rows[-1, 4:]) for rows in (found, true))
    turn = np.degrees((theirs.inv() * ours).magnitude())
    return [f"{len(found)} of {len(hidden)}", f"{length:.1f}", error, f"{100 * error / length:.1f}", f"{turn:.1f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder of sequences")
    parser.add_argument("--gaps", action="store_true", help="also give poses for a part of each sequence")
    arguments = parser.parse_args()
    print_head("", *COLUMNS)
    for poses in sorted(arguments.data.glob("*/poses.txt")):
        for name, withheld in list(WITHHELD.items())[: None if arguments.gaps else 1]:
            print_row(poses.parent.name, name, *figures(poses.parent, np.loadtxt(poses), withheld))


if __name__ == "__main__":
    main()
