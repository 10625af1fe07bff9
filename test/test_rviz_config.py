"""The shipped rviz configuration shows topics that exist, each with the display for its type."""

from pathlib import Path

import numpy as np
import yaml

from pursuit_nodes.control.flight.settings import VehicleSettings
from pursuit_nodes.geometry.frame_info import OPTICAL_FRAME
from pursuit_nodes.messages.depth import ENERGY_OUTPUTS, DepthOutputSettings, depth_outputs
from pursuit_nodes.messages.flight import flight_outputs
from pursuit_nodes.messages.gaze import GazeOutputSettings, gaze_outputs
from pursuit_nodes.messages.head_model import MARKERS
from pursuit_nodes.messages.route import ROUTE_OUTPUTS

CONFIG = Path(__file__).parents[1] / "config" / "pursuit.rviz"
MANAGER = yaml.safe_load(CONFIG.read_text(encoding="utf-8"))["Visualization Manager"]
OUTPUTS = [*gaze_outputs(GazeOutputSettings()), *depth_outputs(DepthOutputSettings()), *ENERGY_OUTPUTS, *ROUTE_OUTPUTS]
OUTPUTS += flight_outputs(VehicleSettings())


def test_the_displays_are_the_outputs_built_on_demand():
    kinds = {output.topic: output.kind for output in OUTPUTS if output.on_demand} | {"sim/head": MARKERS}
    del kinds["depth/scan_frd"]  # for an autopilot
    shown = {each["Topic"]["Value"]: each["Class"] for each in MANAGER["Displays"] if "Topic" in each}
    # Each of these displays is named after the message that it shows.
    assert shown == {topic: f"rviz_default_plugins/{kind.split('/')[-1]}" for topic, kind in kinds.items()}


def test_the_first_view_looks_along_the_optical_axis_the_right_way_up():
    assert MANAGER["Global Options"]["Fixed Frame"] == OPTICAL_FRAME
    yaw, pitch = (MANAGER["Views"]["Current"][key] for key in ("Yaw", "Pitch"))
    # As rviz's orbit view places its camera.
    ahead = -np.array([np.cos(yaw) * np.cos(pitch), np.sin(yaw) * np.cos(pitch), np.sin(pitch)])
    right = np.cross(ahead, (0, 0, 1))
    assert ahead[2] > 0.9
    assert right[0] / np.linalg.norm(right) > 0.99
