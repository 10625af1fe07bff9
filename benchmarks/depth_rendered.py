"""Depth on rendered flights that no model was trained on: thin obstacles, flicker, sky and things that move."""

import argparse
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np
from depth_yardstick import contenders, load_yardstick, print_head, print_row

from pursuit_nodes.depth.depth_map import CONFIDENT, DepthMap
from pursuit_nodes.evaluation.depth_scores import (
    MAX_SCORED_DEPTH_M,
    MIN_SCORED_DEPTH_M,
    relative_errors,
    resized_like,
    scored_pairs,
)
from pursuit_nodes.geometry.camera import Camera
from pursuit_nodes.geometry.flow import flow_lines, places_along
from pursuit_nodes.geometry.poses import inverse
from pursuit_nodes.sim.flight import KINDS, View, random_flight

MOTIONS = ("forward", "sideways", "forward", "turning")
FLIGHT_FRAMES = 24
WARM_UP_FRAMES = 6
FPS = 15
OBSTACLE_RANGE_M = 10.0
FOUND_RATIO = 1.25
# A thin thing counts if the far side of its surroundings, this many pixels across, is FOUND_RATIO times as far.
SURROUNDINGS = np.ones((9, 9), np.uint8)


def log_error(result: DepthMap, view: View) -> np.ndarray:
    estimate = np.nan_to_num(resized_like(result.depth, view.depth), nan=MAX_SCORED_DEPTH_M)
    return np.log(
        np.clip(estimate, MIN_SCORED_DEPTH_M, MAX_SCORED_DEPTH_M) / np.minimum(view.depth, MAX_SCORED_DEPTH_M)
    )


def measures(result: DepthMap, view: View, last: DepthMap, last_view: View, camera: Camera) -> dict[str, np.ndarray]:
    """For each measure, its value at each pixel that it concerns."""
    error, solid, sky = log_error(result, view), view.depth <= MAX_SCORED_DEPTH_M, np.isinf(view.depth)
    confident = resized_like(result.confidence, view.depth) >= CONFIDENT
    called_sky = np.isinf(resized_like(result.depth, view.depth))
    thin = (
        view.thin & (view.depth < OBSTACLE_RANGE_M) & (cv2.dilate(view.depth, SURROUNDINGS) > FOUND_RATIO * view.depth)
    )
    x, y = places_along(flow_lines(camera, inverse(last_view.pose) @ view.pose), 1 / view.depth)
    before = cv2.remap(log_error(last, last_view), x, y, cv2.INTER_NEAREST, borderValue=np.nan)
    change = np.abs(error - before)[solid & ~view.moving]
    return {
        "AbsRel": relative_errors(*scored_pairs(result.depth, view.depth)),
        "thin found": np.abs(error[thin]) < np.log(FOUND_RATIO),
        "flicker": np.minimum(change[np.isfinite(change)], 1),
        "sky found": called_sky[sky],
        "false sky": called_sky[solid],
        "confident, still": confident[solid & ~view.moving],
        "confident, moving": confident[view.moving],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="textures")
    parser.add_argument("yardstick", type=Path, help="the folder with the peer's depth.py")
    parser.add_argument("--only", default="dis,default", help="contenders, with commas, or `all`")
    parser.add_argument("--flights", type=int, default=12)
    parser.add_argument("--unpretrained", type=Path, help="weights trained without the RBMs, for the ablation")
    args = parser.parse_args()
    makers = contenders(load_yardstick(args.yardstick), args.unpretrained)
    names = makers if args.only == "all" else args.only.split(",")
    totals = {name: defaultdict(lambda: np.zeros(2)) for name in names}
    for seed in range(args.flights):
        kind, motion = list(KINDS)[seed % len(KINDS)], MOTIONS[seed % len(MOTIONS)]
        flight = random_flight(seed, kind, args.photos, 640, 480, motion=motion, fps=FPS, altitude=1.6)
        views = [flight.view(index / FPS) for index in range(FLIGHT_FRAMES)]
        for name in names:
            estimate = makers[name](flight.camera)
            results = [estimate(view.image, index / FPS, view.pose) for index, view in enumerate(views)]
            for now in range(WARM_UP_FRAMES, FLIGHT_FRAMES, 2):
                found = measures(results[now], views[now], results[now - 1], views[now - 1], flight.camera)
                for key, values in found.items():
                    totals[name][key] += values.sum(), values.size
    print_head("", *next(iter(totals.values())))
    for name, sums in totals.items():
        print_row(name, *(total / count if count else "none" for total, count in sums.values()))


if __name__ == "__main__":
    main()
