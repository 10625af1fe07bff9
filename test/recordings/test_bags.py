import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pytest
import zstandard
from recorded import h264_packets, write_bag
from rosbags import rosbag1
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from scenes import Wall

from pursuit_nodes import InputError
from pursuit_nodes.geometry.frame_info import Header
from pursuit_nodes.interfaces import COMPRESSED_IMAGE, IMAGE
from pursuit_nodes.messages.decoder import ImageDecoder
from pursuit_nodes.recordings.bag_writer import BagWriter
from pursuit_nodes.recordings.opening import open_recording
from pursuit_nodes.recordings.typestore import TYPES, build, serialise

WALL = Wall()


def images(path, **topics):
    with open_recording(str(path), topics) as recording:
        found = [event.message for event in recording.events() if event.topic == "image"]
        return [(Header.of(message), ImageDecoder().decode(message)) for message in found], recording


def assert_frames(found, count):
    assert [header for header, _ in found] == [WALL.header(index) for index in range(count)]
    assert all(np.array_equal(frame, WALL.frame(index)) for index, (_, frame) in enumerate(found))


@pytest.mark.parametrize("storage", ["MCAP", "SQLITE3"])
@pytest.mark.parametrize("compression", ["NONE", "FILE", "MESSAGE"])
def test_storages_with_and_without_metadata(tmp_path, storage, compression):
    file = write_bag(tmp_path / "bag", storage, range(3), compression)
    for path in (tmp_path / "bag", tmp_path / "bag" / "metadata.yaml", file):
        assert_frames(images(path)[0], 3)
    (tmp_path / "bag" / "metadata.yaml").unlink()
    assert_frames(images(tmp_path / "bag")[0], 3)


@pytest.mark.parametrize("storage", ["MCAP", "SQLITE3"])
def test_split_bags_are_read_in_order_past_an_empty_last_part(tmp_path, storage):
    (tmp_path / "bag").mkdir()
    for index in range(11):
        file = write_bag(tmp_path / f"part{index}", storage, [index])
        shutil.move(file, tmp_path / "bag" / f"bag_{index}{file.suffix}")
    (tmp_path / "bag" / f"bag_11{file.suffix}").touch()
    found, recording = images(tmp_path / "bag")
    assert_frames(found, 11)
    assert "bag_11" in recording.remarks[0]


