"""Detectors' messages, and their way through `pursuit replay`."""

import json
import math
from types import SimpleNamespace as Fields

import pytest
from rosbags.rosbag2 import Writer
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from scenes import Wall, read_bag

from pursuit_nodes import Detection, InputError, Tracker
from pursuit_nodes.cli.main import main
from pursuit_nodes.geometry.frame_info import Header
from pursuit_nodes.interfaces import DETECTIONS
from pursuit_nodes.messages.detections import detections_fields, report_from
from pursuit_nodes.messages.gaze import box_from
from pursuit_nodes.recordings.typestore import build
from pursuit_nodes.tracking.boxes import centred

WALL = Wall()
PERSON = Detection((10, 20, 30, 60), "person", 0.9, "7")


def message_of(header, *detections):
    return build(DETECTIONS, **detections_fields(header, detections))


def test_a_box_is_given_by_its_centre_and_its_likeliest_class():
    message = message_of(Header(1_500_000_000, "camera"), PERSON)
    (sent,) = message.detections
    assert (sent.bbox.center.position.x, sent.bbox.center.position.y, sent.bbox.size_y) == (25, 50, 60)
    sent.results.insert(0, Fields(hypothesis=Fields(class_id="statue", score=0.1)))
    assert report_from(message) == ([PERSON], 1.5)
    sent.bbox.center.theta = math.pi / 2
    assert report_from(message).detections[0].box == pytest.approx((-5, 35, 60, 30))


def test_the_stamp_is_the_arrays_or_else_the_detections_or_none():
    message = message_of(Header(2 * 10**9, ""), PERSON)
    message.header.stamp.sec = 0
    assert report_from(message).stamp == 2
    assert report_from(message_of(Header(0, ""), PERSON)).stamp is None


def test_yolo_ros_has_fields_of_its_own_and_older_ones_are_named():
    box = Fields(center=Fields(position=Fields(x=25, y=50), theta=0), size=Fields(x=30, y=60))
    sent = Fields(class_id=0, class_name="person", score=0.9, id="7", bbox=box)
    message = Fields(header=message_of(Header(10**9, "")).header, detections=[sent])
    assert report_from(message) == ([PERSON], 1.0)
    del box.center.position
    with pytest.raises(InputError, match="vision_msgs 4"):
        report_from(message)


def test_a_replay_follows_a_bags_detections_as_the_api_does(tmp_path):
    def late(index):
        return message_of(WALL.header(index - 3), Detection(WALL.true_box(index - 3), "0", id="7"))

    topics = {"yolo/detections": lambda index: late(index) if index >= 3 else None, "image": WALL.image}
    bag, out = WALL.write_bag(tmp_path / "bag", 10, **topics), tmp_path / "out"
    assert main(["replay", str(bag), "--only=pursuit", "--no-preview", "--set=target_class=0", f"--out={out}"]) == 0
    results, tracker = read_bag(out / "results"), Tracker(target_class="0")
    for index, message in enumerate(results["/gaze/box"]):
        if index >= 3:
            tracker.observe(*report_from(late(index)))
        gaze = tracker.update(WALL.frame(index), WALL.header(index).seconds)
        assert box_from(message) == (gaze.box and pytest.approx(gaze.box, abs=1e-4))
    assert centred(gaze.box)[:2] == pytest.approx(centred(WALL.true_box(9))[:2], abs=2)
    (ours,) = report_from(results["/gaze/detection"][-1]).detections
    assert (ours.box, ours.label, ours.id, ours.score) == (pytest.approx(gaze.box), "0", "7", gaze.confidence)


YOLO_FIELDS = {
    "DetectionArray": "std_msgs/Header header; Detection[] detections",
    "Detection": "int32 class_id; string class_name; float64 score; string id; BoundingBox2D bbox",
    "BoundingBox2D": "Pose2D center; Point2D size",
    "Pose2D": "Point2D position; float64 theta",
    "Point2D": "float64 x; float64 y",
}
FOXY_FIELDS = {
    "Detection2DArray": "std_msgs/Header header; Detection2D[] detections",
    "Detection2D": "std_msgs/Header header; geometry_msgs/Pose2D bbox",
}


def replay_with_own_types(folder, package, definitions, make):
    """The summary for a bag whose detections `make(types, index)` builds from these definitions."""
    store = get_typestore(Stores.ROS2_JAZZY)
    for name, text in definitions.items():
        store.register(get_types_from_msg(text.replace(";", "\n"), f"{package}/msg/{name}"))
    types = Fields(**{name: store.types[f"{package}/msg/{name}"] for name in definitions})
    with Writer(folder / "bag", version=8) as bag:
        connections = {}
        for index in range(4):
            for topic, message in (("/image", WALL.image(index)), ("/yolo/tracking", make(types, index))):
                kind = message.__msgtype__
                connections[topic] = connections.get(topic) or bag.add_connection(topic, kind, typestore=store)
                bag.write(connections[topic], WALL.header(index).nanoseconds, store.serialize_cdr(message, kind))
    options = "--only=pursuit", "--no-preview", "--set=target_class=person"
    assert main(["replay", str(folder / "bag"), *options, f"--out={folder / 'out'}"]) == 0
    return json.loads((folder / "out" / "summary.json").read_text())


def test_a_bag_of_yolo_ros_is_read_by_its_own_definitions(tmp_path):
    def make(types, index):
        x, y, w, h = centred(WALL.true_box(index))
        box = types.BoundingBox2D(types.Pose2D(types.Point2D(x, y), 0), types.Point2D(w, h))
        return types.DetectionArray(WALL.image(index).header, [types.Detection(0, "person", 0.9, "", box)])

    summary = replay_with_own_types(tmp_path, "yolo_msgs", YOLO_FIELDS, make)
    assert summary["pursuit"]["frames_in_state"] == {"idle": 1, "pursuing": 3}


def test_a_bag_with_an_older_vision_msgs_is_replayed_without_them_and_says_so(tmp_path):
    def make(types, index):
        header = WALL.image(index).header
        return types.Detection2DArray(header, [types.Detection2D(header, build("geometry_msgs/msg/Pose2D"))])

    summary = replay_with_own_types(tmp_path, "vision_msgs", FOXY_FIELDS, make)
    assert summary["frames"] == 4
    assert any("vision_msgs 4" in remark for remark in summary["remarks"])
