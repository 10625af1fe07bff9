"""Cameras as CameraInfo messages."""

import numpy as np

from pursuit_nodes.geometry.camera import Camera
from pursuit_nodes.geometry.frame_info import Header
from pursuit_nodes.interfaces import Fields


def camera_info_fields(header: Header, camera: Camera) -> Fields:
    return {
        "header": header,
        "width": camera.width,
        "height": camera.height,
        "distortion_model": camera.model,
        "d": camera.distortion or (0.0,) * 5,
        "k": camera.matrix,
        "r": np.eye(3),
        "p": np.column_stack([camera.matrix, np.zeros(3)]),
    }
