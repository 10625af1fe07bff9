"""The figures of the pursuit experiments."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from pursuit_nodes.boltzmann.rbm import GatedRbm
from pursuit_nodes.evaluation.panels import as_rgb, literal, picture_grid
from pursuit_nodes.tracking.retina import FIELD_PX
from pursuit_nodes.training.reproduce.pursuit_chases import STRIP_FRAMES, Strip
from pursuit_nodes.training.reproduce.pursuit_curves import FIGURE_3, SELECTIVITIES, Condition, Curve

FILTER_ROWS, FILTER_COLUMNS = 6, 10


def accuracy(tests: np.ndarray, curves: Mapping[Condition, Curve]) -> Figure:
    """Figure 3."""
    return _learning(tests, {f"{each.encoder}, ±{each.reach}": curves[each] for each in FIGURE_3}, "encoder, range")


def selectivity(tests: np.ndarray, curves: Mapping[Condition, Curve]) -> Figure:
    named = {f"{each.selectivity:g}" if each.selectivity else "0: no gating": curves[each] for each in SELECTIVITIES}
    return _learning(tests, named, "α (simulated motion, ±2)")


def filter_pairs(encoder: GatedRbm, source: str) -> Figure:
    """The strongest factors' filters on the earlier frame (left) and on the later one (right)."""
    strength = np.prod([np.linalg.norm(w, axis=0) for w in (encoder.input_weights, encoder.output_weights)], axis=0)
    strength *= np.linalg.norm(encoder.hidden_weights, axis=0)
    strongest = np.argsort(-strength)[: FILTER_ROWS * FILTER_COLUMNS]
    filters = np.array([encoder.input_weights.T[strongest], encoder.output_weights.T[strongest]])
    filters /= np.abs(filters).max(-1, keepdims=True)
    filters = filters.reshape(2, FILTER_ROWS, FILTER_COLUMNS, FIELD_PX, FIELD_PX)
    pairs = np.concatenate([_gapped(filters[0], 4, 1), _gapped(filters[1], 4, 4)], axis=-1)
    figure = Figure((8, 2.9), layout="constrained")
    axes = figure.subplots()
    axes.imshow(np.block([list(row) for row in pairs]), "gray", vmin=-1, vmax=1, interpolation="nearest")
    axes.set_title(f"Filter pairs learnt from {source}: earlier frame left, later frame right", size=10)
    axes.set_axis_off()
    return figure


def frame_strips(strips: Sequence[Strip]) -> Figure:
    """Figure 4: the receptive field in red, with its path so far, and the true box in white."""
    figure, grid = picture_grid(len(strips), STRIP_FRAMES)
    for row, strip in zip(grid, strips, strict=True):
        row[0].set_ylabel(literal(strip.chase.name), size=8)
        for axes, (number, picture) in zip(row, strip.shown.items(), strict=False):
            axes.imshow(as_rgb(picture), extent=(0, strip.bounds[0], strip.bounds[1], 0))
            axes.set_autoscale_on(False)
            axes.set_title(f"frame {number}", size=8)
            axes.plot(*strip.path[: number + 1].T, color="red", linewidth=0.5)
            if strip.chase.truth is not None:
                _outline(axes, strip.chase.truth[number], "white")
            _outline(axes, np.array([*strip.path[number] - FIELD_PX / 2, FIELD_PX, FIELD_PX]), "red")
    return figure


def _learning(tests: np.ndarray, curves: Mapping[str, Curve], legend: str) -> Figure:
    figure = Figure((6.5, 3.6), layout="constrained")
    axes = figure.subplots()
    for label, curve in curves.items():
        axes.plot(tests, curve.accuracy.mean(0), label=label)
        axes.fill_between(tests, curve.accuracy.min(0), curve.accuracy.max(0), alpha=0.2)
    axes.set(xscale="log", xlabel="training samples (saccades)", ylabel="accuracy on held-out pictures", ylim=(0, 1.02))
    axes.set_title(f"Mean and range of {len(curve.accuracy)} trials", size=10)
    axes.legend(title=legend, loc="upper left", fontsize=8, title_fontsize=8)
    axes.grid(alpha=0.3)
    return figure


def _gapped(tiles: np.ndarray, below: int, right: int) -> np.ndarray:
    return np.pad(tiles, ((0, 0), (0, 0), (0, below), (0, right)), constant_values=np.nan)


def _outline(axes: Axes, box: np.ndarray, colour: str) -> None:
    if np.isfinite(box).all():
        axes.add_patch(Rectangle((box[0], box[1]), box[2], box[3], fill=False, color=colour, linewidth=1))
