"""Arrows for rviz."""

from collections.abc import Iterable

from pursuit_nodes.geometry.frame_info import Header
from pursuit_nodes.interfaces import Fields, xyz

MARKER = "visualization_msgs/msg/Marker"
ARROW, ADD, DELETE = 0, 0, 2


def arrow_fields(header: Header, name: str, tip: Iterable[float] | None, rgb: Iterable[float], shaft: float) -> Fields:
    """From the frame's origin to `tip`, with a `shaft` that many metres thick. Without a tip it is taken away."""
    if tip is None:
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
        "points": [xyz((0, 0, 0)), xyz(tip)],
    }
