"""The figures of the depth experiments."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from pursuit_nodes.depth.depth_map import DepthMap
from pursuit_nodes.depth.paper.network import LOG_DEPTH_RANGE
from pursuit_nodes.evaluation.panels import as_rgb, literal, picture_grid

DEPTH_COLOUR_MAP = "turbo_r"
SCALE_LABEL = "depth, in frames of flight"


class Example(NamedTuple):
    """A frame, and log depths (h, w) under their names."""

    frame: np.ndarray
    maps: dict[str, np.ndarray]


class Reading(NamedTuple):
    number: int
    frame: np.ndarray
    result: DepthMap


def scores(ours: Mapping[str, Mapping[str, float]], published: Mapping[str, float]) -> Figure:
    """Figure 11. `ours` holds each model's measures."""
    measures = {key: {model: row[key] for model, row in ours.items()} for key in next(iter(ours.values()))}
    series = {**measures, "published, on the thesis's scenes": published}
    figure = Figure((7.5, 4.2), layout="constrained")
    axes, thickness = figure.subplots(), 0.85 / len(series)
    for index, (label, values) in enumerate(series.items()):
        places = [list(ours).index(model) + (index - 1) * thickness for model in values]
        axes.bar_label(axes.barh(places, list(values.values()), thickness, label=label), fmt="%.3f", padding=2, size=8)
    axes.set_yticks(range(len(ours)), list(ours), size=9)
    axes.set(xlabel="R² on forests never seen", xlim=(None, 1))
    axes.invert_yaxis()
    axes.legend(fontsize=8, loc="lower right", bbox_to_anchor=(1, 1), ncol=len(series))
    return figure


def predictions(examples: Sequence[Example]) -> Figure:
    """Figures 10 and 13."""
    figure, grid = picture_grid(len(examples), 1 + len(examples[0].maps), aspect=0.62)
    for (first, *others), (frame, maps) in zip(grid, examples, strict=True):
        first.imshow(as_rgb(frame))
        for axes, log_depth in zip(others, maps.values(), strict=True):
            shown = axes.imshow(np.exp(log_depth), DEPTH_COLOUR_MAP, norm=LogNorm(*np.exp(LOG_DEPTH_RANGE)))
    for axes, title in zip(grid[0], ("frame", *examples[0].maps), strict=True):
        axes.set_title(title, size=8)
    figure.colorbar(shown, ax=grid, label=SCALE_LABEL, aspect=40, pad=0.01)
    return figure


def footage(videos: Sequence[tuple[str, Sequence[Reading]]]) -> Figure:
    """Section 7: each video's frames above their depths."""
    figure, grid = picture_grid(2 * len(videos), max(len(readings) for _, readings in videos))
    for above, below, (name, readings) in zip(grid[::2], grid[1::2], videos, strict=True):
        above[0].set_ylabel(literal(name), size=8)
        for picture, depth, reading in zip(above, below, readings, strict=False):
            picture.imshow(as_rgb(reading.frame))
            picture.set_title(f"frame {reading.number}", size=8)
            shown = depth.imshow(reading.result.depth, DEPTH_COLOUR_MAP, norm=LogNorm(*np.exp(LOG_DEPTH_RANGE)))
    figure.colorbar(shown, ax=grid, label=SCALE_LABEL, aspect=40, pad=0.01)
    return figure
