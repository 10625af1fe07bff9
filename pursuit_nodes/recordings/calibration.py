"""Cameras from calibration files, and from CameraInfo, which holds the same values."""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from pursuit_nodes.errors import InputError
from pursuit_nodes.geometry.camera import Camera
from pursuit_nodes.geometry.camera_fit import UNSTATED_SIZE
from pursuit_nodes.geometry.poses import checked_rigid, inverse
from pursuit_nodes.interfaces import CAMERA_INFO, Message
from pursuit_nodes.recordings.calibration_formats import read_entries
from pursuit_nodes.recordings.text_files import OtherFormatError, listing_formats
from pursuit_nodes.recordings.typestore import build
from pursuit_nodes.weights import write_atomically

FORMATS = (
    "camera_calibration's YAML or ost.txt, Kalibr's camchain, EuRoC's sensor.yaml, OpenCV's FileStorage, "
    "or YAML with width, height, fx, fy, cx and cy"
)
PINHOLE_KEYS = ("fx", "fy", "cx", "cy")
MODEL_NAMES = {
    **dict.fromkeys(("", "none", "pinhole", "radtan", "radial-tangential"), "plumb_bob"),
    **dict.fromkeys(("fisheye", "equi"), "equidistant"),
}
# The names of each entry, in lower case and without underscores. OpenCV leaves them to whoever saves the file.
ENTRY_NAMES = {
    "image_width": r"(image|img)?width",
    "image_height": r"(image|img)?height",
    "resolution": r"(camera|image)?resolution|(image|img)size",
    "camera_matrix": r"(camera|intrinsic)?(matrix|mat|mtx)|intrinsics?|k",
    "distortion_coefficients": r"(camera)?dist(ortion)?(coef\w*|matrix|parameters)?|d",
    "projection_matrix": r"projection(matrix)?",
    "distortion_model": r"(lens|dist(ortion)?)?model(type)?",
}
UNNAMED_MODEL = (
    "the calibration has four coefficients and no distortion_model, so k1 k2 p1 p2 are assumed; "
    "if cv2.fisheye made them, add `distortion_model: equidistant`"
)


@dataclass(frozen=True)
class Calibration:
    """`body_mount` is the optical frame in the IMU's, 4x4, where the file gives it."""

    camera: Camera
    body_mount: np.ndarray | None = None
    remark: str = ""


