"""Where the camera went."""

import numpy as np


class Trajectory:
    def update(self, visual: np.ndarray, given: np.ndarray | None) -> np.ndarray:
        """The camera in the world, 4x4, from the ego-motion's chained pose and the robot's own, if there is one."""
        return visual if given is None else given
