"""Many views' points merged into one coloured cloud, whose size is that of the space seen."""

from pathlib import Path

import numpy as np

CELL_SHARE = 0.01  # a cell's side over the depth that it was seen at, to the nearest power of two
MIN_VIEWS = 2  # a cell that only one view put a point in is often noise
# Odd constants that mix a cell's level and indices into 64 bits.
HASH = np.array([0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F, 0x165667B19E3779F9, 0xD6E8FEB86659FD93], np.uint64)
XYZ, BGR, LEVEL, VIEWS = slice(0, 3), slice(3, 6), 6, 7  # a cell's sums over its views
SINGLE_PRECISION_REACH = 1e4  # beyond it float32 no longer holds millimetres


class VoxelMap:
    """Cells are as fine as the depth that they were seen at allows, so no unit or size of the scene is assumed."""

    def __init__(self) -> None:
        self._cells = [(np.empty(0, np.uint64), np.empty((0, 8)))]  # those merged so far, then each later view's
        self._unmerged = 0

    def add(self, points: np.ndarray, colours: np.ndarray, depths: np.ndarray) -> None:
        """One view: `points` (n, 3) in the world, their BGR `colours` (n, 3), and the `depths` (n,) they were at."""
        levels = np.rint(np.log2(CELL_SHARE * depths))
        keys, sums = _summed(_keys(points, levels), np.column_stack([points, colours, levels, np.ones(len(points))]))
        self._cells.append((keys, sums / sums[:, VIEWS:]))
        self._unmerged += len(keys)
        if self._unmerged > len(self._cells[0][0]):  # no sooner, or the time would grow with the square of the map
            self._merge()

    def cloud(self) -> tuple[np.ndarray, np.ndarray]:
        """Points (n, 3) and uint8 BGR colours (n, 3). A cell gives way to finer ones within it."""
        keys, sums = self._merge()
        confirmed = sums[:, VIEWS] >= min(MIN_VIEWS, sums[:, VIEWS].max(initial=0))
        keys, cells = keys[confirmed], sums[confirmed] / sums[confirmed, VIEWS:]
        levels, kept = np.rint(cells[:, LEVEL]), np.ones(len(cells), bool)
        for level in np.unique(levels)[1:]:
            finer = cells[levels < level, XYZ]
            kept[levels == level] = ~np.isin(keys[levels == level], _keys(finer, np.full(len(finer), level)))
        return cells[kept, XYZ], np.rint(cells[kept, BGR]).astype(np.uint8)

    def _merge(self) -> tuple[np.ndarray, np.ndarray]:
        keys, sums = map(np.concatenate, zip(*self._cells, strict=True))
        self._cells, self._unmerged = [_summed(keys, sums)], 0
        return self._cells[0]


def write_ply(path: Path, points: np.ndarray, colours: np.ndarray) -> None:
    """As `VoxelMap.cloud` gives them."""
    name, code = ("float", "<f4") if np.abs(points).max(initial=0) < SINGLE_PRECISION_REACH else ("double", "<f8")
    vertices = np.empty(len(points), [("xyz", code, 3), ("rgb", "u1", 3)])
    vertices["xyz"], vertices["rgb"] = points, colours[:, ::-1]
    properties = [f"{name} {axis}" for axis in "xyz"] + [f"uchar {colour}" for colour in ("red", "green", "blue")]
    lines = ["ply", "format binary_little_endian 1.0", f"element vertex {len(points)}"]
    lines += [*(f"property {each}" for each in properties), "end_header\n"]
    path.write_bytes("\n".join(lines).encode() + vertices.tobytes())


def _keys(points: np.ndarray, levels: np.ndarray) -> np.ndarray:
    cells = np.column_stack([levels, np.floor(points / np.exp2(levels, dtype=float)[:, None])])
    return cells.astype(np.int64).view(np.uint64) @ HASH


def _summed(keys: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct keys, and for each the sum of its rows."""
    distinct, group = np.unique(keys, return_inverse=True)
    return distinct, np.column_stack([np.bincount(group, column, len(distinct)) for column in rows.T])
