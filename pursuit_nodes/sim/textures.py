"""Square textures that tile: procedural ones, and crops of the user's photos. Float32 BGR, 0 to 1."""

import functools
from pathlib import Path

import cv2
import numpy as np
import scipy.fft

from pursuit_nodes.sim.photos import photo_paths, random_crop, read_photo

TEXTURE_PX = 256

Colour = tuple[float, float, float] | np.ndarray

_read = functools.lru_cache(maxsize=48)(read_photo)


def noise(rng: np.random.Generator, slope: float = 1.0, stretch: float = 1.0) -> np.ndarray:
    """A square of unit variance, whose amplitude falls as frequency to the -`slope`; `stretch` draws it upward."""
    frequency = np.hypot(np.fft.fftfreq(TEXTURE_PX)[:, None] * stretch, np.fft.rfftfreq(TEXTURE_PX)).astype(np.float32)
    white = rng.standard_normal((TEXTURE_PX, TEXTURE_PX), np.float32)
    field = scipy.fft.irfft2(scipy.fft.rfft2(white) / (frequency + 2 / TEXTURE_PX) ** slope)
    return (field - field.mean()) / field.std()


def any_colour(rng: np.random.Generator, low: float = 0.1, high: float = 0.9, spread: float = 0.3) -> np.ndarray:
    return np.clip(rng.uniform(low, high) * (1 + rng.normal(0, spread, 3)), 0.02, 1)


def mottled(rng: np.random.Generator, colour: Colour, contrast: float, stretch: float = 1.0) -> np.ndarray:
    """Paint or asphalt at low contrast; bark or wood when stretched."""
    shade = np.exp(contrast * noise(rng, rng.uniform(0.8, 1.3), stretch))
    return shade[..., None] * np.array(colour, np.float32)


def littered(rng: np.random.Generator, colour: Colour, contrast: float, variety: float = 0.08) -> np.ndarray:
    """Overlapping ellipses of all sizes: leaves, pebbles, clutter."""
    texture, count = mottled(rng, colour, contrast), 900
    colours = np.array(colour) * np.exp(rng.normal(0, contrast, (count, 1)) + rng.normal(0, variety, (count, 3)))
    radii = np.minimum(2 / rng.uniform(0, 1, count) ** rng.uniform(0.4, 0.8), 40)
    for (x, y, angle), radius, paint in zip(rng.uniform(0, TEXTURE_PX, (count, 3)), radii, colours, strict=True):
        cv2.ellipse(texture, ((x, y), (2.5 * radius, 1.2 * radius), angle), paint.tolist(), -1)
    return _tileable(texture) * mottled(rng, (1, 1, 1), contrast / 3)


def tiled(rng: np.random.Generator, colour: Colour, contrast: float) -> np.ndarray:
    """Bricks, planks or tiles, with joints."""
    rows, columns = ((16, 8), (8, 1), (4, 4), (2, 2))[rng.integers(4)]
    y, x = np.mgrid[:TEXTURE_PX, :TEXTURE_PX]
    row, y = np.divmod(y, TEXTURE_PX // rows)
    stagger = (rows > columns) * (row % 2) * TEXTURE_PX // columns // 2
    column, x = np.divmod((x + stagger) % TEXTURE_PX, TEXTURE_PX // columns)
    shade = np.exp(rng.normal(0, contrast, (rows, columns)))[row, column]
    shade[(x < 2) | (y < 2)] = rng.uniform(0.4, 1.3)
    return mottled(rng, colour, contrast / 2) * shade[..., None].astype(np.float32)


def with_windows(rng: np.random.Generator, wall: np.ndarray) -> np.ndarray:
    """Two storeys of a facade."""
    facade, pitch = wall.copy(), TEXTURE_PX // rng.choice([2, 4])
    width, height = int(pitch * rng.uniform(0.35, 0.8)), int(rng.uniform(45, 80))
    frame = any_colour(rng, spread=0.05).tolist()
    for top in (20, 20 + TEXTURE_PX // 2):
        for left in range(6, TEXTURE_PX, pitch):
            pane = mottled(rng, any_colour(rng, 0.08, 0.35, 0.1), 0.3)
            facade[top : top + height, left : left + width] = pane[:height, :width]
            cv2.rectangle(facade, (left, top), (left + width, top + height), frame, 2)
            cv2.line(facade, (left + width // 2, top), (left + width // 2, top + height), frame, 1)
    return facade


class Photos:
    """The pictures in a folder, or none."""

    def __init__(self, folder: Path | str | None) -> None:
        self._paths = [] if folder is None else photo_paths(folder)

    def instead_of(
        self, rng: np.random.Generator, texture: np.ndarray, chance: float, words: tuple[str, ...] = ()
    ) -> np.ndarray:
        """By `chance`, a crop of a photo in the mean colour of `texture`. Photos named with `words` are preferred."""
        if not self._paths or rng.random() > chance:
            return texture
        named = [path for path in self._paths if any(word in path.name.lower() for word in words)]
        paths = named if named and rng.random() < 0.8 else self._paths
        crop = random_crop(_read(paths[rng.integers(len(paths))]), 0.4, TEXTURE_PX, rng)
        return _tileable(crop.astype(np.float32)) * np.float32(texture.mean((0, 1)) / (crop.mean((0, 1)) + 5))


def _tileable(texture: np.ndarray) -> np.ndarray:
    """Fade each border into the picture's own middle, which has no seam."""
    inside = np.clip(np.minimum(np.arange(TEXTURE_PX), np.arange(TEXTURE_PX)[::-1]) / 24, 0, 1).astype(np.float32)
    for axis, share in enumerate((inside[:, None, None], inside[None, :, None])):
        texture = share * texture + (1 - share) * np.roll(texture, TEXTURE_PX // 2, axis)
    return texture
