"""The commander's own set-up of Fast DDS."""

import os

import pytest

pytest.importorskip("rclpy", reason="needs rclpy: install the `ros` extra, or source a ROS distribution")

import psutil
from ros_graph import uses_shared_memory

from pursuit_nodes.nodes import dds
from pursuit_nodes.stages import COMMANDER


@pytest.mark.parametrize("exported", [{}, dict.fromkeys(dds.PROFILE_VARIABLES, str(dds.DDS_PROFILE))])
@pytest.mark.skipif(os.environ.get("ROS_DISTRO") == "humble", reason="Humble's confinement forces shared memory on")
def test_a_commander_confined_to_this_machine_uses_neither_shared_memory_nor_multicast(graph, exported):
    graph.environment |= exported
    commander = graph.start(COMMANDER)
    graph.ready(COMMANDER)
    assert not uses_shared_memory(commander)
    multicast_port = 7400 + 250 * graph.domain
    ports = {each.laddr.port for each in psutil.Process(commander.pid).net_connections("udp")}
    assert multicast_port not in ports
    assert ports & set(range(multicast_port, multicast_port + 250))


@pytest.mark.parametrize("other", ["middleware", "profile"])
def test_another_middleware_or_a_users_profile_is_left_as_it_is(other, monkeypatch, tmp_path):
    given = {dds.RANGE_VARIABLE: "LOCALHOST"} | ({dds.PROFILE_VARIABLES[1]: "mine.xml"} if other == "profile" else {})
    monkeypatch.setattr(os, "environ", dict(given))
    if other == "middleware":
        monkeypatch.setattr(dds, "get_rmw_implementation_identifier", lambda: "rmw_cyclonedds_cpp")
    dds.avoid_shared_memory(tmp_path)
    assert os.environ == given
