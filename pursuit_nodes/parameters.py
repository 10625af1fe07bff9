"""Which settings each node has, and reading them from a ROS parameter file."""

import difflib
import re
from collections.abc import Iterator, Mapping
from dataclasses import Field, dataclass, fields
from pathlib import Path
from typing import Any, TypeVar

import yaml

from pursuit_nodes.control.settings import CommanderSettings, ModeSettings
from pursuit_nodes.control.drivers import DriverSettings
from pursuit_nodes.control.following.follower import FollowerSettings
from pursuit_nodes.depth.settings import DepthSettings
from pursuit_nodes.errors import InputError
from pursuit_nodes.geometry.joints import JointSettings
from pursuit_nodes.geometry.navigation import MountSettings
from pursuit_nodes.messages.camera_feed import CameraSettings
from pursuit_nodes.messages.depth import DepthOutputSettings
from pursuit_nodes.messages.gaze import GazeOutputSettings, TwistSettings
from pursuit_nodes.messages.posed_frames import PosedFrames
from pursuit_nodes.recordings.recording import Recording
from pursuit_nodes.recordings.text_files import read_yaml
from pursuit_nodes.settings import Settings, check_names, checked_value, setting
from pursuit_nodes.tracking.settings import TrackerSettings

S = TypeVar("S", bound=Settings)


@dataclass(frozen=True)
class TargetSettings(Settings):
    target: tuple[float, ...] = setting((0.0,) * 4, "The box to follow, x, y, w, h in pixels; zeros for none")


@dataclass(frozen=True)
class WatchdogSettings(Settings):
    image_timeout: float = setting(0.18, "The twist goes to zero this many seconds after the last image", 0.02, 5)


@dataclass(frozen=True)
class SimulatorSettings(ModeSettings):
    sim_width: int = setting(320, "The simulated camera's width in pixels; it is 4:3", 64, 1920)
    sim_fps: float = setting(15.0, "Its frame rate, if the machine renders that fast", 1, 60)
    sim_delay: float = setting(0.04, "Seconds before the simulated head obeys a command", 0, 1)
    sim_selects: bool = setting(True, "Publish the ball's box on `target`, and take off once it is pursued")


NODE_SETTINGS: dict[str, tuple[type[Settings], ...]] = {
    "motion_encoder": (TrackerSettings, CameraSettings),
    "gaze_generator": (TrackerSettings, TargetSettings, WatchdogSettings, FollowerSettings, GazeOutputSettings),
    "pan_tilt_commander": (DriverSettings, CommanderSettings, TwistSettings),
    "motion_energy": (DepthSettings, CameraSettings, MountSettings, JointSettings),
    "depth_dbn": (DepthSettings,),
    "mrf_smoother": (DepthSettings, DepthOutputSettings),
    "simulator": (SimulatorSettings,),
    "babbler": (CameraSettings,),
}
# These shape topics or must agree along a pipeline, so they cannot change while a node runs.
FIXED_AT_START = {
    "preset",
    "weights",
    "device",
    "width",
    "smooth",
    "fuse",
    "stamped_twist",
    *(entry.name for kind in (DriverSettings, SimulatorSettings) for entry in fields(kind)),
}
ROS_OWN = ("use_sim_time", "start_type_description_service", "qos_overrides")


def fields_of(*nodes: str) -> dict[str, Field]:
    """The settings of these nodes by name; of all if none is named."""
    return {
        entry.name: entry for node in nodes or NODE_SETTINGS for kind in NODE_SETTINGS[node] for entry in fields(kind)
    }


def check_parameter_names(names: Mapping[str, Any], *nodes: str) -> None:
    """One value may serve every node, so unless `nodes` are named, a name is wrong only if none has it."""
    check_names((name for name in names if name.split(".")[0] not in ROS_OWN), fields_of(*nodes))


def check_values(values: Mapping[str, Any]) -> None:
    for name, entry in fields_of().items():
        if name in values:
            checked_value(entry, values[name])


def parse_value(name: str, text: str) -> Any:
    """A value as typed after `name=`."""
    if isinstance(getattr(fields_of().get(name), "default", None), str):
        return text
    try:
        return _evened(yaml.safe_load(f"[{text}]" if "," in text and "[" not in text else text))
    except yaml.YAMLError as error:
        raise InputError(f"cannot read {text!r} as a value of {name}") from error


def settings_from(kind: type[S], values: Mapping[str, Any]) -> S:
    """Those of `values` that belong to `kind`, over its defaults."""
    return kind(**{entry.name: values[entry.name] for entry in fields(kind) if entry.name in values})


def posed_frames(recording: Recording, values: Mapping[str, Any]) -> PosedFrames:
    """A recording's frames as the motion_energy node would see them with these parameters."""
    camera, mount = settings_from(CameraSettings, values), settings_from(MountSettings, values)
    return PosedFrames(recording, camera, mount, settings_from(JointSettings, values))


def read_parameter_file(path: Path) -> dict[str, dict[str, Any]]:
    """The values under each node pattern, such as `/**`. A file of bare `key: value` pairs is for every node."""
    content = read_yaml(path)
    try:
        sections = dict(_sections(content, ""))
        for pattern, values in sections.items():
            node = pattern.split("/")[-1]
            if node in (*NODE_SETTINGS, "*", "**"):
                check_parameter_names(values, *[node] * (node in NODE_SETTINGS))
                check_values(values)
            elif near := difflib.get_close_matches(node, NODE_SETTINGS, 1, cutoff=0.85):
                raise InputError(f"there is no node {node!r}; the nearest is {near[0]!r}")
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    return sections


def values_for(node: str, sections: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
    """As in ROS 2, a later section overrides an earlier one."""
    fitting = (values for pattern, values in sections.items() if pattern.split("/")[-1] in (node, "*", "**"))
    return {name: value for values in fitting for name, value in values.items()}


def _sections(content: Mapping[Any, Any], pattern: str) -> Iterator[tuple[str, dict[str, Any]]]:
    if "ros__parameters" in content:
        values = content["ros__parameters"] or {}
        if not isinstance(values, dict) or len(content) > 1:
            raise InputError(f"the parameters of {pattern or 'a node'} must be indented under ros__parameters")
    elif not pattern and not all(isinstance(value, dict) for value in content.values()):
        values = content
    else:
        for key, inner in content.items():
            if not isinstance(inner, dict):
                raise InputError(f"{key} must stand under `ros__parameters:` (with two underscores)")
            yield from _sections(inner, f"{pattern}/{str(key).strip('/')}")
        return
    # ROS would ignore a bare node name under a namespace, and with it a head's limits.
    pattern = f"/**{pattern}" if not pattern or pattern[1:] in NODE_SETTINGS else pattern
    yield pattern, {str(name): _evened(value) for name, value in values.items()}


def _evened(value: Any) -> Any:
    """Numbers as ROS wants them. YAML 1.1 takes `1e-3` for text, and ROS refuses a list such as `[0, 1.5]`."""
    if isinstance(value, str) and re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)[eE][-+]?\d+", value):
        return float(value)
    if not isinstance(value, list):
        return value
    items = [_evened(item) for item in value]
    mixed = {type(item) for item in items} == {int, float}
    return [float(item) for item in items] if mixed else items
