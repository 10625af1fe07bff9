import numpy as np
import pytest

from pursuit_nodes import Camera
from pursuit_nodes.control.following.follower import GazeRate
from pursuit_nodes.depth.depth_map import DepthMap
from pursuit_nodes.geometry.frame_info import FrameInfo, Header
from pursuit_nodes.geometry.navigation import NavState
from pursuit_nodes.geometry.poses import OPTICAL_TO_BODY, rigid
from pursuit_nodes.messages.depth import DepthOutputSettings, depth_outputs
from pursuit_nodes.messages.gaze import GazeOutputSettings, GazeResult, box_from, gaze_outputs
from pursuit_nodes.messages.pictures import depth_picture, motion_picture
from pursuit_nodes.messages.surroundings import Surroundings
from pursuit_nodes.packet import Packet
from pursuit_nodes.recordings.typestore import TYPES, build, serialise
from pursuit_nodes.tracking.gaze import Gaze

CAMERA = Camera.from_field_of_view(320, 240, 90)
SMALL = CAMERA.resized(160, 120)
MOUNT = rigid(np.eye(3), (1, 0, 0.5)) @ OPTICAL_TO_BODY


def info(frame="eye"):
    return FrameInfo(Header(12345, frame), 0.0, 0.0, CAMERA)


def built(outputs, result):
    messages = {output.topic: (output.kind, output.fields(result)) for output in outputs}
    return {
        topic: TYPES.deserialize_cdr(serialise(build(kind, **m)), kind)
        for topic, (kind, m) in messages.items()
        if m is not None
    }


def scene(metric=True, frame="eye", target=None):
    """A floor; on the right a wall 4 m ahead with a post at 2 m; sky on the left, with an unsure blob at 1 m."""
    rows, columns = np.indices((120, 160))
    depth = np.where(rows >= 60, 0.5 * SMALL.fy / (rows - SMALL.cy), np.inf).astype(np.float32)
    depth[:, 80:] = np.minimum(depth[:, 80:], 4)
    depth[:70, 118:122] = 2
    blob = (abs(rows - 55) < 3) & (abs(columns - 20) < 3)
    depth[blob] = 1
    found = DepthMap(0.0, depth, np.where(blob, 0.2, 0.9).astype(np.float32), metric, SMALL)
    surroundings = Surroundings(DepthOutputSettings())
    surroundings.boxes.add(info().header.seconds, target, 1.0)
    result = surroundings.update(Packet(info(frame), found, NavState(None, None, None, MOUNT, "base_link", "")))
    return built(depth_outputs(DepthOutputSettings()), result), found


def test_the_cloud_holds_the_confident_points_and_the_info_fits_the_image():
    messages, found = scene()
    image, info = messages["depth/image"], messages["depth/camera_info"]
    assert (image.encoding, image.width, image.height) == ("32FC1", info.width, info.height)
    points = np.frombuffer(messages["depth/points"].data, np.float32).reshape(-1, 3)
    projected = np.column_stack([points, np.ones(len(points))]) @ info.p.reshape(3, 4).T
    columns, rows = (projected[:, :2] / projected[:, 2:]).round().astype(int).T
    np.testing.assert_allclose(points[:, 2], found.depth[rows, columns], rtol=5e-4)
    assert len(points) == (np.isfinite(found.depth) & (found.confidence > 0.5)).sum()


def test_a_cloud_in_a_frame_with_body_axes_has_x_ahead():
    points = np.frombuffer(scene(frame="camera_link")[0]["depth/points"].data, np.float32).reshape(-1, 3)
    assert points[:, 2].min() == pytest.approx(-0.5, rel=1e-3)
    assert points[:, 0].min() > 0


def test_relative_depth_stays_under_its_own_name():
    topics = scene(metric=False, target=(236, 80, 8, 40))[0]
    assert {topic.split("/")[0] for topic in topics} == {"depth_relative"}


def test_the_targets_point_needs_sure_depth():
    point = scene(target=(236, 80, 8, 40))[0]["gaze/point"].point
    assert (point.x, point.y, point.z) == pytest.approx((1, -0.25, 2))
    assert "gaze/point" not in scene(target=(36, 106, 10, 10))[0]


def test_gaze_messages():
    gaze = Gaze(0.0, "pursuing", (230, 110, 20, 20), 0.75)
    result = GazeResult(info(), np.zeros((240, 320), np.uint8), gaze, GazeRate(pan_rate=-0.3, tilt_rate=0.1))
    messages = built(gaze_outputs(GazeOutputSettings(overlay_width=160)), result)
    assert box_from(messages["gaze/box"]) == gaze.box
    assert messages["gaze/box"].polygon.points[0].z == 0.75
    twist = messages["gaze/twist"]
    assert (twist.header.stamp.nanosec, twist.twist.angular.z, twist.twist.angular.y) == (12345, -0.3, 0.1)
    tip = messages["gaze/ray"].points[1]
    assert (tip.x / tip.z, tip.y) == pytest.approx((0.5, 0))
    assert (messages["gaze/image"].width, messages["gaze/image"].encoding) == (160, "bgr8")
    assert built(gaze_outputs(GazeOutputSettings(stamped_twist=False)), result)["gaze/twist"].angular.z == -0.3


def test_a_depth_has_one_colour_whatever_else_is_in_view():
    first, second = (depth_picture(np.array([[3, other]], np.float32), (0.5, 40)) for other in (0.1, np.inf))
    assert np.array_equal(first[0, 0], second[0, 0])
    assert first[0, 1, 2] > first[0, 1, 0]  # near is red


def test_motion_is_drawn_as_hue_and_brightness():
    motion = np.zeros((1, 100, 2), np.float32)
    motion[0, :3] = (9, 0), (-9, 0), (0.5, 0)
    right, left, slow, still = motion_picture(motion)[0, :4].tolist()
    assert (right, slow, still) == ([0, 0, 255], [0, 0, 127], [0, 0, 0])
    assert left == pytest.approx([255, 255, 0], abs=1)
