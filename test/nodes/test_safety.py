"""What the head is told when things fail. Deadlines in milliseconds are the benchmarks' to show."""

import itertools
import signal
import sys
import threading
import time

import numpy as np
import pytest
from scenes import Wall, odometry_message, pixels

from pursuit_nodes.geometry.frame_info import Header
from pursuit_nodes.interfaces import DIAGNOSTICS, IMAGE
from pursuit_nodes.messages.gaze import BOX, STATE
from pursuit_nodes.recordings.typestore import build, image_message, serialise
from pursuit_nodes.stages import PIPELINES, STAGES

SetBool = pytest.importorskip("std_srvs.srv").SetBool
Trigger = pytest.importorskip("std_srvs.srv").Trigger

TWIST, COMMANDS = "geometry_msgs/msg/TwistStamped", "std_msgs/msg/Float64MultiArray"
REGION = "sensor_msgs/msg/RegionOfInterest"
WALL = Wall()


class Robot:
    """Publishes a camera, odometry and a head that does not move, until the test ends. `faults` spoil them."""

    def __init__(self, graph, moving):
        self.index, self.faults, self.pan, self._moving = 0, {}, 0.0, moving
        self._graph, self._done = graph, threading.Event()
        self._publishers = {t: graph.advertise(m.__msgtype__, t, 0) for t, m in self.messages(0).items()}
        self._thread = threading.Thread(target=self._run)

    def messages(self, index):
        place, header = index * self._moving, WALL.header(index)
        return {
            "camera_info": WALL.info(index),
            "odom": odometry_message(header, "base_link", WALL.body_pose(place)),
            "joint_states": WALL.joints(index, self.pan),
            "image": image_message(header, WALL.frame(place)),
        }

    def _run(self):
        while not self._done.wait(0.05):
            self.index += 1
            for topic, message in self.messages(self.index).items():
                if (spoilt := self.faults.get(topic, lambda same: same)(message)) is not None:
                    self._publishers[topic].publish(serialise(spoilt))

    def fly(self, frames):
        end = self.index + frames
        self._graph.until(lambda: self.index >= end)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._done.set()
        self._thread.join()


def select(graph):
    graph.publish(
        "target", build(REGION, **dict(zip(["x_offset", "y_offset", "width", "height"], WALL.box, strict=True)))
    )


def turning(commands):
    return bool(commands) and any(commands[-1].data)


def assert_stops(graph, commands):
    graph.until(lambda: not turning(commands), "a stop")
    graph.settle(0.4)
    assert not turning(commands)


def turn(graph, commands):
    commands.clear()
    graph.until(lambda: turning(commands), "motion", meanwhile=lambda: select(graph), period=0.2)


def test_each_failure_stops_the_head(graph):
    graph.start("pursuit", "run", "--only", "pursuit", mode="velocity")
    graph.ready(*PIPELINES["pursuit"])
    commands, twists = graph.listen(COMMANDS, "pan_tilt/commands"), graph.listen(TWIST, "gaze/twist")
    states = graph.listen(STATE, "gaze/state")
    with Robot(graph, moving=False) as robot:
        turn(graph, commands)
        robot.faults["image"] = lambda _: None
        assert_stops(graph, commands)
        assert twists[-1].twist.angular.z == 0

        robot.faults.clear()
        turn(graph, commands)
        robot.faults["image"] = lambda image: image_message(Header.of(image), np.zeros((240, 320, 3), np.uint8))
        graph.until(lambda: states[-1].data in ("searching", "lost"), "the loss to be admitted")
        assert_stops(graph, commands)
        assert twists[-1].twist.angular.z == 0

        robot.faults.clear()
        turn(graph, commands)
        frozen = robot.messages(robot.index)["image"]
        robot.faults["image"] = lambda _: frozen
        assert_stops(graph, commands)

        robot.faults.clear()
        for node in PIPELINES["pursuit"]:
            turn(graph, commands)
            assert graph.call(SetBool, f"{node}/enable", data=False).success
            assert_stops(graph, commands)
            assert node == "pan_tilt_commander" or twists[-1].twist.angular.z == 0
            graph.call(SetBool, f"{node}/enable", data=True)

        for release in (
            lambda: graph.call(Trigger, "gaze_generator/reset"),
            lambda: graph.publish("target", build(REGION)),
        ):
            turn(graph, commands)
            release()
            assert_stops(graph, commands)
            assert states[-1].data == "idle"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_with_a_stop_and_no_traceback(graph, number):
    process = graph.start("pursuit", "run", mode="velocity")
    graph.ready(*STAGES)
    commands, twists = graph.listen(COMMANDS, "pan_tilt/commands"), graph.listen(TWIST, "gaze/twist")
    with Robot(graph, moving=False):
        turn(graph, commands)
        process.send_signal(number)
        assert process.wait(30) == 0
    assert_stops(graph, commands)
    assert twists[-1].twist.angular.z == 0
    assert "Traceback" not in graph.log(process)


