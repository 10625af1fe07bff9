"""Messages as bags hold them, built and serialised without ROS."""

from typing import Any

import numpy as np
from rosbags.interfaces import Nodetype
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from pursuit_nodes.geometry.frame_info import Header
from pursuit_nodes.interfaces import IMAGE, Message, image_encoding

# Those of version 4, which every supported distribution has.
VISION_FIELDS = {
    "Point2D": "float64 x; float64 y",
    "Pose2D": "Point2D position; float64 theta",
    "BoundingBox2D": "Pose2D center; float64 size_x; float64 size_y",
    "ObjectHypothesis": "string class_id; float64 score",
    "ObjectHypothesisWithPose": "ObjectHypothesis hypothesis; geometry_msgs/PoseWithCovariance pose",
    "Detection2D": "std_msgs/Header header; ObjectHypothesisWithPose[] results; BoundingBox2D bbox; string id",
    "Detection2DArray": "std_msgs/Header header; Detection2D[] detections",
}

TYPES = get_typestore(Stores.ROS2_JAZZY)
TYPES.register(
    {
        kind: fields
        for name, text in VISION_FIELDS.items()
        for kind, fields in get_types_from_msg(text.replace(";", "\n"), f"vision_msgs/msg/{name}").items()
    }
)


def build(kind: str, /, **values: Any) -> Message:
    """A message of type `kind` from its `Fields`."""
    if "pixels" in values:
        return image_message(**values)
    fields = {name: _field(shape, values.pop(name, None)) for name, shape in TYPES.fielddefs[kind][1]}
    return TYPES.types[kind](**fields, **values)


def serialise(message: Message) -> bytes:
    return bytes(TYPES.serialize_cdr(message, message.__msgtype__))


def image_message(header: Header, pixels: np.ndarray) -> Message:
    (height, width), data = pixels.shape[:2], np.ascontiguousarray(pixels).reshape(-1).view(np.uint8)
    layout = {"height": height, "width": width, "encoding": image_encoding(pixels), "step": data.size // height}
    return build(IMAGE, header=header, data=data, **layout)


def _field(shape: Any, value: Any) -> Any:
    node, detail = shape
    if node == Nodetype.BASE:
        return ("" if detail[0] == "string" else 0) if value is None else value
    if node == Nodetype.NAME:
        value = value.fields if isinstance(value, Header) else value
        return build(detail, **(value or {})) if value is None or isinstance(value, dict) else value
    item, length = detail
    if value is None:
        value = [0] * length if node == Nodetype.ARRAY else []
    if item[0] == Nodetype.BASE and item[1][0] != "string":
        return np.asarray(value, item[1][0]).reshape(-1)
    return [_field(item, each) for each in value]
