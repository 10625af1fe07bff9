"""Pointing error on the simulated head, beside NanoTrack v3 with a tuned PID. See docs/figures.md.

python benchmarks/closed_loop.py ../shared/data ../shared/yardstick --plot docs/images/following.png
"""

import argparse
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from closed_loop_ablation import print_ablation
from closed_loop_cases import STILL, SYNTHETIC, Bench, Scenario, real_scenarios
from closed_loop_peer import REAL_GAINS, SYNTHETIC_GAINS, Gains, Pid, search
from closed_loop_report import Runs, plot, print_errors, print_table, ratios
from rigs.photo_eye import CAMERA, nanotrack, start_ours
from rigs.real_motions import read_box_paths, split
from rigs.rig import Rig
from tqdm import tqdm

from pursuit_nodes.control.following.follower import Follower

PARTS = ("real", "synthetic", "ablation")
DELAYS_S = list(REAL_GAINS)
SEARCH_SEEDS = (100, 101, 102)
CHANGE_AT_S, RECOVERED_BY_S = 6.0, 9.0
SWING = next(scenario for scenario in SYNTHETIC if scenario.name == "sine 0.4 Hz")


def run_all(bench: Bench, scenarios: list[Scenario], follower: Callable[[float], Follower]) -> Runs:
    cases = tqdm([(scenario, delay) for delay in DELAYS_S for scenario in scenarios], leave=False, disable=None)
    return {(scenario.name, delay): bench.run(scenario, Rig(delay), follower(delay)) for scenario, delay in cases}


def compare(
    title: str, bench: Bench, peer_bench: Bench, scenarios: list[Scenario], gains: dict[float, Gains]
) -> tuple[Runs, Runs]:
    ours = run_all(bench, scenarios, lambda _: Follower())
    peer = run_all(peer_bench, scenarios, lambda delay: Pid(gains[delay]))
    print_errors(title, ours, peer)
    return ours, peer


def searched_gains(scenarios: list[Scenario], seeds: tuple[int, ...], pooled: bool) -> dict[float, Gains]:
    motions = [
        scenario.motion(np.random.default_rng([seed, index]))
        for seed in seeds
        for index, scenario in enumerate(scenarios)
    ]
    gains = {delay: search(motions, delay, CAMERA, pooled) for delay in DELAYS_S}
    print(gains)
    return gains


def print_steadiness(bench: Bench, ours: Runs) -> None:
    gains = [f"{ours[SWING.name, delay].gain(0.4):.3f}" for delay in DELAYS_S]
    wobbles = [f"{1000 * bench.run(STILL, Rig(delay), Follower()).wobble:.2f}" for delay in DELAYS_S]
    header = ["", *(f"{1000 * delay:.0f} ms" for delay in DELAYS_S)]
    print_table(header, [["pursuit gain at 0.4 Hz", *gains], ["RMS motion on a still target, mrad", *wobbles]])


def print_changing_delays(bench: Bench) -> None:
    rows = []
    for delay, change in ((0.1, 2.0), (0.2, 0.5)):
        follower = Follower()
        trace = bench.run(SWING, Rig(delay, change_at=CHANGE_AT_S, change=change), follower)
        figures = (trace.errors[trace.times > CHANGE_AT_S].max(), trace.rms(RECOVERED_BY_S), follower.delay)
        case = f"{1000 * delay:.0f} to {1000 * delay * change:.0f} ms"
        rows.append([case, *(f"{1000 * figure:.1f}" for figure in figures)])
    print_table(["delay jumps from", "worst error, mrad", "RMS from 3 s on, mrad", "measured, ms"], rows)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder that holds photos/ and tracking/")
    parser.add_argument("yardstick", type=Path, help="the folder that holds nanotrack.py")
    parser.add_argument("--only", choices=PARTS, help="run one part")
    parser.add_argument("--plot", type=Path, help="write traces of the held-out real motions to this PNG")
    parser.add_argument("--seed", type=int, default=1, help="of the motions and the choice of photos")
    parser.add_argument("--search", action="store_true", help="search the PID's gains again (minutes)")
    eyes = parser.add_mutually_exclusive_group()
    eyes.add_argument("--same-tracker", action="store_true", help="give our follower NanoTrack's boxes too")
    eyes.add_argument("--no-images", action="store_true", help="give both the true position plus noise")
    arguments = parser.parse_args()
    arguments.photos = sorted((arguments.data / "photos" / "cc0").glob("*.jpg"))
    if len(arguments.photos) < 3 or not (arguments.yardstick / "nanotrack.py").is_file():
        parser.error("needs DATA/photos/cc0/*.jpg and YARDSTICK/nanotrack.py")
    arguments.paths = read_box_paths(arguments.data / "tracking") if arguments.only != "synthetic" else None
    if arguments.paths is not None and not all(split(arguments.paths)):
        parser.error("needs three or more sequences, as DATA/tracking/*/video.mp4 with groundtruth.txt")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    cv2.setNumThreads(1)
    parts = [arguments.only] if arguments.only else PARTS
    bench = peer_bench = imageless = Bench(arguments.photos, arguments.seed)
    if not arguments.no_images:
        peer_bench = replace(imageless, start=nanotrack(arguments.yardstick))
        bench = peer_bench if arguments.same_tracker else replace(imageless, start=start_ours)
    tuning, held_out = map(real_scenarios, split(arguments.paths or []))

    if "real" in parts:
        gains = searched_gains(tuning, SEARCH_SEEDS[:1], pooled=False) if arguments.search else REAL_GAINS
        ours, peer = compare("held out", bench, peer_bench, held_out, gains)
        if arguments.plot:
            plot(ours, peer, arguments.plot)
        more_ours, more_peer = compare("used for tuning", bench, peer_bench, tuning, gains)
        pooled, typical = ratios(ours | more_ours, peer | more_peer, DELAYS_S)
        print(f"All real motions: {pooled:.2f} for all runs together, {typical:.2f} as the geometric mean\n")
    if "synthetic" in parts:
        gains = searched_gains(SYNTHETIC, SEARCH_SEEDS, pooled=True) if arguments.search else SYNTHETIC_GAINS
        print_steadiness(bench, compare("synthetic", bench, peer_bench, SYNTHETIC, gains)[0])
        print_changing_delays(bench)
    if "ablation" in parts:
        print_ablation(imageless, tuning)


if __name__ == "__main__":
    main()