@pytest.mark.parametrize("storage", ["MCAP", "SQLITE3"])
def test_a_bag_cut_short_is_read_up_to_the_cut(tmp_path, storage):
    file = write_bag(tmp_path / "bag", storage, range(30))
    (tmp_path / "bag" / "metadata.yaml").unlink()
    file.write_bytes(file.read_bytes()[: file.stat().st_size * 2 // 3])
    found, recording = images(tmp_path / "bag")
    assert 15 <= len(found) <= 20
    assert_frames(found, len(found))
    assert "cut short" in recording.remarks[0]


def test_messages_left_in_a_write_ahead_log_are_read(tmp_path):
    file = write_bag(tmp_path / "bag", "SQLITE3", range(2))
    with closing(sqlite3.connect(file)) as database:
        database.execute("PRAGMA journal_mode = WAL")
        row = (WALL.header(2).nanoseconds, serialise(WALL.image(2)))
        database.execute("INSERT INTO messages (topic_id, timestamp, data) VALUES (1, ?, ?)", row)
        database.commit()
        shutil.copytree(tmp_path / "bag", tmp_path / "crashed")
    assert_frames(images(tmp_path / "crashed")[0], 3)


def test_ros1_bag_and_an_unindexed_one(tmp_path):
    path = tmp_path / "old.bag"
    with rosbag1.Writer(path) as writer:
        connection = writer.add_connection("/image", IMAGE, typestore=get_typestore(Stores.ROS1_NOETIC))
        for index in range(3):
            writer.write(
                connection, WALL.header(index).nanoseconds, TYPES.cdr_to_ros1(serialise(WALL.image(index)), IMAGE)
            )
    assert_frames(images(path)[0], 3)
    path.write_bytes(path.read_bytes()[:300_000])
    with pytest.raises(InputError, match=r"old\.bag.*rosbag reindex"):
        images(path)


@pytest.mark.parametrize("name", ["x.mcap", "x.db3", "x.bag", "x.db3.zstd", "x.mp4", "x.txt"])
@pytest.mark.parametrize("content", [b"", b"neither a bag nor a video\n" * 100])
def test_rubbish_is_refused(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match="no bag"):
        images(tmp_path / name)


def test_a_message_that_unpacks_past_the_limit_is_left_out(tmp_path):
    file = write_bag(tmp_path / "bag", "SQLITE3", range(3))
    packer = zstandard.ZstdCompressor().compressobj(size=2**30)
    bomb = b"".join(packer.compress(bytes(2**24)) for _ in range(64)) + packer.flush()
    with closing(sqlite3.connect(file)) as database, database:
        database.execute("UPDATE messages SET data = ? WHERE id = 3", (bomb,))
    found, recording = images(file)
    assert_frames(found, 2)
    assert "left out" in recording.remarks[0]


@pytest.mark.parametrize("wrapping", ["CompressedImage", "FFMPEGPacket", "CompressedVideo"])
def test_h264_from_its_first_key_frame(tmp_path, wrapping):
    store = get_typestore(Stores.ROS2_JAZZY)
    ffmpeg, foxglove = "ffmpeg_image_transport_msgs/msg/FFMPEGPacket", "foxglove_msgs/msg/CompressedVideo"
    store.register(get_types_from_msg("std_msgs/Header header\nstring encoding\nuint8[] data", ffmpeg))
    text = "builtin_interfaces/Time timestamp\nstring frame_id\nuint8[] data\nstring format"
    store.register(get_types_from_msg(text, foxglove))

    def wrapped(index, data):
        plain = build(COMPRESSED_IMAGE, header=WALL.header(index), format="h264", data=data)
        if wrapping == "FFMPEGPacket":
            return store.types[ffmpeg](plain.header, "libx264", data)
        if wrapping == "CompressedVideo":
            return store.types[foxglove](plain.header.stamp, plain.header.frame_id, data, "h264")
        return plain

    messages = [wrapped(index, data) for index, data in enumerate(h264_packets(10))]
    write_bag(tmp_path / "bag", "MCAP", range(1, 10), messages=messages[1:], store=store)
    found, _ = images(tmp_path / "bag")
    assert [header for header, _ in found] == [WALL.header(index) for index in range(4, 10)]
    for index, (_, frame) in enumerate(found, 4):
        errors = [np.abs(frame.astype(int) - WALL.frame(index + step)).mean() for step in (-1, 0, 1)]
        assert np.argmin(errors) == 1


def test_topics_are_found_among_lookalikes(tmp_path):
    topics = {
        "uav/cam/image_raw": WALL.image,
        "uav/cam/image_raw/compressed": WALL.compressed,
        "uav/cam/camera_info": WALL.info,
        "uav/cam/depth/image": WALL.image,
        "uav/cam/depth/camera_info": WALL.info,
        "rover/odom": WALL.odometry,
        "uav/mavros/local_position/odom": WALL.odometry,
        "uav/mavros/setpoint/odom": WALL.odometry,
    }
    assert images(WALL.write_bag(tmp_path / "bag", 1, **topics))[1].sources == {
        "image": "/uav/cam/image_raw",
        "camera_info": "/uav/cam/camera_info",
        "odom": "/uav/mavros/local_position/odom",
    }
    assert "odom" not in images(tmp_path / "bag", odom="")[1].sources


def test_with_several_cameras_the_user_is_asked_and_gets_no_other_cameras_calibration(tmp_path):
    topics = {"left/image": WALL.image, "right/image": WALL.image, "left/camera_info": WALL.info}
    bag = WALL.write_bag(tmp_path / "bag", 1, **topics)
    with pytest.raises(InputError, match="--topic image=NAME: /left/image, /right/image"):
        images(bag)
    assert images(bag, image="right/image")[1].sources == {"image": "/right/image"}
    with pytest.raises(InputError, match=r"no messages on /rear .*/left/image"):
        images(bag, image="/rear")


@pytest.mark.parametrize(
    ("name", "topic", "outcome"),
    [
        ("ros1_bz2_turtlesim", None, "no camera topic.*/turtle1/pose"),
        ("ros1_in_mcap", None, "several cameras"),
        ("ros1_in_mcap", "/dvs/image_raw", (4, 260, 346)),
        ("ros1_mono8_info_pose_imu", None, (10, 480, 752)),
        ("ros1_mono8_two_topics", "/dvs1/image_raw", (3, 260, 346)),
        ("ros1_spot_raw", None, "several cameras"),
        ("ros1_spot_raw", "/spot/camera/hand_color/image", (1, 480, 640, 3)),
        ("ros2_crazyflie_hallway", None, (91, 480, 640, 3)),
        ("ros2_db3_mono8_2x2", None, (3, 2, 2)),
        ("ros2_db3_no_metadata", None, "no camera topic.*/turtle1/pose"),
        ("ros2_db3_px4_sitl", None, "no camera topic.*/fmu/out"),
        ("ros2_db3_zstd_file", None, "no camera topic.*/rosout"),
        ("ros2_mcap_split", None, "no camera topic.*AAA"),
        ("ros2_mcap_zstd_messages", None, (2, 480, 640, 3)),
    ],
)
def test_real_bags(shared_data, name, topic, outcome):
    chosen = {"image": topic} if topic else {}
    if isinstance(outcome, str):
        with pytest.raises(InputError, match=outcome):
            images(shared_data / "bags" / name, **chosen)
    else:
        assert np.shape([frame for _, frame in images(shared_data / "bags" / name, **chosen)[0]]) == outcome


def test_a_message_that_rclpy_has_padded_is_read(tmp_path):
    with closing(BagWriter(tmp_path / "bag")) as bag:
        bag.write("image", 1, WALL.image(0))
        joints = WALL.joints(0, pan=0.25)
        bag.write_serialised("joint_states", joints.__msgtype__, 2, serialise(joints) + bytes(8))
    with open_recording(str(tmp_path / "bag")) as recording:
        (event,) = (event for event in recording.events() if event.topic == "joint_states")
    assert event.message.position[0] == 0.25
