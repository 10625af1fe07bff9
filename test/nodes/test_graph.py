"""The whole graph: as six processes and as one, fed by hand and by `pursuit play`."""

import itertools
from dataclasses import is_dataclass

import numpy as np
import pytest
from scenes import Wall, pixels, read_bag

from pursuit_nodes import DepthEstimator, Tracker
from pursuit_nodes.cli.main import main
from pursuit_nodes.geometry.frame_info import Header
from pursuit_nodes.interfaces import IMAGE
from pursuit_nodes.messages.gaze import BOX, box_from
from pursuit_nodes.recordings.calibration import write_calibration
from pursuit_nodes.recordings.typestore import TYPES
from pursuit_nodes.stages import COMMANDER, PIPELINES, STAGES

TWIST, COMMANDS = "geometry_msgs/msg/TwistStamped", "std_msgs/msg/Float64MultiArray"
WALL = Wall()


def start_all(graph, processes, **parameters):
    for words in [("pursuit", "run")] if processes == 1 else [(name,) for name in STAGES]:
        graph.start(*words, **parameters)
    graph.ready(*STAGES)


@pytest.mark.parametrize(("processes", "preset", "frames"), [(6, "default", 10), (1, "default", 10), (6, "paper", 22)])
def test_nodes_give_the_numbers_of_the_python_api(graph, processes, preset, frames):
    from std_srvs.srv import Trigger

    start_all(graph, processes, preset=preset, target=list(WALL.box))
    boxes, depths = graph.listen(BOX, "gaze/box"), graph.listen(IMAGE, "depth/image")
    commands = graph.listen(COMMANDS, "pan_tilt/commands")
    graph.advertise(IMAGE, "image", subscribers=min(processes, 2))
    graph.advertise(WALL.info(0).__msgtype__, "camera_info", subscribers=2)
    graph.advertise(WALL.odometry(0).__msgtype__, "odom")
    graph.advertise(WALL.joints(0).__msgtype__, "joint_states", subscribers=2)

    def send(index):
        graph.publish("camera_info", WALL.info(index))
        graph.publish("odom", WALL.odometry(index))
        graph.publish("joint_states", WALL.joints(index))
        graph.publish("image", WALL.image(index))

    # Processes may take seconds to discover one another. Prove every link, then start afresh.
    rehearsal = itertools.count(-10_000)
    graph.until(lambda: commands and depths, "links", meanwhile=lambda: send(next(rehearsal)), period=0.2)
    graph.discovered(*STAGES)
    for name in STAGES:
        assert graph.call(Trigger, f"{name}/reset").success
    assert graph.set_parameter("gaze_generator", "target", list(WALL.box)).successful
    boxes.clear()
    depths.clear()

    tracker, estimator = Tracker(preset), DepthEstimator(WALL.camera, preset)
    expected_depths = {}
    for index in range(frames):
        frame, stamp = WALL.frame(index), WALL.header(index).seconds
        send(index)
        gaze = tracker.update(frame, stamp) if index else tracker.start(frame, WALL.box, stamp)
        found = estimator.update(frame, stamp, WALL.pose(index))
        expected_depths[found.stamp] = found.depth
        graph.until(lambda n=index: len(boxes) > n and len(depths) >= len(expected_depths), f"frame {index}")
        graph.watch(0.15 * (preset == "paper"))  # some of whose first frames give no depth to wait for
        assert Header.of(boxes[-1]) == WALL.header(index)
        assert box_from(boxes[-1]) == pytest.approx(gaze.box, abs=1e-4)  # the message holds float32
    assert [Header.of(image).seconds for image in depths] == list(expected_depths)
    for image, expected in zip(depths, expected_depths.values(), strict=True):
        np.testing.assert_array_equal(pixels(image), expected)
    assert commands[-1].data[0] < 0  # the target is to the right


def plain(message):
    """A message of either kind as nested dicts, with arrays as bytes."""
    if isinstance(message, list):
        return list(map(plain, message))
    if isinstance(message, np.ndarray):
        return message.tobytes()
    return {name: plain(value) for name, value in vars(message).items()} if is_dataclass(message) else message


