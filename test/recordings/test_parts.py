"""`start` and `end`: a part of a recording is the same frames, under the same numbers, as in the whole."""

import cv2
import numpy as np
import pytest
from recorded import h264_packets, write_bag, write_video
from rosbags import rosbag1
from rosbags.typesys import Stores, get_typestore
from scenes import FRAME, Wall, tf_message

from pursuit_nodes import InputError
from pursuit_nodes.geometry.poses import OPTICAL_TO_BODY, rigid
from pursuit_nodes.interfaces import COMPRESSED_IMAGE, IMAGE
from pursuit_nodes.messages.pairing import PairingSettings
from pursuit_nodes.messages.posed_frames import PosedFrames
from pursuit_nodes.recordings.opening import open_recording
from pursuit_nodes.recordings.typestore import TYPES, build, serialise

WALL = Wall()


def frames(path, **options):
    with open_recording(str(path), **options) as recording:
        found = list(PosedFrames(recording, PairingSettings()))
        assert recording.frame_count == len(found)
        return found


def assert_part(path, first, last, rate):
    whole, part = frames(path), frames(path, start=first / rate, end=last / rate)
    assert [each.number for each in part] == list(range(first, last))
    for each, expected in zip(part, whole[first:last], strict=True):
        assert each.info.header == expected.info.header
        assert np.array_equal(each.frame, expected.frame)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts", "a.avi", "a.h264"])
def test_part_of_a_video(tmp_path, name):
    video = write_video(tmp_path / name, map(WALL.frame, range(20)), g="6", bf="2")
    assert_part(video, 9, 14, 10)
    assert_part(video, 0, 2, 10)
    assert frames(video, start=1.9)[0].number == 19


@pytest.mark.parametrize("name", ["a.hevc", "a.mp4"])
def test_part_of_a_video_whose_frames_refer_back_past_a_key_frame(tmp_path, name):
    options = {"x265-params": "log-level=0:keyint=8:open-gop=1:bframes=3:b-adapt=0:scenecut=0"}
    video = write_video(tmp_path / name, (WALL.frame(i)[:64, :64].copy() for i in range(60)), 10, "libx265", **options)
    assert_part(video, 46, 52, 10)


def test_what_lies_before_the_key_frame_is_not_decoded(tmp_path):
    video = write_video(tmp_path / "a.mp4", map(WALL.frame, range(20)), g="6", bf="0")
    with open_recording(str(video)) as recording:
        assert next(recording._frames(14))[0] == 12


def test_part_of_a_folder_and_an_empty_part(tmp_path):
    for index in range(6):
        cv2.imwrite(str(tmp_path / f"{index}.png"), WALL.frame(index))
    assert_part(tmp_path, 2, 5, 30)
    with pytest.raises(InputError, match=r"no picture from 3 s on: .* from 0.00 to 0.17 s"):
        frames(tmp_path, start=3)


@pytest.mark.parametrize("storage", ["MCAP", "SQLITE3"])
@pytest.mark.parametrize("compression", ["NONE", "FILE"])
def test_part_of_a_bag(tmp_path, storage, compression):
    assert_part(write_bag(tmp_path / "bag", storage, range(9), compression), 3, 7, 20)


def test_part_of_a_ros1_bag(tmp_path):
    with rosbag1.Writer(tmp_path / "old.bag") as writer:
        connection = writer.add_connection("/image", IMAGE, typestore=get_typestore(Stores.ROS1_NOETIC))
        for index in range(5):
            data = TYPES.cdr_to_ros1(serialise(WALL.image(index)), IMAGE)
            writer.write(connection, WALL.header(index).nanoseconds, data)
    assert_part(tmp_path / "old.bag", 1, 3, 20)


def test_h264_packets_are_decoded_from_the_key_frame_before(tmp_path):
    packets = h264_packets(12)
    messages = [build(COMPRESSED_IMAGE, header=WALL.header(i), format="h264", data=p) for i, p in enumerate(packets)]
    assert_part(write_bag(tmp_path / "bag", "MCAP", range(12), messages=messages), 6, 10, 20)


def test_a_late_part_keeps_the_static_transforms_the_calibration_and_the_poses(tmp_path):
    wall, mount = Wall(period=10**9), rigid(np.eye(3), (0.5, 0, 0)) @ OPTICAL_TO_BODY
    topics = {
        "tf_static": lambda index: None if index else tf_message(0, [("base_link", FRAME, mount)]),
        "camera_info": lambda index: None if index else wall.info(0),
        "odom": lambda index: None if index == 8 else wall.odometry(index),
        "image": wall.image,
    }
    with open_recording(str(wall.write_bag(tmp_path / "bag", 12, **topics)), start=8, end=9) as recording:
        (posed,) = PosedFrames(recording, PairingSettings(pose_timeout=2))
    assert (posed.number, posed.recorded - recording.origin, posed.info.camera.fx) == (8, 8e9, wall.camera.fx)
    assert posed.nav.pose == pytest.approx(wall.body_pose(8) @ mount)
