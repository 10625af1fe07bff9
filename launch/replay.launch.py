"""All six nodes, fed by a recording. The launch ends with it."""

from launch.actions import DeclareLaunchArgument
from launch_ros.actions import Node

from launch import LaunchDescription
from pursuit_nodes.nodes.launching import SWITCH, Launch, describe


def generate_launch_description() -> LaunchDescription:
    arguments = [
        DeclareLaunchArgument("input", description="A bag, a video or a folder of images"),
        DeclareLaunchArgument("rate", default_value="1", description="Times the recorded speed"),
        DeclareLaunchArgument("loop", default_value="false", description="Start again at the end", choices=SWITCH),
        DeclareLaunchArgument("camera", default_value="", description="The bag's image topic, if it has several"),
        DeclareLaunchArgument("calibration", default_value="", description="A camera_calibration YAML file"),
    ]
    return describe(["pursuit", "depth"], player, arguments)


def player(launch: Launch) -> Node:
    given = launch.arguments
    options = [
        *("--rate", given["rate"]),
        *["--loop"] * launch.is_on("loop"),
        *["--clock"] * launch.is_on("use_sim_time"),
        *[f"--topic=image={given['camera']}"] * bool(given["camera"]),
        *[f"--calibration={given['calibration']}"] * bool(given["calibration"]),
    ]
    return launch.node("pursuit", "play", given["input"], *options, last=True)
