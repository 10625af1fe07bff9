"""Which settings each node has, and reading them from a ROS parameter file."""

import difflib
import logging
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import Field, dataclass, fields
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import yaml

from pursuit_nodes.control.drivers import DriverSettings
from pursuit_nodes.control.flight.settings import GuardSettings, VehicleSettings
from pursuit_nodes.control.following.follower import FollowerSettings
from pursuit_nodes.control.settings import CommanderSettings, ModeSettings, WatchdogSettings
from pursuit_nodes.depth.settings import EnergySettings, SmootherSettings
from pursuit_nodes.errors import InputError
from pursuit_nodes.messages.depth import DepthOutputSettings
from pursuit_nodes.messages.gaze import GazeOutputSettings, TwistSettings
from pursuit_nodes.messages.lens import CameraSettings
from pursuit_nodes.messages.pairing import PairingSettings
from pursuit_nodes.recordings.text_files import read_yaml
from pursuit_nodes.settings import ModelSettings, NetworkSettings, Settings, check_names, checked_value, setting
from pursuit_nodes.stages import PIPELINES, STAGES
from pursuit_nodes.tracking.guidance.detection import DetectionSettings
from pursuit_nodes.tracking.settings import TrackerSettings

S = TypeVar("S", bound=Settings)


@dataclass(frozen=True)
class TargetSettings(Settings):
    target: tuple[float, ...] = setting((0.0,) * 4, "The box to follow, x, y, w, h in pixels; zeros for none")


@dataclass(frozen=True)
class SimulatorSettings(ModeSettings):
    sim_width: int = setting(320, "The simulated camera's width in pixels; it is 4:3", 64, 1920, fixed=True)
    sim_fps: float = setting(15.0, "Its frame rate, if the machine renders that fast", 1, 60, fixed=True)
    sim_delay: float = setting(0.04, "Seconds before the simulated head obeys a command", 0, 1, fixed=True)
    sim_piloted: bool = setting(False, "The drone obeys flight/cmd_vel, and the target is a walker", fixed=True)
    sim_selects: bool = setting(True, "Publish the true box on `target`, and take off once it is pursued", fixed=True)


NODE_SETTINGS: dict[str, tuple[type[Settings], ...]] = {
    "motion_encoder": (ModelSettings, CameraSettings),
    "gaze_generator": (
        TrackerSettings,
        TargetSettings,
        DetectionSettings,
        WatchdogSettings,
        FollowerSettings,
        GazeOutputSettings,
    ),
    "pan_tilt_commander": (DriverSettings, CommanderSettings, TwistSettings),
    "motion_energy": (EnergySettings, PairingSettings),
    "depth_dbn": (NetworkSettings,),
    "mrf_smoother": (SmootherSettings, DepthOutputSettings),
    "flight_guard": (GuardSettings, VehicleSettings),
    "simulator": (SimulatorSettings,),
    "babbler": (CameraSettings,),
}
ROS_OWN = ("use_sim_time", "start_type_description_service", "qos_overrides")
MISSPELT_RATIO = 0.91  # a name that is this like one of ours is taken for a typing error


def fields_of(*nodes: str) -> dict[str, Field]:
    """The settings of these nodes by name; of all if none is named."""
    return {
        entry.name: entry for node in nodes or NODE_SETTINGS for kind in NODE_SETTINGS[node] for entry in fields(kind)
    }


def check_parameter_names(names: Iterable[str], nodes: Sequence[str] = (), shared: bool = False) -> None:
    """Refuse a name that none of `nodes` has. One that is `shared` with other packages, only if it is misspelt."""
    known = fields_of(*nodes)
    for name in names:
        if name in known or name.split(".")[0] in ROS_OWN:
            continue
        if not shared or difflib.get_close_matches(name, known, 1, MISSPELT_RATIO):
            check_names([name], known)
        _warn_once(f"{name} is no parameter of pursuit_nodes, and is ignored")


def check_values(values: Mapping[str, Any], *nodes: str) -> None:
    for name, entry in fields_of(*nodes).items():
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


def pipeline_values(values: Mapping[str, Mapping[str, Any]], pipeline: str) -> dict[str, Any]:
    """From each node's `values`, those that a pipeline's nodes use."""
    return {
        name: values[node][name] for node in PIPELINES[pipeline] for name in fields_of(node) if name in values[node]
    }


def read_parameter_file(path: Path, nodes: Sequence[str] = STAGES) -> dict[str, dict[str, Any]]:
    """The values under each node pattern, such as `/**`, checked as far as they concern `nodes`.

    A file of bare `key: value` pairs is for every node.
    """
    content = read_yaml(path)
    try:
        sections = dict(_sections(content, ""))
        for pattern, values in sections.items():
            _check_section(pattern.split("/")[-1], values, nodes)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    return sections


def values_for(node: str, sections: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
    """As in ROS 2, a later section overrides an earlier one."""
    fitting = (values for pattern, values in sections.items() if pattern.split("/")[-1] in (node, "*", "**"))
    return {name: value for values in fitting for name, value in values.items()}


def _check_section(name: str, values: Mapping[str, Any], nodes: Sequence[str]) -> None:
    if name in ("*", "**"):
        check_parameter_names(values, shared=True)
        check_values(values, *nodes)
    elif name in nodes:
        pipeline = next((stages for stages in PIPELINES.values() if name in stages), [name])
        check_parameter_names(values, pipeline)
        check_values(values, name)
        for unused in values.keys() & fields_of().keys() - fields_of(name).keys():
            _warn_once(f"{name} does not use {unused}; see docs/nodes.md for the node that does")
    elif (near := difflib.get_close_matches(name, nodes, 1, MISSPELT_RATIO)) and near[0] not in name:
        raise InputError(f"there is no node {name!r}; the nearest is {near[0]!r}")


@cache
def _warn_once(text: str) -> None:
    logging.getLogger(__package__).warning(text)


def _sections(content: Mapping[Any, Any], pattern: str) -> Iterator[tuple[str, dict[str, Any]]]:
    if "ros__parameters" in content:
        values = content["ros__parameters"] or {}
        beside = {key: inner for key, inner in content.items() if key != "ros__parameters"}
        if not isinstance(values, dict) or not all(isinstance(inner, dict) for inner in beside.values()):
            raise InputError(f"the parameters of {pattern or 'a node'} must be indented under ros__parameters")
        yield from _sections(beside, pattern)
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
