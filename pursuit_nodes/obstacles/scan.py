"""Obstacles as a planar scan around the body: metres to the nearest on each bearing, NaN where none was seen."""

import math

import numpy as np

from pursuit_nodes.geometry.camera import Camera
from pursuit_nodes.geometry.poses import inverse
from pursuit_nodes.kernels import kernel
from pursuit_nodes.obstacles.bearings import BEARING_RAD, BEARINGS, RANGE_M
from pursuit_nodes.obstacles.memory import BELIEVED_EVIDENCE, ObstacleMemory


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


def scan_of_memory(
    memory: ObstacleMemory, pose: np.ndarray, mount: np.ndarray, heights: tuple[float, ...]
) -> np.ndarray:
    """Of what is remembered between these `heights` above the camera, whose `pose` in the world is 4x4."""
    ranges, (low, high) = np.full(BEARINGS, np.nan), np.add(heights, mount[2, 3])
    _add_points(ranges, memory.points, mount @ inverse(pose), memory.voxel / 2, low, high)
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
def _add_points(
    ranges: np.ndarray, points: np.ndarray, to_body: np.ndarray, radius: float, low: float, high: float
) -> None:
    (ax, ay, az, a0), (lx, ly, lz, l0), (ux, uy, uz, u0) = to_body[0], to_body[1], to_body[2]
    for x, y, z, evidence in points:
        if evidence >= BELIEVED_EVIDENCE and low <= ux * x + uy * y + uz * z + u0 <= high:
            _add_disc(ranges, ax * x + ay * y + az * z + a0, lx * x + ly * y + lz * z + l0, radius)


@kernel()
def _add_disc(ranges: np.ndarray, ahead: float, left: float, radius: float) -> None:
    distance = max(math.hypot(ahead, left), RANGE_M[0])
    bearing, spread = math.atan2(left, ahead) + math.pi, min(radius / distance, 1)
    for index in range(round((bearing - spread) / BEARING_RAD), round((bearing + spread) / BEARING_RAD) + 1):
        if not ranges[index % BEARINGS] <= distance:
            ranges[index % BEARINGS] = distance
