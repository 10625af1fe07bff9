"""Each head preset on the real commander, over DDS."""

import signal
import time

import numpy as np
import pytest

pytest.importorskip("rclpy", reason="needs rclpy: install the `ros` extra, or source a ROS distribution")

from head_presets import PRESETS, preset_head
from std_srvs.srv import SetBool

from pursuit_nodes.control.gimbal import COMMAND, MANAGER_STATUS, STATUS
from pursuit_nodes.geometry.poses import pan_tilt, to_quaternion
from pursuit_nodes.interfaces import DIAGNOSTICS, JOINT_STATE
from pursuit_nodes.messages.gaze import STATE
from pursuit_nodes.nodes.conversions import installed, ros_type
from pursuit_nodes.recordings.typestore import build

NODE = "pan_tilt_commander"
LEFT, UP = 0.5, 0.25  # rad/s
START = (0.1, 0.3)
# How each driver reads its message: pan and tilt, counted to the left and upward.
READINGS = {
    "forward_position": lambda m: (m.data[0] - START[0], START[1] - m.data[1]),
    "forward_velocity": lambda m: (m.data[0], -m.data[1]),
    "joint_trajectory": lambda m: (m.points[0].positions[0] - START[0], START[1] - m.points[0].positions[1]),
    "joint_state": lambda m: (m.position[0] - START[0], START[1] - m.position[1]),
    "twist": lambda m: (m.angular.z, -m.angular.y),
    "interbotix": lambda m: (m.cmd[0] - START[0], START[1] - m.cmd[1]),
    "axis": lambda m: (-m.pan, m.tilt),
    "mavros_gimbal": lambda m: (-m.angular_velocity_z, m.angular_velocity_y),
    "yaw_follow": lambda m: (m.twist.angular.z, m.twist.angular.y),
    "tello": lambda m: (m.angular.z * 3.14, m.angular.y),
}


class Rig:
    """The commander with a preset, and both of its neighbours' topics."""

    def __init__(self, graph, name):
        self.graph, self.head = graph, preset_head(name)
        if not installed(self.head.driver.kind):
            pytest.skip(f"needs {self.head.driver.kind}")
        self.process = graph.start(NODE, ros=["--params-file", PRESETS[name]])
        graph.ready(NODE)
        self.commands = graph.listen(self.head.driver.kind, self.head.link.command_topic)
        self.measured = graph.listen(JOINT_STATE, "pan_tilt/measured")
        self.angles = None
        if self.head.driver.kind == COMMAND:
            self.attitudes = graph.advertise(STATUS, "mavros/gimbal_control/device/attitude_status")
        graph.discovered(NODE)

    def report(self, angles):
        self.angles = angles
        if self.head.driver.kind == COMMAND:
            status = ros_type(STATUS)(flags=12)
            status.q.x, status.q.y, status.q.z, status.q.w = map(float, to_quaternion(pan_tilt(*angles)))
            self.attitudes.publish(status)
        else:
            self.graph.publish("joint_states", build(JOINT_STATE, name=self.head.joints.names, position=angles))

    def stand_at(self, angles):
        def is_known():
            return self.measured and np.allclose(np.abs(self.measured[-1].position), np.abs(angles))

        self.graph.until(is_known, "the head's position", meanwhile=lambda: self.report(angles), period=0.02)

    def gaze(self, state="pursuing", left=LEFT, up=UP):
        if self.angles:
            self.report(self.angles)
        self.graph.publish("gaze/state", build(STATE, data=state))
        twist = {"angular": {"y": -up, "z": left}}
        self.graph.publish("gaze/twist", build("geometry_msgs/msg/TwistStamped", twist=twist))

    def gaze_until(self, condition, what, *gaze):
        self.graph.until(condition, what, meanwhile=lambda: self.gaze(*gaze), period=0.03)

    def is_quiet(self):
        return time.monotonic() - self.commands.times[-1] > 0.5


@pytest.mark.parametrize("name", PRESETS)
def test_a_gaze_left_and_up_reaches_the_driver_and_a_signal_stops_it(graph, name):
    rig, read = Rig(graph, name), READINGS[name]
    if not rig.head.joints.starts_at_home:
        rig.stand_at(START)
    enough = 0.1 if rig.head.by_position else 0.98 * LEFT
    rig.gaze_until(lambda: rig.commands and read(rig.commands[-1])[0] > enough, "a turn to the left")
    rig.process.send_signal(signal.SIGTERM)
    assert rig.process.wait(30) == 0
    left, up = max(map(read, rig.commands))
    assert up / left == pytest.approx(UP / LEFT if rig.head.driver.tilts else 0, abs=0.1)
    if not rig.head.by_position:
        assert left == pytest.approx(LEFT, abs=0.015)
        graph.until(lambda: read(rig.commands[-1]) == (0, 0), "the stop")


