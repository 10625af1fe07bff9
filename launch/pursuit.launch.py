"""The three pursuit nodes."""

from launch import LaunchDescription
from pursuit_nodes.nodes.launching import describe


def generate_launch_description() -> LaunchDescription:
    return describe(["pursuit"])
