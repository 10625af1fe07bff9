"""Small made-up recordings with known answers."""

from contextlib import closing
from dataclasses import dataclass

import cv2
import numpy as np

from pursuit_nodes import Camera
from pursuit_nodes.geometry.frame_info import Header
from pursuit_nodes.geometry.poses import OPTICAL_TO_BODY, rigid
from pursuit_nodes.interfaces import CAMERA_INFO, COMPRESSED_IMAGE, JOINT_STATE, ODOMETRY, TF_MESSAGE
from pursuit_nodes.messages.camera_info import camera_info_fields
from pursuit_nodes.messages.head import head_fields
from pursuit_nodes.messages.transforms import tf_fields
from pursuit_nodes.recordings.bag_writer import BagWriter
from pursuit_nodes.recordings.pose_file import odometry_fields
from pursuit_nodes.recordings.typestore import build, image_message

START = 1_700_000_000_123_456_789  # more digits than a float holds
FRAME = "camera_optical"


def builder(kind, fields):
    return lambda *arguments: build(kind, **fields(*arguments))


info_message, odometry_message = builder(CAMERA_INFO, camera_info_fields), builder(ODOMETRY, odometry_fields)
head_message, tf_message = builder(JOINT_STATE, head_fields), builder(TF_MESSAGE, tf_fields)


def texture(width, height, seed=0):
    rng = np.random.default_rng(seed)
    grains = [cv2.resize(rng.random((height // s + 2, width // s + 2, 3)), (width, height)) for s in (3, 7, 19)]
    return np.clip(127 + 400 * (np.mean(grains, axis=0) - 0.5), 0, 255).astype(np.uint8)


@dataclass
class Wall:
    """A camera that slides to its right along a wall `distance` metres ahead, which slips by `slip` pixels a frame."""

    width: int = 320
    height: int = 240
    distance: float = 4.0
    slip: int = 2
    period: int = 50_000_000
    box: tuple = (220, 60, 40, 40)

    def __post_init__(self):
        self.camera = Camera.from_field_of_view(self.width, self.height, 60)
        self._wall = texture(self.width + 200, self.height)

    def _shift(self, index):
        return 200 - abs(200 - self.slip * index % 400)  # to and fro, for as long as a test needs

    def header(self, index, frame=FRAME):
        return Header(START + index * self.period, frame)

    def frame(self, index):
        return self._wall[:, self._shift(index) :][:, : self.width].copy()

    def true_box(self, index):
        return (self.box[0] - self._shift(index), *self.box[1:])

    def body_pose(self, index):
        return rigid(np.eye(3), (1, 2 - self._shift(index) * self.distance / self.camera.fx, 1))

    def pose(self, index):
        return self.body_pose(index) @ OPTICAL_TO_BODY

    def image(self, index):
        return image_message(self.header(index), self.frame(index))

    def compressed(self, index, suffix=".png"):
        data = cv2.imencode(suffix, self.frame(index))[1]
        return build(COMPRESSED_IMAGE, header=self.header(index), format=suffix[1:], data=data)

    def info(self, index):
        return info_message(self.header(index), self.camera)

    def odometry(self, index):
        return odometry_message(self.header(index, "odom"), "base_link", self.body_pose(index))

    def joints(self, index, pan=0.0):
        return build(JOINT_STATE, header=self.header(index), name=["pan", "tilt"], position=(pan, 0))

    def write_bag(self, folder, count=12, **topics):
        """`topics` maps a topic to a function of the frame's index; by default a camera with odometry."""
        topics = topics or {"cam/image_raw": self.image, "cam/camera_info": self.info, "odom": self.odometry}
        with closing(BagWriter(folder)) as bag:
            for index in range(count):
                for topic, message in topics.items():
                    if (made := message(index)) is not None:
                        bag.write(topic, self.header(index).nanoseconds, made)
        return folder


def read_bag(folder):
    """Each topic's messages, by the library's own reader."""
    from rosbags.highlevel import AnyReader

    messages = {}
    with AnyReader([folder]) as reader:
        for connection, _, data in reader.messages():
            messages.setdefault(connection.topic, []).append(reader.deserialize(data, connection.msgtype))
    return messages


def pixels(image):
    return np.frombuffer(image.data, np.float32).reshape(image.height, image.width)
