"""A subscription to a camera. The nodes of one process share it, so that each image is copied and decoded once."""

from collections import deque
from collections.abc import Callable
from functools import partial
from typing import TypeAlias

import numpy as np
from rclpy.guard_condition import GuardCondition
from sensor_msgs.msg import CompressedImage, Image

from pursuit_nodes.geometry.frame_info import Header
from pursuit_nodes.nodes.stage_node import StageNode
from pursuit_nodes.nodes.topics import camera_topic
from pursuit_nodes.recordings.typestore import image_message

AnyImage: TypeAlias = Image | CompressedImage
OnImage = Callable[[AnyImage], np.ndarray | None]  # gives back the frame, if it has decoded it


class CameraInput:
    """The newest of `image` or `image/compressed`. A driver may offer both; the raw one is then used."""

    def __init__(self, node: StageNode, callback: OnImage) -> None:
        self._node, self._callback, self.topic = node, callback, node.resolve_topic_name("image")
        self._others: list[tuple[deque[AnyImage], GuardCondition]] = []
        self._raw = None
        if camera_topic(node) == self.topic:
            self._raw = node.subscribe(Image, "image", self._on_image, depth=1)
        compressed = node.subscribe(CompressedImage, f"{camera_topic(node)}/compressed", self._on_compressed, depth=1)
        self._inputs = [self._raw, compressed] if self._raw else [compressed]
        node.required += self._inputs

    def share(self, node: StageNode, callback: OnImage) -> None:
        """Give `node` the newest image too, on its own thread, once the first node has answered it."""
        newest: deque[AnyImage] = deque(maxlen=1)

        def take() -> None:
            if newest and node.enabled:
                callback(newest.pop())

        self._others.append((newest, node.create_guard_condition(partial(node.guarded, take))))
        node.required += self._inputs

    def _on_compressed(self, image: CompressedImage) -> None:
        if not self._raw or not self._raw.offered or self._raw.silent:
            self._on_image(image)

    def _on_image(self, image: AnyImage) -> None:
        frame = None
        try:
            frame = self._callback(image) if self._node.enabled else None
        finally:
            for newest, wake in self._others:
                newest.append(image if frame is None else image_message(Header.of(image), frame))
                wake.trigger()
