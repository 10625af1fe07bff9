"""On a bag of a flight over a level floor at z = 0: the floor's distance by depth, over the odometry's height."""

import argparse
from collections.abc import Iterator

import numpy as np

from pursuit_nodes.depth.depth_map import CONFIDENT, DepthMap
from pursuit_nodes.depth.estimator import DepthEstimator
from pursuit_nodes.messages.pairing import PairingSettings
from pursuit_nodes.messages.posed_frames import PosedFrames
from pursuit_nodes.recordings.opening import open_recording

# The patch of the picture that is taken to show floor, in shares of its height and width.
FLOOR_ROWS = (0.8, 0.97)
FLOOR_COLUMNS = (0.4, 0.6)
WARM_UP_FRAMES = 5


def depth_maps(bag: str) -> Iterator[tuple[DepthMap, np.ndarray]]:
    """Each frame's depth and pose."""
    estimator = None
    with open_recording(bag) as recording:
        for _, _, frame, info, nav in PosedFrames(recording, PairingSettings()):
            estimator = estimator or DepthEstimator(info.camera)
            yield estimator.update(frame, info.stamp, nav.pose), nav.pose


def floor_ratio(result: DepthMap, pose: np.ndarray) -> float:
    """NaN where there is no depth."""
    height, width = result.depth.shape
    rows, columns = np.mgrid[
        slice(*(round(share * height) for share in FLOOR_ROWS)),
        slice(*(round(share * width) for share in FLOOR_COLUMNS)),
    ].reshape(2, -1)
    drops = -(result.camera.rays(np.column_stack([columns, rows])) @ pose[2, :3]) * result.depth[rows, columns]
    return float(np.median(drops) / pose[2, 3])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bag")
    maps = list(depth_maps(parser.parse_args().bag))
    ratios = np.array([floor_ratio(*each) for each in maps])
    low, middle, high = np.nanpercentile(ratios, [10, 50, 90])
    print(f"floor over height: median {middle:.2f}; {low:.2f} to {high:.2f} in eight of ten frames")
    held = sum(bool(result.reason) for result, _ in maps)
    print(f"{len(maps)} frames, {np.isnan(ratios).sum()} without depth, {held} not measured")
    change = np.nanmax(np.abs(np.diff(ratios[WARM_UP_FRAMES:])))
    print(f"largest change a frame, once under way: {change:.2f} of the height")
    print(f"confident pixels: {np.mean([m.confidence >= CONFIDENT for m, _ in maps]):.0%}")


if __name__ == "__main__":
    main()
