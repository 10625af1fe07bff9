"""A folder of images as a Recording."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from pursuit_nodes.interfaces import COMPRESSED_IMAGE
from pursuit_nodes.recordings.footage import USUAL_FPS, Footage
from pursuit_nodes.recordings.recording import Event
from pursuit_nodes.recordings.typestore import build


class ImageFolder(Footage):
    """Timed by names that are Unix times (TUM's seconds, EuRoC's nanoseconds), else by `fps`."""

    def __init__(self, name: str, paths: list[Path], fps: float | None) -> None:
        names = [re.fullmatch(r"(1\d{9})(?:\.(\d{1,9})|(\d{9}))", path.stem) for path in paths]
        if all(names) and not fps:
            timed = sorted(zip((int(n[1] + (n[2] or n[3]).ljust(9, "0")) for n in names if n), paths, strict=True))
            super().__init__(name, [time for time, _ in timed], rate_assumed=False, dated=True)
            paths = [path for _, path in timed]
        else:
            times = [round(index / (fps or USUAL_FPS) * 1e6) * 1000 for index in range(len(paths))]
            super().__init__(name, times, rate_assumed=not fps)
        self._paths = paths

    def _pictures(self, wanted: range) -> Iterator[Event]:
        for number in wanted:
            path = self._paths[number]
            fields = {"header": self._header(number), "format": path.suffix[1:], "data": np.fromfile(path, np.uint8)}
            yield Event("image", self._times[number], build(COMPRESSED_IMAGE, **fields), number)
