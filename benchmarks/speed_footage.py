"""The speed benchmark's input: a stretch of a rendered flight, flown to and fro, at any size and length."""

from contextlib import closing
from functools import cache, cached_property
from pathlib import Path

import av
import cv2
import numpy as np
import yaml
from scenes import info_message, odometry_message

from pursuit_nodes.geometry.camera import Camera
from pursuit_nodes.geometry.frame_info import Header
from pursuit_nodes.geometry.poses import OPTICAL_TO_BODY, inverse, to_quaternion
from pursuit_nodes.interfaces import COMPRESSED_IMAGE, Message
from pursuit_nodes.recordings.bag_writer import BagWriter
from pursuit_nodes.recordings.calibration import PINHOLE_KEYS
from pursuit_nodes.recordings.typestore import build, image_message
from pursuit_nodes.sim.flight import View, random_flight

FPS, RENDERED, WIDTH, HEIGHT = 30, 40, 640, 480
FRAME = "camera_optical"
TRUTH_EVERY = 5


@cache
def _rendered(seed: int) -> tuple[Camera, list[View]]:
    flight = random_flight(
        seed, "forest", None, WIDTH, HEIGHT, motion="forward", fps=FPS, speed=3, field_of_view=70, target=True
    )
    views = [flight.view(index / FPS) for index in range(RENDERED)]
    if not all(view.target_box for view in views):
        raise SystemExit(f"with seed {seed} the ball goes out of sight; choose another")
    return flight.camera, views


class Footage:
    def __init__(self, width: int, height: int, seed: int) -> None:
        camera, self._views = _rendered(seed)
        self.name, self.camera = f"{width}x{height}", camera.resized(width, height)

    @staticmethod
    def place(index: int) -> int:
        return RENDERED - 1 - abs(RENDERED - 1 - index % (2 * RENDERED - 2))

    def frame(self, index: int) -> np.ndarray:
        return self._frames[self.place(index)]

    def pose(self, index: int) -> np.ndarray:
        return self._views[self.place(index)].pose

    def box(self, index: int = 0) -> list[float]:
        zoom = (self.camera.width / WIDTH, self.camera.height / HEIGHT)
        return np.multiply(self._views[self.place(index)].target_box, zoom * 2).round().tolist()

    def image(self, index: int, header: Header, form: str) -> Message:
        """`form` is raw or jpeg."""
        if form == "raw":
            return image_message(header, self.frame(index))
        return build(COMPRESSED_IMAGE, header=header, format=form, data=self._jpegs[self.place(index)])

    def companions(self, index: int, nanoseconds: int) -> dict[str, Message]:
        return {
            "camera_info": info_message(Header(nanoseconds, FRAME), self.camera),
            "odom": odometry_message(
                Header(nanoseconds, "odom"), "base_link", self.pose(index) @ inverse(OPTICAL_TO_BODY)
            ),
        }

    def write_bag(self, folder: Path, form: str, count: int) -> Path:
        """`form` is raw, jpeg or h264."""
        encoder = av.CodecContext.create("libx264", "w")
        encoder.width, encoder.height, encoder.pix_fmt = self.camera.width, self.camera.height, "yuv420p"
        encoder.options = {"preset": "ultrafast", "tune": "zerolatency"}
        with closing(BagWriter(folder)) as bag:
            for index in range(count):
                header = Header(10**18 + index * 10**9 // FPS, FRAME)
                if form == "h264":
                    (packet,) = encoder.encode(av.VideoFrame.from_ndarray(self.frame(index), format="bgr24"))
                    image = build(COMPRESSED_IMAGE, header=header, format=form, data=np.frombuffer(packet, np.uint8))
                else:
                    image = self.image(index, header, form)
                for topic, message in {**self.companions(index, header.nanoseconds), "image": image}.items():
                    bag.write(topic, header.nanoseconds, message)
        return folder

    def write_sequence(self, folder: Path, count: int) -> Path:
        """JPEGs with true boxes, poses and depth, as `evaluate` and `train` read them."""
        for name in ("img", "depth"):
            (folder / name).mkdir(parents=True)
        for index in range(count):
            self._jpegs[self.place(index)].tofile(folder / "img" / f"{index:06d}.jpg")
            if index % TRUTH_EVERY == 0:
                metres = self._views[self.place(index)].depth
                stored = np.where(metres < 255, 256 * metres, 0).astype(np.uint16)
                cv2.imwrite(str(folder / "depth" / f"{index:06d}.png"), stored)
        np.savetxt(folder / "groundtruth.txt", [self.box(index) for index in range(count)], delimiter=",")
        poses = [[i / FPS, *self.pose(i)[:3, 3], *to_quaternion(self.pose(i))] for i in range(count)]
        np.savetxt(folder / "poses.txt", poses)
        camera = {key: float(getattr(self.camera, key)) for key in ("width", "height", *PINHOLE_KEYS)}
        (folder / "camera.yaml").write_text(yaml.safe_dump(camera))
        return folder

    @cached_property
    def _frames(self) -> list[np.ndarray]:
        size = (self.camera.width, self.camera.height)
        return [cv2.resize(view.image, size, interpolation=cv2.INTER_CUBIC) for view in self._views]

    @cached_property
    def _jpegs(self) -> list[np.ndarray]:
        return [cv2.imencode(".jpg", frame)[1] for frame in self._frames]
