"""The earlier frames, and the choice of a short, a middle and a long baseline among them."""

from dataclasses import dataclass

import numpy as np

from pursuit_nodes.geometry.camera import Camera
from pursuit_nodes.geometry.poses import turn_angle
from pursuit_nodes.odometry.ego_motion import MotionEstimate

# Pixels of the working picture by which a thing at the typical depth should move, for each baseline.
WANTED_PARALLAX = (3.0, 7.0, 16.0)
LEAST_PARALLAX = 0.4
LEAST_OVERLAP = 0.3


@dataclass(frozen=True)
class Baseline:
    """An earlier frame as strips, and the 4x4 `step` from the present optical frame to its own.

    `parallax` and `turn` are the pixels by which the step's shift and its rotation move a thing at the typical depth.
    """

    strips: np.ndarray
    step: np.ndarray
    parallax: float
    turn: float


class History:
    """Holds the pictures of the ego-motion's keyframes, and the last one."""

    def __init__(self, camera: Camera) -> None:
        self._camera = camera
        self._strips: dict[int, np.ndarray] = {}
        shares = (np.arange(6) + 0.5) / 6
        self._probes = camera.rays(np.stack(np.meshgrid(shares * camera.width, shares * camera.height), -1)).T

    def baselines(self, motion: MotionEstimate, typical: float) -> list[Baseline]:
        """One for each wanted parallax, shortest first, or none. `typical` is the scene's typical inverse depth."""
        if not self._strips:
            return []
        indices = [index for index in motion.keyframes if index in self._strips]
        steps = np.linalg.inv(np.reshape([motion.keyframes[index] for index in indices], (-1, 4, 4))) @ motion.pose
        if (last := max(self._strips)) not in indices:
            indices, steps = [*indices, last], np.concatenate([steps, motion.step[None]])
        parallax, overlap = self._compare(steps, typical)
        usable = (parallax >= LEAST_PARALLAX) & (overlap >= LEAST_OVERLAP)
        if not usable.any():
            return []
        handicap = np.where(usable, 2 * (1 - overlap), np.inf)
        chosen = []
        for wanted in WANTED_PARALLAX:
            chosen.append(int(np.argmin(np.abs(np.log((parallax + 1e-6) / wanted)) + handicap)))
            # A second view, even at a poorer baseline, says more than the same one twice.
            handicap[chosen[-1]] += 2.0
        return [
            Baseline(self._strips[indices[i]], steps[i], float(parallax[i]), self._camera.fx * turn_angle(steps[i]))
            for i in sorted(chosen, key=parallax.__getitem__)
        ]

    def keep(self, motion: MotionEstimate, strips: np.ndarray) -> None:
        self._strips = {index: kept for index, kept in self._strips.items() if index in motion.keyframes}
        self._strips[motion.index] = strips

    def _compare(self, steps: np.ndarray, typical: float) -> tuple[np.ndarray, np.ndarray]:
        """For each of (n, 4, 4) steps, the mean parallax in pixels and the share of the present view that it holds."""
        camera, turns, shifts = self._camera, steps[:, :3, :3], steps[:, :3, 3:] * typical
        moves = turns.transpose(0, 2, 1) @ shifts
        flow = moves[:, :2] - moves[:, 2:] * self._probes[:2]
        parallax = np.hypot(camera.fx * flow[:, 0], camera.fy * flow[:, 1]).mean(1)
        x, y, z = (camera.matrix @ (turns @ self._probes + shifts)).transpose(1, 0, 2)
        return parallax, ((x > 0) & (x < camera.width * z) & (y > 0) & (y < camera.height * z)).mean(1)
