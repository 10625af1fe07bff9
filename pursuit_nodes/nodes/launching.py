"""What the launch files share. It imports none of the stages, so that `ros2 launch` starts quickly."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from ament_index_python.packages import get_package_share_path, get_packages_with_prefixes
from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from launch import LaunchContext, LaunchDescription  # type: ignore[attr-defined]
from pursuit_nodes.errors import InputError
from pursuit_nodes.settings import PRESETS
from pursuit_nodes.stages import PIPELINES

PACKAGE = "pursuit_nodes"
SWITCH = ["true", "false", "True", "False"]
INPUTS = ("image", "camera_info", "odom", "pose", "velocity", "imu", "vehicle_odometry", "joint_states")
# Name, default, description, and choices.
ARGUMENTS: list[tuple[str, str, str, list[str] | None]] = [
    ("namespace", "", "Namespace of all nodes and topics", None),
    ("use_sim_time", "", "Take the time from /clock", ["", *SWITCH]),
    ("params_file", "", "Parameters, as in config/pursuit.yaml", None),
    ("head", "", "A preset in config/heads, or a file like config/head.yaml", None),
    ("preset", "", "default, or paper for each paper as written", ["", *PRESETS]),
    ("weights", "", "A folder made by `pursuit train`", None),
    ("target", "", "The box to follow, x,y,w,h in pixels, or auto", None),
    ("one_process", "true", "False gives each node a process, which is slower and takes more memory", SWITCH),
    ("rviz", "false", "Start rviz with the shipped configuration", SWITCH),
    ("fixed_frame", "camera_optical", "rviz's fixed frame; the images' frame id always works", None),
    ("log_level", "info", "Log level of the nodes", ["debug", "info", "warn", "error", "fatal"]),
    *((topic, topic, f"The topic to take {topic} from", None) for topic in INPUTS),
]


def describe(
    pipelines: Sequence[str],
    source: Callable[["Launch"], Node] | None = None,
    arguments: Sequence[DeclareLaunchArgument] = (),
) -> LaunchDescription:
    """These pipelines' nodes, fed by the node that `source` makes."""

    def nodes(context: LaunchContext) -> list[Node]:
        launch = Launch(context)
        return [*launch.stages(pipelines), *([source(launch)] if source else []), *launch.viewers()]

    declared = [
        DeclareLaunchArgument(name, default_value=default, description=text, choices=choices)
        for name, default, text, choices in ARGUMENTS
    ]
    return LaunchDescription([*arguments, *declared, OpaqueFunction(function=nodes)])


class Launch:
    """The launch arguments, as nodes."""

    def __init__(self, context: LaunchContext) -> None:
        self.arguments: dict[str, str] = context.launch_configurations
        self._config = get_package_share_path(PACKAGE) / "config"

    def is_on(self, switch: str) -> bool:
        return self.arguments[switch].lower() == "true"

    def stages(self, pipelines: Sequence[str]) -> list[Node]:
        if self.is_on("one_process"):
            return [self.node("pursuit", "run", *(["--only", *pipelines] if len(pipelines) == 1 else []))]
        return [self.node(stage) for pipeline in pipelines for stage in PIPELINES[pipeline]]

    def viewers(self) -> list[Node]:
        if not self.is_on("rviz"):
            return []
        # If launch itself found that out, it would leave the nodes before this one running.
        if "rviz2" not in get_packages_with_prefixes():
            raise InputError("rviz:=true needs the package rviz2, which is not installed")
        arguments = ["-d", str(self._config / "pursuit.rviz"), "-f", self.arguments["fixed_frame"]]
        clock = [{"use_sim_time": self.is_on("use_sim_time")}]
        namespace = self.arguments["namespace"]
        return [Node(package="rviz2", executable="rviz2", namespace=namespace, arguments=arguments, parameters=clock)]

    def node(self, executable: str, *arguments: str, last: bool = False) -> Node:
        """One of ours. When the `last` one ends, so does the launch."""
        return Node(
            package=PACKAGE,
            executable=executable,
            namespace=self.arguments["namespace"],
            arguments=list(arguments),
            ros_arguments=["--log-level", self.arguments["log_level"]],
            parameters=self._parameters(),
            remappings=[(topic, self.arguments[topic]) for topic in INPUTS if self.arguments[topic] != topic],
            output="screen",
            on_exit=Shutdown() if last else None,
        )

    def _parameters(self) -> list[Any]:
        files = [self._head_file()] if self.arguments["head"] else []
        files += [Path(self.arguments["params_file"]).expanduser()] if self.arguments["params_file"] else []
        for file in files:
            if not file.is_file():  # launch_ros would only warn, and run the head without its limits
                presets = ", ".join(sorted(path.stem for path in (self._config / "heads").glob("*.yaml")))
                raise InputError(f"{file} does not exist (the head presets are {presets})")
        values: dict[str, Any] = {"use_sim_time": self.is_on("use_sim_time")} if self.arguments["use_sim_time"] else {}
        for name in ("preset", "weights"):
            if self.arguments[name]:
                values[name] = ParameterValue(self.arguments[name], value_type=str)
        if (target := self.arguments["target"]) == "auto":
            values["auto_select"] = True
        elif target:
            if not re.fullmatch(r"\[?(\s*-?\d+(\.\d*)?\s*,){3}\s*\d+(\.\d*)?\s*\]?", target):
                raise InputError(f"target must be x,y,w,h or auto, not {target!r}")
            values["target"] = [float(number) for number in target.strip("[]").split(",")]
        return [*map(str, files), *[values] * bool(values)]

    def _head_file(self) -> Path:
        preset = self._config / "heads" / f"{self.arguments['head']}.yaml"
        return preset if preset.is_file() else Path(self.arguments["head"]).expanduser()
