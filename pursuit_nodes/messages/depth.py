"""The topics under `motion/`, `depth/` and `depth_relative/`, and the target's place in space."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pursuit_nodes.depth.depth_map import CONFIDENT, DepthMap, rounded
from pursuit_nodes.errors import InputError
from pursuit_nodes.geometry.frame_info import FrameInfo, Header
from pursuit_nodes.geometry.navigation import NavState
from pursuit_nodes.interfaces import CAMERA_INFO, IMAGE, ODOMETRY, POINT, Fields, xyz
from pursuit_nodes.messages.camera_info import camera_info_fields
from pursuit_nodes.messages.output import Output
from pursuit_nodes.messages.pictures import depth_picture, motion_picture
from pursuit_nodes.obstacles.bearings import RANGE_M, autopilot_sectors
from pursuit_nodes.obstacles.boxes import Sighting
from pursuit_nodes.obstacles.level import Level
from pursuit_nodes.obstacles.target import TargetState
from pursuit_nodes.packet import Packet
from pursuit_nodes.settings import Settings, setting

CLOUD = "sensor_msgs/msg/PointCloud2"
SCAN = "sensor_msgs/msg/LaserScan"
CLOUD_STEPS_PER_M = 64  # finer is noise, which no bag compresses
XYZ_FLOAT32 = [{"name": name, "offset": 4 * index, "datatype": 7, "count": 1} for index, name in enumerate("xyz")]


@dataclass(frozen=True)
class DepthOutputSettings(Settings):
    colour_range: tuple[float, ...] = setting((0.5, 40.0), "Depths shown red and blue in depth/color", 0.01, 1000)
    scan_heights: tuple[float, ...] = setting(
        (-0.1, 0.5), "depth/scan holds what lies between these heights above the camera, in metres", -100, 100
    )
    target_height: float = setting(
        0.0, "The height of what the target's box holds, in metres; 0 to measure it", 0, 1000
    )
    obstacle_range: float = setting(
        8.0, "Obstacles are remembered within this many metres, one point for each 64th of it", 1, 80, fixed=True
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, (low, high) in (("colour_range", self.colour_range), ("scan_heights", self.scan_heights)):
            if low >= high:
                raise InputError(f"{name} must give the lower end first, not {low:g}, {high:g}")


@dataclass(frozen=True)
class DepthResult:
    """`pose` (4x4, of the optical frame), `level` and `target` are in `world_frame`, and in the depth's unit.

    `scan` is as in `obstacles/bearings.py`, and `obstacles` are the remembered points (n, 3) in the world, if due.
    """

    info: FrameInfo
    nav: NavState
    depth_map: DepthMap
    pose: np.ndarray | None = None
    world_frame: str = ""
    sighting: Sighting | None = None
    level: Level | None = None
    target: TargetState | None = None
    scan: np.ndarray | None = None
    obstacles: np.ndarray | None = None

    @cached_property
    def confident_depth(self) -> np.ndarray:
        return np.where(self.depth_map.confidence >= CONFIDENT, self.depth_map.depth, np.nan)

    @cached_property
    def points(self) -> np.ndarray:
        """The confident points in the optical frame, float32 (n, 3)."""
        known = np.isfinite(self.confident_depth)
        rays = self.depth_map.camera.rays(np.argwhere(known)[:, ::-1])
        return (rays * self.confident_depth[known][:, None]).astype(np.float32)


def _motion_fields(energy: Packet) -> Fields:
    return {"header": energy.info.header, "pixels": motion_picture(energy.content.image_motion())}


ENERGY_OUTPUTS: list[Output[Packet]] = [Output("motion/image", IMAGE, _motion_fields, on_demand=True)]


def depth_outputs(settings: DepthOutputSettings) -> list[Output[DepthResult]]:
    def image(pixels: Callable[[DepthMap], np.ndarray]) -> Callable[[DepthResult], Fields]:
        return lambda result: {"header": result.info.header, "pixels": pixels(result.depth_map)}

    def only_if(metric: bool, prefix: str, output: Output[DepthResult]) -> Output[DepthResult]:
        def fields(result: DepthResult) -> Fields | None:
            return output.fields(result) if result.depth_map.metric == metric else None

        return replace(output, topic=f"{prefix}/{output.topic}", fields=fields)

    either: list[Output[DepthResult]] = [
        Output("camera_info", CAMERA_INFO, lambda r: camera_info_fields(r.info.header, r.depth_map.camera)),
        Output("image", IMAGE, image(lambda found: found.depth)),
        Output("confidence", IMAGE, image(lambda found: found.confidence)),
        Output(
            "color",
            IMAGE,
            image(lambda found: depth_picture(found.depth, settings.colour_range, found.confidence)),
            on_demand=True,
        ),
        Output("points", CLOUD, _points_fields, on_demand=True),
    ]
    return [
        *(only_if(True, "depth", output) for output in either),
        *(only_if(False, "depth_relative", output) for output in either),
        Output("depth/scan", SCAN, _scan_fields, on_demand=True),
        Output("depth/scan_frd", SCAN, _autopilot_scan_fields, on_demand=True),
        Output("depth/obstacles", CLOUD, _obstacles_fields, on_demand=True),
        only_if(True, "gaze", Output("point", POINT, _target_fields, on_demand=True)),
        only_if(True, "gaze", Output("odom", ODOMETRY, _target_odometry_fields, on_demand=True)),
    ]


def cloud_fields(header: Header, points: np.ndarray) -> Fields:
    return {
        "header": header,
        "height": 1,
        "width": len(points),
        "fields": XYZ_FLOAT32,
        "point_step": 12,
        "row_step": 12 * len(points),
        "data": np.ascontiguousarray(points, np.float32).reshape(-1).view(np.uint8),
        "is_dense": True,
    }


def _points_fields(result: DepthResult) -> Fields:
    return cloud_fields(result.info.header, rounded(result.points @ result.info.axes[:3, :3].T.astype(np.float32)))


def _obstacles_fields(result: DepthResult) -> Fields | None:
    if result.obstacles is None:
        return None
    points = np.round(result.obstacles * CLOUD_STEPS_PER_M) / CLOUD_STEPS_PER_M
    return cloud_fields(Header(result.info.header.nanoseconds, result.world_frame), points)


def _scan_fields(result: DepthResult) -> Fields | None:
    if result.scan is None or not result.nav.level_frame:
        return None
    return laser_scan_fields(Header(result.info.header.nanoseconds, result.nav.level_frame), -math.pi, result.scan)


def _autopilot_scan_fields(result: DepthResult) -> Fields | None:
    if result.scan is None or not result.nav.level_frame:
        return None
    header = Header(result.info.header.nanoseconds, f"{result.nav.level_frame}_frd")  # as MAVROS names that frame
    return laser_scan_fields(header, 0.0, autopilot_sectors(result.scan))


def laser_scan_fields(header: Header, first_angle: float, ranges: np.ndarray) -> Fields:
    increment = math.tau / len(ranges)
    return {
        "header": header,
        "angle_min": first_angle,
        "angle_max": first_angle + math.tau - increment,
        "angle_increment": increment,
        "range_min": RANGE_M[0],
        "range_max": RANGE_M[1],
        "ranges": ranges,
    }


def _target_fields(result: DepthResult) -> Fields | None:
    if result.target is None:
        return None
    return {"header": result.info.header, "point": xyz(result.info.axes[:3, :3] @ result.target.point)}


def _target_odometry_fields(result: DepthResult) -> Fields | None:
    """The target has no orientation, so the axes of its velocity are the world's."""
    if result.target is None or result.pose is None:
        return None
    target, of_pose, of_twist = result.target, np.zeros((6, 6)), np.zeros((6, 6))
    of_pose[:3, :3], of_twist[:3, :3] = target.covariance[:3, :3], target.covariance[3:, 3:]
    return {
        "header": Header(result.info.header.nanoseconds, result.world_frame),
        "child_frame_id": "target",
        "pose": {"pose": {"position": xyz(target.position), "orientation": {"w": 1.0}}, "covariance": of_pose.ravel()},
        "twist": {"twist": {"linear": xyz(target.velocity)}, "covariance": of_twist.ravel()},
    }
