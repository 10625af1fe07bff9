"""`pursuit replay`"""

import json
import sys
import time
from argparse import Namespace
from contextlib import ExitStack
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from tqdm import tqdm

from pursuit_nodes.cli.chosen_settings import chosen_settings
from pursuit_nodes.cli.output_folder import OutputFolder
from pursuit_nodes.cli.replay_files import NAMES, SUMMARY, ReplayFiles, Tally
from pursuit_nodes.cli.replay_pipeline import ReplayPipeline
from pursuit_nodes.compiling import compile_notice
from pursuit_nodes.errors import InputError
from pursuit_nodes.interruption import deferred_interrupt
from pursuit_nodes.recordings.opening import open_recording


def main(arguments: Namespace) -> None:
    with compile_notice(partial(tqdm.write, file=sys.stdout)):
        summary = replay(arguments)
    for remark in summary["remarks"]:
        print(f"note: {remark}", file=sys.stderr)
    states = ", ".join(f"{count} {state}" for state, count in summary["pursuit"]["frames_in_state"].items())
    depth = f"{summary['depth']['metric_frames']} in metres, {summary['depth']['relative_frames']} relative"
    print(f"{summary['frames']} frames in {summary['wall_s']:.1f} s. Pursuit: {states}. Depth: {depth}.")
    print(f"Written to {arguments.out}")
    if not summary["complete"]:
        raise KeyboardInterrupt


def replay(arguments: Namespace) -> dict[str, Any]:
    """Process one recording into `arguments.out`, and give its summary."""
    began, values = time.perf_counter(), chosen_settings(arguments)
    inputs = (Path(arguments.input), arguments.poses, arguments.calibration, arguments.params)
    with open_recording(arguments.input, dict(arguments.topic), arguments.fps, arguments.poses) as recording:
        if recording.live:
            raise InputError("replay needs a recording; for a live camera use `pursuit play` and `pursuit run`")
        output = OutputFolder(arguments.out, NAMES, arguments.overwrite, inputs)
        pipeline, tally = ReplayPipeline(recording, values, arguments.target), Tally()
        results = pipeline.results()
        first = next(results)  # shows a bad target or an unreadable camera before anything is written
        with deferred_interrupt() as interrupted, output.named_in_errors(), ExitStack() as stack:
            files = ReplayFiles(output.prepare(), values, not arguments.no_preview, stack)
            frames = tqdm(chain([first], results), total=recording.frame_count, unit="frame", leave=False, disable=None)
            for result in stack.enter_context(frames):
                files.write(result)
                tally.add(result)
                if interrupted.is_set():
                    break
    summary = {
        "input": arguments.input,
        "complete": not interrupted.is_set(),
        "topics": recording.sources,
        **tally.summary(),
        "skipped_frames": pipeline.skipped,
        "calibrated": pipeline.camera.calibrated,
        "parameters": {name: value for node in values.values() for name, value in node.items()},
        "remarks": recording.remarks + pipeline.camera.remarks,
        "wall_s": round(time.perf_counter() - began, 2),
    }
    (arguments.out / SUMMARY).write_text(json.dumps(summary, indent=2) + "\n", encoding="utf-8")
    return summary
