"""Videos and bags as cameras and recorders write them."""

import av
import cv2
import numpy as np
import pytest
from rosbags import rosbag2
from scenes import Wall

from pursuit_nodes.messages.pairing import PairingSettings
from pursuit_nodes.messages.posed_frames import PosedFrames
from pursuit_nodes.recordings.calibration import read_calibrations
from pursuit_nodes.recordings.opening import open_recording
from pursuit_nodes.recordings.typestore import TYPES

WALL = Wall()
needs_rotation_tag = pytest.mark.skipif(
    not hasattr(av.VideoStream, "set_display_rotation"), reason="PyAV cannot write the tag"
)


def write_video(path, frames, rate=10, codec="libx264", prepare=lambda stream: None, **options):
    """`frames` are BGR. `prepare` may tag the stream; `options` are the encoder's."""
    frames = [av.VideoFrame.from_ndarray(frame, format="bgr24") for frame in frames]
    defaults = {"preset": "veryfast", "crf": "12", "sc_threshold": "0"} if codec == "libx264" else {}
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, rate, options=defaults | options)
        stream.width, stream.height = frames[0].width, frames[0].height
        stream.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        prepare(stream)
        for frame in [*frames, None]:
            container.mux(stream.encode(frame))
    return path


def write_bag(folder, storage, indices, compression="NONE", topic="/image", messages=None, store=TYPES):
    writer = rosbag2.Writer(folder, version=8, storage_plugin=rosbag2.StoragePlugin[storage])
    writer.set_compression(rosbag2.CompressionMode[compression], rosbag2.CompressionFormat.ZSTD)
    messages = messages or [WALL.image(index) for index in indices]
    kind = messages[0].__msgtype__
    with writer:
        connection = writer.add_connection(topic, kind, typestore=store)
        for index, message in zip(indices, messages, strict=True):
            writer.write(connection, WALL.header(index).nanoseconds, store.serialize_cdr(message, kind))
    return next(path for path in folder.iterdir() if path.name != "metadata.yaml")


def h264_packets(count):
    encoder = av.CodecContext.create("libx264", "w")
    encoder.width, encoder.height, encoder.pix_fmt = WALL.width, WALL.height, "yuv420p"
    encoder.options = {"crf": "5", "g": "4", "tune": "zerolatency", "preset": "ultrafast"}
    frames = [av.VideoFrame.from_ndarray(WALL.frame(index), format="bgr24") for index in range(count)]
    return [np.frombuffer(bytes(packet), np.uint8) for frame in [*frames, None] for packet in encoder.encode(frame)]


def write_images(folder, names, frames):
    folder.mkdir()
    for name, frame in zip(names, frames, strict=False):
        cv2.imwrite(str(folder / f"{name}.png"), frame)
    return folder


def read_calibration(path, rectified=False):
    return read_calibrations(path, rectified)[0].camera


def posed_frames(path, options=None, **settings):
    """Every frame, and the remarks. `options` are `open_recording`'s."""
    with open_recording(str(path), **options or {}) as recording:
        return list(PosedFrames(recording, PairingSettings(**settings))), recording.remarks
