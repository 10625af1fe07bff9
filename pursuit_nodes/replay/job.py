"""One recording, from the input to the summary."""

import json
import threading
import time
from collections.abc import Iterable
from contextlib import ExitStack, closing
from dataclasses import asdict, dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any
from zlib import crc32

from tqdm import tqdm

from pursuit_nodes.errors import InputError
from pursuit_nodes.interruption import deferred_interrupt
from pursuit_nodes.recordings.opening import open_recording
from pursuit_nodes.recordings.output_folder import OutputFolder, files_named_in
from pursuit_nodes.replay.files import NAMES, SUMMARY, ReplayFiles
from pursuit_nodes.replay.stages import ReplayPipeline
from pursuit_nodes.replay.summary import Summary
from pursuit_nodes.weights import write_atomically


@dataclass(frozen=True)
class ReplayOptions:
    """Everything that shapes the results. `values` holds each node's parameters, and `params` is their file."""

    values: dict[str, dict[str, Any]]
    target: Any = None
    topics: dict[str, str] = field(default_factory=dict)
    poses: Path | None = None
    fps: float | None = None
    preview: bool = True
    params: Path | None = None

    @property
    def inputs(self) -> list[Path | None]:
        return [self.poses, self.params, *files_named_in(self.values.values())]

    def job(self, source: str | Path) -> dict[str, Any]:
        """What tells one job from another, as plain JSON: the options, and a mark of every file that is read."""
        source = Path(source).expanduser().resolve()
        plain = {name: value for name, value in asdict(self).items() if name != "params"}
        plain["parameters"] = {name: value for node in plain.pop("values").values() for name, value in node.items()}
        named = (source, self.poses, *(plain["parameters"].get(name) for name in ("calibration", "weights")))
        mark = _mark(map(Path, filter(None, named)))
        return {"input": str(source), "input_mark": mark, "options": json.loads(json.dumps(plain, default=str))}


def replay(source: str, out: Path, options: ReplayOptions, overwrite: bool, alone: bool = False) -> dict[str, Any]:
    """Process `source` into `out`, and give its summary. Ctrl-C ends it early, with every file whole.

    A job that runs `alone` shows its progress, and spreads over threads.
    """
    began = time.perf_counter()
    with open_recording(source, options.topics, options.fps, options.poses) as recording, ExitStack() as reading:
        if recording.live:
            raise InputError("replay needs a recording; for a live camera use `pursuit play` and `pursuit run`")
        output = OutputFolder(out, NAMES, overwrite, (Path(source), *options.inputs))
        pipeline, counts = ReplayPipeline(recording, options.values, options.target), Summary()
        main_thread = threading.current_thread() is threading.main_thread()
        interrupted = reading.enter_context(deferred_interrupt()) if main_thread else threading.Event()
        results = reading.enter_context(closing(pipeline.results(side_by_side=alone)))
        first = next(results)  # shows a bad target or an unreadable camera before anything is written
        if interrupted.is_set():
            raise KeyboardInterrupt
        started = time.perf_counter()
        summary = {**options.job(source), "complete": False}
        with output.named_in_errors():
            _write_summary(output.prepare(), summary)  # so that a later run knows whose the files are
            with ExitStack() as open_files:
                files = ReplayFiles(output.path, options.values, options.preview, open_files)
                frames = chain([first], results)
                bar = tqdm(frames, total=recording.frame_count, unit="frame", leave=False, disable=not alone or None)
                for result in open_files.enter_context(bar):
                    files.write(result)
                    counts.add(result)
                    if interrupted.is_set():
                        break
            summary |= {
                "complete": not interrupted.is_set(),
                "topics": recording.sources,
                **counts.summary(*pipeline.cpu_seconds()),
                "skipped_frames": pipeline.frames.skipped,
                "calibrated": pipeline.frames.lens.calibration is not None,
                "remarks": recording.remarks,
                "ms_per_frame": round(1e3 * (time.perf_counter() - started) / max(counts.frames - 1, 1), 2),
                "wall_s": round(time.perf_counter() - began, 2),
            }
            _write_summary(output.path, summary | {"output_marks": output_marks(output.path, summary)})
    return summary


def output_marks(folder: Path, summary: dict[str, Any]) -> dict[str, int]:
    """A checksum for each output that exists, which changes when it is edited."""
    content = {key: value for key, value in summary.items() if key not in ("output_marks", "complete")}
    marks = {name: _mark([folder / name]) for name in NAMES if (folder / name).exists()}
    return marks | {SUMMARY: crc32(json.dumps(content).encode())}


def _mark(paths: Iterable[Path]) -> int:
    files = [file for path in paths for file in (sorted(path.iterdir()) if path.is_dir() else [path])]
    kept = [file for file in files if file.is_file() and file.suffix != ".db3-shm"]  # reading changes sqlite's scratch
    return crc32(repr([(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in kept]).encode())


def _write_summary(folder: Path, summary: dict[str, Any]) -> None:
    write_atomically(folder / SUMMARY, (json.dumps(summary, indent=2, ensure_ascii=False) + "\n").encode())
