"""What the head is told when things fail, in real processes."""

import signal

import numpy as np
import pytest

pytest.importorskip("rclpy", reason="needs rclpy: install the `ros` extra, or source a ROS distribution")

import psutil
from robot import BY_RATE, WALL, Robot
from std_srvs.srv import SetBool, Trigger

from pursuit_nodes.geometry.frame_info import Header
from pursuit_nodes.interfaces import FLOAT_ARRAY, JOINT_STATE, REGION, STAMPED_TWIST
from pursuit_nodes.recordings.typestore import build, image_message
from pursuit_nodes.stages import COMMANDER, PIPELINES, STAGES


def black(image):
    return image_message(Header.of(image), np.zeros((240, 320, 3), np.uint8))


def start_pursuit(graph, **parameters):
    process = graph.start("pursuit", "run", "--only", "pursuit", **BY_RATE | parameters)
    graph.ready(*PIPELINES["pursuit"])
    return process


def test_each_failure_stops_the_head_in_time(graph):
    with Robot(graph) as robot:
        start_pursuit(graph)
        frozen = robot.messages(0)["image"]
        for fault in (lambda _: None, black, lambda _: frozen):
            robot.turn()
            robot.faults["image"] = fault
            graph.until(lambda: robot.twists[-1].twist.angular.z == 0, "a zero twist")
            robot.assert_stops()
            robot.faults.clear()

        for node in PIPELINES["pursuit"]:
            robot.turn()
            assert graph.call(SetBool, f"{node}/enable", data=False).success
            robot.assert_stops()
            assert node == COMMANDER or robot.twists[-1].twist.angular.z == 0
            graph.call(SetBool, f"{node}/enable", data=True)

        for release in (
            lambda: graph.call(Trigger, "gaze_generator/reset"),
            lambda: graph.publish("target", build(REGION)),
        ):
            robot.turn()
            release()
            graph.until(lambda: robot.states[-1].data == "idle", "the release")
            robot.assert_stops()


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_a_blind_camera_with_fresh_stamps_stops_the_head(graph, preset):
    with Robot(graph) as robot:
        start_pursuit(graph, preset=preset)
        robot.turn()
        robot.allow(np.inf)
        robot.faults["image"] = lambda image: image_message(Header.of(image), WALL.frame(0))
        robot.says("the picture does not move")
        graph.until(lambda: not robot.turning, "a stop")
        robot.faults.clear()
        graph.until(lambda: robot.turning, "motion")

        if preset == "paper":  # which never says that it has lost its target
            robot.turn()
            robot.faults["image"] = black
            robot.says("no confidence")
            assert robot.states[-1].data == "pursuing"
            robot.assert_stops()


def test_joint_states_that_stick_fall_silent_or_disagree_stop_the_head_and_are_named(graph):
    with Robot(graph) as robot:
        start_pursuit(graph)
        robot.turn()
        stuck = robot.messages(0)["joint_states"]
        robot.faults["joint_states"] = lambda _: stuck
        robot.assert_stops(1.0)
        robot.says("shows no motion of pan")

        robot.faults.clear()
        robot.turn()
        robot.faults["joint_states"] = lambda _: None
        robot.assert_stops(0.5)
        robot.says("/joint_states is silent")

        robot.faults.clear()
        robot.turn()
        graph.advertise(JOINT_STATE, "joint_states")
        robot.faults["joint_states"] = lambda state: (
            graph.publish("joint_states", WALL.joints(0, robot.pan + 1)) or state
        )
        robot.assert_stops(0.5)
        robot.says("agree on pan: /probe, /probe")


@pytest.mark.parametrize("death", [signal.SIGKILL, signal.SIGSEGV])
@pytest.mark.parametrize("launched", [False, True])
def test_the_watchdog_outlives_perception(graph, death, launched):
    """By `pursuit run`, and with the two commands of the launch files."""
    with Robot(graph) as robot:
        perception = graph.start("pursuit", "run", *["--no-commander"] * launched, **BY_RATE)
        if launched:
            graph.start(COMMANDER, **BY_RATE)
        graph.ready(*STAGES)
        children = psutil.Process(perception.pid).children()
        for number in (signal.SIGSTOP, death) if death == signal.SIGKILL else (death,):
            perception.send_signal(signal.SIGCONT)
            robot.turn()
            perception.send_signal(number)
            robot.assert_stops()
        assert not psutil.wait_procs(children, 30)[1]


