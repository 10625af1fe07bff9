"""Real motion: the paths of labelled boxes in videos, as a target's directions seen from a swaying base."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from scipy.interpolate import make_smoothing_spline

from pursuit_nodes.geometry.camera import Camera
from rigs.motions import DURATION_S, TIMES_S, Motion, random_sway

FIELD_OF_VIEW_DEG = 60.0  # assumed: the videos have no calibration
SHORTEST_S = 5.0


@dataclass(frozen=True)
class BoxPath:
    """Pan and tilt (n, 2) in rad of a box's centre, at `times` (n,) in seconds."""

    name: str
    times: np.ndarray
    angles: np.ndarray

    @property
    def seconds(self) -> float:
        return min(float(self.times[-1]), DURATION_S)

    def motion(self, rng: np.random.Generator) -> Motion:
        """`rng` draws the excerpt of a long path, and the sway."""
        times = np.clip(TIMES_S + rng.uniform(0, self.times[-1] - self.seconds), 0, self.times[-1])
        return Motion(np.column_stack([np.interp(times, self.times, axis) for axis in self.angles.T]), random_sway(rng))


def read_box_paths(folder: Path) -> list[BoxPath]:
    """From each subfolder that holds video.mp4 and groundtruth.txt (x,y,w,h a frame, NaN where absent)."""
    paths = [smoothed(read_labels(labels.parent)) for labels in sorted(folder.glob("*/groundtruth.txt"))]
    return [path for path in paths if path.seconds >= SHORTEST_S]


def read_labels(sequence: Path) -> BoxPath:
    """The longest stretch in which the target is never absent, at the video's frame rate."""
    video = cv2.VideoCapture(str(sequence / "video.mp4"))
    width, height, fps = map(video.get, (cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT, cv2.CAP_PROP_FPS))
    video.release()
    boxes = np.loadtxt(sequence / "groundtruth.txt", delimiter=",")
    boxes = boxes[max(np.ma.clump_unmasked(np.ma.masked_invalid(boxes[:, 0])), key=lambda run: run.stop - run.start)]
    camera = Camera.from_field_of_view(int(width), int(height), FIELD_OF_VIEW_DEG)
    right, below, _ = camera.rays(boxes[:, :2] + (boxes[:, 2:] - 1) / 2).T
    angles = np.column_stack([-np.arctan(right), np.arctan2(below, np.hypot(1, right))])
    return BoxPath(sequence.name, np.arange(len(boxes)) / fps, angles)


def smoothed(labels: BoxPath) -> BoxPath:
    """A cubic smoothing spline, as stiff as cross-validation finds best.

    It removes the part of the labels' jitter that is independent from frame to frame, and fills in between labels.
    """
    frames = np.arange(len(labels.times))
    dense = np.linspace(0, frames[-1], 20 * frames[-1] + 1)
    angles = np.column_stack([make_smoothing_spline(frames, axis)(dense) for axis in labels.angles.T])
    return BoxPath(labels.name, np.interp(dense, frames, labels.times), angles)


def split(paths: list[BoxPath]) -> tuple[list[BoxPath], list[BoxPath]]:
    """Those for tuning, and every third held out. Names that differ only in their last digits stay together."""
    families = [path.name.rstrip("0123456789_") for path in paths]
    held_out = sorted(set(families))[2::3]
    return (
        [path for path, family in zip(paths, families, strict=True) if family not in held_out],
        [path for path, family in zip(paths, families, strict=True) if family in held_out],
    )