def test_live_and_replayed_messages_are_equal(graph, tmp_path):
    from rclpy.serialization import serialize_message

    # Each pipeline has its own lens, from its own node's section.
    (tmp_path / "p.yaml").write_text(
        f"/**:\n  ros__parameters: {{target: {list(WALL.box)}, overlay_width: 320, predict: false, image_timeout: 5}}\n"
        "motion_encoder:\n  ros__parameters: {field_of_view: 100}\n"
        f"motion_energy:\n  ros__parameters: {{calibration: {tmp_path / 'lens.yaml'}, pose_timeout: 2}}\n"
    )
    write_calibration(tmp_path / "lens.yaml", WALL.camera)  # an assumed lens would leave no depth confident
    bag = WALL.write_bag(tmp_path / "bag", 8, image=WALL.image, odom=WALL.odometry)
    assert main(["replay", str(bag), "--params", str(tmp_path / "p.yaml"), "--out", str(tmp_path / "out")]) == 0
    only_in_bags = ("/tf", "/diagnostics", "/gaze/track")
    replayed = {t: m for t, m in read_bag(tmp_path / "out" / "results").items() if t not in only_in_bags}
    assert len(replayed) == 18
    assert {"/motion/pose", "/motion/path", "/depth/obstacles"} <= set(replayed)

    graph.start("pursuit", "run", "--no-commander", ros=["--params-file", tmp_path / "p.yaml"])
    nodes = [name for name in STAGES if name != COMMANDER]
    graph.ready(*nodes)
    live = {topic: graph.listen(messages[0].__msgtype__, topic) for topic, messages in replayed.items()}
    graph.advertise(IMAGE, "image")
    graph.advertise(WALL.odometry(0).__msgtype__, "odom")
    graph.discovered(*nodes)
    for index in range(8):
        graph.publish("image", WALL.image(index))
        graph.until(lambda n=index: len(live["/gaze/box"]) > n, "a box")
        graph.watch(0.1)  # so that depth, which waits for the pose, has this frame's box
        graph.publish("odom", WALL.odometry(index))
        graph.until(lambda n=index: len(live["/motion/image"]) > n, "depth")
    graph.until(lambda: all(len(live[topic]) >= len(replayed[topic]) for topic in live), "every message")
    for topic, expected in replayed.items():
        heard = [TYPES.deserialize_cdr(serialize_message(m), expected[0].__msgtype__) for m in live[topic]]
        if topic == "/gaze/point":  # the live box has passed through float32
            for message, other in zip(heard, expected, strict=True):
                assert vars(message.point) == pytest.approx(vars(other.point), abs=1e-5)
                message.point = other.point
        if topic == "/gaze/odom":
            for message, other in zip(heard, expected, strict=True):
                assert vars(message.pose.pose.position) == pytest.approx(vars(other.pose.pose.position), abs=1e-5)
                assert vars(message.twist.twist.linear) == pytest.approx(vars(other.twist.twist.linear), abs=1e-4)
                assert message.pose.covariance == pytest.approx(other.pose.covariance, abs=1e-5)
                message.pose, message.twist = other.pose, other.twist
        assert plain(heard) == plain(expected), topic


@pytest.mark.parametrize("processes", [1, 6])
def test_the_crazyflie_bag_played_live_gives_twists_commands_and_depth(graph, hallway, processes):
    start_all(graph, processes, target=[266, 226, 64, 68])
    twists, commands = graph.listen(TWIST, "gaze/twist"), graph.listen(COMMANDS, "pan_tilt/commands")
    depths = graph.listen(IMAGE, "depth/image")
    graph.discovered(*STAGES)
    graph.start("pursuit", "play", hallway)
    graph.until(lambda: len(depths) >= 15, "depth")
    assert any(twist.twist.angular.z for twist in twists)
    assert np.ptp([command.data[0] for command in commands]) > 0
    assert 1 < np.nanmedian(pixels(depths[14])) < 6
    assert all(Header.of(message).nanoseconds % 200_000_000 == 0 for message in depths + twists)


def test_a_looping_bag_with_its_own_clock(graph, tmp_path):
    start_all(graph, 1, use_sim_time=True, target=list(WALL.box))
    twists, depths = graph.listen(TWIST, "gaze/twist"), graph.listen(IMAGE, "depth/image")
    graph.start("pursuit", "play", WALL.write_bag(tmp_path / "bag"), "--loop", "--clock", "--rate", 0.5)

    def lap_ends():
        return [image for image in depths if Header.of(image).seconds >= WALL.header(11).seconds]

    graph.until(lambda: len(lap_ends()) >= 3, "three laps")
    assert np.nanmedian(pixels(lap_ends()[2])) == pytest.approx(WALL.distance, rel=0.1)
    assert np.isfinite([twist.twist.angular.z for twist in twists]).all()


def test_two_cameras_side_by_side(graph):
    walls = {"left": Wall(distance=2.0), "right": Wall(distance=6.0)}
    for side in walls:
        graph.start("pursuit", "run", "--only", "depth", ros=["-r", f"__ns:=/{side}", "-r", f"image:=/cams/{side}/raw"])
    graph.ready(*(f"{side}/{name}" for side in walls for name in PIPELINES["depth"]))
    depths = {side: graph.listen(IMAGE, f"/{side}/depth/image") for side in walls}
    frames = iter(range(10_000))

    def feed():
        index = next(frames)
        for side, wall in walls.items():
            graph.publish(f"/cams/{side}/camera_info", wall.info(index))
            graph.publish(f"/{side}/odom", wall.odometry(index))
            graph.publish(f"/cams/{side}/raw/compressed", wall.compressed(index))

    graph.until(lambda: min(map(len, depths.values())) > 12, "depth", meanwhile=feed, period=0.05)
    for side, wall in walls.items():
        assert np.nanmedian(pixels(depths[side][-1])) == pytest.approx(wall.distance, rel=0.1)


def test_a_rectified_bag_is_played_rectified_and_beside_a_remapped_image(graph, tmp_path):
    def info(index):
        message = WALL.info(index)
        message.d[0], message.k[0] = -0.3, 999
        return message

    bag = WALL.write_bag(tmp_path / "bag", 3, **{"left/image_rect": WALL.image, "left/camera_info": info})
    graph.listen(IMAGE, "/cam/raw", matched=False)
    infos = graph.listen(WALL.info(0).__msgtype__, "/cam/camera_info", matched=False)
    graph.start("pursuit", "play", bag, ros=["-r", "image:=/cam/raw"])
    graph.until(lambda: infos)
    assert (any(infos[0].d), infos[0].k[0]) == (False, WALL.camera.fx)
