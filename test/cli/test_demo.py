"""The demo, briefly. How well it flies depends on the machine's speed; test/flight judges that on simulated time."""

import re

import pytest

pytest.importorskip("rclpy", reason="needs rclpy: install the `ros` extra, or source a ROS distribution")
pytest.importorskip("embreex", reason="needs embreex: install the `sim` extra")

import subprocess

from ros_graph import command_for
from scenes import read_bag

from pursuit_nodes.evaluation import demo
from pursuit_nodes.interfaces import ODOMETRY, STAMPED_TWIST
from pursuit_nodes.recordings.typestore import build


def test_the_demo_leaves_a_bag_and_a_table_that_says_whether_it_counts(tmp_path, monkeypatch):
    subprocess.run([*command_for("pursuit"), "demo", "--seconds", "5", "--out", tmp_path], check=True)
    table, bag = (tmp_path / "results.txt").read_text(), read_bag(tmp_path / "flight")
    assert re.search(r"distance kept +\d\.\d to \d+\.\d m", table)
    assert re.search(r"least clearance +\d\.\d\d m", table)
    assert {"/flight/cmd_vel", "/joint_states", "/sim/scan"} <= bag.keys()
    for fps, slow in ((1000, True), (0, False)):
        monkeypatch.setattr(demo, "FPS", fps)
        assert ("too slow" in demo.write_report(tmp_path / "flight", tmp_path / f"{fps}.mp4")) == slow


def test_the_piloted_drone_moves_only_as_the_guard_commands(graph):
    graph.start("simulator", sim_piloted=True, sim_width=64)
    graph.ready("simulator")
    odometry = graph.listen(ODOMETRY, "odom")
    graph.until(lambda: len(odometry) > 20, "odometry")
    start = odometry[0].pose.pose.position
    assert odometry[-1].pose.pose.position == start
    leftward = build(STAMPED_TWIST, twist={"linear": {"y": 1.0}})
    graph.until(
        lambda: odometry[-1].pose.pose.position.y > start.y + 0.5,
        "the drone to obey",
        meanwhile=lambda: graph.publish("flight/cmd_vel", leftward),
    )
    assert odometry[-1].pose.pose.position.x == pytest.approx(start.x)
