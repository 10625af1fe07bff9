"""Where to look for a lost target."""

from collections.abc import Iterator
from itertools import cycle

import numpy as np

from pursuit_nodes.pursuit.appearance import view_radius

SPACING = 1.4  # between views, in half views; they overlap, as the network sees less well at a view's edge
ZOOMS = (1.0, 1.6, 1.0, 0.6)  # of successive sweeps: the target may come back nearer or farther


def sweeps(centre: np.ndarray, size: np.ndarray, bounds: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Endless places and sizes that cover an image of `bounds` (w, h), from the last known `centre` outward."""
    for zoom in cycle(ZOOMS):
        counts = np.ceil(bounds / (SPACING * view_radius(zoom * size))).astype(int)
        places = (np.indices(counts).reshape(2, -1).T + 0.5) * bounds / counts
        for place in places[np.linalg.norm(places - centre, axis=1).argsort(kind="stable")]:
            yield place, zoom * size
