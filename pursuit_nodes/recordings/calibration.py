"""Cameras from calibration files, and from CameraInfo, which holds the same values."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import yaml

from pursuit_nodes.errors import InputError
from pursuit_nodes.geometry.camera import Camera
from pursuit_nodes.interfaces import CAMERA_INFO, Message
from pursuit_nodes.recordings.text_files import read_yaml
from pursuit_nodes.recordings.typestore import build
from pursuit_nodes.weights import write_atomically

PINHOLE_KEYS = ("fx", "fy", "cx", "cy")
MODEL_NAMES = {"": "plumb_bob", "radtan": "plumb_bob", "fisheye": "equidistant", "equi": "equidistant"}


def camera_from_info(info: Message, rectified: bool) -> Camera | None:
    """The camera of the published picture, after its ROI and binning. None if uncalibrated (K is zero)."""
    if not info.k[0]:
        return None
    matrix = np.reshape(info.p, (3, 4)) if rectified and info.p[0] else np.reshape(info.k, (3, 3))
    (fx, _, cx), (_, fy, cy) = matrix[:2, :3].tolist()
    model = MODEL_NAMES.get(info.distortion_model, info.distortion_model)
    lens = ((), "plumb_bob") if rectified or not len(info.d) else (tuple(info.d), model)
    camera = Camera(info.width, info.height, fx, fy, cx, cy, *lens)
    if (roi := info.roi).width and roi.height:
        camera = replace(camera, width=roi.width, height=roi.height, cx=cx - roi.x_offset, cy=cy - roi.y_offset)
    return camera.resized(camera.width // max(info.binning_x, 1), camera.height // max(info.binning_y, 1))


def read_calibration(path: Path, rectified: bool = False) -> Camera:
    """A camera_calibration YAML file, or one with just width, height, fx, fy, cx and cy."""
    content = read_yaml(path)

    def numbers(key: str, count: int | None) -> np.ndarray:
        entry = content[key]
        try:
            values = np.array(entry["data"] if isinstance(entry, dict) else entry, float).ravel()
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"{key} must hold numbers with a decimal point, not {entry!r}") from error
        if count not in (None, values.size) or not np.isfinite(values).all():
            raise InputError(f"{key} must hold {count or 'only'} finite number(s), not {values.tolist()}")
        return values

    try:
        if "fx" in content:
            if lens := [str(key) for key in content if re.match(r"dist|[kpd]\d?$", str(key), re.IGNORECASE)]:
                raise InputError(f"{lens[0]} is not read beside fx; for a distorted lens use camera_calibration's form")
            width, height, fx, fy, cx, cy = (numbers(key, 1).item() for key in ("width", "height", *PINHOLE_KEYS))
            return Camera(int(width), int(height), fx, fy, cx, cy)
        info = build(
            CAMERA_INFO,
            width=int(numbers("image_width", 1).item()),
            height=int(numbers("image_height", 1).item()),
            k=numbers("camera_matrix", 9),
            d=numbers("distortion_coefficients", None),
            distortion_model=str(content.get("distortion_model", "")).strip(),
            p=numbers("projection_matrix", 12) if "projection_matrix" in content else None,
        )
        camera = camera_from_info(info, rectified)
    except KeyError as error:
        raise InputError(f"{path} is no camera calibration: it has no {error}") from error
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    if camera is None:
        raise InputError(f"{path}: the camera_matrix is zero, which means uncalibrated")
    return camera


def write_calibration(path: Path, camera: Camera) -> None:
    """As camera_calibration does, so that `--calibration` and a camera driver's `camera_info_url` both read it."""

    def matrix(values: np.ndarray) -> dict[str, object]:
        return {"rows": values.shape[0], "cols": values.shape[1], "data": values.ravel().tolist()}

    content = {
        "image_width": int(camera.width),
        "image_height": int(camera.height),
        "camera_name": "camera",
        "camera_matrix": matrix(camera.matrix),
        "distortion_model": camera.model,
        "distortion_coefficients": matrix(np.array([camera.distortion or (0.0,) * 5])),
        "rectification_matrix": matrix(np.eye(3)),
        "projection_matrix": matrix(np.column_stack([camera.matrix, np.zeros(3)])),
    }
    write_atomically(path, yaml.safe_dump(content, sort_keys=False, default_flow_style=None).encode())
