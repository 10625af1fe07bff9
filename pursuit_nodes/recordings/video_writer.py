"""Writing an H.264 MP4 that plays at the speed of its stamps."""

from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np

TICKS_HZ = 1000
LONGEST_PAUSE_S = 1.0


class VideoWriter:
    """Takes its size from the first picture."""

    def __init__(self, path: Path) -> None:
        self._container = av.open(str(path.resolve()), "w")
        self._stream = self._container.add_stream("libx264", options={"preset": "superfast", "crf": "23", "bf": "0"})
        self._stream.codec_context.time_base = Fraction(1, TICKS_HZ)
        self._stream.codec_context.thread_count = 1
        self._stamp: float | None = None
        self._ticks = 0

    def write(self, picture: np.ndarray, stamp: float) -> None:
        """`picture` is uint8 BGR; `stamp` is in seconds."""
        stream = self._stream
        if self._stamp is None:
            stream.height, stream.width = (side + side % 2 for side in picture.shape[:2])
        else:
            self._ticks += max(round(min(stamp - self._stamp, LONGEST_PAUSE_S) * TICKS_HZ), 1)
        self._stamp = stamp
        picture = cv2.resize(picture, (stream.width, stream.height))
        frame = av.VideoFrame.from_ndarray(np.asarray(picture, np.uint8), format="bgr24")
        frame.pts, frame.time_base = self._ticks, Fraction(1, TICKS_HZ)
        self._container.mux(stream.encode(frame))

    def close(self) -> None:
        if self._stamp is not None:
            self._container.mux(self._stream.encode(None))
        self._container.close()
