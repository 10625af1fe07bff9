"""Obstacles as a planar scan around the body: metres to the nearest on each bearing, NaN where none was seen."""

import math

import numpy as np

from pursuit_nodes.geometry.camera import Camera
from pursuit_nodes.kernels import kernel
from pursuit_nodes.obstacles.bearings import BEARING_RAD, BEARINGS, RANGE_M


def scan_of_map(
    surface: np.ndarray, nearest: np.ndarray, camera: Camera, mount: np.ndarray, heights: tuple[float, ...]
) -> np.ndarray:
    """Of the pixels whose `surface` depth (h, w) puts them between these `heights` above the camera.

    Each counts at its `nearest` depth. `mount` (4x4) is the optical frame in the body's. +Inf is clear to `RANGE_M`.
    """
    ranges, to_rays = np.full(BEARINGS, np.nan), mount[:3, :3] @ np.linalg.inv(camera.matrix)
    _add_pixels(ranges, surface, nearest, to_rays, mount[:3, 3].copy(), 0.5 / min(camera.fx, camera.fy), *heights)
    ranges[ranges > RANGE_M[1]] = np.inf
    return ranges


def scan_of_points(points: np.ndarray, radius: float, mount: np.ndarray, heights: tuple[float, ...]) -> np.ndarray:
    """Of the `points` (n, 3) in the body's frame between these `heights` above the camera, as discs."""
    ranges, above = np.full(BEARINGS, np.nan), points[:, 2] - mount[2, 3]
    _add_points(ranges, points[(heights[0] <= above) & (above <= heights[1])], radius)
    return ranges


@kernel()
def _add_pixels(
    ranges: np.ndarray,
    surface: np.ndarray,
    nearest: np.ndarray,
    to_rays: np.ndarray,
    origin: np.ndarray,
    half_pixel: float,
    low: float,
    high: float,
) -> None:
    (ax, ay, a0), (lx, ly, l0), (ux, uy, u0) = to_rays[0], to_rays[1], to_rays[2]
    beyond = 2 * RANGE_M[1]
    for y in range(surface.shape[0]):
        for x in range(surface.shape[1]):
            depth = beyond if surface[y, x] > beyond else surface[y, x]
            # Far away the whole slice lies within one pixel.
            if abs((ux * x + uy * y + u0) * depth - (low + high) / 2) <= max((high - low) / 2, half_pixel * depth):
                near = min(nearest[y, x], beyond)
                ahead, left = origin[0] + (ax * x + ay * y + a0) * near, origin[1] + (lx * x + ly * y + l0) * near
                _add_disc(ranges, ahead, left, half_pixel * near)


@kernel()
def _add_points(ranges: np.ndarray, points: np.ndarray, radius: float) -> None:
    for point in points:
        _add_disc(ranges, float(point[0]), float(point[1]), radius)


@kernel()
def _add_disc(ranges: np.ndarray, ahead: float, left: float, radius: float) -> None:
    distance = max(math.hypot(ahead, left), RANGE_M[0])
    bearing, spread = math.atan2(left, ahead) + math.pi, min(radius / distance, 1)
    for index in range(round((bearing - spread) / BEARING_RAD), round((bearing + spread) / BEARING_RAD) + 1):
        if not ranges[index % BEARINGS] <= distance:
            ranges[index % BEARINGS] = distance
