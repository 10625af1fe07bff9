"""What tells one replay from another, and which files in its folder are its own."""

import json
import os
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any
from zlib import crc32

from pursuit_nodes.recordings.output_folder import files_named_in

BAG, PREVIEW, TRACK, SUMMARY = EVERY_RUN = ("results", "preview.mp4", "track.csv", "summary.json")
TRAJECTORY, MAP, VIEW, CALIBRATION = WITH_DEPTH = ("trajectory.txt", "map.ply", "results.rviz", "calibration.yaml")
NAMES = (*EVERY_RUN, *WITH_DEPTH)


@dataclass(frozen=True)
class ReplayOptions:
    """Everything that shapes the results. `values` holds each node's parameters, and `params` is their file.

    `start` and `end` are seconds from the recording's start. `only` names the one pipeline to run.
    """

    values: dict[str, dict[str, Any]]
    target: Any = None
    topics: dict[str, str] = field(default_factory=dict)
    poses: Path | None = None
    fps: float | None = None
    preview: bool = True
    params: Path | None = None
    start: float | None = None
    end: float | None = None
    only: str | None = None

    @property
    def inputs(self) -> list[Path | None]:
        return [self.poses, self.params, *files_named_in(self.values.values())]

    def job(self, source: str | Path) -> dict[str, Any]:
        """What tells one job from another, as plain JSON: the options, and a mark of every file that is read."""
        source = Path(source).expanduser().resolve()
        unsaid = ["params", *(name for name in ("start", "end", "only") if getattr(self, name) is None)]
        plain = {name: value for name, value in asdict(self).items() if name not in unsaid}
        plain["parameters"] = {name: value for node in plain.pop("values").values() for name, value in node.items()}
        named = (source, self.poses, *(plain["parameters"].get(name) for name in ("calibration", "weights")))
        mark = _mark(map(Path, filter(None, named)))
        return {"input": str(source), "input_mark": mark, "options": json.loads(json.dumps(plain, default=str))}

    def output_names(self, folder: Path) -> dict[str, str]:
        """By its usual name, each file that this run may write or that an earlier one left.

        Users keep their own poses and calibrations under these very names. Ours then step aside.
        """
        earlier = summary_in(folder).get("output_marks", {})
        read = {os.path.realpath(path) for path in self.inputs if path}
        names = dict(zip(EVERY_RUN, EVERY_RUN, strict=True))
        for usual in WITH_DEPTH:
            # Most runs find no calibration, so one that is there must neither stop them nor be cleared.
            foreign = usual == CALIBRATION and usual not in earlier and os.path.lexists(folder / usual)
            name = f"replay_{usual}" if foreign or os.path.realpath(folder / usual) in read else usual
            if self.only != "pursuit" or name in earlier:
                names[usual] = name
        return names


def summary_in(folder: Path) -> dict[str, Any]:
    """An earlier run's, or nothing."""
    try:
        return dict(json.loads((folder / SUMMARY).read_text(encoding="utf-8")))
    except (OSError, ValueError, TypeError):
        return {}


def output_marks(folder: Path, names: Iterable[str], summary: dict[str, Any]) -> dict[str, int]:
    """A checksum for each output that exists, which changes when it is edited."""
    content = {key: value for key, value in summary.items() if key not in ("output_marks", "complete")}
    marks = {name: _mark([folder / name]) for name in names if (folder / name).exists()}
    return marks | {SUMMARY: crc32(json.dumps(content).encode())}


def _mark(paths: Iterable[Path]) -> int:
    files = [file for path in paths for file in (sorted(path.iterdir()) if path.is_dir() else [path])]
    kept = [file for file in files if file.is_file() and file.suffix != ".db3-shm"]  # reading changes sqlite's scratch
    return crc32(repr([(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in kept]).encode())
