"""From each depth map to the obstacles and the target around the robot. `mrf_smoother` and `pursuit replay` run it."""

import math
from dataclasses import replace

import numpy as np

from pursuit_nodes.depth.depth_map import MAX_SCALE_ERROR, DepthMap
from pursuit_nodes.depth.plane_sweep.energy import NO_PARALLAX, UNRELIABLE
from pursuit_nodes.depth.warm_up import CAMERA
from pursuit_nodes.geometry.frame_info import FrameInfo, Header
from pursuit_nodes.geometry.navigation import STATED_SPEED, NavState
from pursuit_nodes.geometry.poses import OPTICAL_TO_BODY, inverse
from pursuit_nodes.messages.depth import DepthOutputSettings, DepthResult
from pursuit_nodes.messages.route import own_world
from pursuit_nodes.obstacles.boxes import BoxHistory, Outline, box_centre
from pursuit_nodes.obstacles.freeze import FreezeCheck
from pursuit_nodes.obstacles.level import Leveller, heading_of
from pursuit_nodes.obstacles.memory import ObstacleMemory
from pursuit_nodes.obstacles.ranging import MapSampler
from pursuit_nodes.obstacles.scan import scan_of_map, scan_of_memory
from pursuit_nodes.obstacles.situation import Situation
from pursuit_nodes.obstacles.target import LEAST_CONFIDENCE, TargetLocator, moving_pixels
from pursuit_nodes.odometry.report import STALLED
from pursuit_nodes.packet import Packet

NO_METRES, FROZEN_ODOMETRY = "there are no metres", "the odometry has frozen"
CLOUD_INTERVAL_S = 0.09  # the cloud is large, and the scan tells of each frame


