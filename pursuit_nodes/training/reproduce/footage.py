"""Short videos: the start of the user's videos and bags, or rendered flights in their place."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from pursuit_nodes.errors import InputError
from pursuit_nodes.geometry.camera import Camera
from pursuit_nodes.messages.pairing import PairingSettings
from pursuit_nodes.messages.pictures import shrunk
from pursuit_nodes.messages.posed_frames import PosedFrame, PosedFrames
from pursuit_nodes.recordings.opening import open_recording
from pursuit_nodes.sim.flight import Flight

MAX_VIDEO_FRAMES = 300


@dataclass(frozen=True)
class Video:
    """`frames` are uint8, BGR or grey, all of the camera's size."""

    name: str
    frames: list[np.ndarray]
    camera: Camera


def first_frames(path: Path, most: int) -> Iterator[PosedFrame]:
    """The first frames of a video, bag or folder of images. There is at least one."""
    with open_recording(str(path)) as recording:
        yield from islice(PosedFrames(recording, PairingSettings()), most)


def read_video(path: Path, widest: int, least_frames: int) -> Video:
    """The start of a recording, shrunk to at most `widest` pixels across."""
    frames: list[np.ndarray] = []
    for posed in first_frames(path, MAX_VIDEO_FRAMES):
        height, width = (frames[0] if frames else shrunk(posed.frame, widest)).shape[:2]
        frames.append(cv2.resize(posed.frame, (width, height), interpolation=cv2.INTER_AREA))
    if len(frames) < least_frames:
        raise InputError(f"{path} is too short: this experiment needs {least_frames} frames, and it has {len(frames)}")
    return Video(path.resolve().name, frames, posed.info.camera.resized(width, height))


def render_video(name: str, flight: Flight, frames: int) -> Video:
    return Video(name, [flight.view(number / flight.fps).image for number in range(frames)], flight.camera)
