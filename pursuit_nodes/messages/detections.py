"""Detectors' messages: vision_msgs' Detection2DArray, in and out, and yolo_ros's own DetectionArray, in."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from pursuit_nodes.errors import InputError
from pursuit_nodes.geometry.frame_info import Header
from pursuit_nodes.interfaces import Fields, Message
from pursuit_nodes.tracking.guidance.detection import Detection


class Report(NamedTuple):
    """`stamp` is the frame's, in seconds; None if the message has none."""

    detections: list[Detection]
    stamp: float | None


def header_of(message: Message) -> Header:
    """Some detectors stamp only the array, and some only its detections."""
    headers = [Header.of(each) for each in (message, *message.detections[:1]) if hasattr(each, "header")]
    return headers[0] if headers[0].nanoseconds else headers[-1]


def report_from(message: Message) -> Report:
    try:
        return Report([_detection(each) for each in message.detections], header_of(message).seconds or None)
    except AttributeError as error:
        raise InputError(f"detections need the fields of vision_msgs 4, as from Humble on ({error})") from error


def detections_fields(header: Header, detections: Iterable[Detection]) -> Fields:
    def fields(detection: Detection) -> Fields:
        x, y, w, h = detection.box
        box = {"center": {"position": {"x": x + w / 2, "y": y + h / 2}}, "size_x": w, "size_y": h}
        results = [{"hypothesis": {"class_id": detection.label, "score": detection.score}}]
        return {"header": header, "results": results, "bbox": box, "id": detection.id}

    return {"header": header, "detections": list(map(fields, detections))}


def _detection(message: Message) -> Detection:
    """A rotated box becomes the upright one around it."""
    box = message.bbox
    if hasattr(message, "class_name"):
        label, score, w, h = message.class_name or message.class_id, message.score, box.size.x, box.size.y
    else:
        classes = [(each.hypothesis.score, each.hypothesis.class_id) for each in message.results]
        (score, label), w, h = max(classes, default=(1.0, "")), box.size_x, box.size_y
    if not math.isfinite(angle := box.center.theta):
        raise InputError(f"a detection's angle must be a finite number, not {angle}")
    cos, sin = abs(math.cos(angle)), abs(math.sin(angle))
    w, h = w * cos + h * sin, w * sin + h * cos
    return Detection((box.center.position.x - w / 2, box.center.position.y - h / 2, w, h), label, score, message.id)
