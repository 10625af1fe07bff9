"""Reading folders of photographs, van Hateren's raw files among them."""

from pathlib import Path
from zlib import crc32

import cv2
import numpy as np

from pursuit_nodes.errors import InputError
from pursuit_nodes.frames import as_bgr

VAN_HATEREN_SUFFIXES = (".iml", ".imc")
VAN_HATEREN_SHAPE = (1024, 1536)
PHOTO_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", *VAN_HATEREN_SUFFIXES)
SHORTER_SIDE_PX = 768  # larger photos are shrunk to it
MAX_PHOTOS = 200  # in memory at once; van Hateren's 4000 would take 6 GB even in grey
WHITE_PERCENTILE = 99.5
GAMMA = 2.2


def photo_paths(folder: Path | str) -> list[Path]:
    """Sorted, with those of the folders inside. There is at least one."""
    paths = [path for path in sorted(Path(folder).expanduser().rglob("*")) if path.suffix.lower() in PHOTO_SUFFIXES]
    if not paths:
        raise InputError(f"{folder} is not a folder of photos ({', '.join(PHOTO_SUFFIXES)})")
    return paths


def fingerprint(folder: Path | None) -> str:
    """Changes with the photos' names and sizes, so that what was made from other photos is not resumed."""
    if folder is None:
        return "none"
    return f"{crc32(ascii([(path.name, path.stat().st_size) for path in photo_paths(folder)]).encode()):08x}"


def read_photos(
    folder: Path, rng: np.random.Generator, shorter_side: int = SHORTER_SIDE_PX, grey: bool = False
) -> list[np.ndarray]:
    """All of a folder's photos; of a large collection, a random `MAX_PHOTOS`."""
    paths = photo_paths(folder)
    if len(paths) > MAX_PHOTOS:
        paths = [paths[index] for index in sorted(rng.permutation(len(paths))[:MAX_PHOTOS])]
    return [read_photo(path, shorter_side, grey) for path in paths]


def read_photo(path: Path, shorter_side: int = SHORTER_SIDE_PX, grey: bool = False) -> np.ndarray:
    """uint8, BGR or `grey`. Deeper pixels are taken as linear in light, and exposed as a camera would."""
    flags = cv2.IMREAD_ANYDEPTH | (cv2.IMREAD_GRAYSCALE if grey else cv2.IMREAD_COLOR)
    if path.suffix.lower() in VAN_HATEREN_SUFFIXES:
        photo: np.ndarray | None = read_van_hateren(path)
    else:  # cv2.imread crashes on a name that is not UTF-8
        photo = cv2.imdecode(np.fromfile(path, np.uint8), flags) if path.is_file() and path.stat().st_size else None
    if photo is None:
        raise InputError(f"{path} cannot be read as a picture")
    if photo.dtype != np.uint8:
        light = photo / (np.percentile(np.asarray(photo), WHITE_PERCENTILE) or 1)
        photo = (255 * light.clip(0, 1) ** (1 / GAMMA)).round().astype(np.uint8)
    scale = min(1, shorter_side / min(photo.shape[:2]))
    photo = cv2.resize(photo, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    return photo if grey else as_bgr(photo)


def random_crop(photo: np.ndarray, least_share: float, side: int, rng: np.random.Generator) -> np.ndarray:
    """A square of at least this share of the photo's shorter side, resized to `side` pixels."""
    cut = max(1, int(min(photo.shape[:2]) * rng.uniform(least_share, 1)))
    top, left = (rng.integers(extent - cut + 1) for extent in photo.shape[:2])
    return cv2.resize(photo[top : top + cut, left : left + cut], (side, side), interpolation=cv2.INTER_AREA)


def read_van_hateren(path: Path) -> np.ndarray:
    """1024 rows of 1536 big-endian 16-bit pixels, from the top left, with no header."""
    size, expected = path.stat().st_size, 2 * np.prod(VAN_HATEREN_SHAPE)
    if size != expected:
        raise InputError(f"{path} has {size} bytes, and a van Hateren image has {expected}")
    return np.fromfile(path, ">u2").reshape(VAN_HATEREN_SHAPE)
