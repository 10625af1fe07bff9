"""The plots of `pursuit evaluate`."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from pursuit_nodes.evaluation.depth import DepthRun
from pursuit_nodes.evaluation.panels import as_rgb, literal
from pursuit_nodes.evaluation.tracking import TrackingRun
from pursuit_nodes.evaluation.tracking_scores import OVERLAP_THRESHOLDS
from pursuit_nodes.messages.pictures import depth_picture

DISTANCES_PX = np.arange(51)
MAX_PLOTTED_SEQUENCES = 12


def plot_tracking(runs: Mapping[str, TrackingRun], path: Path) -> None:
    """The success and precision plots: each sequence thin, their mean thick."""
    figure = Figure((10, 4), layout="constrained")
    success = [(run.overlaps[:, None] > OVERLAP_THRESHOLDS).mean(axis=0) for run in runs.values()]
    precision = [(run.centre_errors[:, None] <= DISTANCES_PX).mean(axis=0) for run in runs.values()]
    panels = [(OVERLAP_THRESHOLDS, success, "overlap above"), (DISTANCES_PX, precision, "centre within (px)")]
    for axes, (thresholds, curves, label) in zip(figure.subplots(1, 2), panels, strict=True):
        axes.plot(thresholds, np.transpose(curves), color="0.8", linewidth=0.7)
        axes.plot(thresholds, np.mean(curves, axis=0), linewidth=2.5)
        axes.set(xlabel=label, ylabel="share of frames", ylim=(0, 1.02))
    figure.savefig(path)


def plot_depth(runs: Mapping[str, DepthRun], path: Path) -> None:
    """For the worst sequences: the error over time, and the last scored frame beside its truth."""
    worst = sorted(runs.items(), key=lambda pair: -pair[1].figures["abs_rel"])[:MAX_PLOTTED_SEQUENCES]
    figure = Figure((13, 2.4 * len(worst)), layout="constrained")
    for (curve, *panes), (name, run) in zip(figure.subplots(len(worst), 4, squeeze=False), worst, strict=True):
        curve.plot(*np.transpose(run.abs_rel))
        curve.set(xlabel="frame", ylabel="AbsRel", ylim=(0, None))
        curve.set_title(literal(name))
        frame, depth, truth = run.example
        truth = np.where(truth > 0, truth, np.nan)
        typical = float(np.median(truth[np.isfinite(truth)]))
        if not run.figures["in_metres"] and np.isfinite(depth).any():
            depth = depth * typical / np.median(depth[np.isfinite(depth)])
        maps = [depth_picture(each, (typical / 4, typical * 4)) for each in (depth, truth)]
        for axes, picture, title in zip(panes, (frame, *maps), ("image", "depth", "truth"), strict=True):
            axes.imshow(as_rgb(picture))
            axes.set(title=title, xticks=[], yticks=[])
    figure.savefig(path)
