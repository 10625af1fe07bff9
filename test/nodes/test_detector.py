"""A detector beside the live nodes."""

import itertools
from importlib.util import find_spec

import pytest
from scenes import Wall

from pursuit_nodes import Detection, Tracker
from pursuit_nodes.geometry.frame_info import Header
from pursuit_nodes.interfaces import DETECTION_TYPES, DETECTIONS, DIAGNOSTICS, IMAGE
from pursuit_nodes.messages.detections import detections_fields, report_from
from pursuit_nodes.messages.gaze import BOX, box_from
from pursuit_nodes.recordings.typestore import build
from pursuit_nodes.tracking.boxes import centred

WALL = Wall(slip=6)
NODES = "motion_encoder", "gaze_generator"
LATE_FRAMES = 4
YOLO = DETECTION_TYPES[1]


def fields_of(kind, index):
    header, (x, y, w, h) = WALL.header(index), WALL.true_box(index)
    if kind == DETECTIONS:
        return detections_fields(header, [Detection((x, y, w, h), "person", 0.9, "7")])
    box = {"center": {"position": {"x": x + w / 2, "y": y + h / 2}}, "size": {"x": w, "y": h}}
    return {"header": header, "detections": [{"class_name": "person", "score": 0.9, "id": "7", "bbox": box}]}


@pytest.mark.parametrize(("kind", "one_process"), [(DETECTIONS, True), (DETECTIONS, False), (YOLO, True)])
def test_late_detections_give_the_boxes_of_the_python_api(graph, kind, one_process):
    for package in ("vision_msgs", kind.split("/")[0]):
        pytest.importorskip(package, reason=f"needs {package}")
    from pursuit_nodes.nodes.conversions import ros_type, to_ros

    for words in [("pursuit", "run", "--only=pursuit", "--no-commander")] if one_process else zip(NODES):
        graph.start(*words, target_class="person", ros=["-r", "detections:=/yolo/tracking"])
    graph.ready(*NODES)
    boxes, ours = graph.listen(BOX, "gaze/box"), graph.listen(DETECTIONS, "gaze/detection")
    detector, rehearsal = graph.advertise(kind, "/yolo/tracking"), itertools.count(-10_000)
    graph.until(
        lambda: ours, "links", meanwhile=lambda: graph.publish("image", WALL.image(next(rehearsal))), period=0.2
    )
    graph.discovered(*NODES)
    assert not ours[-1].detections
    assert graph.set_parameter("gaze_generator", "target_id", 7).successful

    tracker = Tracker(target_class="person", target_id=7)
    for index in range(12):
        if index >= LATE_FRAMES:
            detector.publish(message := to_ros(ros_type(kind), fields_of(kind, index - LATE_FRAMES)))
            tracker.observe(*report_from(message))
            graph.watch(0.5)  # so that it is not overtaken by the image
        graph.publish("image", WALL.image(index))
        gaze = tracker.update(WALL.frame(index), WALL.header(index).seconds)
        graph.until(lambda n=index: Header.of(boxes[-1]) == Header.of(ours[-1]) == WALL.header(n), f"frame {index}")
        assert box_from(boxes[-1]) == (gaze.box and pytest.approx(gaze.box, abs=1e-4))
    assert centred(gaze.box)[:2] == pytest.approx(centred(WALL.true_box(11))[:2], abs=3)
    (last,) = report_from(ours[-1]).detections
    assert (last.box, last.label, last.id) == (pytest.approx(gaze.box), "person", "7")


def test_a_class_without_a_detector_is_named(graph):
    graph.start("gaze_generator", target_class=0)
    graph.ready("gaze_generator")
    reports = graph.listen(DIAGNOSTICS, "/diagnostics")
    words = "nothing publishes /detections" if find_spec("vision_msgs") or find_spec("yolo_msgs") else "vision_msgs"
    graph.until(lambda: any(words in report.status[0].message for report in reports), words)


def test_a_bags_detections_are_played(graph, tmp_path):
    pytest.importorskip("vision_msgs", reason="needs vision_msgs")
    topics = {"image": WALL.image, "detector/boxes": lambda index: build(DETECTIONS, **fields_of(DETECTIONS, index))}
    graph.listen(IMAGE, "image", matched=False)
    heard = graph.listen(DETECTIONS, "detections", matched=False)
    graph.start("pursuit", "play", WALL.write_bag(tmp_path / "bag", 1, **topics), "--loop")
    assert report_from(graph.until(lambda: heard)[0]) == report_from(topics["detector/boxes"](0))
