"""Pointing error on the simulated head, beside NanoTrack v3 with a tuned PID. See docs/figures.md.

python benchmarks/closed_loop.py ../shared/data ../shared/yardstick --plot docs/images/following.png
"""

import argparse
import runpy
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from closed_loop_peer import GAINS, Pid, search
from closed_loop_report import Runs, plot, print_ablation, print_errors, print_table
from rigs.loop import Loop
from rigs.motions import HIDDEN_FOR, SCENARIOS, Motion, still
from rigs.panorama import Card, Panorama
from rigs.rig import Rig, Trace
from tqdm import tqdm

from pursuit_nodes import Camera, Tracker
from pursuit_nodes.control.following.follower import Follower, FollowerSettings
from pursuit_nodes.tracking.gaze import Box, Gaze

CAMERA = Camera.from_field_of_view(320, 240, 60)
TARGET_WIDTH, COVER_WIDTH = 0.16, 0.3  # rad
SENSOR_NOISE = 2.0  # grey levels
ABLATION_DELAY = 0.1
CHANGE_AT, RECOVERED_BY = 6.0, 9.0  # seconds

Update = Callable[[np.ndarray, float], Gaze]
Start = Callable[[np.ndarray, Box, float], Update]


class Unhurried(Follower):
    """The ablation: it knows the target's motion, but aims at where the target was."""

    @property
    def horizon(self) -> float:
        return super().horizon - self.delay


class Sensor:
    """Adds noise to a frame. Drawing it afresh would cost more than the tracking."""

    def __init__(self, rng: np.random.Generator) -> None:
        self._rng = rng
        self._noise = rng.normal(0, SENSOR_NOISE, (2 * CAMERA.height, CAMERA.width, 3)).round().astype(np.int16)

    def __call__(self, view: np.ndarray) -> np.ndarray:
        row = self._rng.integers(CAMERA.height)
        return cv2.add(view, self._noise[row : row + CAMERA.height], dtype=cv2.CV_8U)


class PhotoEye:
    """Renders one photo moving in front of another, and tracks it from its true box in the first frame."""

    def __init__(self, photos: list[Path], motion: Motion, start: Start, rng: np.random.Generator) -> None:
        panoramas = [path for path in photos if path.name.startswith("panorama")]
        others = [path for path in photos if path not in panoramas]
        first, target, cover = (others[index] for index in rng.choice(len(others), 3, replace=False))
        scene = panoramas[rng.integers(len(panoramas))] if panoramas and rng.random() < 0.6 else first
        self._scene = Panorama(cv2.imread(str(scene)), CAMERA)
        self._target, self._cover = _picture(target, TARGET_WIDTH), _picture(cover, COVER_WIDTH)
        self._motion, self._start, self._sensor = motion, start, Sensor(rng)
        self._update: Update | None = None

    def __call__(self, stamp: float, rotation: np.ndarray, exposed: float) -> Gaze:
        pan, tilt = self._motion.at(exposed)[0]
        cards = [Card(self._target, pan, tilt, TARGET_WIDTH)]
        beside = self._motion.since_covered(exposed) * (COVER_WIDTH - TARGET_WIDTH) / HIDDEN_FOR
        if abs(beside) < 0.7:
            cards.append(Card(self._cover, pan + beside, tilt, COVER_WIDTH))
        frame = self._sensor(self._scene.view(rotation, cards))
        if self._update:
            return self._update(frame, stamp)
        box = self._scene.box(rotation, cards[0])
        self._update = self._start(frame, box, stamp)
        return Gaze(stamp, "pursuing", box)


def _picture(path: Path, width: float) -> np.ndarray:
    """The middle of a photo, at the camera's resolution."""
    photo = cv2.imread(str(path))
    side, pixels = min(photo.shape[:2]), round(width * CAMERA.fx)
    middle = cv2.getRectSubPix(photo, (side, side), (photo.shape[1] / 2, photo.shape[0] / 2))
    return cv2.resize(middle, (pixels, pixels), interpolation=cv2.INTER_AREA)


def start_ours(frame: np.ndarray, box: Box, stamp: float, weights: str = "") -> Update:
    tracker = Tracker(weights=weights)
    tracker.start(frame, box, stamp)
    return tracker.update


def nanotrack(yardstick: Path) -> Start:
    start_network = runpy.run_path(str(yardstick.resolve() / "nanotrack.py"))["start"]

    def start(frame: np.ndarray, box: Box, _stamp: float) -> Update:
        update = start_network(frame, box)
        return lambda frame, stamp: Gaze(stamp, "pursuing", update(frame, stamp))

    return start


