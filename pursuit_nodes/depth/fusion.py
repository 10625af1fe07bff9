"""Fusion in time: the last map is carried to the new viewpoint and weighed against the new one.

A map is float32 (3, h, w): inverse depth (NaN where unknown), its expected relative error, and the belief in sky.
"""

import numpy as np
from numba import njit

# How much the expected relative error of a remembered pixel grows, squared, for each unit of travel over its depth.
WEAR_BY_TRAVEL = 0.02
# Remembered and new errors are largely the same error, so the memory never counts for more than this many frames.
LONGEST_MEMORY = 3.0
# A difference of this many expected errors means that the two are not the same surface.
DISAGREEMENT = 2.5
FAR = 0.1


@njit(cache=True, nogil=True, fastmath=False, error_model="numpy")
def carry(memory: np.ndarray, lines: np.ndarray, travel: float, wear: float) -> np.ndarray:
    """`memory` as seen from a new viewpoint; `lines` (3x4, as `flow_lines` gives) takes its pixels there."""
    _, height, width = memory.shape
    carried = np.full(memory.shape, np.nan, np.float32)
    (xx, xy, x0, ex), (yx, yy, y0, ey), (zx, zy, z0, ez) = lines[0], lines[1], lines[2]
    for y in range(height):
        for x in range(width):
            near = memory[0, y, x]
            z = zx * x + zy * y + z0 + near * ez
            if not z > 0.1:
                continue
            u, v = (xx * x + xy * y + x0 + near * ex) / z + 0.5, (yx * x + yy * y + y0 + near * ey) / z + 0.5
            if 0 <= u < width and 0 <= v < height and not carried[0, int(v), int(u)] > near / z:
                carried[0, int(v), int(u)] = near / z
                carried[1, int(v), int(u)] = np.sqrt(memory[1, y, x] ** 2 + WEAR_BY_TRAVEL * travel * near + wear)
                carried[2, int(v), int(u)] = memory[2, y, x]
    for y in range(height):
        for x in range(width):
            if np.isnan(carried[0, y, x]):
                for dy, dx in ((0, 1), (1, 0)):
                    if dy <= y < height - dy and dx <= x < width - dx:
                        if not np.isnan(carried[0, y - dy, x - dx] + carried[0, y + dy, x + dx]):
                            for c in range(3):
                                carried[c, y, x] = carried[c, y + dy, x + dx]
    return carried


def merge(memory: np.ndarray, new: np.ndarray, typical: float) -> np.ndarray:
    known = ~np.isnan(memory[0])
    memory = np.where(known, memory, new)
    gain = memory[1] ** 2 / (memory[1] ** 2 + new[1] ** 2)
    return memory + gain * (new - memory)
