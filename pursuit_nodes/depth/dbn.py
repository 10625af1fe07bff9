"""The second depth stage: motion energy in, each pixel's depth and its uncertainty out."""

import numpy as np

from pursuit_nodes.depth.packets import Energy, RawDepth
from pursuit_nodes.depth.settings import DepthSettings


class DepthDbn:
    def __init__(self, settings: DepthSettings) -> None:
        self._settings = settings

    def update(self, energy: Energy) -> RawDepth:
        if energy.evidence is None or energy.peaks is None:
            return RawDepth(energy.stamp, energy.viewpoint)
        # Untrained reading: the pooled peak, trusted by its margin over its rival.
        margin = energy.evidence[19].astype(np.float32) / 100 + 0.05
        ones = np.ones_like(margin)
        beliefs = np.stack([energy.peaks[0], 0.05 / margin, 0 * ones, margin**2, ones, ones])
        return RawDepth(energy.stamp, energy.viewpoint, beliefs.repeat(2, 1).repeat(2, 2))
