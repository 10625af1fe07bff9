"""Arrows for rviz."""

from collections.abc import Iterable, Sequence
from typing import Any

from pursuit_nodes.geometry.frame_info import Header
from pursuit_nodes.interfaces import Fields, xyz

MARKER = "visualization_msgs/msg/Marker"
ARROW, ADD, DELETE = 0, 0, 2


def arrow_fields(header: Header, name: str, ends: Sequence[Any], rgb: Iterable[float], shaft: float) -> Fields:
    """From the first of two `ends` to the second, with a `shaft` that many metres thick. Without any it is removed."""
    if not ends:
        return {"header": header, "ns": name, "action": DELETE}
    return {
        "header": header,
        "ns": name,
        "type": ARROW,
        "action": ADD,
        "lifetime": {"sec": 1},
        "pose": {"orientation": {"w": 1.0}},
        "scale": xyz((shaft, shaft + 0.04, 0.1)),
        "color": dict(zip("rgba", (*rgb, 1.0), strict=True)),
        "points": list(map(xyz, ends)),
    }
