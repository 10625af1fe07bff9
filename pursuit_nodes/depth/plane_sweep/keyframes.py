"""The keyframes, and the choice of a short, a middle and a long baseline among them."""

from dataclasses import dataclass

import numpy as np

from pursuit_nodes.geometry.camera import Camera
from pursuit_nodes.geometry.flow import flow_lines
from pursuit_nodes.geometry.poses import turn_angle
from pursuit_nodes.odometry.ego_motion import MotionEstimate

TARGET_PARALLAX_PX = (3.0, 9.0, 24.0)  # of a point at the scene's depth in the working picture, for each baseline
MIN_PARALLAX_PX = 0.4
MIN_OVERLAP_SHARE = 0.3


@dataclass(frozen=True)
class Baseline:
    """An earlier frame as strips, and the `flow_lines` to it, for inverse depths in units of the scene's.

    `parallax` and `turn` are the pixels by which the camera's shift and its rotation move a point at the scene's depth.
    """

    strips: np.ndarray
    lines: np.ndarray
    parallax: float
    turn: float


class KeyframeStore:
    """Holds the pictures of the ego-motion's keyframes, and the last one."""

    def __init__(self, camera: Camera) -> None:
        self._camera = camera
        self._strips: dict[int, np.ndarray] = {}
        shares = (np.arange(6) + 0.5) / 6
        self._rays = camera.rays(np.stack(np.meshgrid(shares * camera.width, shares * camera.height), -1)).T

    def baselines(self, motion: MotionEstimate, scene_inverse_depth: float) -> list[Baseline]:
        """One for each target parallax, shortest first, or none."""
        if not self._strips:
            return []
        indices = [index for index in motion.keyframes if index in self._strips]
        steps = np.linalg.inv(np.reshape([motion.keyframes[index] for index in indices], (-1, 4, 4))) @ motion.pose
        if (last := max(self._strips)) not in indices:
            indices, steps = [*indices, last], np.concatenate([steps, motion.step[None]])
        parallax, overlap = self._compare(steps, scene_inverse_depth)
        usable = (parallax >= MIN_PARALLAX_PX) & (overlap >= MIN_OVERLAP_SHARE)
        if not usable.any():
            return []
        penalty = np.where(usable, 2 * (1 - overlap), np.inf)
        chosen = []
        for wanted in TARGET_PARALLAX_PX:
            chosen.append(int(np.argmin(np.abs(np.log((parallax + 1e-6) / wanted)) + penalty)))
            # A second view, even at a poorer baseline, adds more than the same one twice.
            penalty[chosen[-1]] += 2.0

        def baseline(i: int) -> Baseline:
            lines = flow_lines(self._camera, steps[i], scene_inverse_depth)
            return Baseline(self._strips[indices[i]], lines, float(parallax[i]), self._camera.fx * turn_angle(steps[i]))

        return [baseline(i) for i in sorted(chosen, key=parallax.__getitem__)]

    def keep(self, motion: MotionEstimate, strips: np.ndarray) -> None:
        self._strips = {index: kept for index, kept in self._strips.items() if index in motion.keyframes}
        self._strips[motion.index] = strips

    def _compare(self, steps: np.ndarray, scene_inverse_depth: float) -> tuple[np.ndarray, np.ndarray]:
        """For each of (n, 4, 4) steps, the mean parallax in pixels and the share of the present view that it holds."""
        camera, turns, shifts = self._camera, steps[:, :3, :3], steps[:, :3, 3:] * scene_inverse_depth
        moves = turns.transpose(0, 2, 1) @ shifts
        flow = moves[:, :2] - moves[:, 2:] * self._rays[:2]
        parallax = np.hypot(camera.fx * flow[:, 0], camera.fy * flow[:, 1]).mean(1)
        x, y, z = (camera.matrix @ (turns @ self._rays + shifts)).transpose(1, 0, 2)
        return parallax, ((x > 0) & (x < camera.width * z) & (y > 0) & (y < camera.height * z)).mean(1)
