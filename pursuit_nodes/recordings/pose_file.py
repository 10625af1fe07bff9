"""Pose files: TUM's, EuRoC's, KITTI's, or columns under their names. Each gives the optical frame in the world."""

import re
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path

import numpy as np

from pursuit_nodes.errors import InputError
from pursuit_nodes.geometry.frame_info import Header
from pursuit_nodes.geometry.poses import checked_rigid, from_quaternion, to_quaternion
from pursuit_nodes.interfaces import Fields, xyz
from pursuit_nodes.recordings.number_rows import Row, heading_cells, named_rows, plain_rows, row_width
from pursuit_nodes.recordings.text_files import OtherFormatError, listing_formats, read_text

FORMATS = (
    "TUM's `time x y z qx qy qz qw`, a table with such names above its columns, EuRoC's data.csv, "
    "KITTI's 3x4 matrices, or a DJI video's .SRT"
)
TUM = "time x y z qx qy qz qw"
MATRIX = "r11 r12 r13 x r21 r22 r23 y r31 r32 r33 z"
EUROC = "time x y z qw qx qy qz vx vy vz wx wy wz ax ay az"
UNITS = {  # in seconds or metres
    "s|secs?|seconds?|m|met(er|re)s?": 1.0,
    "ms|msecs?|milliseconds?|mm|millimet(er|re)s?": 1e-3,
    "[uµ]s|usecs?|microseconds?": 1e-6,
    "ns|nanoseconds?": 1e-9,
    "min|minutes?": 60.0,
    "cm|centimet(er|re)s?": 0.01,
    "km": 1e3,
    "ft|feet": 0.3048,
    "in|inch(es)?": 0.0254,
}
OWNER = "(cam|camera|pose)?"
# Each column's names, in lower case, without their unit and separators. Of several times, the first listed counts.
COLUMN_NAMES = {
    "stamp": r".*headerstamp(secs?)?|secs?",
    "time": r"ts?|(unix|ros|epoch)?time(stamp)?|stamp|seconds",
    "frame": r"(frame|image|img)(id|idx|index|no|num|number)?|id|idx|index",
    "nanoseconds": r".*n(ano)?secs?",
    **{axis: rf"(.*(position|pos|translation|trans|location)|{OWNER}[tp]?|prsr){axis}" for axis in "xyz"},
    **{f"q{axis}": rf"(.*(orientation|rotation|quaternion|quat)q?|{OWNER}(q|ori|rot|r)|qrs){axis}" for axis in "xyzw"},
}
SCALAR_FIRST = {"q0": "qw", "q1": "qx", "q2": "qy", "q3": "qz"}
NOT_TUMS = re.compile(r"roll|pitch|yaw|lat(itude)?|lon(gitude)?|w|q[w0]")  # in its first seven columns
LONGEST_LINE_CHARACTERS = 20_000
POSE_COLUMNS = TUM.split()[1:]


@dataclass(frozen=True)
class PoseTable:
    """`poses` are 4x4, in metres, in the order of their `keys` (n,): times or frame numbers, or None without such.

    `unit` is the seconds in one of the keys, where the heading says. `numbered`: it calls them frames. Poses
    `of_body` are the IMU's, as EuRoC's are.
    """

    keys: np.ndarray | None
    poses: list[np.ndarray]
    unit: float | None = None
    numbered: bool = False
    of_body: bool = False

    def only(self, kept: np.ndarray) -> "PoseTable":
        return replace(self, keys=None, poses=list(compress(self.poses, kept)))


def read_poses(path: Path) -> PoseTable:
    with listing_formats(path, "pose", FORMATS):
        lines = read_text(path, errors="replace").split("\n")
        if max(map(len, lines)) > LONGEST_LINE_CHARACTERS:
            raise OtherFormatError("it is no table")
        width, first = row_width(lines)
        for number in range(first - 1, -1, -1):
            if table := _named(lines, number, width):
                return table
        if width in (12, 13, 16, 17) and (table := _matrices(lines, width)):
            return table
        if width == len(EUROC.split()):
            return _table([(n, [*row[:4], *row[5:8], row[4]]) for n, row in plain_rows(lines, EUROC)], of_body=True)
        if width != len(TUM.split()):
            raise OtherFormatError(
                f"its rows have {width} columns of unknown meaning" if width else "it holds no poses"
            )
        heading = _columns(lines[first - 1]) if first else []
        if len(heading) == width and (other := [name for name, _ in heading[:-1] if NOT_TUMS.fullmatch(name)]):
            raise OtherFormatError(f"line {first} has a column {other[0]}, and does not name those of a pose")
        return _table(list(plain_rows(lines, TUM)))


def odometry_fields(header: Header, child: str, pose: np.ndarray) -> Fields:
    """An Odometry with this 4x4 pose."""
    placed = {"position": xyz(pose[:3, 3]), "orientation": xyz(to_quaternion(pose))}
    return {"header": header, "child_frame_id": child, "pose": {"pose": placed}}


