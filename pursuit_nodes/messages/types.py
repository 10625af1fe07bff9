"""ROS 2 messages without ROS. Bags and live topics are written from these same bytes."""

from typing import Any

import numpy as np
from rosbags.interfaces import Nodetype
from rosbags.typesys import Stores, get_typestore

from pursuit_nodes.geometry.frame_info import NANOSECONDS, Header
from pursuit_nodes.geometry.poses import to_quaternion

# A message from rosbags or from rclpy: their fields have the same names.
Message = Any

TYPES = get_typestore(Stores.ROS2_JAZZY)

IMAGE = "sensor_msgs/msg/Image"
COMPRESSED_IMAGE = "sensor_msgs/msg/CompressedImage"
CAMERA_INFO = "sensor_msgs/msg/CameraInfo"
JOINT_STATE = "sensor_msgs/msg/JointState"
ODOMETRY = "nav_msgs/msg/Odometry"
TF_MESSAGE = "tf2_msgs/msg/TFMessage"
TWIST, STAMPED_TWIST = "geometry_msgs/msg/Twist", "geometry_msgs/msg/TwistStamped"
POINT = "geometry_msgs/msg/PointStamped"
REGION = "sensor_msgs/msg/RegionOfInterest"
FLOAT_ARRAY = "std_msgs/msg/Float64MultiArray"
HEAD_JOINTS = ("pan", "tilt")


def build(kind: str, /, **values: Any) -> Message:
    """A message of type `kind`. Nested messages may be dicts or a Header; fields left out are zero."""
    fields = {name: _field(shape, values.pop(name, None)) for name, shape in TYPES.fielddefs[kind][1]}
    return TYPES.types[kind](**fields, **values)


def serialise(message: Message) -> bytes:
    return bytes(TYPES.serialize_cdr(message, message.__msgtype__))


def xyz(values: Any) -> dict[str, float]:
    return dict(zip("xyzw", map(float, values), strict=False))


def image_message(header: Header, pixels: np.ndarray) -> Message:
    """From uint8 BGR or grey, or float32 (h, w)."""
    encoding = "32FC1" if pixels.dtype == np.float32 else "bgr8" if pixels.ndim == 3 else "mono8"
    height, width = pixels.shape[:2]
    data = np.ascontiguousarray(pixels).reshape(-1).view(np.uint8)
    return build(
        IMAGE, header=header, height=height, width=width, encoding=encoding, step=data.size // height, data=data
    )


def head_message(header: Header, angles: tuple[float, float]) -> Message:
    return build(JOINT_STATE, header=header, name=HEAD_JOINTS, position=angles)


def odometry_message(header: Header, child: str, pose: np.ndarray) -> Message:
    placed = {"position": xyz(pose[:3, 3]), "orientation": xyz(to_quaternion(pose))}
    return build(ODOMETRY, header=header, child_frame_id=child, pose={"pose": placed})


def tf_message(nanoseconds: int, links: list[tuple[str, str, np.ndarray]]) -> Message:
    """Each link is a parent, a child and the child's 4x4 pose."""
    transforms = [
        {
            "header": Header(nanoseconds, parent),
            "child_frame_id": child,
            "transform": {"translation": xyz(pose[:3, 3]), "rotation": xyz(to_quaternion(pose))},
        }
        for parent, child, pose in links
    ]
    return build(TF_MESSAGE, transforms=transforms)


def _field(shape: Any, value: Any) -> Any:
    node, detail = shape
    if node == Nodetype.BASE:
        return ("" if detail[0] == "string" else 0) if value is None else value
    if node == Nodetype.NAME:
        if isinstance(value, Header):
            sec, nanosec = divmod(value.nanoseconds, NANOSECONDS)
            value = {"stamp": {"sec": sec, "nanosec": nanosec}, "frame_id": value.frame_id}
        return build(detail, **(value or {})) if value is None or isinstance(value, dict) else value
    item, length = detail
    if value is None:
        value = [0] * length if node == Nodetype.ARRAY else []
    if item[0] == Nodetype.BASE and item[1][0] != "string":
        return np.asarray(value, item[1][0]).reshape(-1)
    return [_field(item, each) for each in value]