@pytest.mark.parametrize("name", ["interbotix", "axis", "mavros_gimbal"])
def test_a_missing_message_package_is_named_in_one_line(graph, name):
    kind = preset_head(name).driver.kind
    if installed(kind):
        pytest.skip(f"{kind} is installed")
    process = graph.start(NODE, ros=["--params-file", PRESETS[name]])
    assert process.wait(60) != 0
    (line,) = graph.log(process).splitlines()
    assert line.endswith(f"the package {kind.split('/')[0]}")


def test_a_drone_is_left_to_its_pilot_without_a_target(graph):
    rig = Rig(graph, "yaw_follow")
    diagnostics = graph.listen(DIAGNOSTICS, "/diagnostics")
    rig.gaze_until(lambda: len(diagnostics) > 1, "a second of idling", "idle", 0.0, 0.0)
    assert not rig.commands
    rig.gaze_until(lambda: rig.commands and rig.commands[-1].twist.angular.z > 0, "a turn")
    rig.gaze_until(rig.is_quiet, "the commands to end", "lost", 0.0, 0.0)
    count = len(rig.commands)
    rig.process.send_signal(signal.SIGINT)
    assert rig.process.wait(30) == 0
    assert len(rig.commands) == count
    assert rig.commands[-1].twist.angular.z == 0
    assert all(m.twist.linear == type(m.twist.linear)() for m in rig.commands)


def test_a_head_that_was_moved_while_disabled_does_not_jump_back(graph):
    rig = Rig(graph, "forward_position")
    rig.stand_at(START)
    rig.gaze_until(lambda: rig.commands, "a command")
    graph.call(SetBool, f"{NODE}/enable", data=False)
    diagnostics = graph.listen(DIAGNOSTICS, "/diagnostics")
    graph.until(lambda: len(diagnostics) > 3, "the commander to fall asleep")
    rig.stand_at((-1.0, 0.5))
    rig.commands.clear()
    graph.call(SetBool, f"{NODE}/enable", data=True)
    rig.gaze_until(lambda: rig.commands, "a command")
    assert list(rig.commands[0].data) == pytest.approx((-1.0, 0.5), abs=0.05)


def test_other_joint_names_are_reported_and_nothing_is_commanded(graph):
    rig = Rig(graph, "forward_position")

    def feed():
        graph.publish("joint_states", build(JOINT_STATE, name=["ptu_pan", "ptu_tilt"], position=START))
        rig.gaze()

    graph.until(lambda: "ptu_pan" in graph.log(rig.process), "the names in the log", meanwhile=feed, period=0.03)
    assert not rig.commands


def test_a_gimbal_that_the_pilot_takes_is_left_to_the_pilot_until_it_is_claimed_again(graph):
    rig, diagnostics = Rig(graph, "mavros_gimbal"), graph.listen(DIAGNOSTICS, "/diagnostics")
    manager = graph.advertise(MANAGER_STATUS, "mavros/gimbal_control/manager/status")
    rig.stand_at((0.6, 0.0))
    assert list(rig.measured[-1].position) == pytest.approx((-0.6, 0))
    rig.gaze_until(lambda: rig.commands and rig.commands[-1].angular_velocity_z, "a turn")
    manager.publish(ros_type(MANAGER_STATUS)(sysid_primary=1, compid_primary=1))
    rig.gaze_until(lambda: any("the pilot" in each.status[0].message for each in diagnostics), "the reason")
    rig.gaze_until(rig.is_quiet, "the commands to end")
    assert rig.commands[-1].angular_velocity_z == 0
    rig.stand_at((0.2, 0.0))
    manager.publish(ros_type(MANAGER_STATUS)(sysid_primary=1, compid_primary=191))
    rig.gaze_until(lambda: rig.commands[-1].angular_velocity_z, "a turn")


def test_a_gimbal_whose_yaw_seems_to_count_from_north_says_why_it_does_not_move(graph):
    rig, diagnostics = Rig(graph, "mavros_gimbal"), graph.listen(DIAGNOSTICS, "/diagnostics")
    servo = ros_type(STATUS)(flags=2 + 4 + 8 + 16)
    rig.report = lambda _: rig.attitudes.publish(servo)
    rig.angles = START
    rig.gaze_until(lambda: any("gimbal_yaw_from_nose" in each.status[0].message for each in diagnostics), "the reason")
    assert not any(command.angular_velocity_z for command in rig.commands)
