"""Where a picture's time comes from, and that a guessed one makes no metres."""

import os

import av
import cv2
import numpy as np
import pytest
from recorded import WALL, posed_frames, write_images, write_video

from pursuit_nodes import InputError
from pursuit_nodes.recordings.name_times import name_times

SMALL = [WALL.frame(index)[:48, :64].copy() for index in range(30)]


def seconds(frames):
    return [each.info.stamp - frames[0].info.stamp for each in frames]


def write_poses(path, keys, heading=""):
    """Each pose's x is its key's place in the list."""
    path.write_text(heading + "".join(f"{key} {index} 0 0 0 0 0 1\n" for index, key in enumerate(keys)))
    return path


@pytest.mark.parametrize(
    ("name", "codec", "options"),
    [
        ("a.h264", "libx264", {}),
        ("a.hevc", "libx265", {"x265-params": "log-level=0"}),
        ("a.m2v", "mpeg2video", {"bf": "2"}),
        ("a.avi", "mpeg4", {"bf": "2"}),
        ("a.ts", "libx264", {}),
    ],
)
def test_a_video_is_timed_by_its_stream(tmp_path, name, codec, options):
    frames, remarks = posed_frames(write_video(tmp_path / name, SMALL[:9], 12, codec, **options), speed=2)
    assert seconds(frames) == pytest.approx(np.arange(9) / 12, abs=1e-4)
    assert [each.nav.speed for each in frames] == [2] * 9
    assert not any("frame rate" in remark or "damaged" in remark for remark in remarks)


@pytest.mark.parametrize("kind", ["folder", "mjpeg"])
def test_an_assumed_rate_is_said_and_makes_no_metres(tmp_path, kind):
    if kind == "folder":
        path = write_images(tmp_path / "frames", range(4), SMALL)
    else:
        path = write_video(tmp_path / "a.mjpeg", SMALL[:4], codec="mjpeg")
    frames, remarks = posed_frames(path, speed=2)
    assert [each.nav.speed for each in frames] == [None] * 4
    assert "frame rate" in remarks[0]
    frames, remarks = posed_frames(path, {"fps": 5}, speed=2)
    assert (frames[-1].nav.speed, frames[-1].info.stamp) == (2, 0.6)
    assert "frame rate" not in str(remarks)
    with pytest.raises(InputError, match="--fps"):
        posed_frames(path, {"poses": write_poses(tmp_path / "poses", [0, 0.05, 0.1])})


def test_a_trimmed_video_is_as_long_as_its_frames(tmp_path):
    whole, trimmed = write_video(tmp_path / "a.mp4", SMALL[:12]), tmp_path / "b.mp4"
    with av.open(str(whole)) as source, av.open(str(trimmed), "w") as copy:
        stream = copy.add_stream_from_template(source.streams.video[0])
        for packet in (packet for packet in source.demux() if packet.size):
            shift = round(0.4 / packet.time_base)  # what lies before zero is hidden by an edit list
            packet.pts, packet.dts, packet.stream = packet.pts - shift, packet.dts - shift, stream
            copy.mux(packet)
    frames, remarks = posed_frames(trimmed, {"poses": write_poses(tmp_path / "poses", 1.7e9 + np.arange(8) / 10)})
    assert [each.nav.pose[0, 3] for each in frames] == list(range(8))
    assert np.array_equal(frames[0].frame, posed_frames(whole)[0][4].frame)
    assert "damaged" not in str(remarks)


def test_a_capture_that_starts_between_key_frames(tmp_path):
    data = write_video(tmp_path / "a.ts", SMALL[:12], g="6", bf="0").read_bytes()
    with av.open(str(tmp_path / "a.ts")) as container:
        (tmp_path / "b.ts").write_bytes(data[list(container.demux())[2].pos :])
    frames, remarks = posed_frames(tmp_path / "b.ts")
    assert [(each.number, each.info.stamp) for each in frames] == [(index, index / 10) for index in range(6)]
    assert "damaged" not in str(remarks)


def test_time_moves_on_where_two_videos_were_joined(tmp_path):
    (tmp_path / "both.ts").write_bytes(write_video(tmp_path / "a.ts", SMALL[:5]).read_bytes() * 2)
    assert seconds(posed_frames(tmp_path / "both.ts")[0]) == pytest.approx(np.arange(10) / 10)


@pytest.mark.parametrize(
    "names",
    [
        "1305031102.5 1305031102.55 1305031102.6",
        "1305031102500 1305031102550 1305031102600",
        "cam0_1305031102500000 cam0_1305031102550000 cam0_1305031102600000",
        "7-1305031102500000000 8-1305031102550000000 9-1305031102600000000",
        "1305031102_950000000 1305031103_0 1305031103_50000000",
        "IMG_20240501_235959_950 IMG_20240502_000000_000 IMG_20240502_000000_050",
        "2024-05-01T12-00-00.100000 2024-05-01T12-00-00.150000 2024-05-01T12-00-00.200000",
        "t950ms t1000ms t1050ms",
        "9.95 10.0 10.05",
        "86400000 86400050 86400100",
        "left_86400000000 left_86400050000 left_86400100000",
        "86400000000000 86400050000000 86400100000000",
        "0001305031102500000 0001305031102550000 0001305031102600000",
        "1305031102_950 1305031103_0 1305031103_50",
        "1305031102_95 1305031103_0 1305031103_05",
        "2024-05-01T12:00:00.1 2024-05-01T12:00:00.15 2024-05-01T12:00:00.2",
        "12-00-59.950 12-01-00.000 12-01-00.050",
        "125959.950 130000.000 130000.050",
        "12_950000000 13_000000000 13_050000000",
        "000001_523400000 000002_523450000 000003_523500000",
        "frame000001_t1.5 frame000002_t1.55 frame000003_t1.6",
        "950msec 1000msec 1050msec",
    ],
)
def test_times_in_names_whatever_their_unit(names):
    assert np.diff(name_times(names.split())).tolist() == [50_000_000] * 2


