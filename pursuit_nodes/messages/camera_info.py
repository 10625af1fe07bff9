"""Cameras from and to CameraInfo messages."""

from dataclasses import replace

import numpy as np

from pursuit_nodes.geometry.camera import Camera
from pursuit_nodes.geometry.frame_info import Header
from pursuit_nodes.messages.types import CAMERA_INFO, Message, build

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


def info_message(header: Header, camera: Camera) -> Message:
    return build(
        CAMERA_INFO,
        header=header,
        width=camera.width,
        height=camera.height,
        distortion_model=camera.model,
        d=camera.distortion or (0.0,) * 5,
        k=camera.matrix,
        r=np.eye(3),
        p=np.column_stack([camera.matrix, np.zeros(3)]),
    )
