"""All six nodes, fed by a recording. The launch ends with it. It takes bringup.launch.py's arguments too."""

from pathlib import Path

from launch.actions import DeclareLaunchArgument, IncludeLaunchDescription, OpaqueFunction, Shutdown
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch_ros.actions import Node

from launch import LaunchContext, LaunchDescription

INPUTS = ("image", "camera_info", "odom", "pose", "velocity", "imu", "vehicle_odometry", "joint_states")


def generate_launch_description() -> LaunchDescription:
    switch = ["true", "false", "True", "False"]
    return LaunchDescription(
        [
            DeclareLaunchArgument("input", description="A bag, a video or a folder of images"),
            DeclareLaunchArgument("rate", default_value="1", description="Times the recorded speed"),
            DeclareLaunchArgument("loop", default_value="false", description="Start again at the end", choices=switch),
            DeclareLaunchArgument("camera", default_value="", description="The bag's image topic, if it has several"),
            DeclareLaunchArgument("calibration", default_value="", description="A camera_calibration YAML file"),
            IncludeLaunchDescription(PythonLaunchDescriptionSource(str(Path(__file__).with_name("bringup.launch.py")))),
            OpaqueFunction(function=player),
        ]
    )


def player(context: LaunchContext) -> list[Node]:
    given = context.launch_configurations
    arguments = ["play", given["input"], "--rate", given["rate"]]
    arguments += ["--loop"] if given["loop"].lower() == "true" else []
    arguments += ["--clock"] if given["use_sim_time"].lower() == "true" else []
    arguments += [f"--topic=image={given['camera']}"] if given["camera"] else []
    arguments += [f"--calibration={given['calibration']}"] if given["calibration"] else []
    node = Node(
        package="pursuit_nodes",
        executable="pursuit",
        namespace=given["namespace"],
        arguments=arguments,
        parameters=given["parameter_files"].splitlines(),  # for qos_overrides
        remappings=[(topic, given[topic]) for topic in (*INPUTS, "detections") if given[topic] != topic],
        ros_arguments=["--log-level", given["log_level"]],
        output="screen",
        on_exit=Shutdown(),
    )
    return [node]
