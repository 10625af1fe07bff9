"""What the pursuit experiments learn from: photographs, van Hateren's among them, and natural video."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from pursuit_nodes.errors import InputError
from pursuit_nodes.frames import as_grey
from pursuit_nodes.pursuit.retina import FIELD, positive_contrast
from pursuit_nodes.sim.textures import PHOTO_SUFFIXES
from pursuit_nodes.training.reproduce.footage import Film

VAN_HATEREN_SUFFIXES = (".iml", ".imc")
VAN_HATEREN_SHAPE = (1024, 1536)
MOST_PHOTOS = 200  # van Hateren's 4000 would take 6 GB
SHORTER_SIDE = 1024  # larger photos are shrunk to it
WHITE_PERCENTILE = 99.5
GAMMA = 2.2
VIDEO_WIDTH = 160  # at this size most motion in ordinary footage is within the gaze's reach


def read_photos(folder: Path, rng: np.random.Generator) -> list[np.ndarray]:
    """The folder's photos as uint8 grey; of a large collection, a random few hundred."""
    suffixes = (*PHOTO_SUFFIXES, *VAN_HATEREN_SUFFIXES)
    paths = [path for path in sorted(folder.rglob("*")) if path.suffix.lower() in suffixes]
    if not paths:
        raise InputError(f"{folder} is not a folder of photos ({', '.join(suffixes)})")
    return [read_photo(paths[index]) for index in sorted(rng.permutation(len(paths))[:MOST_PHOTOS])]


def read_photo(path: Path) -> np.ndarray:
    """uint8 grey. Deeper pixels are taken as linear in light, and exposed as a camera would."""
    raw = path.suffix.lower() in VAN_HATEREN_SUFFIXES
    photo = read_van_hateren(path) if raw else cv2.imread(str(path), cv2.IMREAD_ANYDEPTH)
    if photo is None:
        raise InputError(f"{path} cannot be read as a picture")
    if photo.dtype != np.uint8:
        light = photo / (np.percentile(photo, WHITE_PERCENTILE) or 1)
        photo = (255 * light.clip(0, 1) ** (1 / GAMMA)).round().astype(np.uint8)
    scale = min(1, SHORTER_SIDE / min(photo.shape))
    return cv2.resize(photo, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)


def read_van_hateren(path: Path) -> np.ndarray:
    """1024 rows of 1536 big-endian 16-bit pixels, from the top left, with no header."""
    size, expected = path.stat().st_size, 2 * np.prod(VAN_HATEREN_SHAPE)
    if size != expected:
        raise InputError(f"{path} has {size} bytes, and a van Hateren image has {expected}")
    return np.fromfile(path, ">u2").reshape(VAN_HATEREN_SHAPE)


class VideoPatches:
    """Receptive fields in successive frames, however they happen to move. Each film is drawn from equally."""

    def __init__(self, films: Sequence[Film]) -> None:
        self._fields = []
        for film in films:
            if min(film.camera.width, film.camera.height) < FIELD:
                raise InputError(f"{film.name} is smaller than the receptive field, {FIELD}x{FIELD} pixels")
            contrast = np.array([positive_contrast(as_grey(frame)).astype(np.uint8) for frame in film.frames])
            self._fields.append(np.lib.stride_tricks.sliding_window_view(contrast, (2, FIELD, FIELD)))

    def pairs(self, rng: np.random.Generator, count: int) -> list[np.ndarray]:
        counts = np.bincount(rng.integers(len(self._fields), size=count), minlength=len(self._fields))
        drawn = [
            fields[tuple(rng.integers(fields.shape[:3], size=(number, 3)).T)]
            for fields, number in zip(self._fields, counts, strict=True)
        ]
        return list(np.concatenate(drawn, dtype=np.float32).swapaxes(0, 1))
