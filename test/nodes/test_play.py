"""What `pursuit play` tells the nodes of a video or folder, beyond its pixels."""

from fractions import Fraction

import pytest
from recorded import WALL, needs_rotation_tag, write_images, write_video

from pursuit_nodes.interfaces import CAMERA_INFO, COMPRESSED_IMAGE, IMAGE, ODOMETRY, STAMPED_TWIST
from pursuit_nodes.messages.motion_feed import pose_from
from pursuit_nodes.messages.pairing import Pairing, PairingSettings
from pursuit_nodes.recordings.calibration import write_calibration
from pursuit_nodes.recordings.recording import Event

FRAMES = [WALL.frame(index) for index in range(6)]


def played(graph, topics, *arguments):
    heard = [graph.listen(kind, topic, matched=False) for topic, kind in topics.items()]
    player = graph.start("pursuit", "play", *arguments, "--loop")
    graph.until(lambda: all(heard), "every topic")
    return [messages[0] for messages in heard], graph.log(player)


def as_the_nodes_read(topic, message, image, **settings):
    pairing = Pairing(PairingSettings(**settings), "image")
    pairing.observe(Event(topic, 0, message))
    return pairing.read(Event("image", 0, image))


@needs_rotation_tag
def test_a_turned_video_from_its_middle(graph, tmp_path):
    video = write_video(tmp_path / "a.mp4", FRAMES, prepare=lambda stream: stream.set_display_rotation(-90))
    write_calibration(tmp_path / "camera.yaml", WALL.camera)
    (tmp_path / "poses.txt").write_text("".join(f"{index} 0 0 0 0 0 0 1\n" for index in range(6)))
    files = "--calibration", tmp_path / "camera.yaml", "--poses", tmp_path / "poses.txt"
    topics = {"image": IMAGE, "camera_info": CAMERA_INFO, "odom": ODOMETRY}
    (image, info, odometry), _ = played(graph, topics, video, *files, "--start", 0.3, "--end", 0.4)
    assert (image.width, image.header.stamp.nanosec) == (240, 300_000_000)
    assert (info.width, info.k[2]) == (240, 119.5)
    # Turned clockwise, the picture's right is the stored one's top.
    assert pose_from(odometry.pose.pose.orientation)[:3, 0] == pytest.approx((0, -1, 0))


def test_a_pixels_shape(graph, tmp_path):
    def wide_pixels(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(4, 3)

    video = write_video(tmp_path / "a.mp4", FRAMES, prepare=wide_pixels)
    (image, camera_info), _ = played(graph, {"image": IMAGE, "camera_info": CAMERA_INFO}, video)
    _, info, _ = as_the_nodes_read("camera_info", camera_info, image)
    assert info.camera.fy / info.camera.fx == pytest.approx(4 / 3)
    assert info.assumed


def test_an_assumed_rate_keeps_the_stated_speed_unused(graph, tmp_path):
    folder = write_images(tmp_path / "frames", range(6), FRAMES)
    (image, velocity), log = played(graph, {"image/compressed": COMPRESSED_IMAGE, "velocity": STAMPED_TWIST}, folder)
    assert as_the_nodes_read("velocity", velocity, image, speed=3)[2].speed is None
    assert "frame rate" in log
