"""Follow the walker through rendered forests, on simulated time, and say how well and at what cost."""

import argparse

import numpy as np
from rigs.flight_loop import CLIMB_S, FlightLoop

from pursuit_nodes.tuning import tune_process

VEHICLES = {"fixed camera": {}, "pan-tilt head": {"head": True}, "a speed, no poses": {"poses": False}}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=10, help="of the first forest; each vehicle gets the next")
    parser.add_argument("--seconds", type=float, default=30)
    arguments = parser.parse_args()
    tune_process()
    print(
        "| | distance, m | least clearance, m | range within 15 % | the guard, ms a frame |",
        "| --- " * 5 + "|",
        sep="\n",
    )
    for seed, (name, vehicle) in enumerate(VEHICLES.items(), arguments.seed):
        loop = FlightLoop(seed, follow_distance=4, **vehicle)
        loop.fly(CLIMB_S)
        log = loop.fly(arguments.seconds)
        ranged = np.mean(abs(np.array(log.range_ratios) - 1) < 0.15)
        cells = (
            f"{min(log.distances):.1f} to {max(log.distances):.1f}",
            f"{min(log.clearances):.2f}",
            f"{100 * ranged:.0f} %",
        )
        print(f"| {name} | {' | '.join(cells)} | {1e3 * np.mean(log.guard_seconds):.2f} |", flush=True)


if __name__ == "__main__":
    main()
