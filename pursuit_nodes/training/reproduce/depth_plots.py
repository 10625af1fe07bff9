"""The figures of the depth experiments."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from pursuit_nodes.depth.paper.network import LOG_DEPTH_RANGE
from pursuit_nodes.evaluation.panels import as_rgb, literal, picture_grid

DEPTH_COLOUR_MAP = "turbo_r"
SCALE_LABEL = "depth, in frames of flight"

Panel = tuple[str, np.ndarray]  # a title, and a uint8 frame or a map of depths (h, w)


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


def panels(rows: Sequence[tuple[str, Sequence[Panel]]]) -> Figure:
    """Figures 10 and 13, and section 7: named rows of frames and depth maps, on one colour scale."""
    figure, grid = picture_grid(len(rows), max(len(row) for _, row in rows))
    scale = ScalarMappable(LogNorm(*np.exp(LOG_DEPTH_RANGE)), DEPTH_COLOUR_MAP)
    for line, (name, row) in zip(grid, rows, strict=True):
        line[0].set_ylabel(literal(name), size=8)
        for axes, (title, picture) in zip(line, row, strict=False):
            axes.imshow(as_rgb(picture) if picture.dtype == np.uint8 else scale.to_rgba(picture))
            axes.set_title(title, size=8)
    figure.colorbar(scale, ax=grid, label=SCALE_LABEL, aspect=40, pad=0.01)
    return figure
