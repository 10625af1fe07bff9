"""The nodes, for a robot. The other launch files include this one."""

import re
from pathlib import Path

from ament_index_python.packages import get_package_share_path, get_packages_with_prefixes
from launch.actions import DeclareLaunchArgument, OpaqueFunction, SetLaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from launch import LaunchContext, LaunchDescription

CONFIG = get_package_share_path("pursuit_nodes") / "config"
SWITCH = ["true", "false", "True", "False"]
INPUTS = ("image", "camera_info", "odom", "pose", "velocity", "imu", "vehicle_odometry", "joint_states")


def generate_launch_description() -> LaunchDescription:
    def argument(name: str, default: str, description: str, choices: list[str] | None = None) -> DeclareLaunchArgument:
        return DeclareLaunchArgument(name, default_value=default, description=description, choices=choices)

    return LaunchDescription(
        [
            argument("namespace", "", "Namespace of all nodes and topics"),
            argument("use_sim_time", "", "Take the time from /clock", ["", *SWITCH]),
            argument("params_file", "", "Parameters, as in config/pursuit.yaml"),
            argument("head", "", "A preset in config/heads, or a file like config/head.yaml"),
            argument("preset", "", "default, or paper for each paper as written", ["", "default", "paper"]),
            argument("weights", "", "A folder made by `pursuit train`"),
            argument("target", "", "The box to follow, x,y,w,h in pixels, or auto"),
            argument("target_class", "", "Follow one of the detections of this class, such as person"),
            argument("target_id", "", "Follow the detection with this id"),
            argument("detections", "detections", "The detector's topic, such as /yolo/tracking"),
            argument("only_pipeline", "", "Start just this pipeline", ["", "pursuit", "depth"]),
            argument("commander", "true", "Start pan_tilt_commander; false for a camera without a head", SWITCH),
            argument("one_process", "true", "Perception shares a process; false gives each node its own", SWITCH),
            argument("rviz", "false", "Start rviz with the shipped configuration", SWITCH),
            argument("fixed_frame", "camera_optical", "rviz's fixed frame; the images' frame id always works"),
            argument("log_level", "info", "Log level of the nodes", ["debug", "info", "warn", "error", "fatal"]),
            *(argument(topic, topic, f"The topic to take {topic} from") for topic in INPUTS),
            argument("autopilot_scan", "depth/scan_frd", "Set to /mavros/obstacle/send for collision prevention"),
            OpaqueFunction(function=nodes),
        ]
    )


def nodes(context: LaunchContext) -> list:
    given = context.launch_configurations
    only, files = given["only_pipeline"], parameter_files(given)
    topics = {topic: given[topic] for topic in (*INPUTS, "detections")} | {"depth/scan_frd": given["autopilot_scan"]}
    common = {
        "package": "pursuit_nodes",
        "namespace": given["namespace"],
        "parameters": [*files, *([values] if (values := parameter_values(given)) else [])],
        "remappings": [(topic, name) for topic, name in topics.items() if name != topic],
        "ros_arguments": ["--log-level", given["log_level"]],
        "output": "screen",
    }
    actions = [SetLaunchConfiguration("parameter_files", "\n".join(files))]  # for a file that includes this one

    if only != "depth" and given["commander"].lower() == "true":
        # Always in a process of its own, so that it stops the head when perception dies or hangs.
        actions.append(Node(executable="pan_tilt_commander", **common))
    if given["one_process"].lower() == "true":
        arguments = ["run", "--no-commander", *(["--only", only] if only else [])]
        actions.append(Node(executable="pursuit", arguments=arguments, **common))
    else:
        if only != "depth":
            actions.append(Node(executable="motion_encoder", **common))
            actions.append(Node(executable="gaze_generator", **common))
        if only != "pursuit":
            actions.append(Node(executable="motion_energy", **common))
            actions.append(Node(executable="depth_dbn", **common))
            actions.append(Node(executable="mrf_smoother", **common))

    if given["rviz"].lower() == "true":
        # If launch itself found that out, it would leave the nodes before this one running.
        if "rviz2" not in get_packages_with_prefixes():
            raise ValueError("rviz:=true needs the package rviz2, which is not installed")
        actions.append(
            Node(
                package="rviz2",
                executable="rviz2",
                namespace=given["namespace"],
                arguments=["-d", str(CONFIG / "pursuit.rviz"), "-f", given["fixed_frame"]],
                parameters=[{"use_sim_time": given["use_sim_time"].lower() == "true"}],
            )
        )
    return actions


def parameter_files(given: dict[str, str]) -> list[str]:
    """The head's, the vehicle's if follow.launch.py has chosen one, then the user's."""
    presets = {path.stem: path for path in (CONFIG / "heads").glob("*.yaml")}
    names = presets.get(given["head"], given["head"]), given.get("vehicle_file"), given["params_file"]
    files = [Path(name).expanduser() for name in names if name]
    for file in files:
        if not file.is_file():  # launch_ros would only warn, and run the head without its limits
            raise ValueError(f"{file} does not exist (the head presets are {', '.join(sorted(presets))})")
    return list(map(str, files))


def parameter_values(given: dict[str, str]) -> dict:
    """An argument that is left empty does not override the files."""
    texts = ("preset", "weights", "target_class", "target_id")
    values = {name: ParameterValue(given[name], value_type=str) for name in texts if given[name]}
    if given["use_sim_time"]:
        values["use_sim_time"] = given["use_sim_time"].lower() == "true"
    if (target := given["target"]) == "auto":
        values["auto_select"] = True
    elif target:
        if not re.fullmatch(r"\[?(\s*-?\d+(\.\d*)?\s*,){3}\s*\d+(\.\d*)?\s*\]?", target):
            raise ValueError(f"target must be x,y,w,h or auto, not {target!r}")
        values["target"] = [float(number) for number in target.strip("[]").split(",")]
    return values
