"""The still pictures that the pursuit models learn from."""

from pathlib import Path

import numpy as np

from pursuit_nodes.sim.photos import read_photos
from pursuit_nodes.sim.textures import any_colour, littered

PROCEDURAL_PICTURES = 24


def training_pictures(photos: Path | None, rng: np.random.Generator) -> list[np.ndarray]:
    """uint8 BGR: the folder's photos, or without one, procedural clutter."""
    if photos is not None:
        return read_photos(photos, rng)
    clutter = (littered(rng, any_colour(rng), rng.uniform(0.2, 0.6), 0.2) for _ in range(PROCEDURAL_PICTURES))
    return [(255 * texture.clip(0, 1)).astype(np.uint8) for texture in clutter]
