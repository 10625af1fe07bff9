"""What changes when nodes share a process."""

import threading

import pytest
from scenes import Wall

from pursuit_nodes.interfaces import IMAGE
from pursuit_nodes.messages.gaze import BOX
from pursuit_nodes.recordings.typestore import build
from pursuit_nodes.stages import STAGES

pytest.importorskip("rclpy")

from pursuit_nodes.nodes import precedence
from pursuit_nodes.nodes.shared_process import Shortcut

TWIST, COMMANDS = "geometry_msgs/msg/TwistStamped", "std_msgs/msg/Float64MultiArray"
WALL = Wall()


def test_others_wait_while_a_frame_is_answered_but_not_for_ever(monkeypatch):
    monkeypatch.setattr(precedence, "LONGEST", 60)
    road = precedence.Precedence()
    with road.claimed():
        other = threading.Thread(target=road.give_way, daemon=True)
        other.start()
        other.join(0.2)
        assert other.is_alive()
    other.join(30)
    assert not other.is_alive()

    monkeypatch.setattr(precedence, "LONGEST", 0.01)
    with road.claimed():
        other = threading.Thread(target=road.give_way, daemon=True)
        other.start()
        other.join(30)
        assert not other.is_alive()


def test_each_message_is_heard_once_whichever_way_it_comes(graph):
    heard = []
    shortcut = Shortcut(graph.node, "twist", heard.append)
    graph.advertise(TWIST, "twist", 0)
    shortcut.from_middleware("from another process")
    for step in (shortcut.from_sender, shortcut.from_middleware):
        step("ours")
    graph.advertise(TWIST, "twist", 0)
    shortcut.from_middleware("a pilot's")
    for step in (shortcut.from_sender, shortcut.from_middleware):
        step("ours again")
    assert heard == ["from another process", "ours", "a pilot's", "ours again"]


def test_depth_outlives_a_disabled_encoder_and_others_twists_are_obeyed(graph):
    from std_srvs.srv import SetBool

    graph.start("pursuit", "run", mode="velocity")
    graph.ready(*STAGES)
    boxes, depths = graph.listen(BOX, "gaze/box"), graph.listen(IMAGE, "depth_relative/image")
    commands, frames = graph.listen(COMMANDS, "pan_tilt/commands"), iter(range(10_000))

    def film():
        graph.publish("image/compressed", WALL.compressed(next(frames)))

    graph.until(lambda: boxes and depths, "both pipelines", meanwhile=film, period=0.05)
    graph.call(SetBool, "motion_encoder/enable", data=False)
    depths.clear()
    graph.until(lambda: len(depths) > 3, "depth alone", meanwhile=film, period=0.05)

    twist = build(TWIST, twist={"angular": {"z": 1.0}})
    graph.until(lambda: commands and commands[-1].data[0] > 0, meanwhile=lambda: graph.publish("gaze/twist", twist))
