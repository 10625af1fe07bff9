"""A stage's first calls are slow. Making them before a node listens keeps its first real frames from being lost."""

from collections.abc import Iterator
from dataclasses import asdict
from functools import cache

import cv2
import numpy as np
from rclpy.logging import get_logger

import pursuit_nodes
from pursuit_nodes.compiling import compile_notice
from pursuit_nodes.depth.settings import DepthSettings
from pursuit_nodes.geometry.poses import rigid
from pursuit_nodes.pursuit.settings import TrackerSettings

WIDTH, HEIGHT, FRAMES, SHIFT = 160, 120, 6, 3


@cache
def warm_up_pursuit(settings: TrackerSettings) -> None:
    tracker = pursuit_nodes.Tracker(**asdict(settings))
    for index, frame in enumerate(_sliding_frames()):
        if index == 2:
            tracker.start(frame, (60, 40, 32, 32), index / 30)
        else:
            tracker.update(frame, index / 30)


@cache
def warm_up_depth(settings: DepthSettings) -> None:
    with compile_notice(get_logger("pursuit_nodes").info):
        camera = pursuit_nodes.Camera.from_field_of_view(WIDTH, HEIGHT, 70)
        for posed in (True, False):
            estimator = pursuit_nodes.DepthEstimator(camera, **asdict(settings))
            for index, frame in enumerate(_sliding_frames()):
                estimator.update(frame, index / 10, rigid(np.eye(3), (index / 10, 0, 0)) if posed else None)


def _sliding_frames() -> Iterator[np.ndarray]:
    noise = np.random.default_rng(0).integers(0, 256, (HEIGHT // 4, WIDTH // 3, 3), np.uint8)
    wall = cv2.resize(noise, None, fx=4, fy=4, interpolation=cv2.INTER_CUBIC)
    return (wall[:, SHIFT * index : SHIFT * index + WIDTH].copy() for index in range(FRAMES))