def _named(lines: list[str], number: int, width: int) -> PoseTable | None:
    """The table under line `number`, counted from 0, if that line names every column of a pose.

    `width` is the first row's.
    """
    cells = _columns(lines[number])
    names = [name for name, _ in cells]
    if "q0" in names:
        names = [SCALAR_FIRST.get(name, name) for name in names]
    if {"imageid", "cameraid"} <= set(names):
        raise OtherFormatError("COLMAP's poses are not in metres")
    found = {
        role: [index for index, name in enumerate(names) if re.fullmatch(pattern, name)]
        for role, pattern in COLUMN_NAMES.items()
    }
    if not all(found[role] for role in POSE_COLUMNS):
        return None
    if twice := [role for role in POSE_COLUMNS if len(found[role]) > 1]:
        raise InputError(f"line {number + 1}: several columns could be {twice[0]}; rename all but the camera's")
    known = sorted(index for indices in found.values() for index in indices)
    if known[-1] >= width == known[-1] + 1 - known[0]:  # words lead up to the names, as in `# format: time x y z`
        return _named(
            [*lines[:number], "\t".join(heading_cells(lines[number])[known[0] :]), *lines[number + 1 :]], number, width
        )
    key = next((role for role in ("stamp", "time", "frame") if found[role]), None)
    spare = 0 not in (found[role][0] for role in POSE_COLUMNS) and not re.search("name|file|path", names[0])
    if key is None and len(cells) == len(TUM.split()) and spare:
        key, found["time"] = "time", [0]  # under a name that is not listed
    in_two = key is not None and bool(found["nanoseconds"]) and found["nanoseconds"] != found[key]
    roles = [key or "x", *POSE_COLUMNS, *["nanoseconds"] * in_two]
    scales = [1.0, *(cells[found[axis][0]][1] or 1.0 for axis in "xyz"), 1, 1, 1, 1]
    rows = [
        (line, [row[0] + sum(row[8:]) * 1e-9, *np.multiply(row[:8], scales)[1:]])
        for line, row in named_rows(lines, number, [found[role][0] for role in roles])
    ]
    if key is None:
        return PoseTable(None, [_pose(line, row) for line, row in rows])
    unit = 1.0 if in_two else cells[found[key][0]][1]
    return _table(rows, unit, key == "frame", of_body=names[found["x"][0]] == "prsrx")


def _columns(heading: str) -> list[tuple[str, float | None]]:
    """Each name as COLUMN_NAMES has them, and its unit in seconds or metres if it states one."""
    # A bare `s` or `m` is a unit only after a separator, and `stamp.sec` is a field.
    pattern = rf"(.*?)(?:\s*[\[(]\s*(.*?)\s*[\])]|(?:[_/ ]|(?<=time))({'|'.join(UNITS)}))?"
    columns = []
    for cell in heading_cells(heading):
        parts = re.fullmatch(pattern, cell.lower())
        assert parts
        name, unit = re.sub(r"^([xyzw])[_ .](\w+)$", r"\2\1", parts[1]), parts[2] or parts[3] or ""
        name += unit * unit.isdigit()  # as in `q[0]`
        columns.append((re.sub(r"[\W_]", "", name), next((v for k, v in UNITS.items() if re.fullmatch(k, unit)), None)))
    return columns


def _table(rows: list[Row], unit: float | None = None, numbered: bool = False, of_body: bool = False) -> PoseTable:
    """Each row is as TUM's."""
    rows = sorted(rows, key=lambda row: row[1][0])
    return PoseTable(np.array([row[0] for _, row in rows]), [_pose(*row) for row in rows], unit, numbered, of_body)


def _pose(line: int, row: list[float]) -> np.ndarray:
    if not np.isfinite(row).all() or abs(np.linalg.norm(row[4:]) - 1) > 0.05:
        raise InputError(f"line {line}: the numbers must be finite and `qx qy qz qw` of length 1")
    return from_quaternion(row[4:], row[1:4])


def _matrices(lines: list[str], width: int) -> PoseTable | None:
    """3x4 or 4x4, row by row, perhaps after a time or a frame number. None if the first row holds no such matrix."""
    keyed = width % 4
    rows = list(plain_rows(lines, "time " * keyed + MATRIX + " 0 0 0 1" * (width >= 16)))
    if keyed:
        rows.sort(key=lambda row: row[1][0])
    poses: list[np.ndarray] = []
    for line, row in rows:
        matrix = np.reshape([*row[keyed:], 0, 0, 0, 1][:16], (4, 4))
        try:
            pose = checked_rigid(matrix, f"line {line}: the matrix", 4)
        except InputError:
            if not poses:
                return None
            raise
        if pose is None or not np.isfinite(row[0]):
            raise InputError(f"line {line}: the numbers must be finite")
        poses.append(pose)
    return PoseTable(np.array([row[0] for _, row in rows]) if keyed else None, poses)
