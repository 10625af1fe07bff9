"""The ways in which a user points at a target."""

from collections.abc import Callable
from functools import partial

import numpy as np
from geometry_msgs.msg import Point, PointStamped
from sensor_msgs.msg import RegionOfInterest

from pursuit_nodes.errors import InputError
from pursuit_nodes.geometry.frame_info import FrameInfo, Header
from pursuit_nodes.geometry.image_axes import ImageAxes
from pursuit_nodes.geometry.poses import BODY_FRAME, inverse
from pursuit_nodes.geometry.transform_tree import TransformTree
from pursuit_nodes.interfaces import TF_MESSAGE
from pursuit_nodes.messages.gaze import GazeOutputSettings
from pursuit_nodes.messages.motion_feed import read_transforms, vector
from pursuit_nodes.nodes.conversions import installed, ros_type
from pursuit_nodes.nodes.stage_node import StageNode
from pursuit_nodes.nodes.topics import camera_topic
from pursuit_nodes.tracking.gaze import Box

TF_QUEUE_MESSAGES = 100


class TargetInputs:
    """Turns boxes and clicks into calls of `on_box` (None releases) and `on_pixel`.

    A pixel comes with the stamp of its frame, if that is an earlier one than the newest.
    """

    def __init__(
        self,
        node: StageNode,
        on_box: Callable[[Box | None], None],
        on_pixel: Callable[[float, float, float | None], None],
    ) -> None:
        self.info: FrameInfo | None = None
        self._node, self._on_box, self._on_pixel = node, on_box, on_pixel
        self._tree = TransformTree()
        self._axes = ImageAxes(self._tree)
        node.subscribe(RegionOfInterest, "target", self._on_region)
        # rqt_image_view names its click topic after the topic that it shows.
        node.subscribe(Point, f"{node.resolve_topic_name('gaze/image')}_mouse_left", partial(self._on_click, True))
        camera = camera_topic(node)
        for shown in (camera, f"{camera}/compressed"):
            node.subscribe(Point, f"{shown}_mouse_left", partial(self._on_click, False))
        node.subscribe(PointStamped, "/clicked_point", self._on_point)
        if installed(TF_MESSAGE):
            for topic, static in (("/tf", False), ("/tf_static", True)):
                on_transforms = partial(read_transforms, self._tree, static=static)
                node.subscribe(ros_type(TF_MESSAGE), topic, on_transforms, TF_QUEUE_MESSAGES, lasting=static)

    def observe(self, info: FrameInfo) -> FrameInfo:
        """Keep the newest frame's info, and give it back with the axes that TF shows its frame to have."""
        bodies = self._node.settings[GazeOutputSettings].twist_frame, BODY_FRAME
        self.info = info.with_axes(self._axes.of(info.header.frame_id, info.sensor_time, *bodies))
        return self.info

    def _on_region(self, region: RegionOfInterest) -> None:
        box = (region.x_offset, region.y_offset, region.width, region.height)
        self._on_box(box if region.width or region.height else None)

    def _on_click(self, on_overlay: bool, click: Point) -> None:
        camera = self._newest_info().camera
        scale = max(camera.width / self._node.settings[GazeOutputSettings].overlay_width, 1) if on_overlay else 1
        x, y = (click.x + 0.5) * scale - 0.5, (click.y + 0.5) * scale - 0.5
        # rqt's rounding can put a click one pixel past the edge.
        inside = x <= camera.width + scale and y <= camera.height + scale
        x, y = (min(x, camera.width - 1), min(y, camera.height - 1)) if inside else (x, y)
        self._on_pixel(x, y, None)

    def _on_point(self, clicked: PointStamped) -> None:
        info, fixed_frame = self._newest_info(), Header.of(clicked).frame_id
        frame, then = info.header.frame_id, Header.of(clicked).seconds
        # A point in the camera's own frame belongs to one picture. One in the world is as good in the newest.
        late = fixed_frame == frame and 0 < then < info.stamp
        stamp = min(info.sensor_time, self._tree.newest(frame, fixed_frame))
        if (to_camera := self._tree.lookup(frame, fixed_frame, stamp)) is None:
            raise InputError(f"the clicked point is in {fixed_frame!r}, and TF does not connect that to {frame!r}")
        point = (inverse(info.axes) @ to_camera @ np.append(vector(clicked.point), 1))[:3]
        if not point[2] > 0:
            raise InputError("the clicked point is behind the camera")
        x, y = info.camera.project(point)[0].tolist()
        self._on_pixel(x, y, then if late else None)

    def _newest_info(self) -> FrameInfo:
        if self.info is None:
            raise InputError("a click came before any image")
        return self.info
