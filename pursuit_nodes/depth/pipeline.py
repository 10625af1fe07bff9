"""The depth pipeline. The Python API and `pursuit replay` run it whole; each depth node runs one stage."""

from collections import deque
from dataclasses import replace

import numpy as np

from pursuit_nodes.depth.dbn import DepthDbn
from pursuit_nodes.depth.motion_energy import MotionEnergy
from pursuit_nodes.depth.plane_sweep.packets import Energy, Viewpoint
from pursuit_nodes.depth.settings import EnergySettings, SmootherSettings
from pursuit_nodes.depth.smoother import MrfSmoother
from pursuit_nodes.geometry.frame_info import FrameInfo
from pursuit_nodes.geometry.image_axes import nearest_convention
from pursuit_nodes.geometry.navigation import NavState
from pursuit_nodes.geometry.poses import OPTICAL_TO_BODY, rigid, turned
from pursuit_nodes.packet import Packet
from pursuit_nodes.settings import NetworkSettings

LONGEST_LAG_FRAMES = 32  # by which a preset may answer late


class EnergyStage:
    """Motion energy that starts afresh when the camera changes, and knows which frame each result describes."""

    def __init__(self, settings: EnergySettings) -> None:
        self._settings = settings
        self._recent: deque[tuple[FrameInfo, NavState]] = deque(maxlen=LONGEST_LAG_FRAMES)
        self._described: FrameInfo | None = None

    def update(self, frame: np.ndarray, info: FrameInfo, nav: NavState) -> Packet:
        if not self._recent or info.camera != self._recent[-1][0].camera:
            self._energy = MotionEnergy(info.camera, self._settings, info.assumed)
        energy = self._energy.update(frame, info.stamp, nav.pose, speed=nav.speed, attitude=nav.attitude)
        self._recent.append((info, nav))
        info, nav = next((pair for pair in reversed(self._recent) if pair[0].stamp == energy.stamp), (info, nav))
        repeats, self._described = info is self._described, info
        if isinstance(energy, Energy):
            info, nav = _repaired(info, nav, energy.viewpoint)
        return Packet(info, energy, nav, repeats)


def _repaired(info: FrameInfo, nav: NavState, view: Viewpoint) -> tuple[FrameInfo, NavState]:
    """With the pose and the mount that the pictures have shown."""
    nav = nav if nav.pose is None else replace(nav, pose=view.world_pose)
    frame = info.header.frame_id
    if not any(view.findings.mount_turn) or not (nav.level_frame or (nav.direct and "optical" not in frame)):
        return info, nav
    turn = rigid(turned(view.findings.mount_turn))
    if nav.direct:  # the frame's axes were misread; a straight flight shows only where they look
        axes = nearest_convention(info.axes @ turn)
        axes = info.axes @ turn if axes is nearest_convention(info.axes) else axes
        if nav.level_frame in ("", frame):
            level = nearest_convention(axes) is OPTICAL_TO_BODY
            nav = replace(nav, mount=axes if level else np.eye(4), level_frame=frame * level)
        return info.with_axes(axes), nav
    # Others will look the image's frame up in the same TF, so what is published in it must be turned too.
    return info.with_axes(info.axes @ turn) if "TF" in nav.source else info, replace(nav, mount=nav.mount @ turn)


class DepthPipeline:
    """`measure` and `estimate` may work on two frames at once, on two threads."""

    def __init__(self, energy: EnergySettings, dbn: NetworkSettings, smoother: SmootherSettings) -> None:
        self.measure = EnergyStage(energy).update
        self._dbn, self._smoother = DepthDbn(dbn), MrfSmoother(smoother)

    def estimate(self, energy: Packet) -> Packet:
        """From what `measure` gave, to a DepthMap."""
        return replace(energy, content=self._smoother.update(self._dbn.update(energy.content)))
