"""Whether the frame that images are stamped with has optical axes, or a body's."""

import re
from itertools import pairwise

import numpy as np

from pursuit_nodes.geometry.poses import OPTICAL_TO_BODY
from pursuit_nodes.geometry.transform_tree import TransformTree

WORLD_FRAMES = ("odom", "map", "world")
CONVENTIONS = (np.eye(4), OPTICAL_TO_BODY)  # the optical frame in one with optical axes, or a body's
NOT_UPRIGHT = re.compile(r"optical|imu|frd|(^|_)ned")  # frames whose z need not point up
# A reading of the axes scores 1 if the picture is level and upright on the body. In the order of their weight:
OPTICAL_NAME_SCORE = 0.7  # a camera on its side, in a frame named optical, is not taken for one that looks down
PITCHED_SCORE = 0.6  # the picture's right is the body's right, as when it looks straight down
NAME_SCORE = 0.1
UPRIGHT_SCORE = 0.8  # which at most one reading can pass


def named_axes(frame: str) -> np.ndarray:
    """The optical frame in `frame`, 4x4, where only its name is known. A `*_link` usually has body axes."""
    return OPTICAL_TO_BODY if frame.endswith("_link") and "optical" not in frame else np.eye(4)


def carrier(tree: TransformTree, frame: str) -> str:
    """The vehicle's frame, whatever it is called: the one below the world that carries `frame`. Empty if none does."""
    below = next((child for child, parent in pairwise(tree.ancestry(frame)) if parent in WORLD_FRAMES), frame)
    return "" if below == frame.lstrip("/") or "cam" in below or NOT_UPRIGHT.search(below) else below


def nearest_convention(axes: np.ndarray) -> np.ndarray:
    """The one that looks most nearly the same way as these 4x4 `axes`."""
    return max(CONVENTIONS, key=lambda each: each[:3, 2] @ axes[:3, 2])


class ImageAxes:
    """Reads the axes so that TF mounts the camera upright. The first reading stays, since a head may turn later."""

    def __init__(self, tree: TransformTree) -> None:
        self._tree = tree
        self._known: dict[str, np.ndarray] = {}

    def of(self, frame: str, stamp: float, *bodies: str) -> np.ndarray:
        """The optical frame in `frame`, 4x4. `bodies` are the frames that may be the vehicle's, best first."""
        for body in (*bodies, carrier(self._tree, frame)):
            if frame not in self._known and body not in ("", frame) and not NOT_UPRIGHT.search(body):
                mount = self._tree.lookup(body, frame, min(stamp, self._tree.newest(body, frame)))
                if mount is not None:
                    self._known[frame] = max(CONVENTIONS, key=lambda axes: _score(frame, mount, axes))
        for world in WORLD_FRAMES if frame not in self._known and "optical" not in frame else ():
            self.observe_pose(frame, self._tree.lookup(world, frame, min(stamp, self._tree.newest(world, frame))))
        return self._known.get(frame, named_axes(frame))

    def observe_pose(self, frame: str, pose: np.ndarray | None) -> None:
        """Without a vehicle, a 4x4 pose in the world, whose z is up, shows the axes if one reading stands upright."""
        for axes in CONVENTIONS:
            if pose is not None and "optical" not in frame and -(pose @ axes)[2, 1] > UPRIGHT_SCORE:
                self._known.setdefault(frame, axes)


def _score(frame: str, mount: np.ndarray, axes: np.ndarray) -> float:
    right, down = (mount @ axes)[:3, :2].T
    named = np.array_equal(axes, named_axes(frame)) * (OPTICAL_NAME_SCORE if "optical" in frame else NAME_SCORE)
    return float(max(-down[2], -right[1] * PITCHED_SCORE, 0) + named)
