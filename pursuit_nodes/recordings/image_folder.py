"""A folder of images as a Recording."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from pursuit_nodes.errors import InputError
from pursuit_nodes.interfaces import COMPRESSED_IMAGE
from pursuit_nodes.recordings.footage import USUAL_FPS, Footage, nanoseconds
from pursuit_nodes.recordings.name_times import name_times
from pursuit_nodes.recordings.recording import Event
from pursuit_nodes.recordings.typestore import build


class ImageFolder(Footage):
    """Timed by `fps` if given, else by the times in the names. `paths` are in natural order."""

    def __init__(self, name: str, paths: list[Path], fps: float | None) -> None:
        _check_one_sequence(name, paths)
        if times := name_times([path.stem for path in paths]):
            paths, times = [path for _, path in sorted(zip(times, paths, strict=True))], sorted(times)
        numbers = [int(found[-1]) for path in paths if (found := re.findall(r"\d+", path.stem))]
        numbers = numbers if len(set(numbers)) == len(paths) else []
        if times and not fps:
            super().__init__(name, times, rate_assumed=False, dated=True, names=numbers)
        else:
            spaced = nanoseconds(np.arange(len(paths)) / (fps or USUAL_FPS))
            super().__init__(name, spaced, rate_assumed=not fps, names=numbers)
        self._paths = paths

    def _pictures(self, wanted: range) -> Iterator[Event]:
        for number in wanted:
            path = self._paths[number]
            fields = {"header": self._header(number), "format": path.suffix[1:], "data": np.fromfile(path, np.uint8)}
            yield Event("image", self._times[number], build(COMPRESSED_IMAGE, **fields), number)


def _check_one_sequence(name: str, paths: list[Path]) -> None:
    """Left and right, or colour and depth, under the same numbers would be read as one camera's frames."""
    numbers = {path: tuple(re.findall(r"\d+", path.name)) for path in paths}
    repeated = [number for number, count in Counter(numbers.values()).items() if number and count > 1]
    if len(repeated) > len(paths) / 10 + 1:
        first, second, *_ = (path.name for path in paths if numbers[path] == repeated[0])
        raise InputError(f"{name} holds several sequences, such as {first} and {second}; give each a folder of its own")
