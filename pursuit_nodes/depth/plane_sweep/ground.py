"""The ground, and things that seem to lie under it, as a vehicle ahead does: its own speed passes for distance."""

import numpy as np

from pursuit_nodes.geometry.quantile import quantile
from pursuit_nodes.kernels import kernel

SAMPLE_STEP_PX = 4
ON_GROUND_SHARE = 0.08  # of its inverse depth
MIN_GROUND_SHARE = 0.6  # of the pixels where it would be, which a table top does not fill
MIN_GROUND_INVERSE_DEPTH = 0.4  # in units of the scene's; farther ground is too uneven to judge by
FOOT_SHARE, SUNKEN_SHARE = 0.85, 0.7  # of the ground's inverse depth: where a thing begins, and what proves it
MIN_FLANK_SHARE = 0.1  # of a row, that must be ground on each side
SAME_THING_SHARE = 0.25  # by which a thing's inverse depth may vary up a column


def ground_plane(inverse_depth: np.ndarray, scene_inverse_depth: float) -> tuple[float, float, float] | None:
    """The a, b, c for which the ground's inverse depth is a x + b y + c; None if the picture's foot shows none."""
    top = 2 * len(inverse_depth) // 3
    grid = inverse_depth[top::SAMPLE_STEP_PX, ::SAMPLE_STEP_PX]
    rows, columns = len(grid) // 2, grid.shape[1] // 2
    a = quantile((grid[:, columns:] - grid[:, :-columns]).ravel()) / (columns * SAMPLE_STEP_PX)
    b = quantile((grid[rows:] - grid[:-rows]).ravel()) / (rows * SAMPLE_STEP_PX)
    y, x = np.indices(grid.shape, sparse=True)
    rest = grid - a * SAMPLE_STEP_PX * x - b * (top + SAMPLE_STEP_PX * y)
    plane = a, b, quantile(rest.ravel())
    grid = inverse_depth[::SAMPLE_STEP_PX, ::SAMPLE_STEP_PX]
    y, x = np.indices(grid.shape, sparse=True)
    ground = SAMPLE_STEP_PX * (a * x + b * y) + plane[2]
    near = ground > MIN_GROUND_INVERSE_DEPTH * scene_inverse_depth
    on_it = np.count_nonzero(near & (np.abs(grid - ground) < ON_GROUND_SHARE * ground))
    return plane if b > abs(a) and on_it > MIN_GROUND_SHARE * np.count_nonzero(near) else None


@kernel(fastmath=True)
def under_ground(
    inverse_depth: np.ndarray, plane: tuple[float, float, float], scene_inverse_depth: float
) -> np.ndarray:
    """uint8 (h, w): 1 from where a thing lies beyond the ground that is to both its sides, up to its top."""
    (height, width), (a, b, c) = inverse_depth.shape, plane
    found, ground_to_left = np.zeros((height, width), np.uint8), np.zeros(width, np.int32)
    foot, thing = np.full(width, height), np.zeros(width, np.float32)
    for y in range(height - 1, -1, -1):
        here, on_ground = inverse_depth[y], 0
        for x in range(width):
            ground = a * x + b * y + c
            near = ground > MIN_GROUND_INVERSE_DEPTH * scene_inverse_depth
            on_ground += near and abs(here[x] - ground) < ON_GROUND_SHARE * ground
            ground_to_left[x] = on_ground
        for x in range(width):
            share = here[x] / max(a * x + b * y + c, 1e-9)
            flanked = min(ground_to_left[x], on_ground - ground_to_left[x]) >= MIN_FLANK_SHARE * width
            if flanked and share < SUNKEN_SHARE:
                thing[x] = here[x]
            if abs(here[x] - thing[x]) < SAME_THING_SHARE * thing[x]:
                found[y : foot[x], x], foot[x] = 1, y
            elif thing[x] or share > FOOT_SHARE:
                foot[x], thing[x] = y, 0
    return found
