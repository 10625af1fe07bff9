"""The tracker's first calls are slow. Making them before a node listens keeps its first real frames from being lost."""

from functools import cache

import numpy as np

from pursuit_nodes.tracking.tracker import Tracker


@cache
def warm_up_tracker(preset: str) -> None:
    wall = np.random.default_rng(0).integers(0, 256, (30, 50, 3), np.uint8).repeat(4, 0).repeat(4, 1)
    tracker = Tracker(preset)
    for index in range(6):
        frame = wall[:, 3 * index :][:, :160]
        if index == 2:
            tracker.start(frame, (60, 40, 32, 32), index / 30)
        else:
            tracker.update(frame, index / 30)
