"""The way that the vehicle has just come: the only space behind it that is known to be free."""

import math
from collections import deque

import numpy as np

from pursuit_nodes.obstacles.situation import Situation

SPACING_M = 0.2
MOST_PLACES = 50
LIFETIME_S = 15.0
LOOKBACK_M = 1.5


class Trail:
    def __init__(self) -> None:
        self._places: deque[tuple[float, np.ndarray]] = deque(maxlen=MOST_PLACES)
        self._jumps = 0

    def update(self, situation: Situation) -> None:
        """Going back along it uses it up."""
        places, here, now = self._places, situation.position[:2], situation.stamp
        if situation.jumps != self._jumps:
            self._jumps = situation.jumps
            places.clear()
        while places and abs(now - places[0][0]) > LIFETIME_S:
            places.popleft()
        while len(places) > 1 and math.dist(places[-2][1], here) < math.dist(places[-2][1], places[-1][1]):
            places.pop()
        if not places or math.dist(places[-1][1], here) > SPACING_M:
            places.append((now, here))

    def way_back(self, situation: Situation) -> float | None:
        """Its direction in the level body frame, in radians; None if it is too short to stop on."""
        offsets = (place - situation.position[:2] for _, place in reversed(self._places))
        back = next((offset for offset in offsets if math.hypot(*offset) > LOOKBACK_M), None)
        return None if back is None else math.atan2(back[1], back[0]) - situation.heading
