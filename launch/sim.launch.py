"""All six nodes, flying the simulated drone after its ball. The arguments are those of bringup.launch.py."""

from pathlib import Path

from launch.actions import IncludeLaunchDescription, OpaqueFunction, Shutdown
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch_ros.actions import Node

from launch import LaunchContext, LaunchDescription

OUTPUTS = ("image", "camera_info", "odom", "joint_states")


def generate_launch_description() -> LaunchDescription:
    bringup = PythonLaunchDescriptionSource(str(Path(__file__).with_name("bringup.launch.py")))
    return LaunchDescription([IncludeLaunchDescription(bringup), OpaqueFunction(function=simulator)])


def simulator(context: LaunchContext) -> list[Node]:
    given = context.launch_configurations
    node = Node(
        package="pursuit_nodes",
        executable="simulator",
        namespace=given["namespace"],
        parameters=given["parameter_files"].splitlines(),
        remappings=[(topic, given[topic]) for topic in OUTPUTS if given[topic] != topic],
        ros_arguments=["--log-level", given["log_level"]],
        output="screen",
        on_exit=Shutdown(),
    )
    return [node]
