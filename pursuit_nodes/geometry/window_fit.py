"""Fits a window's views to its landmarks, and now and then asks whether quite another fit would be better."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from pursuit_nodes.geometry.bundle import Fit, Landmarks, adjust, middle
from pursuit_nodes.geometry.look_alikes import look_alikes
from pursuit_nodes.geometry.motion_links import Links, Trust
from pursuit_nodes.geometry.poses import rigid

FEWEST = 8  # features that can fix a pose
STEPS, FIRST_STEPS = 5, 12
SPREAD = 1.5  # deviation of an unknown nearness, over the typical one
CLEAR_SHIFT = 0.03  # metres by the poses that count as a move even without parallax
START_PARALLAX = 0.6  # pixels that a rotation must leave unexplained before a translation is looked for
START_SHARE = 0.6
START_GAIN = 2.0  # how many times better than a rotation alone a translation must then fit
STOP_GAIN = 1.3  # and below which it is given up
AGREEMENT = 1.2  # how many times worse than the best the given poses may fit, and still be taken as exact
TURN_COST = 0.1  # share of its cost that is added to the rival that turns most


@dataclass(frozen=True)
class WindowFit:
    """One frame's fitting problem. A method that may find no translation at all returns a fit that is `still`."""

    landmarks: Landmarks
    links: Links
    trust: Trust
    typical: float  # nearness
    stride: float
    focal: float

    def refined(self, poses: np.ndarray, steps: int = STEPS, settle: int = 0, loose: bool = False) -> Fit:
        targets, slack = self.trust.priors(self.links, poses, self.stride, loose)
        return adjust(poses, self.landmarks, targets, slack, SPREAD * self.typical, steps, settle)

    def first(self, poses: np.ndarray, were_apart: bool) -> Fit:
        """For two views, which may show a rotation alone, or any of several translations."""
        if self.links.has_shift[0] and np.linalg.norm(self.links.motions[0, :3, 3]) > CLEAR_SHIFT:
            return self.refined(self.links.chained(poses[0]), FIRST_STEPS, settle=1)
        flat = self._flattened()
        still = flat._turned(poses)
        shared = self.landmarks.seen.all(axis=1)
        before, after = self.landmarks.rays[shared].transpose(1, 0, 2)
        rays = np.column_stack([before, np.ones(len(before))]) @ still.poses[0, :3, :3].T @ still.poses[1, :3, :3]
        unexplained = middle(np.hypot(*(rays[:, :2] / rays[:, 2:] - after).T), START_SHARE) * self.focal
        if unexplained < START_PARALLAX or middle(still.errors[shared, 1], START_SHARE) < START_CHI:
            return still
        fits = [flat.refined(start, FIRST_STEPS) for start in (still.poses, *self._epipolar(poses[0], before, after))]
        if were_apart:
            fits.append(self.refined(poses))
        best = min(fits, key=lambda fit: fit.cost)
        return self._best_of([*fits, *self._look_alikes(best)]) if START_GAIN * best.cost < still.cost else still

    def challenged(self, fit: Fit) -> Fit:
        """The best of this fit, its look-alikes, and a rotation alone."""
        still = self._flattened()._turned(fit.poses)
        return still if still.cost < STOP_GAIN * fit.cost else self._best_of([fit, *self._look_alikes(fit)])

    def audited(self, fit: Fit) -> Fit:
        """The poses as given if they fit about as well as any; the trust in them follows."""
        settled = replace(self, landmarks=replace(self.landmarks, nearness=fit.nearness))
        given = settled.refined(self.links.chained(fit.poses[0]), steps=2, settle=2)
        free = settled.refined(fit.poses, steps=3, loose=True) if self.trust.binds else fit
        agrees = given.cost <= AGREEMENT * free.cost
        self.trust.learn(self.links, None if agrees else free.poses, self.stride)
        return given if agrees else free

    def _flattened(self) -> "WindowFit":
        """The same problem, with all that was known of the landmarks' nearness forgotten."""
        nearness = np.full_like(self.landmarks.nearness, self.typical)
        return replace(self, landmarks=replace(self.landmarks, nearness=nearness, expected=nearness))

    def _turned(self, poses: np.ndarray) -> Fit:
        """The best fit with all views in one place."""
        poses, place = poses.copy(), poses[-2, :3, 3]
        poses[:, :3, 3] = place
        targets, slack = self.trust.priors(self.links, poses, self.stride, loose=True)
        targets[:, :3, 3], slack[:, 1] = 0, 1e-6 * self.stride
        fit = adjust(poses, self.landmarks, targets, slack, SPREAD * self.typical, FIRST_STEPS)
        fit.poses[:, :3, 3] = place
        return replace(fit, certainty=np.zeros_like(fit.certainty), still=True)

    def _epipolar(self, first: np.ndarray, before: np.ndarray, after: np.ndarray) -> list[np.ndarray]:
        """Two views' poses by the five-point algorithm, whose sampling OpenCV seeds alike on every call."""
        essential, _ = cv2.findEssentialMat(after, before, np.eye(3), cv2.USAC_FAST, 0.99, 0.7 / self.focal)
        if essential is None:
            return []
        _, turn, shift, ahead, points = cv2.recoverPose(essential[:3], after, before, np.eye(3), distanceThresh=1e4)
        points = points[:, ahead.ravel() > 0]
        return [np.stack([first, first @ rigid(turn, shift.ravel() * middle(points[3] / points[2]) / self.typical)])]

    def _look_alikes(self, fit: Fit) -> list[Fit]:
        seen = self.landmarks.seen
        chosen = seen[:, 0] & (seen.sum(axis=1) > 1)
        if chosen.sum() < FEWEST:
            return []
        rays = np.column_stack([self.landmarks.rays[chosen, 0], np.ones(chosen.sum())])
        flat = self._flattened()
        return [
            flat.refined(path, FIRST_STEPS, settle=2) for path in look_alikes(fit.poses, rays, fit.nearness[chosen])
        ]

    def _best_of(self, fits: list[Fit]) -> Fit:
        """Of rivals that fit alike, the one that turns less is likelier, and the first is not left for a trifle."""
        turns = np.array([np.linalg.norm(fit.poses[-1, :3, :3] - fit.poses[0, :3, :3]) for fit in fits])
        costs = np.array([fit.cost for fit in fits]) * (1 + TURN_COST * turns / (turns.max() + 1e-9))
        shared = self.landmarks.seen[:, 0] & self.landmarks.followed
        flow = middle(np.hypot(*(self.landmarks.rays[shared, -1] - self.landmarks.rays[shared, 0]).T), 0.75)
        costs *= np.maximum(turns / np.sqrt(2) / (flow + 1 / self.focal), 1) ** CANCEL
        costs[0] *= 0.98
        return fits[int(costs.argmin())]


CANCEL = 0.5
START_CHI = 4.0
