"""All six nodes, flying the simulated drone after its ball."""

from launch import LaunchDescription
from pursuit_nodes.nodes.launching import describe


def generate_launch_description() -> LaunchDescription:
    return describe(["pursuit", "depth"], lambda launch: launch.node("simulator", last=True))
