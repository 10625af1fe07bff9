"""A range for what the sweep could not measure, taking it for an upright thing that stands on what is below it."""

import cv2
import numpy as np

from pursuit_nodes.depth.plane_sweep.packets import Viewpoint
from pursuit_nodes.kernels import kernel

REFUTING_ERRORS = 2.0  # a measurement this many of its expected errors farther shows that the thing has ended
UNSURE_ERROR = 0.2  # above an unexplained foot, a pixel this unsure refutes nothing
MIN_ROWS_SHARE = 0.25  # of a column, that must be unexplained for a search of the near depths
NEAR_INVERSE_DEPTHS = np.geomspace(3, 48, 21, dtype=np.float32)  # in units of the scene's
MAX_DIFFERENCE_LEVELS = 30
MAX_GROWTH_SHARE = 0.4  # beyond it a thing is compared with a small patch, which fits by chance
BORDER_SHARE = 0.1  # of the height
MAX_COST_SHARE = 0.4  # of the map's own, at which a near depth is taken
STRIP_PX = 5
ROW_STEP_PX = 3


@kernel(fastmath=True)
def from_feet(inverse_depth: np.ndarray, error: np.ndarray, unexplained: np.ndarray) -> np.ndarray:
    """Carry inverse depth up each column, through the pixels that do not refute it. All are (h, w).

    `error` is relative to the truth. Among `unexplained` pixels (uint8) it also goes diagonally, as legs do.
    """
    height, width = inverse_depth.shape
    carried, standing = inverse_depth.copy(), np.zeros(width, np.bool_)
    for y in range(height - 2, -1, -1):
        for x in range(width):
            below = carried[y + 1, x]
            if unexplained[y, x]:
                for side in (max(x - 1, 0), min(x + 1, width - 1)):
                    if unexplained[y + 1, side]:
                        below = max(below, carried[y + 1, side])
            standing[x] = unexplained[y, x] or (standing[x] and error[y, x] > UNSURE_ERROR)
            if standing[x] or below - inverse_depth[y, x] < REFUTING_ERRORS * error[y, x] * below:
                carried[y, x] = max(carried[y, x], below)
    return carried


def from_growth(view: Viewpoint, earlier: Viewpoint, inverse_depth: np.ndarray, unexplained: np.ndarray) -> np.ndarray:
    """Inverse depth (h, w) where one too near for the sweep fits a column's unexplained pixels; elsewhere 0.

    A whole strip shares one depth, so a little texture is enough.
    """
    border = round(BORDER_SHARE * len(unexplained))
    cut_off = unexplained[:border].any(0) | unexplained[-border:].any(0)  # what is that near does not fit the picture
    tall = np.flatnonzero(cut_off & (unexplained.sum(0, np.int32) >= MIN_ROWS_SHARE * len(unexplained)))
    if not tall.size:
        return np.zeros_like(inverse_depth)
    now, then = (cv2.blur(each.picture, (3, 3)) for each in (view, earlier))
    trials = NEAR_INVERSE_DEPTHS * np.float32(view.scene_inverse_depth)
    costs = _column_costs(now, then, view.lines_to(earlier), trials, inverse_depth, unexplained, tall)
    costs = cv2.blur(costs, (STRIP_PX, 1))
    best = np.zeros_like(costs[:1])
    best[0, tall] = trials[costs[1:, tall].argmin(0)] * (costs[1:, tall].min(0) < MAX_COST_SHARE * costs[0, tall])
    below_first, above_last = (np.maximum.accumulate(unexplained[::way])[::way] for way in (1, -1))
    return cv2.medianBlur(best, STRIP_PX) * (below_first & above_last)


# Warping whole pictures with OpenCV takes ten times as long.
@kernel(fastmath=True, error_model="numpy")
def _column_costs(
    now: np.ndarray,
    then: np.ndarray,
    lines: np.ndarray,
    trials: np.ndarray,
    inverse_depth: np.ndarray,
    unexplained: np.ndarray,
    columns: np.ndarray,
) -> np.ndarray:
    """The cost (1 + trials, w) of the unexplained pixels in these `columns`: under the map, then each trial."""
    height, width = now.shape
    costs = np.zeros((1 + len(trials), width), np.float32)
    (xx, xy, x0, ex), (yx, yy, y0, ey), (zx, zy, z0, ez) = lines[0], lines[1], lines[2]
    for x in columns:
        for y in range(0, height, ROW_STEP_PX):
            for trial in range(len(costs) if unexplained[y, x] else 0):
                near = trials[trial - 1] if trial else inverse_depth[y, x]
                z = zx * x + zy * y + z0 + near * ez
                u, v = (xx * x + xy * y + x0 + near * ex) / z, (yx * x + yy * y + y0 + near * ey) / z
                difference = float(MAX_DIFFERENCE_LEVELS)
                if abs(z - 1) < MAX_GROWTH_SHARE and 0 <= u < width - 1 and 0 <= v < height - 1:
                    left, row = int(u), int(v + 0.5)
                    was = then[row, left] + (u - left) * (float(then[row, left + 1]) - then[row, left])
                    difference = min(abs(was - now[y, x]), difference)
                costs[trial, x] += difference
    return costs
