"""QoS, parameters, diagnostics, and the ways to choose a target."""

import re
import sys

import numpy as np
import pytest
from scenes import FRAME, Wall, pixels, texture, tf_message

from pursuit_nodes.interfaces import CAMERA_INFO, DIAGNOSTICS, IMAGE, TF_MESSAGE, xyz
from pursuit_nodes.messages.gaze import BOX, box_from
from pursuit_nodes.messages.pictures import COLOUR_BITS
from pursuit_nodes.recordings.typestore import build, image_message
from pursuit_nodes.stages import PIPELINES, STAGES

qos = pytest.importorskip("rclpy.qos", reason="needs rclpy: install the `ros` extra, or source a ROS distribution")

from rcl_interfaces.srv import GetParameters, ListParameters  # noqa: E402

WALL = Wall()


def feeder(graph, message=WALL.image, topic="image"):
    indices = iter(range(10**6))
    return {"meanwhile": lambda: graph.publish(topic, message(next(indices))), "period": 0.05}


def reports_of(reports, node):
    return [report.status[0] for report in reports if report.status[0].name == node]


def test_best_effort_images_and_a_latched_calibration_are_heard(graph):
    graph.advertise(CAMERA_INFO, "camera_info", 0, durability=qos.DurabilityPolicy.TRANSIENT_LOCAL)
    graph.publish("camera_info", WALL.info(0))
    process = graph.start("pursuit", "run", "--only", "depth", speed=WALL.slip * 20 * WALL.distance / WALL.camera.fx)
    graph.ready(*PIPELINES["depth"])
    depths, infos = graph.listen(IMAGE, "depth/image"), graph.listen(CAMERA_INFO, "depth/camera_info")
    graph.advertise(IMAGE, "image", reliability=qos.ReliabilityPolicy.BEST_EFFORT)
    graph.until(lambda: len(depths) > 15, "depth", **feeder(graph))
    assert infos[-1].k[0] / infos[-1].width == pytest.approx(WALL.camera.fx / WALL.width)
    assert np.isfinite(pixels(depths[-1])).any()
    assert "incompatible" not in graph.log(process)
    offered = graph.node.get_publishers_info_by_topic("/depth/points")[0].qos_profile
    assert offered.reliability == qos.ReliabilityPolicy.RELIABLE


def test_qos_overrides(graph):
    overrides = {
        f"qos_overrides.{end}.reliability": "best_effort" for end in ("/image.subscription", "/motion/image.publisher")
    }
    graph.start("motion_energy", **overrides)
    graph.ready("motion_energy")
    graph.advertise(IMAGE, "image")
    graph.watch(1.0)  # for a new subscription to match the publisher
    ends = graph.node.get_subscriptions_info_by_topic("/image") + graph.node.get_publishers_info_by_topic(
        "/motion/image"
    )
    assert [end.qos_profile.reliability for end in ends] == [qos.ReliabilityPolicy.BEST_EFFORT] * 2


def test_a_silent_topic_is_named_with_its_likely_cause(graph):
    graph.advertise(IMAGE, "/usb_cam/image_raw", 0)
    process = graph.start("motion_encoder", ros=["-r", "__ns:=/front"])
    graph.ready("front/motion_encoder")
    reports = graph.listen(DIAGNOSTICS, "/diagnostics")

    def says(text):
        return lambda: any(text in status.message for status in reports_of(reports, "front/motion_encoder"))

    graph.until(says("nothing publishes /front/image; remap it, perhaps to /usb_cam/image_raw"))
    graph.advertise(IMAGE, "/front/image")
    graph.until(says("/front/image is silent: its publisher probe"))
    assert "nothing publishes /front/image" in graph.log(process)
    graph.until(says("field_of_view"), **feeder(graph, topic="/front/image"))
    assert {"rate (Hz)", "age (ms)", "dropped", "state"} <= {pair.key for pair in reports[-1].status[0].values}


