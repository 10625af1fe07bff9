"""Frames with their poses and, where there is one, their true depth: from a sequence's folder or from a bag."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from pursuit_nodes.errors import InputError
from pursuit_nodes.evaluation.sequences import footage_in
from pursuit_nodes.geometry.camera import Camera
from pursuit_nodes.geometry.frame_info import Header
from pursuit_nodes.interfaces import IMAGE, Message
from pursuit_nodes.messages.decoder import pixel_view
from pursuit_nodes.messages.pairing import PairingSettings
from pursuit_nodes.messages.posed_frames import PosedFrame, PosedFrames
from pursuit_nodes.parameters import settings_from
from pursuit_nodes.recordings.bag import Bag
from pursuit_nodes.recordings.bag_files import SUFFIXES
from pursuit_nodes.recordings.opening import open_recording

PNG_UNITS_PER_METRE = 256
DEPTH_ENCODINGS = {"32FC1": ("f4", 1.0), "16UC1": ("u2", 1e-3), "mono16": ("u2", 1e-3)}
MAX_TRUTH_OFFSET_S = 0.02


@dataclass(frozen=True)
class LabelledFrame:
    """`truth` is float32 metres over the undistorted view, of any size; 0 where unknown. None if the frame has none."""

    posed: PosedFrame
    truth: np.ndarray | None


def is_depth_sequence(path: Path) -> bool:
    """A bag, or a folder with true depth. ROS 1 bags in a folder are each a sequence of their own."""
    files = path.iterdir() if path.is_dir() else [path]
    inner_bag = any(file.name.endswith(SUFFIXES) for file in files if path.is_file() or file.suffix != ".bag")
    return inner_bag or (path / "depth").is_dir()


def labelled_frames(
    path: Path, values: Mapping[str, Any], topics: Mapping[str, str], need_truth: bool = True
) -> Iterator[LabelledFrame]:
    """`values` are the motion_energy node's parameters. `topics` is as for a bag, and may name the `depth` too."""
    if (path / "depth").is_dir() or (path / "poses.txt").is_file():
        yield from _from_folder(path, values)
        return
    topics = dict(topics)
    chosen = topics.pop("depth", None)
    with open_recording(str(path), topics) as bag:
        name = _depth_topic(bag, chosen) if isinstance(bag, Bag) else ""
        if need_truth and not name:
            raise InputError(f"{path} has no depth topic; name one with --topic depth=NAME")
        depths = (event.message for event in bag.read({"depth": name})) if name and isinstance(bag, Bag) else iter(())
        for posed, depth in _paired(PosedFrames(bag, settings_from(PairingSettings, values)), depths):
            yield LabelledFrame(posed, None if depth is None else _metres(depth, name, posed))


def _paired(frames: Iterable[PosedFrame], depths: Iterator[Message]) -> Iterator[tuple[PosedFrame, Message | None]]:
    """Each frame with the depth that is nearest in time, if that is near enough."""

    def gap(depth: Message | None, posed: PosedFrame) -> float:
        return math.inf if depth is None else abs(Header.of(depth).seconds - posed.info.header.seconds)

    nearest, following = None, next(depths, None)
    for posed in frames:
        while following is not None and (
            Header.of(following).seconds <= posed.info.header.seconds or gap(following, posed) < gap(nearest, posed)
        ):
            nearest, following = following, next(depths, None)
        yield posed, nearest if gap(nearest, posed) <= MAX_TRUTH_OFFSET_S else None


def _from_folder(folder: Path, values: Mapping[str, Any]) -> Iterator[LabelledFrame]:
    poses, calibration = folder / "poses.txt", folder / "camera.yaml"
    if calibration.exists():
        values = {"calibration": str(calibration), **values}
    with open_recording(str(footage_in(folder)), poses=poses if poses.exists() else None) as recording:
        for posed in PosedFrames(recording, settings_from(PairingSettings, values)):
            path, truth = folder / "depth" / f"{posed.number:06d}.png", None
            if path.exists():
                stored = (
                    cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED) if path.stat().st_size else None
                )
                if stored is None or stored.dtype != np.uint16 or stored.ndim != 2:
                    raise InputError(f"{path} is no 16-bit grey PNG of metres x {PNG_UNITS_PER_METRE}")
                truth = _undistorted(stored.astype(np.float32) / PNG_UNITS_PER_METRE, posed.info.camera)
            yield LabelledFrame(posed, truth)


def _depth_topic(bag: Bag, chosen: str | None) -> str:
    images = [name for name, topic in bag.topics.items() if topic.kind == IMAGE and topic.count]
    if chosen is not None:
        names = [name for name in images if name.lstrip("/") == chosen.lstrip("/")]
        if chosen and not names:
            raise InputError(f"there is no image topic {chosen}; there are {', '.join(images)}")
    else:
        # Our own results, which a confidence image gives away, are no truth.
        ours = tuple(name.removesuffix("confidence") for name in images if name.endswith("/confidence"))
        names = [name for name in images if "depth" in name and not name.startswith(ours)]
        names = [name for name in names if "aligned" in name or "registered" in name] or names
    if len(names) > 1:
        raise InputError(f"there are several depth topics; choose one with --topic depth=NAME: {', '.join(names)}")
    return names[0] if names else ""


def _metres(depth: Message, topic: str, posed: PosedFrame) -> np.ndarray:
    if depth.encoding not in DEPTH_ENCODINGS:
        raise InputError(f"{topic} is {depth.encoding}, not 32FC1 (metres) or 16UC1 (millimetres)")
    frame, wanted = Header.of(depth).frame_id, posed.info.header.frame_id
    if frame and frame != wanted:
        raise InputError(
            f"{topic} is in the frame {frame}, not the camera's {wanted}: it must be aligned to the images"
        )
    dtype, unit = DEPTH_ENCODINGS[depth.encoding]
    metres = np.nan_to_num(pixel_view(depth, dtype).astype(np.float32) * unit, nan=0, posinf=np.inf, neginf=0)
    return metres if "_rect" in topic else _undistorted(metres, posed.info.camera)


def _undistorted(truth: np.ndarray, camera: Camera) -> np.ndarray:
    if not camera.distorted:
        return truth
    across, down = camera.resized(truth.shape[1], truth.shape[0]).undistortion_maps()
    return cv2.remap(truth, across, down, cv2.INTER_NEAREST)
