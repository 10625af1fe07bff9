"""A subscription to a camera, which the nodes of one process share."""

from collections import deque
from collections.abc import Callable
from functools import partial

import numpy as np
from rclpy.guard_condition import GuardCondition
from rclpy.node import Node

from pursuit_nodes.geometry.frame_info import Header
from pursuit_nodes.messages.types import COMPRESSED_IMAGE, IMAGE, TYPES, Message, image_message
from pursuit_nodes.nodes.precedence import Precedence
from pursuit_nodes.nodes.wiring import Inlet, camera_topic

# Takes an Image or CompressedImage, and gives back its frame if it decoded it.
OnImage = Callable[[Message], np.ndarray | None]


class CameraInput:
    """The newest of `image` or `image/compressed`. A driver may offer both; the raw one is then used.

    Those who `share` it get each image after `callback`, so it is copied and decoded once, and pursuit goes first.
    """

    def __init__(self, node: Node, listen: Callable[..., Inlet], callback: OnImage, precedence: Precedence) -> None:
        self._callback, self._precedence = callback, precedence
        self._sharers: list[tuple[deque[Message], GuardCondition]] = []
        topics = {COMPRESSED_IMAGE: f"{camera_topic(node)}/compressed"}
        if camera_topic(node) == node.resolve_topic_name("image"):
            topics[IMAGE] = "image"
        self.inlets = {
            kind: listen(kind, topic, partial(self._receive, kind), depth=1, raw=True)
            for kind, topic in reversed(topics.items())
        }

    def share(self, node: Node, callback: Callable[[Message], object]) -> None:
        """Call back on `node`'s thread."""
        newest: deque[Message] = deque(maxlen=1)

        def take() -> None:
            if newest:
                callback(newest.pop())

        self._sharers.append((newest, node.create_guard_condition(take)))

    def _receive(self, kind: str, data: bytes) -> None:
        raw = self.inlets.get(IMAGE)
        if kind != IMAGE and raw and raw.offered and not raw.silent:
            return
        image, frame = TYPES.deserialize_cdr(data, kind), None  # a view of the bytes, where rclpy would copy them
        try:
            with self._precedence.claimed():
                frame = self._callback(image)
        finally:
            for newest, wake in self._sharers:
                newest.append(image if frame is None else image_message(Header.of(image), frame))
                wake.trigger()
