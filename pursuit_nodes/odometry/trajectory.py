"""Where the camera went: the robot's own poses while there are any, carried on by the pictures when there are none."""

import numpy as np

from pursuit_nodes.geometry.poses import OPTICAL_TO_BODY, between, rigid
from pursuit_nodes.odometry.ego_motion import MotionEstimate
from pursuit_nodes.odometry.rest import Rest

MAX_COASTING_S = 1.0  # for which the last velocity is held while the pictures show none


class Trajectory:
    """The world is the robot's from its first pose on.

    Before that its origin is where the camera started, and again where lengths first became metres. Its axes are the
    attitude's, or else z is up and x ahead as the camera first saw them.
    """

    def __init__(self) -> None:
        self._pose: np.ndarray | None = None
        self._attitude: np.ndarray | None = None
        self._stamp = 0.0
        self._epoch: int | None = None
        self._step, self._step_s = np.eye(4), 0.0
        self._had_metres = False
        self._rest = Rest()

    def place(
        self,
        motion: MotionEstimate,
        stamp: float,
        given: np.ndarray | None,
        attitude: np.ndarray | None,
        grey: np.ndarray,
    ) -> np.ndarray | None:
        """The optical frame in the world, 4x4, in the unit of `motion`; None while nothing shows where it is.

        The other arguments are as `EgoMotion.update` took them; `given` and `attitude` are None unless believed.
        """
        given = given if motion.metric else None
        if motion.metric and not self._had_metres:
            self._pose, self._step_s, self._had_metres, self._rest = None, 0.0, True, Rest()
        elapsed, tracked = stamp - self._stamp, motion.reliable and motion.epoch == self._epoch and motion.index > 0
        if given is not None:
            pose, self._rest = given, Rest()
        elif self._pose is None:
            pose = OPTICAL_TO_BODY if attitude is None else rigid(attitude)
        elif not motion.reliable and motion.epoch == self._epoch:
            return None
        else:
            pose = self._pose @ (motion.step if tracked else self._coasted(elapsed, attitude))
        if given is None:
            pose = self._rest.held(pose, grey, stamp)
        if tracked and elapsed > 0:
            self._step, self._step_s = motion.step, elapsed
        self._pose, self._attitude, self._stamp, self._epoch = pose, attitude, stamp, motion.epoch
        return pose.copy() if motion.reliable or given is not None else None

    def _coasted(self, elapsed: float, attitude: np.ndarray | None) -> np.ndarray:
        """The step across a loss of tracking: at the last velocity, and turned as the attitude has."""
        steps = min(max(elapsed, 0), MAX_COASTING_S) / self._step_s if self._step_s else 0
        step = between(np.eye(4), self._step, steps)
        return step if attitude is None or self._attitude is None else rigid(self._attitude.T @ attitude, step[:3, 3])
