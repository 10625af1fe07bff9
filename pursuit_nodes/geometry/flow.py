"""Where each pixel lies in another frame, given the camera's motion and the pixel's inverse depth."""

import numpy as np

from pursuit_nodes.geometry.camera import Camera

MIN_DEPTH_RATIO = 0.2  # a point is taken to be at least this share of its present depth ahead of the other camera


def flow_lines(camera: Camera, step: np.ndarray, unit: float = 1.0) -> np.ndarray:
    """3x4 float32: takes (x, y, 1, inverse depth) of a pixel to its homogeneous place in another frame.

    `step` is 4x4, from the present optical frame to the other. Inverse depths are multiples of `unit`.
    """
    unproject = np.diag([1 / camera.fx, 1 / camera.fy, 1, unit])
    unproject[:2, 2] = -camera.cx / camera.fx, -camera.cy / camera.fy
    return (camera.matrix @ step[:3] @ unproject).astype(np.float32)


def places_along(lines: np.ndarray, inverse_depth: np.ndarray) -> np.ndarray:
    """x and y (2, h, w) in the other frame, of pixels with this `inverse_depth` (h, w)."""
    y, x = np.indices(inverse_depth.shape, np.float32)
    u, v, w = (a * x + b * y + c + d * inverse_depth for a, b, c, d in lines)
    return np.stack([u, v]) / np.maximum(w, MIN_DEPTH_RATIO)


def flow_along(lines: np.ndarray, inverse_depth: np.ndarray) -> np.ndarray:
    """The same, as pixels (2, h, w) from where each is now."""
    return places_along(lines, inverse_depth) - np.indices(inverse_depth.shape, np.float32)[::-1]