def camera_from_info(info: Message, rectified: bool) -> Camera | None:
    """The camera of the published picture, after its ROI and binning. None if uncalibrated (K is zero)."""
    if not info.k[0]:
        return None
    matrix = np.reshape(info.p, (3, 4)) if rectified and info.p[0] else np.reshape(info.k, (3, 3))
    (fx, _, cx), (_, fy, cy) = matrix[:2, :3].tolist()
    model = info.distortion_model.strip().lower()
    lens = ((), "plumb_bob") if rectified or not len(info.d) else (tuple(info.d), MODEL_NAMES.get(model, model))
    if not (info.width or info.height):
        return Camera(*UNSTATED_SIZE, fx, fy, cx, cy, *lens)
    camera = Camera(info.width, info.height, fx, fy, cx, cy, *lens)
    if (roi := info.roi).width and roi.height:
        camera = replace(camera, width=roi.width, height=roi.height, cx=cx - roi.x_offset, cy=cy - roi.y_offset)
    return camera.resized(camera.width // max(info.binning_x, 1), camera.height // max(info.binning_y, 1))


def read_calibrations(path: Path, rectified: bool, topic: str = "") -> list[Calibration]:
    """The cameras in the file that may be that of the images on `topic`. Only Kalibr's can hold several."""
    with listing_formats(path, "calibration", FORMATS):
        content = read_entries(path)
        chain = {str(k): v for k, v in content.items() if re.fullmatch(r"cam\d+", str(k)) and isinstance(v, dict)}
        ours = topic.removesuffix("/compressed").strip("/")
        chain = {k: v for k, v in chain.items() if str(v.get("rostopic")).strip("/") == ours} or chain
        if len(chain) <= 1:
            return [_calibration(next(iter(chain.values()), content), rectified)]
        usable = {k: v for k, v in chain.items() if v.get("camera_model") == "pinhole"} or chain
        remark = "the calibration holds several cameras and none is on this topic, so {} is used"
        return [replace(_calibration(v, rectified), remark=remark.format(k)) for k, v in usable.items()]


def _calibration(content: dict[Any, Any], rectified: bool) -> Calibration:
    entries = dict(content)
    for name, pattern in ENTRY_NAMES.items():
        keys = [key for key in content if re.fullmatch(pattern, re.sub(r"[\W_]", "", str(key).lower()))]
        if keys and name not in content:
            entries[name] = content[keys[0]]
    if "fx" not in entries and "camera_matrix" not in entries:
        raise OtherFormatError("it names no camera matrix")
    if (projection := str(content.get("camera_model", "pinhole"))).lower() != "pinhole" and "intrinsics" in content:
        raise InputError(f"the camera_model {projection!r} is not read; calibrate as pinhole-radtan or pinhole-equi")
    unread = [str(key) for key in content if re.match(r"dist(?!ortion_model)|[kpd]\d?$", str(key), re.IGNORECASE)]
    if "fx" in entries and unread:
        raise InputError(f"{unread[0]} is not read beside fx; for a distorted lens use camera_calibration's form")
    if "fx" not in entries and "distortion_coefficients" not in entries and "intrinsics" not in content:
        raise InputError("it has no 'distortion_coefficients'")
    (width, height), model = _size(entries), str(entries.get("distortion_model", ""))
    info = build(
        CAMERA_INFO,
        width=int(width),
        height=int(height),
        k=_matrix(entries),
        d=_numbers(entries, "distortion_coefficients") if "distortion_coefficients" in entries else (),
        distortion_model="equidistant" if content.get("fisheye_model") or projection.lower() == "fisheye" else model,
        p=_numbers(entries, "projection_matrix", 12) if "projection_matrix" in entries else None,
    )
    if (camera := camera_from_info(info, rectified)) is None:
        raise InputError("the camera_matrix is zero, which means uncalibrated")
    if (key := next((key for key in ("T_BS", "T_cam_imu") if key in content), None)) is None:
        unnamed = len(camera.distortion) == 4 and not (model or content.keys() & {"fisheye_model", "camera_model"})
        return Calibration(camera, remark=UNNAMED_MODEL * (unnamed and any(camera.distortion)))
    pose = checked_rigid(_numbers(entries, key, 16).reshape(4, 4), key, 4)
    return Calibration(camera, pose if key == "T_BS" or pose is None else inverse(pose))


def _size(entries: dict[Any, Any]) -> list[float]:
    """Zeros if it is not given."""
    if "image_width" in entries or "image_height" in entries:
        return [_numbers(entries, key, 1).item() for key in ("image_width", "image_height")]
    return list(_numbers(entries, "resolution", 2)) if "resolution" in entries else [0, 0]


def _matrix(entries: dict[Any, Any]) -> np.ndarray:
    if "fx" in entries:
        fx, fy, cx, cy = (_numbers(entries, key, 1).item() for key in PINHOLE_KEYS)
    elif "intrinsics" in entries and _numbers(entries, "intrinsics").size != 9:
        fx, fy, cx, cy = _numbers(entries, "intrinsics", 4)
    else:
        matrix = _numbers(entries, "camera_matrix", 9).reshape(3, 3)
        return matrix.T if matrix[2, 0] and not matrix[0, 2] else matrix  # MATLAB's is transposed
    return np.array([fx, 0, cx, 0, fy, cy, 0, 0, 1])


def _numbers(entries: dict[Any, Any], key: str, count: int | None = None) -> np.ndarray:
    if key not in entries:
        raise InputError(f"it has no {key!r}")
    entry = entries[key]
    try:
        values = np.array(entry["data"] if isinstance(entry, dict) else entry, float).ravel()
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"{key} must hold numbers with a decimal point, not {entry!r:.90}") from error
    if count not in (None, values.size) or not np.isfinite(values).all():
        raise InputError(f"{key} must hold {count or 'only'} finite number(s), not {values.tolist()}")
    return values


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
