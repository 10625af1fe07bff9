"""Each launch file, started by launch_testing from the installed package."""

import tempfile
import unittest
from importlib.util import find_spec
from pathlib import Path

import pytest

pytest.importorskip(
    "launch_testing", reason="needs launch_testing and a colcon-built package: run `colcon test` on a ROS machine"
)

import launch_testing.actions
import launch_testing.asserts
from ament_index_python.packages import get_package_share_path
from launch.actions import IncludeLaunchDescription, SetEnvironmentVariable
from launch.launch_description_sources import PythonLaunchDescriptionSource
from ros_graph import Graph
from scenes import Wall

from launch import LaunchDescription
from pursuit_nodes.stages import COMMANDER, GUARD, PIPELINES, STAGES

WALL = Wall()
TARGET = ",".join(map(str, WALL.box))
TWIST = ("gaze/twist", "geometry_msgs/msg/TwistStamped")
COMMANDS = ("pan_tilt/commands", "std_msgs/msg/Float64MultiArray")
TRAJECTORY = ("trajectory", "trajectory_msgs/msg/JointTrajectory")
DEPTH = ("depth/image", "sensor_msgs/msg/Image")
# The launch file, its arguments, the nodes that it starts, and what they then publish.
CASES = [
    (
        "pursuit",
        {"target": TARGET, "head": "joint_trajectory", "params_file": "mine.yaml"},
        PIPELINES["pursuit"],
        [TRAJECTORY],
    ),
    ("depth", {"image": "/cam/raw"}, PIPELINES["depth"], [DEPTH]),
    ("bringup", {"target": TARGET, "namespace": "front", "one_process": "false"}, STAGES, [TWIST, COMMANDS, DEPTH]),
    (
        "follow",
        {"target": TARGET, "vehicle": "diff_drive", "follow_distance": "3", "odom": "odom"},
        (*(set(STAGES) - {COMMANDER}), GUARD),
        [DEPTH, ("diff_drive_controller/cmd_vel", TWIST[1])],
    ),
    (
        "replay",
        {"target": TARGET, "input": "bag", "loop": "true", "use_sim_time": "true"},
        STAGES,
        [TWIST, COMMANDS, DEPTH],
    ),
]
if find_spec("embreex"):  # the renderer is optional on a robot
    CASES.append(("sim", {}, (*STAGES, "simulator"), [TWIST, COMMANDS, DEPTH]))


def include(name, arguments):
    path = get_package_share_path("pursuit_nodes") / "launch" / f"{name}.launch.py"
    return IncludeLaunchDescription(PythonLaunchDescriptionSource(str(path)), launch_arguments=arguments.items())


@pytest.mark.launch_test
@launch_testing.parametrize("name, arguments, nodes, outputs", CASES)
def generate_test_description(name, arguments, nodes, outputs):
    scratch = tempfile.TemporaryDirectory()
    folder = Path(scratch.name)
    WALL.write_bag(folder / "bag", 40)
    (folder / "mine.yaml").write_text("/**:\n  ros__parameters:\n    command_topic: trajectory\n    max_speed: 1\n")
    given = {key: str(folder / value) if key in ("input", "params_file") else value for key, value in arguments.items()}
    graph = Graph(folder)
    actions = [
        SetEnvironmentVariable("ROS_DOMAIN_ID", str(graph.domain)),
        # A second camera's nodes, included first, must not decide which nodes the next include starts.
        *([include("depth", {"namespace": "rear"})] if name == "bringup" else []),
        include(name, given),
        launch_testing.actions.ReadyToTest(),
    ]
    return LaunchDescription(actions), {"graph": graph, "scratch": scratch}


class TestWhileRunning(unittest.TestCase):
    def test_the_nodes_start_and_answer_a_camera(self, graph, name, arguments, nodes, outputs):
        prefix = f"/{arguments['namespace']}/" if "namespace" in arguments else "/"
        image = arguments.get("image", f"{prefix}image")
        indices = iter(range(10**6))

        def feed():
            if name not in ("replay", "sim"):
                index = next(indices)
                graph.publish(image.rpartition("/")[0] + "/camera_info", WALL.info(index))
                graph.publish(image, WALL.image(index))
                for topic, message in (("odom", WALL.odometry), ("joint_states", WALL.joints)):
                    graph.publish(prefix + topic, message(index), subscribers=0)

        with graph:
            graph.ready(*(prefix + node for node in nodes))
            graph.until(
                lambda: set(graph.node.get_node_names()) & {*STAGES, GUARD, "simulator"} == set(nodes), "just these"
            )
            heard = [graph.listen(kind, prefix + topic) for topic, kind in outputs]
            graph.until(lambda: min(map(len, heard)) >= 5, "outputs", meanwhile=feed, period=0.05)


@launch_testing.post_shutdown_test()
class TestAfterShutdown(unittest.TestCase):
    def test_every_process_ends_cleanly(self, proc_info, scratch):
        scratch.cleanup()
        launch_testing.asserts.assertExitCodes(proc_info)
