"""From what the user names to the right kind of Recording."""

import re
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

from pursuit_nodes.errors import InputError
from pursuit_nodes.recordings.bag import Bag
from pursuit_nodes.recordings.bag_files import SUFFIXES
from pursuit_nodes.recordings.footage import IMAGE_SUFFIXES, VIDEO_SUFFIXES, Footage
from pursuit_nodes.recordings.image_folder import ImageFolder
from pursuit_nodes.recordings.recording import Recording, in_natural_order
from pursuit_nodes.recordings.stream import Stream, is_stream


@contextmanager
def open_recording(
    name: str,
    topics: Mapping[str, str] | None = None,
    fps: float | None = None,
    poses: Path | None = None,
    start: float | None = None,
    end: float | None = None,
) -> Iterator[Recording]:
    """`topics` chooses among a bag's; `fps` and `poses` go with a video or a folder of images.

    Only the pictures from `start` up to, and without, `end` are read: seconds from the recording's start.
    """
    with ExitStack() as stack:
        recording = Stream(name) if is_stream(name) else _stored(name, topics or {}, fps, stack)
        if topics and not isinstance(recording, Bag):
            raise InputError(f"--topic is for bags, and {name} is none")
        if (poses or fps) and not isinstance(recording, Footage):
            raise InputError(f"--poses and --fps are for videos and image folders, and {name} is neither")
        if poses and isinstance(recording, Footage):
            recording.add_motion(poses)
        if start or end is not None:
            recording.select(start or 0.0, end)
        yield recording


def _stored(name: str, topics: Mapping[str, str], fps: float | None, stack: ExitStack) -> Recording:
    path = Path(name).expanduser()
    if not path.exists():
        raise InputError(f"{name} does not exist")
    if path.name == "metadata.yaml":
        path = path.parent
    files = [path]
    if path.is_dir():
        files = in_natural_order(file for file in path.iterdir() if file.is_file() and not file.name.startswith("."))
    # A recorder that was stopped while compressing a part leaves it twice.
    if bags := [file for file in files if file.name.endswith(SUFFIXES) and file.with_suffix("") not in files]:
        if len({re.sub(r"(_[-\d]+)*\.\w+(\.\w+)?$", "", file.name) for file in bags}) > 1:
            raise InputError(f"{name} holds several bags; name one, or replay each with {path / '*'}")
        return Bag(name, bags, topics, stack)
    if path.is_dir() and (videos := [file for file in files if file.suffix.lower() in VIDEO_SUFFIXES]):
        raise InputError(f"{name} holds a video; name the file, such as {videos[0]}")
    if images := [file for file in files if file.suffix.lower() in IMAGE_SUFFIXES]:
        return ImageFolder(name, images, fps)
    if path.is_dir():
        raise InputError(f"{name} holds no bag (.mcap, .db3, .bag) and no images")
    from pursuit_nodes.recordings.video_file import VideoFile  # FFmpeg is slow to load

    return VideoFile(path, fps)
