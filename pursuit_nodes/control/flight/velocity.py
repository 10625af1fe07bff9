"""A vehicle's velocity."""

import math
from typing import NamedTuple


class Velocity(NamedTuple):
    """m/s in the level body frame, and rad/s to the left."""

    ahead: float = 0.0
    left: float = 0.0
    up: float = 0.0
    yaw_rate: float = 0.0

    def turned(self, angle: float) -> "Velocity":
        """With its level part turned to the left by `angle`."""
        cosine, sine = math.cos(angle), math.sin(angle)
        return self._replace(ahead=cosine * self.ahead - sine * self.left, left=sine * self.ahead + cosine * self.left)


STOP = Velocity()
