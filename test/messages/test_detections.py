"""Detectors' messages, and their way through `pursuit replay`."""

import math
from types import SimpleNamespace as Fields

import pytest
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
