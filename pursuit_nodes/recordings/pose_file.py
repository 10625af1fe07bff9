"""TUM pose files: `time x y z qx qy qz qw` on each line, the optical frame in the world, metres."""

import re
from pathlib import Path

import numpy as np

from pursuit_nodes.errors import InputError
from pursuit_nodes.geometry.poses import from_quaternion
from pursuit_nodes.recordings.text_files import read_text

COLUMNS = "time x y z qx qy qz qw"
NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?|[-+]?(nan|inf)", re.IGNORECASE)


def read_poses(path: Path) -> tuple[np.ndarray, list[np.ndarray]]:
    """Stamps (n,) in seconds, rising, and their 4x4 poses. Text above the first pose is a header."""
    rows: list[list[float]] = []
    for number, line in enumerate(read_text(path).splitlines(), 1):
        cells = _cells(line.partition("#")[0])
        numeric = [bool(NUMBER.fullmatch(cell)) for cell in cells]
        if not rows and not any(numeric):
            _check_column_order(path, number, _cells(line.replace("#", " ")))
        if not cells or (not rows and sum(numeric) < 4):
            continue
        if len(cells) != 8 or not all(numeric):
            raise InputError(f"{path}, line {number}: expected the 8 numbers `{COLUMNS}`, found {line.strip()[:90]!r}")
        row = [float(cell) for cell in cells]
        if not np.isfinite(row).all() or abs(np.linalg.norm(row[4:]) - 1) > 0.05:
            raise InputError(f"{path}, line {number}: the numbers must be finite and `qx qy qz qw` of length 1")
        rows.append(row)
    if not rows:
        raise InputError(f"{path} holds no lines of `{COLUMNS}`")
    rows.sort()
    return np.array([row[0] for row in rows]), [from_quaternion(row[4:], row[1:4]) for row in rows]


def _cells(line: str) -> list[str]:
    line = line.replace("\N{MINUS SIGN}", "-")
    spaced = [cell for cell in re.split(r"[\s;|\"']+", line) if cell]
    # Eight cells without splitting at commas: any comma inside a number is then a decimal one.
    if len(spaced) == 8 and not any(cell.endswith(",") or cell.startswith(",") for cell in spaced):
        return [cell.replace(",", ".") for cell in spaced]
    return [cell for cell in re.split(r"[\s;|\"',]+", line) if cell]


def _check_column_order(path: Path, number: int, names: list[str]) -> None:
    axes = "".join(name.lower()[-1] for name in names)
    if len(names) == 8 and sorted(re.sub("[^wxyz]", "", axes)) == sorted("xyzxyzw") and axes[1:] != "xyzxyzw":
        raise InputError(f"{path}, line {number}: the columns must be in the order `{COLUMNS}`")
