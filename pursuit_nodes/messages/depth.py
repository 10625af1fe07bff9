"""The topics under `depth/` and `depth_relative/`, and the target's place in space."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from pursuit_nodes.depth.depth_map import CONFIDENT, DepthMap
from pursuit_nodes.errors import InputError
from pursuit_nodes.geometry.frame_info import FrameInfo, Header
from pursuit_nodes.geometry.navigation import NavState, optical_axes
from pursuit_nodes.messages.camera_info import info_message
from pursuit_nodes.messages.gaze import box_centre
from pursuit_nodes.messages.output import Output
from pursuit_nodes.messages.pictures import depth_picture
from pursuit_nodes.messages.types import CAMERA_INFO, IMAGE, POINT, Message, build, image_message, xyz
from pursuit_nodes.settings import Settings, setting
from pursuit_nodes.tracking.gaze import Box

CLOUD = "sensor_msgs/msg/PointCloud2"
SCAN = "sensor_msgs/msg/LaserScan"
FIELD_FLOAT32 = 7
SCAN_BEARINGS = 360
SCAN_RANGE = (0.05, 80.0)
HORIZON = math.radians(3)  # sky this low means that nothing stands on that bearing
TARGET_CORE = 0.5  # the share of the box's sides that is surely target


@dataclass(frozen=True)
class DepthOutputSettings(Settings):
    colour_range: tuple[float, ...] = setting((0.5, 40.0), "Depths shown red and blue in depth/color", 0.01, 1000)
    scan_heights: tuple[float, ...] = setting(
        (-0.1, 0.5), "depth/scan holds what lies between these heights above the camera, in metres", -100, 100
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, (low, high) in (("colour_range", self.colour_range), ("scan_heights", self.scan_heights)):
            if low >= high:
                raise InputError(f"{name} must give the lower end first, not {low:g}, {high:g}")


@dataclass(frozen=True)
class DepthResult:
    """`target` is the tracked box in this frame's pixels, if there is one."""

    info: FrameInfo
    nav: NavState
    depth_map: DepthMap
    target: Box | None = None

    @cached_property
    def points(self) -> np.ndarray:
        """The confident points in the optical frame, float32 (n, 3)."""
        depth = self.depth_map.depth
        confident = (self.depth_map.confidence >= CONFIDENT) & np.isfinite(depth)
        return (self.rays(confident) * depth[confident][:, None]).astype(np.float32)

    def rays(self, mask: np.ndarray) -> np.ndarray:
        return self.depth_map.camera.rays(np.argwhere(mask)[:, ::-1])


def depth_outputs(settings: DepthOutputSettings) -> list[Output[DepthResult]]:
    def picture(pixels: Callable[[DepthMap], np.ndarray]) -> Callable[[DepthResult], Message]:
        return lambda result: image_message(result.info.header, pixels(result.depth_map))

    either: list[Output[DepthResult]] = [
        Output("camera_info", CAMERA_INFO, lambda result: info_message(result.info.header, result.depth_map.camera)),
        Output("image", IMAGE, picture(lambda found: found.depth)),
        Output("confidence", IMAGE, picture(lambda found: found.confidence)),
        Output("color", IMAGE, picture(lambda found: depth_picture(found.depth, settings.colour_range)), for_show=True),
        Output("points", CLOUD, _cloud_message, for_show=True),
    ]
    return [
        *(
            Output(f"{prefix}/{each.topic}", each.kind, partial(_only_if, metric, each.message), each.for_show)
            for prefix, metric in (("depth", True), ("depth_relative", False))
            for each in either
        ),
        Output("depth/scan", SCAN, partial(_only_if, True, partial(_scan_message, settings)), for_show=True),
        Output("gaze/point", POINT, partial(_only_if, True, _target_message), for_show=True),
    ]


def _only_if(metric: bool, message: Callable[[DepthResult], Message], result: DepthResult) -> Message | None:
    return message(result) if result.depth_map.metric == metric else None


def _cloud_message(result: DepthResult) -> Message:
    points = result.points @ optical_axes(result.info.header.frame_id)[:3, :3].T.astype(np.float32)
    return build(
        CLOUD,
        header=result.info.header,
        height=1,
        width=len(points),
        fields=[{"name": name, "offset": 4 * i, "datatype": FIELD_FLOAT32, "count": 1} for i, name in enumerate("xyz")],
        point_step=12,
        row_step=12 * len(points),
        data=points.reshape(-1).view(np.uint8),
        is_dense=True,
    )


def _scan_message(settings: DepthOutputSettings, result: DepthResult) -> Message | None:
    """The nearest confident point on each bearing: NaN where unseen, +Inf where the view is clear to the horizon."""
    nav = result.nav
    if not nav.level_frame:
        return None
    step = math.tau / SCAN_BEARINGS

    def bearings(points: np.ndarray) -> np.ndarray:
        return np.round((np.arctan2(points[:, 1], points[:, 0]) + math.pi) / step).astype(int) % SCAN_BEARINGS

    ranges = np.full(SCAN_BEARINGS, np.nan)
    sky = result.rays(np.isposinf(result.depth_map.depth)) @ nav.mount[:3, :3].T
    ranges[bearings(sky[sky[:, 2] < HORIZON * np.hypot(sky[:, 0], sky[:, 1])])] = np.inf
    points = result.points @ nav.mount[:3, :3].T
    low, high = settings.scan_heights
    points = points[(low <= points[:, 2]) & (points[:, 2] <= high)] + nav.mount[:3, 3]
    np.fmin.at(ranges, bearings(points), np.hypot(points[:, 0], points[:, 1]))
    ranges[ranges > SCAN_RANGE[1]] = np.inf
    return build(
        SCAN,
        header=Header(result.info.header.nanoseconds, nav.level_frame),
        angle_min=-math.pi,
        angle_max=math.pi - step,
        angle_increment=step,
        range_min=SCAN_RANGE[0],
        range_max=SCAN_RANGE[1],
        ranges=ranges,
    )


def _target_message(result: DepthResult) -> Message | None:
    """The target at the median confident depth in the middle of its box; nothing if that is mostly unsure."""
    if result.target is None:
        return None
    found, centre = result.depth_map, box_centre(result.target)
    reach = TARGET_CORE * np.array(result.target[2:]) / 2
    rays = result.info.camera.rays(centre + np.outer([-1, 1, 0], reach))
    (left, top), (right, bottom) = np.maximum(found.camera.project(rays[:2]).round(), 0).astype(int)
    core = np.s_[top : bottom + 1, left : right + 1]
    sure = (found.confidence[core] >= CONFIDENT) & np.isfinite(found.depth[core])
    if not sure.size or sure.mean() < 0.5:
        return None
    point = optical_axes(result.info.header.frame_id)[:3, :3] @ rays[2] * np.median(found.depth[core][sure])
    return build(POINT, header=result.info.header, point=xyz(point))