class Surroundings:
    """`boxes` takes the tracker's."""

    def __init__(self, settings: DepthOutputSettings) -> None:
        self.settings = settings
        self.boxes = BoxHistory()
        self._memory, self._robot_frame = ObstacleMemory(settings.obstacle_range), ""
        self._leveller, self._locator, self._metric = Leveller(), TargetLocator(), False
        self._cloud_stamp, self._jumps, self._freeze = -np.inf, 0, FreezeCheck()

    def update(self, packet: Packet) -> DepthResult:
        """`packet` holds a DepthMap."""
        found: DepthMap = packet.content
        nav, pose = packet.nav, packet.nav.pose if found.pose is None else found.pose
        if found.metric and nav.world_frame not in ("", self._robot_frame):
            self._memory, self._robot_frame = ObstacleMemory(self.settings.obstacle_range), nav.world_frame
            self._leveller, self._locator = Leveller(), TargetLocator()
        if found.metric != self._metric or pose is None:
            self._locator, self._metric = TargetLocator(), found.metric
        world = self._robot_frame or own_world(packet.info.header.frame_id)
        sighting = self.boxes.at(packet.info.header.seconds)
        result = self._with_target(DepthResult(packet.info, nav, found, pose, world, sighting))
        if not found.metric:
            return result
        if pose is not None:
            self._remember(result, pose)
        result = replace(result, scan=np.fmin(*self._scans(result, nav.mount)))
        if pose is None or 0 <= found.stamp - self._cloud_stamp < CLOUD_INTERVAL_S:
            return result
        self._cloud_stamp = found.stamp
        return replace(result, obstacles=self._memory.with_latest())

    def situation(self, result: DepthResult) -> Situation:
        """For the flight guard, from each result in turn."""
        found, nav, level, pose, target = result.depth_map, result.nav, result.level, result.pose, result.target
        if (fault := _input_fault(found, nav)) or level is None:
            return Situation(fault)
        stated_heading = 0.0 if nav.stated_body is None else heading_of(nav.stated_body)
        situation = Situation(world_frame=nav.world_frame, stated_heading=stated_heading, stamp=found.stamp)
        if self._freeze.is_frozen(found.stamp, nav.stated_body) or STALLED in found.findings.remarks:
            return replace(situation, fault=FROZEN_ODOMETRY, blind=True)
        if found.findings.scale_error > MAX_SCALE_ERROR or not found.metric:
            return replace(situation, fault="; ".join([NO_METRES, *found.findings.remarks]), blind=True)
        if pose is None:
            return replace(situation, fault=found.reason or UNRELIABLE, blind=True)
        to_level = inverse(level.pose)
        in_view, remembered = self._scans(result, mount := to_level @ pose)
        situation = replace(situation, velocity=level.velocity[:2], yaw_rate=level.yaw_rate, jumps=level.jumps)
        situation = replace(situation, ranges=remembered, position=level.pose[:3, 3], heading=heading_of(level.pose))
        if found.reason not in ("", NO_PARALLAX):
            return replace(situation, fault=found.reason, blind=True)
        situation = replace(situation, ranges=np.fmin(in_view, remembered), seen=~np.isnan(in_view))
        if target:
            place, velocity = to_level[:2] @ np.append(target.position, 1), to_level[:2, :3] @ target.velocity
            situation = replace(
                situation, target=place, target_velocity=velocity, target_range_error=target.range_error
            )
            return replace(situation, target_bearing=math.atan2(place[1], place[0]))
        if (sighting := result.sighting) and sighting.confidence >= LEAST_CONFIDENCE:
            ahead, left = mount[:2, :3] @ result.info.camera.rays(box_centre(sighting.box))[0]
            return replace(situation, target_bearing=math.atan2(left, ahead))
        return situation

    def _with_target(self, result: DepthResult) -> DepthResult:
        info, nav, found = result.info, result.nav, result.depth_map
        mount = nav.mount if nav.level_frame else OPTICAL_TO_BODY
        # A frame without a pose stands by itself.
        pose, leveller = (mount, Leveller()) if result.pose is None else (result.pose, self._leveller)
        level = leveller.update(found.stamp, pose @ inverse(mount), bool(self._robot_frame))
        if result.pose is not None and level.jumps != self._jumps:
            self._memory, self._jumps = ObstacleMemory(self.settings.obstacle_range), level.jumps
        seen, height = MapSampler(found.depth, found.error, found.camera), self.settings.target_height * found.metric
        target = self._locator.update(found.stamp, result.sighting, info.camera, seen, pose, level, height)
        return replace(result, level=level, target=target)

    def _remember(self, result: DepthResult, pose: np.ndarray) -> None:
        found, surface, error = result.depth_map, result.depth_map.obstacle_surface, result.depth_map.error
        if result.target and (sighting := result.sighting):
            # Or it would leave a trail on the very way that follows it, where it hides what would clear that.
            moving = moving_pixels(result.target, Outline(sighting.box, result.info.camera), surface, found.camera)
            error = np.where(moving, np.float32(np.inf), error)
        self._memory.update(found.stamp, surface, error, np.isfinite(found.depth), found.camera, pose)

    def _scans(self, result: DepthResult, mount: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Of what is in view and of what is remembered, in the frame in which the camera has this `mount`."""
        found, heights = result.depth_map, self.settings.scan_heights
        in_view = scan_of_map(found.obstacle_surface, found.obstacle_depth, found.camera, mount, heights)
        return in_view, in_view if result.pose is None else scan_of_memory(self._memory, result.pose, mount, heights)


def _input_fault(found: DepthMap, nav: NavState) -> str:
    """Why nothing may move by this frame."""
    if nav.late or nav.source == STATED_SPEED or (nav.pose is None and nav.speed is None):
        return "the odometry or the head's joint states are late or missing"
    if not nav.level_frame:
        return "the camera's mount on the body is unknown"
    return "the preset `paper` shows no obstacles to fly by" * (found.surface is None)


def warm_up_surroundings() -> None:
    """Load or compile the kernels now, and not on the first frame."""
    ones, info = np.ones((CAMERA.height, CAMERA.width), np.float32), FrameInfo(Header(0, ""), 0.0, 0.0, CAMERA)
    found = DepthMap(0.0, ones, ones, True, CAMERA, pose=np.eye(4))
    Surroundings(DepthOutputSettings()).update(Packet(info, found))