def test_parameters_are_checked_and_take_effect_at_run_time(graph, tmp_path):
    file = tmp_path / "mine.yaml"
    file.write_bytes(
        "\ufeff/**:\r\n  ros__parameters:\r\n    field_of_view: 90\r\n    colour_range: [1, 9.5]\r\n".encode()
    )
    graph.start("pursuit", "run", "--only", "depth", ros=["--params-file", file])
    graph.ready(*PIPELINES["depth"])
    infos, feed = graph.listen(CAMERA_INFO, "depth_relative/camera_info"), feeder(graph)
    graph.until(lambda: infos, **feed)
    assert infos[-1].k[0] == pytest.approx(infos[-1].width / 2)
    for node, name, value, cause in [
        ("motion_energy", "field_of_view", 500, "between 1 and 170"),
        ("motion_energy", "calibration", "nowhere.yaml", "nowhere.yaml"),
        ("motion_energy", "preset", "paper", "read-only"),
        ("mrf_smoother", "colour_range", [5, 1], "lower end first"),
    ]:
        answer = graph.set_parameter(node, name, value)
        assert not answer.successful
        assert cause in answer.reason
    assert graph.set_parameter("motion_energy", "field_of_view", 60).successful
    graph.until(lambda: infos[-1].k[0] == pytest.approx(infos[-1].width / 2 * 3**0.5), **feed)


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [({"max_sped": 1}, "the nearest is 'max_speed'"), ({"max_speed": -1}, "must lie between")],
)
def test_a_node_with_a_bad_parameter_says_so_and_ends(graph, parameters, cause):
    process = graph.start("pan_tilt_commander", **parameters)
    assert process.wait(60) == 1
    (line,) = graph.log(process).splitlines()
    assert cause in line


def test_a_file_shared_with_other_packages_does_not_prevent_the_start(graph, tmp_path):
    (tmp_path / "robot.yaml").write_text(
        "/**:\n  ros__parameters:\n    robot_name: rover\n    max_speed: 0.5\n"
        "controller_server:\n  ros__parameters:\n    mode: fast\n    FollowPath: {max_vel_x: 0.26}\n"
    )
    graph.start("pursuit", "run", ros=["--params-file", tmp_path / "robot.yaml"], fleet="blue")
    graph.ready(*STAGES)
    (speed,) = graph.call(GetParameters, "pan_tilt_commander/get_parameters", names=["max_speed"]).values
    assert speed.double_value == 0.5
    assert "read-only" in graph.set_parameter("pan_tilt_commander", "mode", "velocity").reason
    assert "max_speed" not in graph.call(ListParameters, "gaze_generator/list_parameters").result.names


def two_balls(index):
    frame = np.full((480, 640, 3), 110, np.uint8) + texture(640, 480) // 16
    frame[100:140, 100:140] = texture(40, 40, 1) // 3 + (0, 0, 170)
    frame[300:340, 480:520] = texture(40, 40, 2) // 3 + (170, 0, 0)
    return image_message(WALL.header(index), frame)


def test_every_way_to_choose_a_target(graph):
    from pursuit_nodes.nodes.conversions import installed

    graph.start("pursuit", "run", "--only", "pursuit", overlay_width=320, field_of_view=90)
    graph.ready(*PIPELINES["pursuit"])
    boxes, feed = graph.listen(BOX, "gaze/box"), feeder(graph, two_balls)

    def follows(x, y, again=lambda: None):
        def there():
            again()
            box = box_from(boxes[-1])
            return box and (box[0] + box[2] / 2, box[1] + box[3] / 2) == pytest.approx((x, y), abs=6)

        graph.until(there, f"a target at {x}, {y}", **feed)

    def click(topic, message):
        graph.advertise(message.__msgtype__, topic)
        graph.publish(topic, message)

    def point(frame, *position):
        return build("geometry_msgs/msg/PointStamped", header=WALL.header(0, frame), point=xyz(position))

    graph.until(lambda: boxes, **feed)
    assert box_from(boxes[-1]) is None
    click("image_mouse_left", build("geometry_msgs/msg/Point", x=115.0, y=125.0))
    follows(120, 120)
    click("gaze/image_mouse_left", build("geometry_msgs/msg/Point", x=252.0, y=158.0))
    follows(500, 320)
    click("/clicked_point", point(FRAME, -1.25, -0.75, 2))
    follows(120, 120)
    assert graph.set_parameter("gaze_generator", "target", [480, 300, 40, 40]).successful
    follows(500, 320)
    assert "outside" in graph.set_parameter("gaze_generator", "target", [900, 300, 40, 40]).reason
    if installed(TF_MESSAGE):
        shifted = np.eye(4)
        shifted[0, 3] = 10
        graph.advertise(TF_MESSAGE, "/tf_static", durability=qos.DurabilityPolicy.TRANSIENT_LOCAL)
        graph.publish("/tf_static", tf_message(0, [("map", FRAME, shifted)]))
        follows(120, 120, lambda: graph.publish("/clicked_point", point("map", 8.75, -0.75, 2)))


