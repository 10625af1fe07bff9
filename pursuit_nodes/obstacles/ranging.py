"""The target's depth as one map shows it: where its foot meets the ground, or in its box while it stands."""

import math
from typing import NamedTuple

import numpy as np

from pursuit_nodes.geometry.camera import Camera
from pursuit_nodes.geometry.quantile import quantile
from pursuit_nodes.obstacles.boxes import Outline

CORE = np.mgrid[-0.25:0.25:5j, -0.25:0.25:5j]  # across and down, in box sides: the part that is surely target
MAX_CORE_ERROR = 0.09  # a confident pixel's
# The ground is sampled around the foot, in box heights: across, and down. The box and half its width are left out.
ACROSS, DOWN = np.meshgrid(np.r_[-1:0:8j, 1e-9:1:8j], np.linspace(-0.2, 0.2, 8))
BELOW_HEIGHTS = np.linspace(0.18, 0.48, 6)  # where the legs would be, were the box too short
MIN_SAMPLES = 24
MAX_GROUND_ERROR, MAX_BELOW_ERRORS = 0.3, 2.5
MAX_GROUND_SLOPE = 0.5
BOX_EDGE_SHARE = 0.04  # of its height, by which a box misses the foot
MAX_FOOT_ERROR = 0.25


class Depth(NamedTuple):
    """Along the optical axis, with its relative error."""

    value: float
    error: float


class MapSampler(NamedTuple):
    """`depth` and its relative `error` are (h, w), in the pinhole `camera`."""

    depth: np.ndarray
    error: np.ndarray
    camera: Camera

    def along(self, rays: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The depth and error (n,) of the `rays` (n, 3). Outside the map, and for sky, they are NaN."""
        columns, rows = self.camera.project(rays).round().astype(int).T
        inside = (columns >= 0) & (columns < self.camera.width) & (rows >= 0) & (rows < self.camera.height)
        depth, error = (each[rows * inside, columns * inside] for each in (self.depth, self.error))
        known = inside & np.isfinite(depth)
        return np.where(known, depth, np.nan), np.where(known, error, np.nan)


def standing_depth(box: Outline, seen: MapSampler) -> Depth | None:
    """The median in the middle of the box, if most of that is confident."""
    depth, error = seen.along(_offset(box.centre, *CORE * box.size[:, None, None]))
    sure = error <= MAX_CORE_ERROR
    return Depth(quantile(depth[sure]), quantile(error[sure])) if 2 * sure.sum() >= sure.size else None


def foot_depth(box: Outline, seen: MapSampler, up: np.ndarray) -> Depth | None:
    """Where the ray through the box's foot meets the ground that shows beside it. `up` is in the optical frame."""
    (width, height), descent = box.size, -float(box.foot @ up)
    if not box.shows_foot or descent * MAX_FOOT_ERROR < BOX_EDGE_SHARE * height:
        return None
    rays = _offset(box.foot, np.sign(ACROSS) * width + ACROSS * height, DOWN * min(height, descent))
    depth, error = seen.along(rays)
    known = error < MAX_GROUND_ERROR
    if known.sum() < MIN_SAMPLES:
        return None
    points, ground_error = rays[known] * depth[known, None], quantile(error[known])
    drops = -points @ up
    beneath = seen.along(_offset(box.foot, 0 * BELOW_HEIGHTS, BELOW_HEIGHTS * height))[1]
    if not _is_level(points, drops, up) or (beneath > MAX_BELOW_ERRORS * max(ground_error, MAX_CORE_ERROR)).sum() > 3:
        return None
    drop = quantile(drops)
    return Depth(drop / descent, math.hypot(ground_error, BOX_EDGE_SHARE * height / descent)) if drop > 0 else None


def _is_level(points: np.ndarray, drops: np.ndarray, up: np.ndarray) -> bool:
    """Whether the upper rows of the samples lie beyond the lower ones, and not above them as on a wall."""
    away, half = np.linalg.norm(points + np.outer(drops, up), axis=1), len(drops) // 2
    rise, run = (quantile(each[:half]) - quantile(each[half:]) for each in (-drops, away))
    return abs(rise) < MAX_GROUND_SLOPE * abs(run)


def _offset(ray: np.ndarray, across: np.ndarray, down: np.ndarray) -> np.ndarray:
    return ray + np.column_stack([across.ravel(), down.ravel(), np.zeros(across.size)])
