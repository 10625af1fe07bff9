"""An `Eye` that renders photos and runs a real tracker on them."""

import runpy
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np

from pursuit_nodes import Camera, Tracker
from pursuit_nodes.tracking.gaze import Box, Gaze
from rigs.motions import HIDDEN_FOR_S, Motion
from rigs.panorama import Card, Panorama

CAMERA = Camera.from_field_of_view(320, 240, 60)
TARGET_WIDTH_RAD, COVER_WIDTH_RAD = 0.16, 0.3
NOISE_GREY_LEVELS = 2.0

Update = Callable[[np.ndarray, float], Gaze]
Start = Callable[[np.ndarray, Box, float], Update]


class Sensor:
    """Adds noise to a frame. Drawing it afresh would cost more than the tracking."""

    def __init__(self, rng: np.random.Generator) -> None:
        self._rng = rng
        self._noise = rng.normal(0, NOISE_GREY_LEVELS, (2 * CAMERA.height, CAMERA.width, 3)).round().astype(np.int16)

    def __call__(self, view: np.ndarray) -> np.ndarray:
        row = self._rng.integers(CAMERA.height)
        return cv2.add(view, self._noise[row : row + CAMERA.height], dtype=cv2.CV_8U)


class PhotoEye:
    """Renders one photo moving in front of another, and tracks it from its true box in the first frame."""

    def __init__(self, photos: list[Path], motion: Motion, start: Start, rng: np.random.Generator) -> None:
        panoramas = [path for path in photos if path.name.startswith("panorama")]
        others = [path for path in photos if path not in panoramas]
        first, target, cover = (others[index] for index in rng.choice(len(others), 3, replace=False))
        scene = panoramas[rng.integers(len(panoramas))] if panoramas and rng.random() < 0.6 else first
        self._scene = Panorama(cv2.imread(str(scene)), CAMERA)
        self._target, self._cover = _picture(target, TARGET_WIDTH_RAD), _picture(cover, COVER_WIDTH_RAD)
        self._motion, self._start, self._sensor = motion, start, Sensor(rng)
        self._update: Update | None = None

    def __call__(self, stamp: float, rotation: np.ndarray, exposed: float) -> Gaze:
        pan, tilt = self._motion.at(exposed)[0]
        cards = [Card(self._target, pan, tilt, TARGET_WIDTH_RAD)]
        beside = self._motion.since_covered(exposed) * (COVER_WIDTH_RAD - TARGET_WIDTH_RAD) / HIDDEN_FOR_S
        if abs(beside) < 0.7:
            cards.append(Card(self._cover, pan + beside, tilt, COVER_WIDTH_RAD))
        self.frame = frame = self._sensor(self._scene.view(rotation, cards))
        if self._update:
            return self._update(frame, stamp)
        box = self._scene.box(rotation, cards[0])
        self._update = self._start(frame, box, stamp)
        return Gaze(stamp, "pursuing", box, 1.0)


def _picture(path: Path, width: float) -> np.ndarray:
    """The middle of a photo, at the camera's resolution."""
    photo = cv2.imread(str(path))
    side, pixels = min(photo.shape[:2]), round(width * CAMERA.fx)
    middle = cv2.getRectSubPix(photo, (side, side), (photo.shape[1] / 2, photo.shape[0] / 2))
    return cv2.resize(middle, (pixels, pixels), interpolation=cv2.INTER_AREA)


def start_ours(frame: np.ndarray, box: Box, stamp: float, weights: str = "") -> Update:
    tracker = Tracker(weights=weights)
    tracker.start(frame, box, stamp)
    return tracker.update


def nanotrack(yardstick: Path) -> Start:
    start_network = runpy.run_path(str(yardstick.resolve() / "nanotrack.py"))["start"]

    def start(frame: np.ndarray, box: Box, _stamp: float) -> Update:
        update = start_network(frame, box)
        return lambda frame, stamp: Gaze(stamp, "pursuing", update(frame, stamp), 1.0)

    return start
