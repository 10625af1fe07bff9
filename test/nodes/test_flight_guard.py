"""The flight guard beside the real nodes, in real processes."""

import math
import signal
from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("rclpy", reason="needs rclpy: install the `ros` extra, or source a ROS distribution")

from robot import WALL, Robot
from ros_graph import CommanderClock, uses_shared_memory
from std_srvs.srv import SetBool

from pursuit_nodes.geometry.frame_info import FrameInfo, Header
from pursuit_nodes.interfaces import DIAGNOSTICS, STAMPED_TWIST, TWIST, xyz
from pursuit_nodes.messages.arrows import MARKER
from pursuit_nodes.messages.flight import SITUATION_TOPIC, velocity_from
from pursuit_nodes.messages.packets import packet_fields
from pursuit_nodes.obstacles.bearings import BEARINGS
from pursuit_nodes.obstacles.situation import Situation
from pursuit_nodes.packet import Packet
from pursuit_nodes.recordings.typestore import build, image_message
from pursuit_nodes.stages import GUARD, PIPELINES

VEHICLES = Path(__file__).parents[2] / "config" / "vehicles"
FACING_NORTH = Situation(
    seen=np.ones(BEARINGS, bool), position=np.array([5.0, 0, 2]), stated_heading=math.pi / 2, world_frame="map"
)


def wanted(ahead, left=0.0, up=0.0, yaw_rate=0.0, nanoseconds=0):
    twist = {"linear": xyz((ahead, left, up)), "angular": {"z": yaw_rate}}
    return build(STAMPED_TWIST, header=Header(nanoseconds, "base_link"), twist=twist)


class Pilot(Robot):
    """Also publishes a wanted velocity, and the time of its pictures."""

    def __init__(self, graph):
        super().__init__(graph, moving=True, by_rate=None)
        self.velocities = graph.listen(STAMPED_TWIST, "flight/cmd_vel", matched=False)

    def messages(self, index):
        clock = build("rosgraph_msgs/msg/Clock", clock=WALL.header(index).fields["stamp"])
        return {"/clock": clock, **super().messages(index), "flight/wanted": wanted(0.4)}

    @property
    def turning(self):
        return any(value for command in self.velocities[-1:] for value in velocity_from(command.twist))

    def turn(self):
        """Get the vehicle moving, then hold the guard's clock just after a frame."""
        self.allow(math.inf)
        self._graph.until(lambda: self.turning, "motion", 90)
        self.allow(0)
        self.fly(3)
        self._graph.until(lambda: self.turning, "motion on the held clock")


def test_each_failure_stops_the_vehicle_in_time(graph):
    with Pilot(graph) as robot:
        perception = graph.start("pursuit", "run", "--only", "depth", use_sim_time=True)
        guard = graph.start(GUARD, use_sim_time=True)
        graph.ready(GUARD, *PIPELINES["depth"])
        assert not uses_shared_memory(guard)

        def black(image):
            return image_message(Header.of(image), np.zeros((240, 320, 3), np.uint8))

        for topic, fault, words in (
            ("image", lambda _: None, "no depth arrives"),
            ("image", black, "damaged"),
            ("odom", lambda _: None, "odometry"),
            ("flight/wanted", lambda _: None, "stopped coming"),
        ):
            robot.turn()
            robot.faults[topic] = fault
            robot.assert_stops(0.16)
            stopped = len(robot.velocities)
            robot.says(words)
            assert not any(command.twist.linear.x for command in robot.velocities[stopped:])
            robot.faults.clear()

        for failure in (signal.SIGSTOP, signal.SIGKILL):
            robot.turn()
            perception.send_signal(failure)
            robot.assert_stops(0.16)
            perception.send_signal(signal.SIGCONT)


def start_guard(graph, **given):
    """On a clock that stands still. Gives a function that sends it a frame and a wanted velocity."""
    CommanderClock(graph)
    process = graph.start(GUARD, **given)
    graph.ready(GUARD)

    def send(command):
        now = graph.node.get_clock().now().nanoseconds
        info = FrameInfo(Header(now, "camera"), now / 1e9, now / 1e9, WALL.camera)
        graph.publish(
            SITUATION_TOPIC, build("std_msgs/msg/UInt8MultiArray", **packet_fields(Packet(info, FACING_NORTH)))
        )
        graph.publish("flight/wanted", command)

    return process, send


@pytest.mark.parametrize(
    ("preset", "topic", "kind", "expected"),
    [
        ("mavros", "mavros/setpoint_velocity/cmd_vel", STAMPED_TWIST, (-0.4, 0.8, 0.2, 0.314)),
        ("tello", "cmd_vel", TWIST, (0.1, 0.05, 0.05, 0.1)),
        ("diff_drive", "diff_drive_controller/cmd_vel", STAMPED_TWIST, (0.8, 0, 0, 0.314)),
    ],
)
def test_a_driver_gets_its_own_frame_and_units_and_a_stop_at_the_end(graph, preset, topic, kind, expected):
    process, send = start_guard(graph, ros=["--params-file", VEHICLES / f"{preset}.yaml"])
    heard = graph.listen(kind, topic)

    def last():
        return velocity_from(getattr(heard[-1], "twist", heard[-1])) if heard else (0, 0, 0, 0)

    graph.until(lambda: any(last()), "motion", meanwhile=lambda: send(wanted(0.8, 0.4, 0.2, 0.314)))
    assert last() == pytest.approx(expected)
    process.send_signal(signal.SIGINT)
    assert process.wait(30) == 0
    graph.until(lambda: not any(last()), "the last stop")


def test_an_old_command_and_a_disabled_guard_both_stop_it(graph):
    _, send = start_guard(graph)
    heard, reports = graph.listen(STAMPED_TWIST, "flight/cmd_vel"), graph.listen(DIAGNOSTICS, "/diagnostics")

    def speed():
        return heard[-1].twist.linear.x if heard else 0

    arrows = graph.listen(MARKER, "flight/cmd_arrow")
    graph.until(lambda: speed() and arrows and arrows[-1].points, "motion", meanwhile=lambda: send(wanted(1.0)))
    assert [(point.x, point.z) for point in arrows[-1].points] == [(5, 2), (6, 2)]
    graph.until(lambda: not speed(), "a stop", meanwhile=lambda: send(wanted(1.0, nanoseconds=10**9)))
    graph.until(lambda: any("from ROS time" in report.status[0].message for report in reports), "the reason")
    graph.until(speed, "motion", meanwhile=lambda: send(wanted(1.0)))
    assert not graph.set_parameter(GUARD, "follow_distance", 1.0).successful
    assert graph.call(SetBool, f"{GUARD}/enable", data=False).success
    graph.until(lambda: not speed(), "a stop", meanwhile=lambda: send(wanted(1.0)))
