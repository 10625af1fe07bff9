"""Where each pixel lies in another frame, given the camera's motion and the pixel's inverse depth."""

import numpy as np

from pursuit_nodes.geometry.camera import Camera

# A point is taken to be at least this share of its present depth ahead of the other camera.
LEAST_DEPTH = 0.2


def flow_lines(camera: Camera, step: np.ndarray, typical: float = 1.0) -> np.ndarray:
    """3x4 float32: takes (x, y, 1, nearness) of a pixel to its homogeneous place in another frame.

    `step` is 4x4, from the present optical frame to the other; `typical` is the inverse depth of nearness 1.
    """
    unproject = np.array(
        [
            [1 / camera.fx, 0, -camera.cx / camera.fx, 0],
            [0, 1 / camera.fy, -camera.cy / camera.fy, 0],
            [0, 0, 1, 0],
            [0, 0, 0, typical],
        ]
    )
    return (camera.matrix @ step[:3] @ unproject).astype(np.float32)


def places_along(lines: np.ndarray, nearness: np.ndarray) -> np.ndarray:
    """x and y (2, h, w) in the other frame, of pixels with this `nearness` (h, w)."""
    y, x = np.indices(nearness.shape, np.float32)
    u, v, w = (a * x + b * y + c + d * nearness for a, b, c, d in lines)
    return np.stack([u, v]) / np.maximum(w, LEAST_DEPTH)


def flow_along(lines: np.ndarray, nearness: np.ndarray) -> np.ndarray:
    """The same, as pixels (2, h, w) from where each is now."""
    return places_along(lines, nearness) - np.indices(nearness.shape, np.float32)[::-1]
