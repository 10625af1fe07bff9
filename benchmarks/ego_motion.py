"""Ego-motion on real sequences and rendered flights: epipolar error, the features' depth error, steadiness, time."""

import argparse
import time
from pathlib import Path

import cv2
import numpy as np
from depth_yardstick import print_head, print_row

from pursuit_nodes.depth.retina import Retina
from pursuit_nodes.depth.settings import DepthSettings
from pursuit_nodes.evaluation.true_depth import labelled_frames
from pursuit_nodes.geometry.camera import Camera
from pursuit_nodes.geometry.poses import inverse
from pursuit_nodes.odometry.ego_motion import EgoMotion, MotionEstimate
from pursuit_nodes.sim.flight import KINDS, random_flight

WARM_UP_FRAMES = 5
FLIGHT_FRAMES = 30
MOTIONS = ("forward", "sideways", "backward", "turning", "handheld")
COLUMNS = ("epipolar, given", "refined", "unposed", "depth, posed", "unposed", "unit's change", "CPU ms")

Frame = tuple[np.ndarray, float, np.ndarray | None, np.ndarray | None]  # picture, stamp, pose, true depth


def recorded(folder: Path) -> tuple[Camera, list[Frame]]:
    retina, frames = None, []
    for labelled in labelled_frames(folder, {}, {}):
        _, _, frame, info, nav = labelled.posed
        retina = retina or Retina(info.camera, DepthSettings().width)
        frames.append((retina.picture(frame), info.stamp, nav.pose, labelled.truth))
    return retina.camera, frames


def rendered(seed: int) -> tuple[Camera, list[Frame]]:
    flight = random_flight(seed, list(KINDS)[seed % len(KINDS)], motion=MOTIONS[seed % len(MOTIONS)], duration=6)
    retina, stamps = Retina(flight.camera, DepthSettings().width), np.arange(FLIGHT_FRAMES) / flight.fps
    views = zip(stamps, map(flight.view, stamps), strict=True)
    return retina.camera, [(retina.picture(view.image), stamp, view.pose, view.depth) for stamp, view in views]


def epipolar_error(camera: Camera, earlier: np.ndarray, later: np.ndarray, motion: np.ndarray) -> float:
    """Median pixels from their epipolar lines, of corners that OpenCV alone has matched both ways."""
    corners = cv2.goodFeaturesToTrack(later, 200, 0.02, 8)
    if corners is None or not motion[:3, 3].any():
        return np.nan
    matches = cv2.calcOpticalFlowPyrLK(later, earlier, corners, None, winSize=(11, 11))[0]
    returns = cv2.calcOpticalFlowPyrLK(earlier, later, matches, None, winSize=(11, 11))[0]
    consistent = np.linalg.norm(returns - corners, axis=2).ravel() < 0.3
    if not consistent.any():
        return np.nan
    lines = np.cross(motion[:3, 3], camera.rays(corners[consistent]) @ motion[:3, :3].T)
    distances = np.abs((lines * camera.rays(matches[consistent])).sum(axis=1)) / np.hypot(lines[:, 0], lines[:, 1])
    return float(np.median(distances)) * camera.fx


def depth_ratios(camera: Camera, estimate: MotionEstimate, truth: np.ndarray) -> np.ndarray:
    columns, rows = ((estimate.points + 0.5) * truth.shape[::-1] / (camera.width, camera.height)).astype(int).T
    truths = truth[rows, columns]
    known = (truths > 0) & np.isfinite(truths)
    return estimate.depths[known] / truths[known]


def run(camera: Camera, frames: list[Frame], posed: bool) -> dict[str, float]:
    ego = EgoMotion(camera)
    found: dict[str, list[float]] = {name: [] for name in ("given", "ours", "depth", "unit", "ms")}
    for picture, stamp, pose, truth in frames:
        began = time.thread_time()
        estimate = ego.update(picture, stamp, pose if posed else None)
        if estimate.index < WARM_UP_FRAMES:
            continue
        found["ms"].append(1e3 * (time.thread_time() - began))
        if earlier := [index for index in estimate.keyframes if index != estimate.index][-2:]:
            before, _, pose_before, _ = frames[earlier[0]]
            motion = inverse(estimate.keyframes[earlier[0]]) @ estimate.pose
            found["ours"].append(epipolar_error(camera, before, picture, motion))
            if posed and pose is not None and pose_before is not None:
                found["given"].append(epipolar_error(camera, before, picture, inverse(pose_before) @ pose))
        if truth is not None and len(ratios := depth_ratios(camera, estimate, truth)):
            found["unit"].append(np.median(ratios))
            found["depth"].append(np.median(np.abs(ratios / (1 if posed else np.median(ratios)) - 1)))
    found["unit"] = list(np.abs(np.diff(np.log(found["unit"]))))
    return {name: float(np.nanmean(values)) if np.isfinite(values).any() else np.nan for name, values in found.items()}


def figures(camera: Camera, frames: list[Frame]) -> list[float]:
    alone = run(camera, frames, posed=False)
    posed = run(camera, frames, posed=True) if frames[0][2] is not None else dict.fromkeys(alone, np.nan)
    return [posed["given"], posed["ours"], alone["ours"], posed["depth"], alone["depth"], alone["unit"], alone["ms"]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="*", help="folders of sequences")
    parser.add_argument("--flights", type=int, default=30, help="how many flights to render")
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    print_head("", *COLUMNS)
    for lens in (lens for data in arguments.data for lens in sorted(data.glob("*/camera.yaml"))):
        print_row(lens.parent.name, *figures(*recorded(lens.parent)))
    if flights := [figures(*rendered(seed)) for seed in range(arguments.flights)]:
        print_row("rendered, median", *np.nanmedian(flights, axis=0))
        print_row("rendered, worst", *np.nanmax(flights, axis=0))
        print(f"\n{np.isnan(flights)[:, 4].sum()} of {len(flights)} flights gave no depth without poses")


if __name__ == "__main__":
    main()
