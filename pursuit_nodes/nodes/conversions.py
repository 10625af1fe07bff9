"""Our descriptions of messages, as rclpy's typed messages."""

import array
import sys
from functools import cache
from importlib import import_module
from typing import Any, TypeVar

import numpy as np
from cv_bridge import CvBridge
from sensor_msgs.msg import Image

from pursuit_nodes.errors import InputError
from pursuit_nodes.geometry.frame_info import Header
from pursuit_nodes.interfaces import Fields, image_encoding

M = TypeVar("M")

_bridge = cache(CvBridge)


@cache
def ros_type(kind: str) -> Any:
    """The class of a type such as `sensor_msgs/msg/Image`."""
    package, *_, name = kind.split("/")
    try:
        return getattr(import_module(f"{package}.msg"), name)
    except (ImportError, AttributeError) as error:
        raise InputError(f"{kind} is missing for {sys.executable}: install and source the package {package}") from error


def type_name(kind: type) -> str:
    return f"{kind.__module__.partition('.')[0]}/msg/{kind.__name__}"


def installed(kind: str) -> bool:
    try:
        ros_type(kind)
    except InputError:
        return False
    return True


def to_ros(kind: type[M], fields: Fields) -> M:
    if kind is not Image:
        return _filled(kind(), fields)
    # Given an encoding, cv_bridge would call its compiled half, which needs NumPy 1.
    image = _bridge().cv2_to_imgmsg(fields["pixels"])
    return _filled(image, {"header": fields["header"], "encoding": image_encoding(fields["pixels"])})


def _filled(message: Any, fields: Fields | Header) -> Any:
    for name, value in (fields.fields if isinstance(fields, Header) else fields).items():
        empty = getattr(message, name)
        if isinstance(value, dict | Header):
            _filled(empty, value)
        elif isinstance(empty, array.array):  # as bytes, or each element would be checked in Python
            empty.frombytes(np.asarray(value, empty.typecode).tobytes())
        elif isinstance(empty, np.ndarray):
            empty[:] = np.ravel(value)
        elif isinstance(empty, list):
            item = message.get_fields_and_field_types()[name].removeprefix("sequence<").removesuffix(">")
            empty.extend(value if item == "string" else (to_ros(ros_type(item), each) for each in value))
        else:
            setattr(message, name, bytes([value]) if isinstance(empty, bytes) else type(empty)(value))
    return message
