"""Whether the frame that images are stamped with has optical axes, or a body's."""

import re

import numpy as np

from pursuit_nodes.geometry.poses import OPTICAL_TO_BODY
from pursuit_nodes.geometry.transform_tree import TransformTree

NOT_UPRIGHT = re.compile(r"optical|imu|frd|(^|_)ned")  # frames whose z need not point up
# A reading of the axes scores 1 if the picture is level and upright on the body. In the order of their weight:
OPTICAL_NAME_SCORE = 0.7  # a camera on its side, in a frame named optical, is not taken for one that looks down
PITCHED_SCORE = 0.6  # the picture's right is the body's right, as when it looks straight down
NAME_SCORE = 0.1


def named_axes(frame: str) -> np.ndarray:
    """The optical frame in `frame`, 4x4, where only its name is known. A `*_link` usually has body axes."""
    return OPTICAL_TO_BODY if frame.endswith("_link") and "optical" not in frame else np.eye(4)


class ImageAxes:
    """Reads the axes so that TF mounts the camera upright. The first reading stays, since a head may turn later."""

    def __init__(self, tree: TransformTree) -> None:
        self._tree = tree
        self._known: dict[str, np.ndarray] = {}

    def of(self, frame: str, stamp: float, *bodies: str) -> np.ndarray:
        """The optical frame in `frame`, 4x4. `bodies` are the frames that may be the vehicle's, best first."""
        for body in bodies:
            if frame not in self._known and body != frame and not NOT_UPRIGHT.search(body):
                mount = self._tree.lookup(body, frame, min(stamp, self._tree.newest(body, frame)))
                if mount is not None:
                    self._known[frame] = max(np.eye(4), OPTICAL_TO_BODY, key=lambda axes: _score(frame, mount, axes))
        return self._known.get(frame, named_axes(frame))


def _score(frame: str, mount: np.ndarray, axes: np.ndarray) -> float:
    right, down = (mount @ axes)[:3, :2].T
    named = np.array_equal(axes, named_axes(frame)) * (OPTICAL_NAME_SCORE if "optical" in frame else NAME_SCORE)
    return float(max(-down[2], -right[1] * PITCHED_SCORE, 0) + named)
