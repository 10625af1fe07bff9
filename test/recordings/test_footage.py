import socket
import threading
import time
from contextlib import closing
from itertools import islice

import av
import cv2
import numpy as np
import pytest
from scenes import Wall

from pursuit_nodes import InputError
from pursuit_nodes.messages.decoder import ImageDecoder
from pursuit_nodes.recordings.opening import open_recording
from pursuit_nodes.recordings.video_writer import VideoWriter

WALL = Wall()


def events(path, **options):
    with open_recording(str(path), **options) as recording:
        return list(recording.events())


def write_video(path, stamps):
    with closing(VideoWriter(path)) as video:
        for index, stamp in enumerate(stamps):
            video.write(WALL.frame(index), stamp)
    return path


def test_a_video_keeps_its_uneven_stamps(tmp_path):
    video = write_video(tmp_path / "flight.mp4", [7.0, 7.04, 7.24, 7.3])
    assert [event.seconds for event in events(video)] == pytest.approx([0, 0.04, 0.24, 0.3])
    assert [event.seconds for event in events(video, fps=10)] == pytest.approx([0, 0.1, 0.2, 0.3])


def test_an_image_folder_is_in_natural_order(tmp_path):
    for index in (10, 2, 1):
        cv2.imwrite(str(tmp_path / f"frame{index}.PNG"), WALL.frame(index))
    (tmp_path / "._frame1.png").write_bytes(b"left by macOS")
    found = events(tmp_path, fps=4)
    assert [event.seconds for event in found] == [0, 0.25, 0.5]
    for event, index in zip(found, (1, 2, 10), strict=True):
        assert np.array_equal(ImageDecoder().decode(event.message), WALL.frame(index))


def test_poses_time_the_pictures_or_share_their_clock(tmp_path):
    video, poses = write_video(tmp_path / "flight.mp4", [0, 0.1, 0.2]), tmp_path / "poses.txt"

    def times(stamps):
        poses.write_text("".join(f"{stamp} 1 2 3 0 0 0 1\n" for stamp in stamps))
        return [event.seconds for event in events(video, poses=poses) if event.topic == "image"]

    assert times([1.7e9, 1.7e9 + 1, 1.7e9 + 2]) == [1.7e9, 1.7e9 + 1, 1.7e9 + 2]
    assert times([0, 0.05, 0.1, 0.15, 0.2]) == pytest.approx([0, 0.1, 0.2])
    with pytest.raises(InputError, match="miss the pictures"):
        times([1.7e9, 1.7e9 + 1])
    for unit in (10**3, 10**6, 10**9):
        assert times([(1_700_000_000 + step) * unit for step in range(3)]) == [1.7e9, 1.7e9 + 1, 1.7e9 + 2]
    with pytest.raises(InputError, match="must be seconds"):
        times([-0.5, 0.5, 1.5])


def test_a_video_is_read_past_a_hole_and_the_loss_is_told(tmp_path):
    video = write_video(tmp_path / "flight.mp4", np.arange(60) / 20)
    data = bytearray(video.read_bytes())
    with av.open(str(video)) as container:
        packets = [packet for packet in container.demux() if packet.size]
    data[packets[20].pos : packets[25].pos] = bytes(packets[25].pos - packets[20].pos)
    video.write_bytes(data)
    with open_recording(str(video)) as recording:
        times = [event.seconds for event in recording.events()]
    assert 45 < len(times) < 60
    assert times[-1] == pytest.approx(59 / 20)
    assert f"{len(times)} of its 60" in recording.remarks[0]


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        (["a.mp4", "thumb.jpg"], "name the file"),
        (["a.bag", "b.bag"], "several"),
        ([f"{i}.{kind}.png" for i in range(3) for kind in ("color", "depth")], "several sequences"),
    ],
)
def test_a_folder_of_several_things_is_not_guessed_at(tmp_path, names, cause):
    for name in names:
        (tmp_path / name).touch()
    with pytest.raises(InputError, match=cause):
        events(tmp_path)


def test_a_udp_stream_is_taken_up_again_after_a_break(caplog):
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.bind(("127.0.0.1", 0))
        address = f"udp://127.0.0.1:{probe.getsockname()[1]}"
    dark_seen, done = threading.Event(), threading.Event()

    def send(grey, until):
        with av.open(f"{address}?pkt_size=1316", "w", format="mpegts") as container:
            stream = container.add_stream("libx264", 25, options={"tune": "zerolatency", "g": "5"})
            stream.width, stream.height = 64, 48
            for _ in range(3000):
                frame = av.VideoFrame.from_ndarray(np.full((48, 64, 3), grey, np.uint8), format="bgr24")
                container.mux(stream.encode(frame))
                if until.wait(0.01):
                    return

    def camera():
        send(50, dark_seen)
        deadline = time.monotonic() + 30
        while "reconnecting" not in caplog.text and time.monotonic() < deadline:
            time.sleep(0.05)
        send(200, done)

    sender = threading.Thread(target=camera, daemon=True)
    sender.start()
    greys = []
    with open_recording(f"{address}?localaddr=127.0.0.1") as recording:
        for event in islice(recording.events(), 3000):
            greys.append(event.message.data.mean())
            dark_seen.set()
            if greys[-1] > 100:
                break
    done.set()
    sender.join()
    assert (greys[0], greys[-1]) == pytest.approx((50, 200), abs=4)
    assert "reconnecting" in caplog.text


def test_a_streams_password_stays_out_of_the_log():
    with open_recording("rtsp://admin:secret@127.0.0.1/live") as recording:
        assert recording.sources == {"image": "rtsp://127.0.0.1/live"}