@dataclass(frozen=True)
class Bench:
    photos: list[Path]
    seed: int

    def run(self, name: str, rig: Rig, start: Start, follower: Follower) -> Trace:
        """The motion and the photos depend only on the seed, the scenario and the delay."""
        scenarios = {**SCENARIOS, "still": still}
        rng = np.random.default_rng([self.seed, list(scenarios).index(name), round(rig.delay * 1000)])
        motion = scenarios[name](rng)
        return rig.run(motion, Loop(PhotoEye(self.photos, motion, start, rng), CAMERA, follower))

    def run_all(self, label: str, delays: list[float], start: Start, follower: Callable[[float], Follower]) -> Runs:
        cases = tqdm([(name, delay) for delay in delays for name in SCENARIOS], label, leave=False, disable=None)
        return {(name, delay): self.run(name, Rig(delay), start, follower(delay)) for name, delay in cases}


def print_steadiness(bench: Bench, ours: Runs, start: Start) -> None:
    gains, wobbles = [], []
    for delay in GAINS:
        gains.append(f"{ours['sine 0.4 Hz', delay].gain(0.4):.3f}")
        wobbles.append(f"{1000 * bench.run('still', Rig(delay), start, Follower()).wobble:.2f}")
    header = ["", *(f"{1000 * delay:.0f} ms" for delay in GAINS)]
    print_table(header, [["pursuit gain at 0.4 Hz", *gains], ["RMS motion on a still target, mrad", *wobbles]])


def print_wrong_delays(bench: Bench, start: Start) -> None:
    rows = []
    for delay, change in ((0.1, 2.0), (0.2, 0.5)):
        for joint_rate in (50, 1):
            follower = Follower()
            rig = Rig(delay, joint_rate=joint_rate, change_at=CHANGE_AT, change=change)
            trace = bench.run("sine 0.4 Hz", rig, start, follower)
            figures = (trace.errors[trace.times > CHANGE_AT].max(), trace.rms(RECOVERED_BY), follower.delay)
            case = f"{1000 * delay:.0f} to {1000 * delay * change:.0f} ms"
            rows.append([case, f"{joint_rate} Hz", *(f"{1000 * figure:.1f}" for figure in figures)])
    print_table(
        ["delay jumps from", "joint states", "worst error, mrad", "RMS from 3 s on, mrad", "measured, ms"], rows
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder that holds photos/")
    parser.add_argument("yardstick", type=Path, help="the folder that holds nanotrack.py")
    parser.add_argument("--plot", type=Path, help="write the traces to this PNG")
    parser.add_argument("--seed", type=int, default=1, help="of the motions and the choice of photos")
    parser.add_argument("--search", action="store_true", help="search the PID's gains again (minutes)")
    parser.add_argument("--same-tracker", action="store_true", help="give our follower NanoTrack's boxes too")
    arguments = parser.parse_args()
    photos = sorted((arguments.data / "photos" / "cc0").glob("*.jpg"))
    if len(photos) < 3 or not (arguments.yardstick / "nanotrack.py").is_file():
        parser.error("needs DATA/photos/cc0/*.jpg and YARDSTICK/nanotrack.py")
    cv2.setNumThreads(1)
    if arguments.search:
        GAINS.update({delay: search(delay, CAMERA) for delay in GAINS})
        print(GAINS)

    bench, nano = Bench(photos, arguments.seed), nanotrack(arguments.yardstick)
    start = nano if arguments.same_tracker else start_ours
    peer = bench.run_all("peer", list(GAINS), nano, lambda delay: Pid(GAINS[delay]))
    ours = bench.run_all("ours", list(GAINS), start, lambda _: Follower())
    print_errors(ours, peer)
    if arguments.plot:
        plot(ours, peer, arguments.plot)
    print_steadiness(bench, ours, start)
    print_wrong_delays(bench, start)
    ablations = {
        "without prediction across the delay": lambda _: Unhurried(),
        "slip and offset only (`predict: false`)": lambda _: Follower(FollowerSettings(predict=False)),
    }
    runs = {label: bench.run_all(label, [ABLATION_DELAY], start, follower) for label, follower in ablations.items()}
    print_ablation({"complete": ours, **runs}, peer, ABLATION_DELAY)


if __name__ == "__main__":
    main()
