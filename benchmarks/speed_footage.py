"""The speed benchmark's input: a stretch of the demo's flight, flown to and fro, at any size and length."""

from contextlib import closing
from functools import cache
from pathlib import Path

import av
import cv2
import numpy as np

from pursuit_nodes.geometry.camera import Camera
from pursuit_nodes.recordings.bag_writer import BagWriter
from pursuit_nodes.recordings.calibration import info_message
from pursuit_nodes.recordings.cdr import COMPRESSED_IMAGE, Header, Message, build, image_message, odometry_message
from pursuit_nodes.sim.flight import Flight, View, demo_flight

FPS, RENDERED, START = 30, 40, 30.0
FRAME = "camera_optical"


@cache
def _rendered() -> tuple[Flight, list[View]]:
    flight = demo_flight(640, 480)
    return flight, [flight.view(START + index / FPS) for index in range(RENDERED)]


class Footage:
    def __init__(self, width: int, height: int) -> None:
        flight, self._views = _rendered()
        self.name = f"{width}x{height}"
        self.camera: Camera = flight.camera.resized(width, height)
        self.box = tuple(np.multiply(self._views[0].target_box, (width / 640, height / 480) * 2).round().tolist())
        self._frames = [cv2.resize(view.image, (width, height), interpolation=cv2.INTER_CUBIC) for view in self._views]

    @staticmethod
    def place(index: int) -> int:
        return RENDERED - 1 - abs(RENDERED - 1 - index % (2 * RENDERED - 2))

    def frame(self, index: int) -> np.ndarray:
        return self._frames[self.place(index)]

    def pose(self, index: int) -> np.ndarray:
        return self._views[self.place(index)].pose

    def companions(self, index: int, nanoseconds: int) -> dict[str, Message]:
        return {
            "camera_info": info_message(Header(nanoseconds, FRAME), self.camera),
            "odom": odometry_message(Header(nanoseconds, "odom"), FRAME, self.pose(index)),
        }

    def write_bag(self, folder: Path, form: str, count: int) -> Path:
        """`form` is raw, jpeg or h264."""
        encoder = av.CodecContext.create("libx264", "w")
        encoder.width, encoder.height, encoder.pix_fmt = self.camera.width, self.camera.height, "yuv420p"
        encoder.options = {"preset": "ultrafast", "tune": "zerolatency"}
        with closing(BagWriter(folder)) as bag:
            for index in range(count):
                header, frame = Header(10**18 + index * 10**9 // FPS, FRAME), self.frame(index)
                image = image_message(header, frame)
                if form == "jpeg":
                    image = build(COMPRESSED_IMAGE, header=header, format=form, data=cv2.imencode(".jpg", frame)[1])
                elif form == "h264":
                    (packet,) = encoder.encode(av.VideoFrame.from_ndarray(frame, format="bgr24"))
                    image = build(COMPRESSED_IMAGE, header=header, format=form, data=np.frombuffer(packet, np.uint8))
                for topic, message in {**self.companions(index, header.nanoseconds), "image": image}.items():
                    bag.write(topic, header.nanoseconds, message)
        return folder
