"""An rviz configuration that shows one replay's bag."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import yaml

IN_WORLD = {"Style": "Points", "Size (Pixels)": 3, "Color Transformer": "AxisColor", "Axis": "Z"}
# Each display is named after the message that it shows.
SETTINGS: dict[str, dict[str, Any]] = {
    "PointCloud2": IN_WORLD,
    "LaserScan": IN_WORLD | {"Size (Pixels)": 6, "Color Transformer": "FlatColor"},
    "PointStamped": {"Radius": 0.15},
}
SHOWN_TOPICS = r"(gaze|motion)/image|depth/scan|\w+/(color|points|obstacles|path|track|point|ray)"
CAMERA_COLOUR, TARGET_COLOUR = "255; 200; 0", "80; 230; 80"
MIN_VIEW_DISTANCE = 8.0


def rviz_config(topics: Mapping[str, str], world: str, bounds: Sequence[Sequence[float]]) -> str:
    """`topics` gives the bag's types. The view takes in `bounds`, two opposite corners in the frame `world`."""
    displays = [_display("Grid", "Grid"), _display("TF", "TF")]
    for topic, kind in topics.items():
        if re.fullmatch(SHOWN_TOPICS, topic):
            colour = TARGET_COLOUR if topic.startswith("gaze") else CAMERA_COLOUR
            source = {"Color": colour, "Topic": {"Value": f"/{topic}"}}
            displays.append(_display(kind.rpartition("/")[2], topic) | source)
    low, high = bounds or np.zeros((2, 3))
    view = {
        "Class": "rviz_default_plugins/Orbit",
        "Focal Point": dict(zip("XYZ", (np.add(low, high) / 2).tolist(), strict=True)),
        "Distance": max(1.5 * math.dist(low, high), MIN_VIEW_DISTANCE),
        "Yaw": math.pi,
        "Pitch": 0.7,
    }
    manager = {
        "Enabled": True,
        "Global Options": {"Fixed Frame": world},
        "Displays": displays,
        "Tools": [{"Class": "rviz_default_plugins/MoveCamera"}],
        "Views": {"Current": view},
    }
    panels = [{"Class": "rviz_common/Displays", "Name": "Displays"}]
    return yaml.safe_dump({"Panels": panels, "Visualization Manager": manager}, sort_keys=False)


def _display(kind: str, name: str) -> dict[str, Any]:
    return {"Class": f"rviz_default_plugins/{kind}", "Name": name, "Enabled": True, **SETTINGS.get(kind, {})}
