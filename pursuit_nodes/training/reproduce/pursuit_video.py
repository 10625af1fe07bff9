"""Natural video as the pursuit paper's encoder learns from it."""

from collections.abc import Sequence

import numpy as np

from pursuit_nodes.errors import InputError
from pursuit_nodes.frames import as_grey
from pursuit_nodes.tracking.retina import FIELD_PX, positive_contrast
from pursuit_nodes.training.reproduce.footage import Video

VIDEO_WIDTH_PX = 160  # at this size most motion in ordinary footage is within the gaze's reach


class VideoPatches:
    """Receptive fields in successive frames, however they happen to move. Each video is drawn from equally."""

    def __init__(self, videos: Sequence[Video]) -> None:
        self._fields = []
        for video in videos:
            if min(video.camera.width, video.camera.height) < FIELD_PX:
                raise InputError(f"{video.name} is smaller than the receptive field, {FIELD_PX}x{FIELD_PX} pixels")
            contrast = np.array([positive_contrast(as_grey(frame)).astype(np.uint8) for frame in video.frames])
            self._fields.append(np.lib.stride_tricks.sliding_window_view(contrast, (2, FIELD_PX, FIELD_PX)))

    def pairs(self, rng: np.random.Generator, count: int) -> list[np.ndarray]:
        counts = np.bincount(rng.integers(len(self._fields), size=count), minlength=len(self._fields))
        drawn = [
            fields[tuple(rng.integers(fields.shape[:3], size=(number, 3)).T)]
            for fields, number in zip(self._fields, counts, strict=True)
        ]
        return list(np.concatenate(drawn, dtype=np.float32).swapaxes(0, 1))
