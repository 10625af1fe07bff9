"""What the flight guard is told of each frame."""

from dataclasses import dataclass, field

import numpy as np

from pursuit_nodes.obstacles.bearings import BEARINGS


@dataclass(frozen=True)
class Situation:
    """Vectors are (2,) in the level body frame, in metres and seconds.

    With a `fault` nothing else counts, unless the camera is only `blind`: dark, before a plain wall, or without
    metres. `ranges` is a scan as in `bearings.py`, and `seen` marks its bearings that the camera ranges now.
    `position` (3,) and `heading` are as the pictures correct them, and compare between two `jumps`. `stated_heading`
    is the odometry's own, in `world_frame`. `target_bearing` is None without a target, and `target` without its range.
    """

    fault: str = ""
    blind: bool = False
    ranges: np.ndarray = field(default_factory=lambda: np.full(BEARINGS, np.nan))
    seen: np.ndarray = field(default_factory=lambda: np.zeros(BEARINGS, bool))
    velocity: np.ndarray = field(default_factory=lambda: np.zeros(2))
    yaw_rate: float = 0.0
    stamp: float = 0.0
    position: np.ndarray = field(default_factory=lambda: np.zeros(3))
    heading: float = 0.0
    jumps: int = 0
    stated_heading: float = 0.0
    world_frame: str = ""
    target_bearing: float | None = None
    target: np.ndarray | None = None
    target_velocity: np.ndarray = field(default_factory=lambda: np.zeros(2))
    target_range_error: float = 0.0