def test_a_latched_publisher_does_not_make_commands_latched(graph):
    graph.start("pursuit", "run", "--only", "pursuit")
    graph.ready(*PIPELINES["pursuit"])
    region = "sensor_msgs/msg/RegionOfInterest"
    graph.advertise(region, "target", durability=qos.DurabilityPolicy.TRANSIENT_LOCAL)
    graph.watch(1.5)
    (subscription,) = graph.node.get_subscriptions_info_by_topic("/target")
    assert subscription.qos_profile.durability == qos.DurabilityPolicy.VOLATILE


def test_pictures_and_clouds_are_built_only_for_a_subscriber(graph):
    code = (
        "from pursuit_nodes.cli.main import main; from pursuit_nodes.messages import depth, gaze\n"
        "for module, name in (depth, 'depth_picture'), (depth, 'cloud_fields'), (depth, 'motion_picture'),"
        "    (gaze, 'gaze_picture'):\n"
        "    real = getattr(module, name)\n"
        "    setattr(module, name, lambda *a, real=real, name=name: print('built', name, flush=True) or real(*a))\n"
        "main(['run'])"
    )
    process = graph.run([sys.executable, "-c", code])
    graph.ready(*STAGES)
    depths, feed = graph.listen(IMAGE, "depth_relative/image"), feeder(graph)
    graph.until(lambda: len(depths) > 5, **feed)
    assert "built" not in graph.log(process)
    clouds = graph.listen("sensor_msgs/msg/PointCloud2", "depth_relative/points")
    graph.until(lambda: clouds, **feed)
    assert set(re.findall(r"built (\w+)", graph.log(process))) == {"cloud_fields"}


def test_full_hd_frames_arrive_whole_even_by_best_effort(graph):
    graph.start("pursuit", "run", "--only", "pursuit", overlay_width=1920)
    graph.ready(*PIPELINES["pursuit"])
    overlays, frame = graph.listen(IMAGE, "gaze/image"), np.tile(WALL.frame(0), (5, 6, 1))[:1080]
    graph.advertise(IMAGE, "image", depth=1, reliability=qos.ReliabilityPolicy.BEST_EFFORT)
    graph.until(lambda: len(overlays) >= 3, **feeder(graph, lambda index: image_message(WALL.header(index), frame)))
    shown = np.frombuffer(overlays[-1].data, np.uint8).reshape(frame.shape)
    assert np.array_equal(shown[100:], frame[100:] & COLOUR_BITS)


def test_the_played_clock_is_thinned_so_that_it_keeps_no_node_busy(graph, tmp_path):
    wall = Wall(period=1_000_000)
    bag = wall.write_bag(tmp_path / "bag", 300, image=lambda i: None if i % 100 else wall.image(i), odom=wall.odometry)
    ticks = graph.listen("rosgraph_msgs/msg/Clock", "/clock", matched=False)
    graph.listen(IMAGE, "image", matched=False)
    assert graph.start("pursuit", "play", bag, "--clock").wait(60) == 0
    assert 3 <= len(ticks) <= 40
