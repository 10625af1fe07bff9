"""Finding labelled sequences on disk."""

from collections.abc import Callable, Iterable
from pathlib import Path

from pursuit_nodes.errors import InputError
from pursuit_nodes.recordings.footage import VIDEO_SUFFIXES
from pursuit_nodes.recordings.recording import in_natural_order

PICTURE_FOLDERS = ("img", "color", "rgb", "images")


def find_sequences(paths: Iterable[Path], is_sequence: Callable[[Path], bool], wanted: str) -> list[Path]:
    """Each path is a sequence, or a folder of them."""
    found = []
    for path in paths:
        if not path.exists():
            raise InputError(f"{path} does not exist")
        inside = in_natural_order(path.iterdir()) if path.is_dir() else []
        sequences = [path] if is_sequence(path) else list(filter(is_sequence, inside))
        if not sequences:
            raise InputError(f"{path} holds no {wanted}")
        found += sequences
    return found


def footage_in(folder: Path) -> Path:
    """A sequence's video or folder of images; else the sequence's own folder."""
    videos = sorted(path for path in folder.iterdir() if path.suffix.lower() in VIDEO_SUFFIXES)
    if len(videos) > 1:
        raise InputError(f"{folder} has several videos: {', '.join(path.name for path in videos)}")
    return next((path for path in (*videos, *(folder / name for name in PICTURE_FOLDERS)) if path.exists()), folder)