def test_no_position_is_commanded_before_the_heads_own_is_known(graph):
    graph.start("pursuit", "run", "--only", "pursuit", target=list(WALL.box))
    graph.ready(*PIPELINES["pursuit"])
    commands, twists = graph.listen(COMMANDS, "pan_tilt/commands"), graph.listen(TWIST, "gaze/twist")
    reports = graph.listen(DIAGNOSTICS, "/diagnostics")
    robot = Robot(graph, moving=False)
    robot.pan, robot.faults["joint_states"] = 0.5, lambda _: None
    with robot:
        graph.until(lambda: sum(bool(twist.twist.angular.z) for twist in twists) > 10, "twists")
        graph.until(lambda: any("joint_states" in report.status[0].message for report in reports), "the reason")
        assert not commands
        robot.faults.clear()
        graph.until(lambda: commands)
    assert commands[0].data[0] == pytest.approx(0.5, abs=0.05)


def test_each_pursuit_process_is_killed_and_restarted(graph):
    processes = {name: graph.start(name, mode="velocity") for name in PIPELINES["pursuit"]}
    graph.ready(*processes)
    commands = graph.listen(COMMANDS, "pan_tilt/commands")
    with Robot(graph, moving=False):
        for name, process in processes.items():
            turn(graph, commands)
            process.kill()
            if name != "pan_tilt_commander":  # killed, it can say nothing: hence positions by default
                assert_stops(graph, commands)
            graph.settle(0.3)
            graph.start(name, mode="velocity")
        turn(graph, commands)


def test_a_frame_that_was_held_up_does_not_restart_the_head(graph):
    process = graph.start("pursuit", "run", "--only", "pursuit", mode="velocity")
    graph.ready(*PIPELINES["pursuit"])
    commands, twists = graph.listen(COMMANDS, "pan_tilt/commands"), graph.listen(TWIST, "gaze/twist")
    with Robot(graph, moving=False) as robot:
        turn(graph, commands)
        robot.fly(10)
        process.send_signal(signal.SIGSTOP)
        robot.fly(3)
    graph.settle(0.6)
    twists.clear()
    process.send_signal(signal.SIGCONT)
    graph.until(lambda: any(Header.of(twist).seconds == WALL.header(robot.index).seconds for twist in twists))
    assert not [t for t in twists if t.twist.angular.z and Header.of(t).seconds == WALL.header(robot.index).seconds]
    assert_stops(graph, commands)


def assert_depth_recovers(graph, depths):
    def right():
        return len(depths) > 3 and np.nanmedian(pixels(depths[-1])) == pytest.approx(WALL.distance, rel=0.1)

    graph.settle(0.3)
    depths.clear()
    graph.until(right, "true depth", seconds=90)


@pytest.mark.filterwarnings("ignore:All-NaN")
def test_each_depth_process_is_killed_and_restarted(graph):
    processes = {name: graph.start(name) for name in PIPELINES["depth"]}
    graph.ready(*processes)
    depths = graph.listen(IMAGE, "depth/image")
    with Robot(graph, moving=True):
        for name, process in processes.items():
            assert_depth_recovers(graph, depths)
            process.kill()
            graph.start(name)
        assert_depth_recovers(graph, depths)


