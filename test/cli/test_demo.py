"""The demo, briefly. How well it flies depends on the machine's speed; test/flight judges that on simulated time."""

import re

import pytest

pytest.importorskip("rclpy", reason="needs rclpy: install the `ros` extra, or source a ROS distribution")
pytest.importorskip("embreex", reason="needs embreex: install the `sim` extra")

import subprocess

from ros_graph import command_for
from scenes import read_bag

from pursuit_nodes.evaluation import demo


def test_the_guard_flies_the_drone_and_the_table_says_whether_it_counts(tmp_path, monkeypatch):
    subprocess.run([*command_for("pursuit"), "demo", "--seconds", "5", "--out", tmp_path], check=True)
    table, bag = (tmp_path / "results.txt").read_text(), read_bag(tmp_path / "flight")
    assert re.search(r"distance kept +\d\.\d to \d+\.\d m", table)
    assert re.search(r"least clearance +\d\.\d\d m", table)
    assert max(command.twist.linear.x for command in bag["/flight/cmd_vel"]) > 0.1
    assert bag["/odom"][-1].pose.pose.position.x > bag["/odom"][0].pose.pose.position.x + 0.05
    for fps, slow in ((1000, True), (0.1, False)):
        monkeypatch.setattr(demo, "FPS", fps)
        assert ("too slow" in demo.write_report(tmp_path / "flight", tmp_path / f"{fps}.mp4")) == slow
