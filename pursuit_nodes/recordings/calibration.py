"""Cameras from calibration files."""

import re
from pathlib import Path

import numpy as np

from pursuit_nodes.errors import InputError
from pursuit_nodes.geometry.camera import Camera
from pursuit_nodes.messages.camera_info import camera_from_info
from pursuit_nodes.messages.types import CAMERA_INFO, build
from pursuit_nodes.recordings.text_files import read_yaml

PINHOLE_KEYS = ("fx", "fy", "cx", "cy")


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