def delayed(frames):
    held = []
    return lambda message: held.append(message) or (held.pop(0) if len(held) > frames else None)


def restamped(stamps):
    def spoil(message):
        message.header.stamp.sec, message.header.stamp.nanosec = next(stamps), 0
        return message

    return spoil


def spiked(topic):
    values = itertools.cycle([np.nan, 1e30, -np.inf, 300.0])

    def spoil(message):
        value = next(values)
        if topic == "odom":
            message.pose.pose.position.x = value
        elif topic == "joint_states":
            message.position[0] = value
        elif topic == "camera_info":
            message.k[0] = value
        elif np.isnan(value):
            message.data = message.data[:99]
        elif value < 0:
            message.encoding = "rubbish"
        else:
            return image_message(Header.of(message), WALL.frame(0)[:: 2 if value > 1e3 else 120, ::2, 0])
        return message

    return spoil


@pytest.mark.filterwarnings("ignore:All-NaN")
def test_every_input_is_dropped_delayed_spiked_and_misstamped(graph):
    process = graph.start("pursuit", "run", target=list(WALL.box), pan_limits=[-1, 1])
    graph.ready(*STAGES)
    commands, twists = graph.listen(COMMANDS, "pan_tilt/commands"), graph.listen(TWIST, "gaze/twist")
    depths, boxes = graph.listen(IMAGE, "depth/image"), graph.listen(BOX, "gaze/box")
    with Robot(graph, moving=True) as robot:
        for topic in ("odom", "joint_states", "camera_info", "image"):
            backward = itertools.count(1_600_000_000, -1)
            for fault in (
                lambda _: None,
                delayed(3),
                spiked(topic),
                restamped(itertools.repeat(0)),
                restamped(backward),
            ):
                select(graph)
                robot.faults[topic] = fault
                robot.fly(6)
                robot.faults.clear()
                robot.fly(2)
            assert_depth_recovers(graph, depths)
        boxes.clear()
        graph.until(lambda: boxes and boxes[-1].polygon.points, "pursuit", meanwhile=lambda: select(graph), period=0.2)
    assert np.abs([command.data for command in commands]).max() <= 1
    assert np.abs([[twist.twist.angular.y, twist.twist.angular.z] for twist in twists]).max() <= 2
    assert "Traceback" not in graph.log(process)


def test_under_overload_the_newest_frame_wins(graph):
    process = graph.start("pursuit", "run")
    graph.ready(*STAGES)
    answers = graph.listen(BOX, "gaze/box"), graph.listen(IMAGE, "depth_relative/image")
    graph.advertise(IMAGE, "image")
    graph.settle()
    process.send_signal(signal.SIGSTOP)
    for index in range(30):
        graph.publish("image", WALL.image(index))
        time.sleep(0.002)
    process.send_signal(signal.SIGCONT)
    for heard in answers:
        graph.until(lambda heard=heard: heard and Header.of(heard[-1]) == WALL.header(29), "the newest frame")
        assert len(heard) < 15


def test_depth_that_hangs_does_not_delay_pursuit(graph):
    code = (
        "import time; from pursuit_nodes.cli.main import main; from pursuit_nodes.messages.energy import EnergyStep;"
        "EnergyStep.update = lambda *_: print('hung', flush=True) or time.sleep(999); main(['run'])"
    )
    process = graph.run([sys.executable, "-c", code])
    graph.ready(*STAGES)
    twists = graph.listen(TWIST, "gaze/twist")
    with Robot(graph, moving=True):
        graph.until(lambda: "hung" in graph.log(process))
        twists.clear()
        graph.until(lambda: len(twists) > 20, "twists")
    process.kill()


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
    graph.start(
        "pan_tilt_commander", ros=["-r", "__ns:=/arm", "--params-file", tmp_path / "head.yaml"], mode="velocity"
    )
    commands = graph.listen(COMMANDS, "/arm/pan_tilt/commands")
    twist = build(TWIST, twist={"angular": {"z": 1.0}})
    graph.until(lambda: len(commands) > 20, meanwhile=lambda: graph.publish("/arm/gaze/twist", twist))
    assert max(command.data[0] for command in commands) == pytest.approx(0.1)
