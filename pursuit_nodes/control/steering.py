"""From the tracker's answer to the twist: the follower, and every rule that can withhold its rate."""

import math
from dataclasses import replace

import numpy as np

from pursuit_nodes.control.following.follower import Follower, GazeRate
from pursuit_nodes.control.picture_check import PictureCheck
from pursuit_nodes.control.settings import WatchdogSettings
from pursuit_nodes.control.staleness import Staleness
from pursuit_nodes.geometry.frame_info import FrameInfo
from pursuit_nodes.tracking.gaze import Gaze

LEAST_CONFIDENCE = 0.2
NO_RESPONSE = "the picture does not move when the camera is turned: it is frozen, or the head or vehicle does not obey"
NO_CONFIDENCE = "the tracker has no confidence in its box"


class Steering:
    """The nodes, `pursuit replay` and the closed-loop benchmark all steer through this.

    `fault` says why the last rate was withheld. A camera that is `recorded` is told nothing, so it need not answer.
    """

    def __init__(self, follower: Follower, watchdog: WatchdogSettings | None = None, recorded: bool = False) -> None:
        self.follower, self.watchdog = follower, watchdog or WatchdogSettings()
        self.fault = ""
        self._staleness = Staleness()
        self._picture = None if recorded else PictureCheck()
        self._rate = GazeRate()
        self._last: tuple[float, float] | None = None

    def observe_head(self, stamp: float, pan: float, tilt: float) -> None:
        """A joint state, as `Commander.measured` gives it."""
        self.follower.observe_head(stamp, pan, tilt)
        if self._picture and math.isfinite(pan + tilt):
            self._picture.observe_head(complex(pan, tilt))

    def observe_command(self, stamp: float, pan: float, tilt: float) -> None:
        """Where the head has been told to be, as `Commander.commanded` gives it."""
        self.follower.observe_command(stamp, pan, tilt)
        if self._picture and math.isfinite(pan + tilt):
            self._picture.observe_command(complex(pan, tilt))

    def update(self, frame: np.ndarray | None, info: FrameInfo, gaze: Gaze, now: float) -> GazeRate | None:
        """The rate to hold until the next frame. None means no twist, as even zeros let a head search or go home."""
        frozen = frame is not None and self._is_frozen(frame, info, gaze, now)
        unsure = gaze.state == "pursuing" and not gaze.confidence >= LEAST_CONFIDENCE
        self.fault = NO_RESPONSE if frozen else NO_CONFIDENCE if unsure else ""
        seen = Gaze(gaze.stamp, "idle") if self.fault else gaze
        self._rate = self.follower.update(replace(seen, stamp=info.sensor_time), info.camera, now)
        # The watchdog has stopped the head meanwhile, and the camera may have stopped too.
        if self._staleness.is_stale(info.sensor_time, now, self.watchdog.image_timeout):
            self._rate = GazeRate()
        return None if frozen and gaze.state in ("searching", "lost") else self._rate

    def _is_frozen(self, frame: np.ndarray, info: FrameInfo, gaze: Gaze, now: float) -> bool:
        (stamp, then), self._last = self._last or (info.stamp, now), (info.stamp, now)
        elapsed = max(info.stamp - stamp, now - then, 0.0)  # either clock may stand still or jump back
        return bool(self._picture and self._picture.update(frame, gaze.box, info.camera, elapsed, complex(*self._rate)))
