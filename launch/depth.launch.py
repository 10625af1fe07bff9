"""The three depth nodes. The arguments are those of bringup.launch.py."""

from pathlib import Path

from launch.actions import IncludeLaunchDescription
from launch.launch_description_sources import PythonLaunchDescriptionSource

from launch import LaunchDescription


def generate_launch_description() -> LaunchDescription:
    bringup = PythonLaunchDescriptionSource(str(Path(__file__).with_name("bringup.launch.py")))
    return LaunchDescription([IncludeLaunchDescription(bringup, launch_arguments=[("only_pipeline", "depth")])])
