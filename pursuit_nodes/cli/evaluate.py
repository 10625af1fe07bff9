"""`pursuit evaluate`"""

import json
import math
from argparse import Namespace
from collections.abc import Callable, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

import pursuit_nodes
from pursuit_nodes.cli.chosen_settings import chosen_settings
from pursuit_nodes.cli.table import table
from pursuit_nodes.depth.settings import DepthSettings
from pursuit_nodes.errors import InputError
from pursuit_nodes.evaluation import plots
from pursuit_nodes.evaluation.depth import DepthRun, mean_figures, run_estimator
from pursuit_nodes.evaluation.sequences import find_sequences
from pursuit_nodes.evaluation.tracking import TrackingRun, frames_of, run_tracker, tracking_sequences, true_boxes
from pursuit_nodes.evaluation.true_depth import is_depth_sequence, labelled_frames
from pursuit_nodes.parameters import pipeline_values, settings_from
from pursuit_nodes.recordings.output_folder import OutputFolder, files_named_in
from pursuit_nodes.tracking.gaze import Box
from pursuit_nodes.tracking.settings import TrackerSettings


def main(arguments: Namespace) -> None:
    values = chosen_settings(arguments)
    scores, picture = names = f"{arguments.pipeline}.json", f"{arguments.pipeline}.png"
    if tracking := arguments.pipeline == "tracking":
        sequences = tracking_sequences(arguments.inputs)
    else:
        sequences = find_sequences(arguments.inputs, is_depth_sequence, "bag, and no sequence with a depth folder")
    inputs = [*sequences, arguments.params, *files_named_in(values.values())]
    output = OutputFolder(arguments.out, names, arguments.overwrite, inputs)
    node = pipeline_values(values, "pursuit" if tracking else "depth")
    runs = _each(sequences, lambda path: _track(path, node) if tracking else _estimate(path, node, arguments))
    figures = {name: run.figures for name, run in runs.items()}
    means = mean_figures(list(figures.values()))
    rows = [[name, *(f"{value:.3f}" for value in row.values())] for name, row in [*figures.items(), ("mean", means)]]
    print(table(["sequence", *means], rows))
    with output.named_in_errors():
        report = {"means": _plain(means), "sequences": {name: _plain(row) for name, row in figures.items()}}
        (output.prepare() / scores).write_text(json.dumps(report, indent=2) + "\n", encoding="utf-8")
        (plots.plot_tracking if tracking else plots.plot_depth)(runs, output.path / picture)
    print(f"Written to {output.path}")


def _each(sequences: list[Path], score: Callable[[Path], Any]) -> dict[str, Any]:
    names = [path.resolve().name for path in sequences]
    runs = {}
    for path, name in zip(tqdm(sequences, unit="sequence", leave=False, disable=None), names, strict=True):
        try:
            runs[name if names.count(name) == 1 else str(path)] = score(path)
        except InputError as error:
            raise InputError(str(error) if str(path) in str(error) else f"{path}: {error}") from error
    return runs


def _track(folder: Path, values: Mapping[str, Any]) -> TrackingRun:
    def start(frame: np.ndarray, box: Box, stamp: float) -> Callable[[np.ndarray, float], Box | None]:
        tracker = pursuit_nodes.Tracker(**asdict(settings_from(TrackerSettings, values)))
        tracker.start(frame, box, stamp)
        return lambda frame, stamp: tracker.update(frame, stamp).box

    return run_tracker(start, frames_of(folder), true_boxes(folder))


def _estimate(path: Path, values: Mapping[str, Any], arguments: Namespace) -> DepthRun:
    settings = asdict(settings_from(DepthSettings, values))
    frames = labelled_frames(path, values, dict(arguments.topic))
    return run_estimator(
        lambda camera: pursuit_nodes.DepthEstimator(camera, **settings).update, frames, not arguments.no_poses
    )


def _plain(row: Mapping[str, float]) -> dict[str, float | None]:
    """JSON has no NaN."""
    return {key: value if math.isfinite(value) else None for key, value in row.items()}
