"""The three depth nodes. The arguments are those of bringup.launch.py."""

from pathlib import Path

from launch.actions import GroupAction, IncludeLaunchDescription
from launch.launch_description_sources import PythonLaunchDescriptionSource

from launch import LaunchDescription


def generate_launch_description() -> LaunchDescription:
    bringup = PythonLaunchDescriptionSource(str(Path(__file__).with_name("bringup.launch.py")))
    include = IncludeLaunchDescription(bringup, launch_arguments=[("only_pipeline", "depth")])
    return LaunchDescription([GroupAction([include])])  # or only_pipeline would also hold for a parent's later includes
