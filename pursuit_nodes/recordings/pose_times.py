"""Which picture, or which moment, each pose of a file belongs to."""

from collections.abc import Sequence

import numpy as np

from pursuit_nodes.errors import InputError
from pursuit_nodes.recordings.pose_file import PoseTable

UNITS_S = (1.0, 1e-3, 1e-6, 1e-9)
UNIX_TIMES_S = (1e9, 2**31)
LONGEST_STEP_S = 8.0  # between poses whose fractions make them look like seconds
SHORTEST_STEP_S = 2e-3
MOST_LENGTH_RATIO = 3.0  # between the poses and the pictures, for their lengths to tell the poses' unit


def stated_seconds(table: PoseTable) -> np.ndarray | None:
    """The poses' times, if the file alone shows them: by its heading, as Unix times, or by their fractions."""
    if table.keys is None or table.numbered:
        return None
    keys = table.keys
    if len(keys) > 1 and not _step(keys):
        raise InputError("most of its times repeat, as when a spreadsheet has rounded them; save them with all digits")
    unix = (unit for unit in UNITS_S if UNIX_TIMES_S[0] <= keys[0] * unit < UNIX_TIMES_S[1])
    if unit := table.unit or next(unix, None):
        return keys * unit
    return keys if (keys % 1).any() and _step(keys) < LONGEST_STEP_S else None


def placed(table: PoseTable, seconds: np.ndarray, names: Sequence[int], timed: bool) -> np.ndarray:
    """Times for poses that state none, from the pictures' `seconds` (n,). NaN for a pose whose picture is not there.

    `names` are the numbers in the pictures' file names, if they have such. Unless the pictures are
    `timed`, their seconds are assumed, and only frame numbers can be matched to them.
    """
    keys, count = table.keys, len(seconds)
    if keys is not None and np.isin(keys, names).all():
        by_name = dict(zip(names, seconds, strict=True))
        return np.array([by_name[key] for key in keys])
    if len(table.poses) == count:
        return seconds
    if keys is None:
        raise InputError(f"it has no times, and {len(table.poses)} poses for {count} pictures; give one for each")
    numbers = keys - (keys[0] >= 1 and keys[-1] == count)  # only the last can show that they count from 1
    as_frames = np.where((numbers >= 0) & (numbers < count), seconds[numbers.clip(0, count - 1).astype(int)], np.nan)
    if table.numbered and np.isfinite(as_frames).any():
        return as_frames
    # The reading under which the poses last about as long as the pictures.
    readings = [keys * unit for unit in UNITS_S if timed and _step(keys) * unit >= SHORTEST_STEP_S]
    readings += [as_frames] * bool(np.isfinite(as_frames).all() and not (keys % 1).any())
    ratios = [max(np.ptp(each), 1e-9) / max(np.ptp(seconds), 1e-9) for each in readings]
    errors = [max(ratio, 1 / ratio) for ratio in ratios]
    if min(errors, default=np.inf) > MOST_LENGTH_RATIO:
        raise InputError(
            f"its first column ({keys[0]:g} to {keys[-1]:g}) may be frame numbers or times; "
            "say which in a heading, as in `frame x y z qx qy qz qw` or `time[s] x y z qx qy qz qw`"
        )
    return readings[int(np.argmin(errors))]


def _step(keys: np.ndarray) -> float:
    return float(np.median(np.diff(keys))) if len(keys) > 1 else 0.0
