"""From each depth map to the obstacles around the robot. `mrf_smoother` and `pursuit replay` both run this."""

from dataclasses import replace

import numpy as np

from pursuit_nodes.depth.depth_map import DepthMap
from pursuit_nodes.depth.warm_up import CAMERA
from pursuit_nodes.geometry.frame_info import FrameInfo, Header
from pursuit_nodes.geometry.poses import inverse
from pursuit_nodes.messages.depth import DepthOutputSettings, DepthResult
from pursuit_nodes.messages.route import own_world
from pursuit_nodes.obstacles.memory import ObstacleMemory
from pursuit_nodes.obstacles.scan import scan_of_map, scan_of_points
from pursuit_nodes.obstacles.target import BoxHistory
from pursuit_nodes.packet import Packet

CLOUD_INTERVAL_S = 0.09  # the cloud is large, and the scan tells of each frame


class Surroundings:
    """`boxes` takes the tracker's."""

    def __init__(self, settings: DepthOutputSettings) -> None:
        self.settings = settings
        self.boxes = BoxHistory()
        self._memory, self._robot_frame = ObstacleMemory(settings.obstacle_range), ""
        self._cloud_stamp = -np.inf

    def update(self, packet: Packet) -> DepthResult:
        """`packet` holds a DepthMap."""
        found: DepthMap = packet.content
        nav, heights = packet.nav, self.settings.scan_heights
        result = DepthResult(packet.info, nav, found, self.boxes.at(packet.info.header.seconds))
        if not found.metric:
            return result
        surface = found.depth if found.surface is None else found.surface
        surface = np.where(np.isnan(found.obstacle_depth), found.obstacle_depth, surface)
        scan = scan_of_map(surface, found.obstacle_depth, found.camera, nav.mount, heights)
        if (pose := nav.pose if found.pose is None else found.pose) is None:
            return replace(result, scan=scan)
        if nav.world_frame not in ("", self._robot_frame):
            self._memory, self._robot_frame = ObstacleMemory(self.settings.obstacle_range), nav.world_frame
        self._memory.update(found.stamp, surface, found.error, np.isfinite(found.depth), found.camera, pose)
        to_body = nav.mount @ inverse(pose)
        in_body = self._memory.points @ to_body[:3, :3].T + to_body[:3, 3]
        scan = np.fmin(scan, scan_of_points(in_body, self._memory.voxel / 2, nav.mount, heights))
        if 0 <= found.stamp - self._cloud_stamp < CLOUD_INTERVAL_S:
            return replace(result, scan=scan)
        self._cloud_stamp, world = found.stamp, self._robot_frame or own_world(packet.info.header.frame_id)
        return replace(result, scan=scan, obstacles=self._memory.with_latest(), world_frame=world)


def warm_up_surroundings() -> None:
    """Load or compile the kernels now, and not on the first frame."""
    ones, info = np.ones((CAMERA.height, CAMERA.width), np.float32), FrameInfo(Header(0, ""), 0.0, 0.0, CAMERA)
    found = DepthMap(0.0, ones, ones, True, CAMERA, pose=np.eye(4))
    Surroundings(DepthOutputSettings()).update(Packet(info, found))
