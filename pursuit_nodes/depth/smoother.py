"""The third depth stage: raw depth in, a depth map out."""

from collections.abc import Callable

from pursuit_nodes.depth.depth_map import DepthMap
from pursuit_nodes.depth.paper.packets import DbnDepth
from pursuit_nodes.depth.plane_sweep.packets import RawDepth
from pursuit_nodes.depth.settings import SmootherSettings
from pursuit_nodes.errors import InputError


class MrfSmoother:
    """The stage, in either preset."""

    def __init__(self, settings: SmootherSettings) -> None:
        self._paper = settings.preset == "paper"
        if self._paper:
            from pursuit_nodes.depth.paper.mrf import PaperMrf

            self._update: Callable[..., DepthMap] = PaperMrf(settings.weights, settings.smooth).update
        else:
            from pursuit_nodes.depth.plane_sweep.smoother import FusingSmoother

            self._update = FusingSmoother(settings).update

    def update(self, raw: RawDepth | DbnDepth) -> DepthMap:
        if isinstance(raw, DbnDepth) != self._paper:
            raise InputError("the DBN and the MRF smoother are set to different presets")
        return self._update(raw)
