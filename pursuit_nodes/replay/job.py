"""One recording, from the input to the summary."""

import json
import threading
import time
from contextlib import ExitStack, closing
from itertools import chain
from pathlib import Path
from typing import Any

from tqdm import tqdm

from pursuit_nodes.errors import InputError
from pursuit_nodes.interruption import deferred_interrupt
from pursuit_nodes.recordings.opening import open_recording
from pursuit_nodes.recordings.output_folder import OutputFolder
from pursuit_nodes.replay.files import ReplayFiles
from pursuit_nodes.replay.options import SUMMARY, ReplayOptions, output_marks
from pursuit_nodes.replay.stages import ReplayPipeline
from pursuit_nodes.replay.summary import Summary
from pursuit_nodes.weights import write_atomically


def replay(source: str, out: Path, options: ReplayOptions, overwrite: bool, alone: bool = False) -> dict[str, Any]:
    """Process `source` into `out`, and give its summary. Ctrl-C ends it early, with every file whole.

    A job that runs `alone` shows its progress, and spreads over threads.
    """
    began = time.perf_counter()
    opening = open_recording(source, options.topics, options.fps, options.poses, options.start, options.end)
    with opening as recording, ExitStack() as reading:
        if recording.live:
            raise InputError("replay needs a recording; for a live camera use `pursuit play` and `pursuit run`")
        names = options.output_names(out)
        output = OutputFolder(out, names.values(), overwrite, (Path(source), *options.inputs))
        pipeline, counts = ReplayPipeline(recording, options.values, options.target, options.only), Summary()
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
                files = ReplayFiles({usual: output.path / name for usual, name in names.items()}, options, open_files)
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
                **counts.summary(pipeline.cpu_seconds),
                **files.finish(),
                "skipped_frames": pipeline.frames.skipped,
                "calibrated": pipeline.frames.lens.calibration is not None,
                "remarks": [*recording.remarks, *counts.remarks, *files.remarks],
                "ms_per_frame": round(1e3 * (time.perf_counter() - started) / max(counts.frames - 1, 1), 2),
                "wall_s": round(time.perf_counter() - began, 2),
            }
            summary["output_marks"] = output_marks(output.path, names.values(), summary)
            _write_summary(output.path, summary)
    return summary


def _write_summary(folder: Path, summary: dict[str, Any]) -> None:
    text = json.dumps(summary, indent=2, ensure_ascii=False) + "\n"
    write_atomically(folder / SUMMARY, text.encode(errors="backslashreplace"))  # a file's name need not be UTF-8
