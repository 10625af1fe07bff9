"""Perception and the flight guard in closed loop with the simulated drone, on simulated time and without ROS."""

import math
import time
from dataclasses import dataclass, field, replace

import numpy as np

from pursuit_nodes import Tracker
from pursuit_nodes.control.flight.guard import FlightGuard
from pursuit_nodes.control.flight.settings import GuardSettings
from pursuit_nodes.depth.pipeline import DepthPipeline
from pursuit_nodes.depth.settings import EnergySettings, SmootherSettings
from pursuit_nodes.geometry.frame_info import FrameInfo, Header
from pursuit_nodes.geometry.navigation import NavState
from pursuit_nodes.geometry.poses import OPTICAL_TO_BODY, inverse, pan_tilt
from pursuit_nodes.messages.depth import DepthOutputSettings
from pursuit_nodes.messages.surroundings import Surroundings
from pursuit_nodes.obstacles.bearings import ANGLES_RAD
from pursuit_nodes.settings import NetworkSettings
from pursuit_nodes.sim.drone import RADIUS_M
from pursuit_nodes.sim.walk import drone_behind, walk_flight

PERIOD_S, LATENCY_S = 1 / 15, 0.05
CLIMB_S = 1.5  # for which the walker waits


@dataclass
class Log:
    """For each frame: metres to the walker and from the nearest thing, the estimated range over the true one."""

    distances: list = field(default_factory=list)
    clearances: list = field(default_factory=list)
    range_ratios: list = field(default_factory=list)
    decisions: list = field(default_factory=list)
    guard_seconds: list = field(default_factory=list)  # of CPU, for its scan and its decision


class FlightLoop:
    """With a `head`, the camera turns to the walker by itself. Without `poses`, only the speed is known, as on a Tello.

    `spoil` may change each picture, and the odometry gives the `frozen_pose` once that is set.
    """

    def __init__(self, seed=0, head=False, poses=True, width=320, **settings):
        self.flight, self.time, self.log = walk_flight(width, width * 3 // 4, seed), 0.0, Log()
        self.drone, self.guard = drone_behind(self.flight), FlightGuard(GuardSettings(**settings))
        self.spoil, self._head, self._poses = lambda picture: picture, head, poses
        self._depth = DepthPipeline(EnergySettings(), NetworkSettings(), SmootherSettings())
        self._surroundings, self._tracker = Surroundings(DepthOutputSettings()), Tracker()
        self._body = self.drone.pose(0.0)
        self.frozen_pose = None
        self.drone.take_off(0.0)

    def fly(self, seconds, wanted=None):
        """`wanted` is a pilot's Velocity. Returns the log of these seconds."""
        self.log = Log()
        for _ in range(round(seconds / PERIOD_S)):
            self._step(wanted)
        return self.log

    def _step(self, wanted):
        self.time += PERIOD_S
        now, walked, before = self.time, max(self.time - CLIMB_S, 0), self._body
        self._body = body = self.drone.pose(now)
        ahead, left, up, _ = inverse(body) @ np.append(self.flight.target_position(walked), 1)
        mount = pan_tilt(*np.multiply((math.atan2(left, ahead), -math.atan2(up, math.hypot(ahead, left))), self._head))
        view = self.flight.view(walked, body @ mount @ OPTICAL_TO_BODY)
        speed = math.dist(body[:3, 3], before[:3, 3]) / PERIOD_S
        stated = body if self.frozen_pose is None else self.frozen_pose
        known = (stated @ mount @ OPTICAL_TO_BODY, None, None) if self._poses else (None, speed, None)
        nav = NavState(*known, mount @ OPTICAL_TO_BODY, "base_link", "the simulator", "odom" * self._poses)
        nav = replace(nav, stated_body=stated if self._poses else None)
        result = self._perceive(self.spoil(view.image), view.target_box, nav)

        began = time.thread_time()
        self.guard.observe_situation(now + LATENCY_S, self._surroundings.situation(result), LATENCY_S)
        if wanted is not None:
            self.guard.observe_wanted(now + LATENCY_S, wanted)
        decision = self.guard.decide(now + LATENCY_S)
        self.log.guard_seconds.append(time.thread_time() - began)
        self.drone.command(now + LATENCY_S, *decision.allowed[:2], decision.allowed.yaw_rate)

        self.log.decisions.append(decision)
        self.log.distances.append(math.dist(body[:2, 3], self.flight.target_position(walked)[:2]))
        self.log.clearances.append(self.flight.scan(walked, body, ANGLES_RAD).min() - RADIUS_M)
        found = math.hypot(*result.target.point) if result.target else math.nan
        self.log.range_ratios.append(found / math.hypot(ahead, left, up))

    def _perceive(self, picture, true_box, nav):
        info = FrameInfo(Header(round(self.time * 1e9), "camera_optical"), self.time, self.time, self.flight.camera)
        if self.guard.settings.follow_distance:
            if self.time > PERIOD_S:
                gaze = self._tracker.update(picture, self.time)
            else:
                gaze = self._tracker.start(picture, true_box, self.time)
            self._surroundings.boxes.add(self.time, gaze.box, gaze.confidence)
        return self._surroundings.update(self._depth.estimate(self._depth.measure(picture, info, nav)))
