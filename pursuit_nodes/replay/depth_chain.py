"""The depth pipeline for a replay, each stage with its node's parameters."""

from collections import deque
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from pursuit_nodes.depth.depth_map import CONFIDENT, DepthMap
from pursuit_nodes.depth.pipeline import LONGEST_LAG_FRAMES, DepthPipeline
from pursuit_nodes.depth.settings import EnergySettings, SmootherSettings
from pursuit_nodes.frames import as_bgr
from pursuit_nodes.geometry.frame_info import FrameInfo
from pursuit_nodes.messages.depth import DepthOutputSettings
from pursuit_nodes.messages.pictures import shrunk
from pursuit_nodes.messages.route import Route, viewpoint_of
from pursuit_nodes.messages.surroundings import Surroundings
from pursuit_nodes.packet import Packet
from pursuit_nodes.parameters import settings_from
from pursuit_nodes.replay.frame_result import UNCERTAIN_MOTION, DepthFrame, FrameResult
from pursuit_nodes.settings import NetworkSettings

PICTURE_WIDTH_PX = 320
USEFUL_SHARE = 0.02  # of a map, that must be confident
TELLING_ERROR = 0.05  # a relative error that all pixels share and that leaves few of them confident


class DepthChain:
    """`measure` and `estimate` may work on two frames at once, on two threads."""

    def __init__(self, values: Mapping[str, Mapping[str, Any]]) -> None:
        self._pipeline = DepthPipeline(
            settings_from(EnergySettings, values["motion_energy"]),
            settings_from(NetworkSettings, values["depth_dbn"]),
            settings_from(SmootherSettings, values["mrf_smoother"]),
        )
        self._surroundings = Surroundings(settings_from(DepthOutputSettings, values["mrf_smoother"]))
        self._route = Route()
        self._pictures: deque[tuple[FrameInfo, np.ndarray]] = deque(maxlen=LONGEST_LAG_FRAMES)

    def measure(self, result: FrameResult) -> tuple[FrameResult, Packet]:
        return result, self._pipeline.measure(result.posed.frame, result.posed.info, result.posed.nav)

    def estimate(self, measured: tuple[FrameResult, Packet]) -> FrameResult:
        result, energy = measured
        self._pictures.appendleft((result.posed.info, as_bgr(shrunk(result.posed.frame, PICTURE_WIDTH_PX))))
        if result.gaze:
            gaze = result.gaze.gaze
            self._surroundings.boxes.add(result.gaze.info.header.seconds, gaze.box, gaze.confidence)
        depth = self._surroundings.update(self._pipeline.estimate(energy))
        location = None if energy.repeats else self._route.update(energy)
        picture = next(picture for info, picture in self._pictures if info.stamp == energy.info.stamp)
        sure_share = float(np.mean(depth.depth_map.confidence >= CONFIDENT))
        useless = "" if sure_share >= USEFUL_SHARE else _why_unsure(energy, depth.depth_map)
        return replace(result, depth=DepthFrame(energy, depth, location, picture, sure_share, useless))


def _why_unsure(energy: Packet, found: DepthMap) -> str:
    view = viewpoint_of(energy)
    from_motion, from_scale = view.motion_uncertainty if view else 0.0, found.findings.scale_error
    if found.reason:
        return found.reason
    if max(from_motion, from_scale) < TELLING_ERROR:
        return "the pictures match too poorly: little texture or parallax, or the scene itself moves"
    return "the lens or the scale is too uncertain" if from_scale > from_motion else UNCERTAIN_MOTION
