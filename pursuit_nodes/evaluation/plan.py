"""A flight from above: what is truly there, what the scan holds, and the ways of the drone and the walker."""

import math
from collections import deque

import cv2
import numpy as np

from pursuit_nodes.obstacles.bearings import ANGLES_RAD
from pursuit_nodes.sim.drone import RADIUS_M

VIEW_M = 11.0  # from the picture's bottom to its top
DRONE_HEIGHT_SHARE = 0.7  # from the top
KEPT_FRAMES = 120
GROUND_BGR, TRUE_BGR, SCAN_BGR = (40, 40, 40), (170, 170, 170), (70, 70, 255)
DRONE_BGR, WALKER_BGR = (255, 170, 60), (80, 230, 80)


class Plan:
    """The drone's nose points up. Level places are complex: x + i y in the world."""

    def __init__(self, width: int, height: int) -> None:
        self._size, self._scale = (height, width, 3), height / VIEW_M
        self._frames: deque[tuple[complex, complex, np.ndarray]] = deque(maxlen=KEPT_FRAMES)

    def draw(self, body: np.ndarray, walker: np.ndarray, true_scan: np.ndarray, scan: np.ndarray | None) -> np.ndarray:
        """`body` is 4x4 and `walker` (3,), in the world. The scans are as in `obstacles/bearings.py`."""
        here, heading = complex(*body[:2, 3]), math.atan2(body[1, 0], body[0, 0])
        picture, (height, width, _) = np.full(self._size, GROUND_BGR, np.uint8), self._size

        def places(ranges: np.ndarray) -> np.ndarray:
            near = ranges < VIEW_M
            return here + ranges[near] * np.exp(1j * (heading + ANGLES_RAD[near]))

        def pixels(points: np.ndarray) -> np.ndarray:
            offsets = (points - here) * np.exp(-1j * heading) * self._scale
            return np.c_[width / 2 - offsets.imag, DRONE_HEIGHT_SHARE * height - offsets.real].astype(np.int32)

        trees = places(true_scan)
        self._frames.append((here, complex(*walker[:2]), trees[abs(trees - complex(*walker[:2])) > 2 * RADIUS_M]))
        drones, walkers, seen = zip(*self._frames, strict=True)
        scanned = np.empty(0) if scan is None else places(scan)
        for points, colour in ((np.concatenate(seen[::-6]), TRUE_BGR), (scanned, SCAN_BGR)):
            for pixel in pixels(points).tolist():
                cv2.circle(picture, pixel, 1, colour, -1, cv2.LINE_AA)
        for way, colour in ((walkers, WALKER_BGR), (drones, DRONE_BGR)):
            line = pixels(np.array(way))
            cv2.polylines(picture, [line], False, colour, 1, cv2.LINE_AA)
            cv2.circle(picture, line[-1].tolist(), round(RADIUS_M * self._scale), colour, 2, cv2.LINE_AA)
        return picture
