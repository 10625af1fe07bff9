"""Pictures and captions for Matplotlib's figures."""

import numpy as np
from matplotlib.figure import Figure

from pursuit_nodes.frames import as_bgr

PANEL_WIDTH_IN = 2.0
PANEL_MARGIN_IN = 0.25


def picture_grid(rows: int, columns: int) -> tuple[Figure, np.ndarray]:
    """A figure and its bare axes (rows, columns), each for a 4:3 picture."""
    size = columns * PANEL_WIDTH_IN + PANEL_MARGIN_IN, rows * (0.75 * PANEL_WIDTH_IN + PANEL_MARGIN_IN)
    figure = Figure(size, layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False, subplot_kw={"xticks": [], "yticks": []})


def as_rgb(frame: np.ndarray) -> np.ndarray:
    return as_bgr(frame)[..., ::-1]


def literal(name: str) -> str:
    """A file's name as a caption: Matplotlib would read dollar signs as mathematics."""
    return name.replace("$", r"\$")
