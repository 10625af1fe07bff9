"""`pursuit babble` over real DDS, on a head that hangs upside down."""

import signal
import time

import numpy as np
import pytest
from pursuit_scenes import backdrop
from rigs.panorama import Panorama
from scenes import info_message

from pursuit_nodes import Camera
from pursuit_nodes.geometry.frame_info import Header
from pursuit_nodes.interfaces import CAMERA_INFO, IMAGE, JOINT_STATE
from pursuit_nodes.parameters import read_parameter_file, values_for
from pursuit_nodes.recordings.typestore import build, image_message
from pursuit_nodes.sim.head import SimulatedHead, head_rotation
from pursuit_nodes.tracking.rbms import load_rbms

CAMERA = Camera.from_field_of_view(160, 120, 60)
COMMANDS = "std_msgs/msg/Float64MultiArray"
SCALES = np.array([-1.0, -0.6])


class Robot:
    """Publishes a camera and its joints on each `tick`, and keeps the commands that it hears."""

    def __init__(self, graph, mode="position"):
        self.graph, self.head, self.filming = graph, SimulatedHead(delay=0.135), True
        self.scene = Panorama(backdrop()[::2, ::2].copy(), CAMERA)
        self.obey = getattr(self.head, f"command_{mode}")
        self.commands, self._obeyed = graph.listen(COMMANDS, "pan_tilt/commands", matched=False), 0
        for kind, topic in ((IMAGE, "image"), (CAMERA_INFO, "camera_info"), (JOINT_STATE, "joint_states")):
            graph.advertise(kind, topic, subscribers=0)

    def tick(self):
        for index in range(self._obeyed, len(self.commands)):
            self.obey(self.commands.times[index], *SCALES * self.commands[index].data)
            self._obeyed = index + 1
        header, angles = Header(time.time_ns(), "camera"), self.head.angles(time.monotonic())
        self.graph.publish(
            "joint_states", build(JOINT_STATE, header=header, name=["pan", "tilt"], position=angles / SCALES)
        )
        self.graph.publish("camera_info", info_message(header, CAMERA))
        if self.filming:
            self.graph.publish("image", image_message(header, self.scene.view(head_rotation(*angles))))

    def until(self, condition):
        self.graph.until(condition, seconds=120, meanwhile=self.tick, period=0.04)


def test_it_writes_weights_and_adds_to_the_users_head_file(graph, tmp_path):
    head, out = tmp_path / "mine.yaml", tmp_path / "out"
    head.write_text(
        "pan_tilt_commander: {ros__parameters: {pan_limits: [-1, 0.012], invert_tilt: true}}\n"
        "gaze_generator: {ros__parameters: {delay: 0.4, predict: false}}\n"
    )
    robot = Robot(graph)
    process = graph.start("pursuit", "babble", "--head", head, "--out", out, "--seconds", 20, max_speed=1.5)
    robot.until(lambda: process.poll() is not None)
    assert process.returncode == 0
    sent = np.array([command.data for command in robot.commands])
    assert sent[:, 0].max() <= 0.012
    assert 0.015 < np.abs(sent).max() < 0.1

    sections = read_parameter_file(out / "head.yaml")
    commander, generator = (values_for(node, sections) for node in ("pan_tilt_commander", "gaze_generator"))
    assert (commander["invert_pan"], commander["invert_tilt"]) == (True, True)
    assert commander["head_gain"] == pytest.approx(-SCALES, rel=0.1)
    assert (commander["pan_limits"], commander["max_speed"], generator["predict"]) == ([-1, 0.012], 1.5, False)
    assert 0.12 < generator["delay"] < 0.3
    (encoder, gaze), (shipped_encoder, shipped_gaze) = load_rbms(str(out)), load_rbms()
    np.testing.assert_array_equal(encoder.hidden_weights, shipped_encoder.hidden_weights)
    assert not np.allclose(gaze.rbm.weights, shipped_gaze.rbm.weights)

    graph.start("pursuit", "run", "--only", "pursuit", ros=["--params-file", out / "head.yaml"], weights=out)
    graph.ready("gaze_generator", "pan_tilt_commander")
    again = graph.start("pursuit", "babble", "--out", out)
    assert again.wait(60) == 1
    assert "add --overwrite" in graph.log(again)


@pytest.mark.parametrize(
    ("event", "code", "words"), [("interrupt", 130, ""), ("blind", 1, "no images"), ("rival", 1, "another node")]
)
def test_it_stops_the_head_and_writes_nothing(graph, tmp_path, event, code, words):
    robot = Robot(graph, "velocity")
    process = graph.start("pursuit", "babble", "--out", tmp_path / "out", mode="velocity")
    robot.until(lambda: robot.commands and max(map(abs, robot.commands[-1].data)) > 0.005)
    if event == "interrupt":
        process.send_signal(signal.SIGINT)
    elif event == "blind":
        robot.filming = False
    else:
        graph.advertise("geometry_msgs/msg/TwistStamped", "gaze/twist", subscribers=0)
    robot.until(lambda: process.poll() is not None)
    assert process.returncode == code
    assert words in graph.log(process)
    assert "Traceback" not in graph.log(process)
    assert not any(robot.commands[-1].data)
    assert not (tmp_path / "out").exists()
    assert np.abs(robot.head.angles(time.monotonic())).max() < 0.05


def test_it_sends_nothing_beside_a_running_gaze_generator(graph, tmp_path):
    robot = Robot(graph, "velocity")
    graph.start("gaze_generator", preset="paper")
    graph.ready("gaze_generator")
    process = graph.start("pursuit", "babble", "--out", tmp_path / "out", mode="velocity")
    robot.until(lambda: process.poll() is not None)
    assert process.returncode == 1
    assert "stop gaze_generator" in graph.log(process)
    assert not robot.commands
