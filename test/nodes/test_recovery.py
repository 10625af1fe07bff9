"""The nodes go on after restarts, bad input and overload, in real processes."""

import itertools
import signal
import sys
import time

import numpy as np
import pytest
from scenes import pixels

pytest.importorskip("rclpy", reason="needs rclpy: install the `ros` extra, or source a ROS distribution")

from robot import BY_RATE, WALL, Robot
from std_srvs.srv import SetBool

from pursuit_nodes.geometry.frame_info import Header
from pursuit_nodes.interfaces import FLOAT_ARRAY, IMAGE, STAMPED_TWIST
from pursuit_nodes.messages.gaze import BOX
from pursuit_nodes.recordings.typestore import build, image_message
from pursuit_nodes.stages import COMMANDER, PIPELINES, STAGES


def test_each_pursuit_process_is_killed_and_restarted(graph):
    with Robot(graph) as robot:
        processes = {name: graph.start(name, **BY_RATE) for name in PIPELINES["pursuit"]}
        graph.ready(*processes)
        for name, process in processes.items():
            robot.turn()
            process.kill()
            if name != COMMANDER:  # killed, it can say nothing: hence positions by default
                robot.assert_stops()
            graph.start(name, **BY_RATE)
        robot.fly(3)
        robot.turn()


def assert_depth_recovers(graph, depths):
    def right():
        return len(depths) > 8 and np.nanmedian(pixels(depths[-1])) == pytest.approx(WALL.distance, rel=0.1)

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
    robot = Robot(graph, moving=True, by_rate=None)
    process = graph.start("pursuit", "run", target=list(WALL.box), pan_limits=[-1, 1])
    graph.ready(*STAGES)
    commands, twists = robot.commands, robot.twists
    depths, boxes = graph.listen(IMAGE, "depth/image"), graph.listen(BOX, "gaze/box")
    with robot:
        for topic in ("odom", "joint_states", "camera_info", "image"):
            backward = itertools.count(1_600_000_000, -1)
            for fault in (
                lambda _: None,
                delayed(3),
                spiked(topic),
                restamped(itertools.repeat(0)),
                restamped(backward),
            ):
                robot.select()
                robot.faults[topic] = fault
                robot.fly(6)
                robot.faults.clear()
                robot.fly(2)
            assert_depth_recovers(graph, depths)
        boxes.clear()
        graph.until(lambda: boxes and boxes[-1].polygon.points, "pursuit", meanwhile=robot.select, period=0.2)
    assert np.abs([command.data for command in commands]).max() <= 1
    assert np.abs([[twist.twist.angular.y, twist.twist.angular.z] for twist in twists]).max() <= 2
    assert "Traceback" not in graph.log(process)


def test_under_overload_the_newest_frame_wins(graph):
    process = graph.start("pursuit", "run")
    graph.ready(*STAGES)
    answers = graph.listen(BOX, "gaze/box"), graph.listen(IMAGE, "depth_relative/image")
    graph.advertise(IMAGE, "image")
    graph.discovered(*STAGES)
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
        "import time; from pursuit_nodes.cli.main import main; from pursuit_nodes.depth.pipeline import EnergyStage;"
        "EnergyStage.update = lambda *_: print('hung', flush=True) or time.sleep(999); main(['run'])"
    )
    process = graph.run([sys.executable, "-c", code])
    graph.ready(*STAGES)
    twists = graph.listen(STAMPED_TWIST, "gaze/twist")
    with Robot(graph, moving=True):
        graph.until(lambda: "hung" in graph.log(process))
        twists.clear()
        graph.until(lambda: len(twists) > 20, "twists")
    process.kill()


def test_depth_outlives_a_disabled_encoder_and_others_twists_are_obeyed(graph):
    graph.start("pursuit", "run", **BY_RATE)
    graph.ready(*STAGES)
    boxes, depths = graph.listen(BOX, "gaze/box"), graph.listen(IMAGE, "depth_relative/image")
    commands, frames = graph.listen(FLOAT_ARRAY, "pan_tilt/commands"), itertools.count()

    def film():
        graph.publish("image/compressed", WALL.compressed(next(frames)))

    graph.until(lambda: boxes and depths, "both pipelines", meanwhile=film, period=0.05)
    graph.call(SetBool, "motion_encoder/enable", data=False)
    depths.clear()
    graph.until(lambda: len(depths) > 3, "depth alone", meanwhile=film, period=0.05)

    twist = build(STAMPED_TWIST, twist={"angular": {"z": 1.0}})
    graph.until(lambda: commands and commands[-1].data[0] > 0, meanwhile=lambda: graph.publish("gaze/twist", twist))