def test_pursuit_run_ends_if_its_commander_does(graph):
    process = start_pursuit(graph)
    psutil.Process(process.pid).children()[0].kill()
    assert process.wait(30) == 1


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_with_a_stop_and_no_traceback(graph, number):
    with Robot(graph) as robot:
        process = graph.start("pursuit", "run", **BY_RATE)
        graph.ready(*STAGES)
        robot.turn()
        process.send_signal(number)
        assert process.wait(30) == 0
        robot.assert_stops(0)
    assert robot.twists[-1].twist.angular.z == 0
    assert "Traceback" not in graph.log(process)


def test_the_follower_takes_its_limits_from_the_commander_as_they_change(graph):
    def fastest():
        return max((abs(twist.twist.angular.z) for twist in robot.twists[-3:]), default=0)

    with Robot(graph) as robot:
        start_pursuit(graph, max_speed=0.1, head_gain=[2.0, 1.0], starts_at_home=True)
        robot.turn()
        robot.allow(np.inf)
        graph.until(lambda: fastest() == pytest.approx(0.2), "the limit")
        assert graph.set_parameter(COMMANDER, "max_speed", 0.05).successful
        graph.until(lambda: fastest() == pytest.approx(0.1) and robot.commands[-1].data[0] == -0.05, "the new limit")


@pytest.mark.parametrize("mode", ["position", "velocity"])
def test_nothing_moves_before_the_heads_position_is_known(graph, mode):
    robot = Robot(graph, by_rate=mode == "velocity")
    robot.pan, robot.faults["joint_states"] = 0.5, lambda _: None
    with robot:
        graph.start("pursuit", "run", "--only", "pursuit", target=list(WALL.box), mode=mode)
        graph.ready(*PIPELINES["pursuit"])
        graph.until(lambda: sum(bool(twist.twist.angular.z) for twist in robot.twists) > 10, "twists")
        robot.says("position is unknown: /joint_states")
        assert not any(any(command.data) for command in robot.commands)
        robot.faults.clear()
        graph.until(lambda: robot.pan < 0.4, "motion")
    assert mode == "velocity" or robot.commands[0].data[0] == pytest.approx(0.5, abs=0.05)


def test_a_frame_that_was_held_up_does_not_restart_the_head(graph):
    with Robot(graph) as robot:
        process = start_pursuit(graph)
        robot.turn()
        robot.fly(10)
        process.send_signal(signal.SIGSTOP)
        robot.fly(3)
        last = robot.index
        robot.faults["image"] = lambda image: image if Header.of(image).seconds <= WALL.header(last).seconds else None
        robot.assert_stops()
        robot.twists.clear()
        process.send_signal(signal.SIGCONT)
        newest = graph.until(lambda: [t for t in robot.twists if Header.of(t).seconds == WALL.header(last).seconds])
        assert not any(twist.twist.angular.z for twist in newest)
        robot.allow(0)
        robot.assert_stops()


def test_a_played_recording_never_speaks_for_a_real_head(graph, tmp_path):
    graph.advertise(WALL.joints(0).__msgtype__, "joint_states", 0)
    heard, images = (
        graph.listen(m.__msgtype__, t, False) for t, m in (("joint_states", WALL.joints(0)), ("image", WALL.image(0)))
    )
    bags = [WALL.write_bag(tmp_path / "with", 4, image=WALL.image, joint_states=WALL.joints)]
    bags += [WALL.write_bag(tmp_path / "without", 4, image=WALL.image)]
    for player in [graph.start("pursuit", "play", bag) for bag in bags]:
        assert player.wait(60) == 0
    assert images
    assert not heard


def test_limits_under_a_bare_node_name_hold_in_a_namespace(graph, tmp_path):
    (tmp_path / "head.yaml").write_text("pan_tilt_commander:\n  ros__parameters:\n    max_speed: 0.1\n")
    graph.start("pan_tilt_commander", ros=["-r", "__ns:=/arm", "--params-file", tmp_path / "head.yaml"], **BY_RATE)
    commands = graph.listen(FLOAT_ARRAY, "/arm/pan_tilt/commands")
    twist = build(STAMPED_TWIST, twist={"angular": {"z": 1.0}})
    graph.until(
        lambda: sum(any(command.data) for command in commands) > 20,
        meanwhile=lambda: graph.publish("/arm/gaze/twist", twist),
    )
    assert max(command.data[0] for command in commands) == pytest.approx(0.1)
