"""Pointing error against the time spent babbling, on a head that hangs upside down. See docs/figures.md.

python benchmarks/babbling.py ../shared/data --plot docs/images/babbling.png
"""

import argparse
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import cv2
import numpy as np
from closed_loop_report import print_table
from matplotlib.figure import Figure
from rigs.babbling_loop import BabblingLoop, Mounted
from rigs.loop import Loop
from rigs.motions import sinusoid
from rigs.panorama import Panorama
from rigs.photo_eye import CAMERA, PhotoEye, Sensor, start_ours
from rigs.rig import Rig
from tqdm import tqdm

from pursuit_nodes.control.babbling.babbler import Babbler
from pursuit_nodes.control.commander import Commander
from pursuit_nodes.control.following.follower import Follower, FollowerSettings
from pursuit_nodes.control.settings import CommanderSettings
from pursuit_nodes.geometry.joints import JointSettings
from pursuit_nodes.parameters import settings_from
from pursuit_nodes.tracking.catch_up.pursuit import CatchUpPursuit
from pursuit_nodes.tracking.rbms import load_rbms
from pursuit_nodes.training.pursuit_rbms.train import MovingPatches, accuracy

RIG = Rig(delay=0.15)
SCALES = (-0.8, -1.25)
TRUE_HEAD = {"invert_pan": True, "invert_tilt": True, "head_gain": (0.8, 1.25), "delay": 0.8 * RIG.delay}
SECONDS = (0, 15, 40, 120)
PURSUIT_SECONDS = 6.0
# The least seconds between catch-up saccades. In between, only the RBMs hold the target.
TRACKERS = {"default": 0.0, "two catch-up saccades a second": 0.5}


def babble(scene: Path, seed: int, folder: Path) -> tuple[dict[str, Any], list[str]]:
    """Leaves the weights at each of `SECONDS` in `folder`. Returns the head's settings, and a row about them."""
    sensor, panorama = Sensor(np.random.default_rng(seed)), Panorama(cv2.imread(str(scene)), CAMERA)
    babbler, due = Babbler(load_rbms()[0], SECONDS[-1], seed), list(SECONDS)

    def film(rotation: np.ndarray) -> np.ndarray:
        if due and babbler.elapsed >= due[0]:
            babbler.practice.save(folder / str(due.pop(0)), {})
        return sensor(panorama.view(rotation))

    sight = BabblingLoop(babbler, film, CAMERA).run(RIG, SCALES).sight
    head = babbler.head_settings(JointSettings())
    figures = (f"{1000 * value:.0f}" for value in (babbler.loop_delay, np.abs(sight - sight[0]).max()))
    return head, [scene.stem, f"{head['invert_pan']}, {head['invert_tilt']}", str(head["head_gain"]), *figures]


def pursue(photos: list[Path], trial: tuple[int, int], tracker: str, weights: str, head: dict[str, Any]) -> float:
    """RMS pointing error in mrad. The motion and the photos depend on the `trial` alone."""
    rng = np.random.default_rng(trial)
    motion = sinusoid(rng, 0.4)
    catch_up = CatchUpPursuit._catch_up

    def rationed(pursuit: CatchUpPursuit, *arguments: Any) -> None:
        if pursuit._unchecked >= TRACKERS[tracker]:
            catch_up(pursuit, *arguments)

    follower = Follower(settings_from(FollowerSettings, head))
    commander = Commander(settings_from(CommanderSettings, head))
    loop = Loop(PhotoEye(photos, motion, partial(start_ours, weights=weights), rng), CAMERA, follower, commander)
    with patch.object(CatchUpPursuit, "_catch_up", rationed):
        return 1000 * RIG.run(motion, Mounted(loop, SCALES), PURSUIT_SECONDS).rms()


def plot(errors: dict[str, np.ndarray], path: Path) -> None:
    figure = Figure((8, 3.2), dpi=80, layout="constrained")
    for axes, (tracker, table) in zip(figure.subplots(1, len(errors)), errors.items(), strict=True):
        *curve, shipped = typical(table, (0, 1))
        axes.axhspan(shipped / 1.2, shipped * 1.2, color="C2", alpha=0.3, label="shipped model ± 20 %")
        axes.plot(SECONDS, typical(table, 1)[:, :-1].T, color="C0", alpha=0.3, linewidth=0.8)
        axes.plot(SECONDS, curve, "o-", color="C0", label="babbled (thin: each seed)")
        axes.set(title=tracker, xlabel="seconds of babbling", yscale="log", ylim=(2, 2000))
    figure.axes[0].set_ylabel("RMS pointing error, mrad")
    figure.axes[0].legend()
    figure.savefig(path)


def typical(errors: np.ndarray, axis: int | tuple[int, ...] | None = None) -> np.ndarray:
    """The geometric mean, since one lost target would be all that an ordinary mean shows."""
    return np.exp(np.log(errors).mean(axis))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder that holds photos/")
    parser.add_argument("--plot", type=Path, help="write the curves to this PNG")
    parser.add_argument("--seeds", type=int, default=3, help="each babbles in front of another panorama")
    parser.add_argument("--targets", type=int, default=5, help="pursued by each seed's layer")
    arguments = parser.parse_args()
    photos = sorted((arguments.data / "photos" / "cc0").glob("*.jpg"))
    scenes = [path for path in photos if path.name.startswith("panorama")]
    if not scenes:
        parser.error("needs DATA/photos/cc0/panorama*.jpg")
    cv2.setNumThreads(1)

    errors = {tracker: np.zeros((arguments.seeds, arguments.targets, len(SECONDS) + 1)) for tracker in TRACKERS}
    heads, untaught, named = [], [], []
    for seed in tqdm(range(arguments.seeds)):
        scene = scenes[seed % len(scenes)]
        others = [path for path in photos if path != scene]
        with TemporaryDirectory() as folder:
            head, row = babble(scene, seed, Path(folder))
            heads.append(row)
            models = [*((f"{folder}/{seconds}", head) for seconds in SECONDS), ("", TRUE_HEAD)]
            patches = MovingPatches([cv2.imread(str(path)) for path in others[::3]])
            named.append([accuracy(*load_rbms(weights), patches, 500) for weights, _ in models])
            untaught.append(pursue(others, (seed, 0), "default", "", {}))
            for target in range(arguments.targets):
                for tracker, table in errors.items():
                    table[seed, target] = [pursue(others, (seed, target), tracker, *model) for model in models]

    print_table(["scene", "inverted", "head_gain", "delay, ms", "furthest, mrad"], heads)
    rows = []
    for tracker, table in errors.items():
        ratios = table[..., -2] / table[..., -1]
        margin = np.exp(2 * np.log(ratios).std(ddof=1) / ratios.size**0.5)
        spread = f"{typical(ratios):.2f} ({typical(ratios) / margin:.2f} to {typical(ratios) * margin:.2f})"
        rows.append([tracker, *(f"{error:.1f}" for error in typical(table, (0, 1))), spread])
    rows.append(["shifts named on other photos, %", *(f"{100 * share:.0f}" for share in np.mean(named, 0)), ""])
    print_table(["RMS error, mrad", *(f"{seconds} s" for seconds in SECONDS), "shipped", "last over shipped"], rows)
    print(f"The shipped model without the head's settings: {typical(np.array(untaught)):.0f} mrad")
    if arguments.plot:
        plot(errors, arguments.plot)


if __name__ == "__main__":
    main()