@pytest.mark.parametrize(
    "names",
    [
        "000001 000002 000003",
        "frame0 frame30 frame60",
        "cam1.0001 cam1.0002 cam1.0003",
        "1700000000_000001 1700000000_000002 1700000000_000003",
        "20240501_120000_0001 20240501_120000_0002 20240501_120000_0003",
        "1700000000.1 1700000000.2 thumbnail",
        "1700000000_0000 1700000000_0030 1700000000_0060",
        "20240501_120000_000 20240501_120000_010 20240501_120000_020",
        "0 30 60 89 119 149 209",  # one a second from 29.97
        "0 12 27 41 63 72 90",  # key frames
        "1_0.25 2_0.05 3_0.15",  # a label
    ],
)
def test_counters_in_names_are_no_times(names):
    assert name_times(names.split()) is None


def test_few_milliseconds_are_told_from_frame_numbers_by_their_jitter():
    counts = [5230, 5263, 5297, 5329, 5362, 5396]
    assert name_times([f"img{count}" for count in counts]) == [count * 10**6 for count in counts]


def test_names_order_and_stamp_the_images_to_the_nanosecond(tmp_path):
    frames, _ = posed_frames(write_images(tmp_path / "frames", ["1305031102.5", "1305031102.175304"], SMALL))
    assert [each.info.header.nanoseconds for each in frames] == [1305031102175304000, 1305031102500000000]
    assert np.array_equal(frames[0].frame, SMALL[1])


@pytest.mark.parametrize(
    ("keys", "heading", "at_frame_20"),
    [
        (range(30), "", 20),
        (range(1, 30), "", 19),  # frame 0 has none
        (range(1, 31), "", 20),
        (range(2, 31, 2), "", 9.5),  # counted from 1
        (range(0, 30, 5), "timestamp x y z qx qy qz qw\n", 4),
        (range(18, 23), "frame x y z qx qy qz qw\n", 2),
        (range(4), "", 2),  # seconds
        (range(0, 3000, 50), "", 40),  # milliseconds
        (range(60), "time_s x y z qx qy qz qw\n", 2),
    ],
)
def test_whole_numbers_before_the_poses(tmp_path, keys, heading, at_frame_20):
    video = write_video(tmp_path / "a.mp4", SMALL)
    frames, _ = posed_frames(video, {"poses": write_poses(tmp_path / "poses", keys, heading)}, pose_timeout=2)
    assert seconds(frames) == pytest.approx(np.arange(30) / 10)
    assert frames[20].nav.pose[0, 3] == pytest.approx(at_frame_20)


def test_whole_numbers_that_fit_nothing_are_asked_about(tmp_path):
    with pytest.raises(InputError, match="may be frame numbers or times"):
        posed_frames(write_video(tmp_path / "a.mp4", SMALL), {"poses": write_poses(tmp_path / "poses", range(200))})


def test_times_that_were_rounded_away_are_refused(tmp_path):
    poses = write_poses(tmp_path / "poses", ["1.40372E+18"] * 5)
    with pytest.raises(InputError, match="times repeat"):
        posed_frames(write_video(tmp_path / "a.mp4", SMALL[:5]), {"poses": poses})


def test_frame_numbers_are_those_in_the_names(tmp_path):
    folder = write_images(tmp_path / "frames", [f"{number:06d}" for number in range(100, 106)], SMALL)
    frames, _ = posed_frames(folder, {"poses": write_poses(tmp_path / "poses", range(101, 106))})
    assert frames[3].nav.pose[0, 3] == 2


def test_kittis_poses_need_one_for_each_picture(tmp_path):
    video, poses = write_video(tmp_path / "a.mp4", SMALL[:3]), tmp_path / "00.txt"
    poses.write_text("".join(f"1 0 0 0 0 1 0 0 0 0 1 {z}\n" for z in (0, 1.5, 3)))
    assert [each.nav.pose[2, 3] for each in posed_frames(video, {"poses": poses})[0]] == [0, 1.5, 3]
    poses.write_text(poses.read_text() * 2)
    with pytest.raises(InputError, match="6 poses for 3 pictures"):
        posed_frames(video, {"poses": poses})


def test_names_that_are_not_utf8(tmp_path):
    folder = tmp_path / os.fsdecode(b"fl\xfcge")
    folder.mkdir()
    bag = WALL.write_bag(tmp_path / "bag", 2).rename(folder / "bag")
    for index in range(2):
        (folder / os.fsdecode(b"\xe9%d.png" % index)).write_bytes(cv2.imencode(".png", SMALL[index])[1])
    assert len(posed_frames(folder)[0]) == len(posed_frames(bag)[0]) == 2
    video = write_video(folder / os.fsdecode(b"\xff.mp4"), SMALL[:2])
    frames, _ = posed_frames(video, {"poses": write_poses(folder / os.fsdecode(b"\xff.txt"), [0.5, 0.6])})
    assert frames[1].nav.pose[0, 3] == 1
