"""Fits a window's views to its landmarks, and now and then asks whether quite another fit would be better."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from pursuit_nodes.geometry.poses import rigid
from pursuit_nodes.geometry.quantile import quantile
from pursuit_nodes.odometry.bundle import Fit, adjust
from pursuit_nodes.odometry.landmarks import Landmarks
from pursuit_nodes.odometry.links import Links, Trust, steps_of
from pursuit_nodes.odometry.look_alikes import look_alikes
from pursuit_nodes.odometry.readings import STANDING

FEWEST = 8  # features that can fix a pose
STEPS, FIRST_STEPS = 5, 12
SPREAD = 1.5  # deviation of an unknown nearness, over the typical one

# A translation is looked for once a rotation leaves this share of the features so far off.
START_SHARE = 0.4
START_PARALLAX, AIDED_START_PARALLAX = 0.6, 0.15  # pixels; the second if poses or a speed say that the camera moves
START_ERROR = 2.0  # squared standard deviations
CLEAR_SHIFT = 0.1  # metres by the poses that count as a move even without parallax
STALL_PARALLAX = 10.0  # pixels

# How many times better one fit must be than another.
START_GAIN = 2.0  # a translation than a rotation alone, to be believed
STOP_GAIN = 1.3  # the same, to be kept
AGREEMENT = 1.2  # any fit than the poses as given, to replace them
OVERFIT = 1500.0  # added to that, over the square of the number of features
LOYALTY = 1.02  # a rival than the fit in hand
TURN_COST = 0.1  # share of its cost that is added to the rival that turns most

SAME_WAY = 0.6  # correlation of two paths
MOSTLY_TURN = 4.0  # a turn over the parallax that comes with it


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
        posed, shared, flat = self.links.has_shift[0], self.landmarks.seen.all(axis=1), self._flattened()
        given = self.links.chained(poses[0])
        shift = np.linalg.norm(self.links.motions[0, :3, 3])
        if posed and shared.sum() < 2 * FEWEST:
            return self.refined(given, settle=1)
        still, aided = flat.turned_only(poses), self.links.distances[0] > 0
        before, after = self.landmarks.rays[shared].transpose(1, 0, 2)
        rays = np.column_stack([before, np.ones(len(before))]) @ still.poses[0, :3, :3].T @ still.poses[1, :3, :3]
        parallax = quantile(np.hypot(*(rays[:, :2] / rays[:, 2:] - after).T), 1 - START_SHARE) * self.focal
        error = quantile(still.errors[shared, 1], 1 - START_SHARE)
        if parallax < (AIDED_START_PARALLAX if aided else START_PARALLAX) or error < START_ERROR:
            return flat.refined(given, FIRST_STEPS, settle=1) if shift > CLEAR_SHIFT else still

        fits = [flat.refined(start, FIRST_STEPS) for start in (still.poses, *self._epipolar(poses[0], before, after))]
        if were_apart:
            fits.append(self.refined(poses))
        best = min(fits, key=lambda fit: fit.cost)
        if posed and (from_given := flat.refined(given, FIRST_STEPS, settle=1)).cost < AGREEMENT * best.cost:
            return from_given if shift > CLEAR_SHIFT or STOP_GAIN * from_given.cost < still.cost else still
        if shift <= CLEAR_SHIFT and still.cost < (STOP_GAIN if aided else START_GAIN) * best.cost:
            return still
        return self._best_of([*fits, *self._look_alikes(best)])

    def challenged(self, fit: Fit) -> Fit:
        """The best of this fit, its look-alikes, and a rotation alone."""
        # Only what is still in view has a say in stopping: the rest may have been a vehicle.
        in_view, still = self.landmarks.followed, self._flattened().turned_only(fit.poses)
        if in_view.sum() >= FEWEST and still.costs[in_view].sum() < STOP_GAIN * fit.costs[in_view].sum():
            return still
        return self._best_of([fit, *self._look_alikes(fit)])

    def stalled(self, fit: Fit) -> bool:
        """Whether most features show clear parallax, over views in which the readings stand still."""
        since = self.links.standing_since()
        if since is None:
            return False
        shift = np.linalg.norm(fit.poses[-1, :3, 3] - fit.poses[since, :3, 3])
        return bool(shift * quantile(fit.nearness[self.landmarks.followed], 0.3) * self.focal > STALL_PARALLAX)

    def checked(self, fit: Fit) -> Fit:
        """The fit, if it goes the same way as the given poses or both clearly move; else their path, or no move.

        A rolling shutter in a quick turn looks like a move, as do noisy poses and a vehicle that fills the view. When
        both clearly move, the poses are for another mount, and only their distances are of use.
        """
        given = self.links.chained(fit.poses[0])[:, :3, 3]
        ours, theirs = (places - places.mean(axis=0) for places in (fit.poses[:, :3, 3], given))
        alike = np.vdot(ours, theirs) > SAME_WAY * np.linalg.norm(ours) * np.linalg.norm(theirs)
        if alike or fit.still or self.landmarks.followed.sum() < FEWEST:
            return fit
        flat = self._flattened()
        still = flat.turned_only(fit.poses)
        mostly_turn = _length(fit.poses[:, :3, 2]) > MOSTLY_TURN * self.typical * _length(ours)
        if not mostly_turn and _length(given) > STANDING and START_GAIN * fit.cost < still.cost:
            return fit
        held = flat._along(fit.poses, given)
        return held if AGREEMENT * held.cost < still.cost else still

    def audited(self, fit: Fit) -> Fit:
        """The poses as given if they fit about as well as any; the trust in them follows."""
        settled = replace(self, landmarks=replace(self.landmarks, nearness=fit.nearness))
        given = settled.refined(self.links.chained(fit.poses[0]), steps=2, settle=2)
        free = settled.refined(fit.poses, steps=3, loose=True) if self.trust.binds else fit
        # The fewer the features, the more a free fit gains by following their errors.
        agrees = given.cost <= (AGREEMENT + OVERFIT / max(self.landmarks.followed.sum(), 1) ** 2) * free.cost
        self.trust.learn(self.links, None if agrees else free.poses, self.stride)
        return given if agrees else free

    def _flattened(self) -> "WindowFit":
        """The same problem, with all that was known of the landmarks' nearness forgotten."""
        nearness = np.full_like(self.landmarks.nearness, self.typical)
        return replace(self, landmarks=replace(self.landmarks, nearness=nearness, expected=nearness))

    def turned_only(self, poses: np.ndarray) -> Fit:
        """The best fit with all views in one place."""
        fit = self._along(poses, np.tile(poses[-2, :3, 3], (len(poses), 1)))
        return replace(fit, certainty=np.zeros_like(fit.certainty), still=True)

    def _along(self, poses: np.ndarray, places: np.ndarray) -> Fit:
        """The best fit with the views held at these places (views, 3)."""
        poses = poses.copy()
        poses[:, :3, 3] = places
        targets, slack = self.trust.priors(self.links, poses, self.stride, loose=True)
        targets[:, :3, 3], slack[:, 1] = steps_of(poses)[:, :3, 3], 1e-6 * self.stride
        fit = adjust(poses, self.landmarks, targets, slack, SPREAD * self.typical, FIRST_STEPS)
        fit.poses[:, :3, 3] = places
        return fit

    def _epipolar(self, first: np.ndarray, before: np.ndarray, after: np.ndarray) -> list[np.ndarray]:
        """Two views' poses by the five-point algorithm, whose sampling OpenCV seeds alike on every call."""
        essential, _ = cv2.findEssentialMat(after, before, np.eye(3), cv2.USAC_FAST, 0.99, 0.7 / self.focal)
        if essential is None:
            return []
        _, turn, shift, ahead, points = cv2.recoverPose(essential[:3], after, before, np.eye(3), distanceThresh=1e4)
        points = points[:, ahead.ravel() > 0]
        return [np.stack([first, first @ rigid(turn, shift.ravel() * quantile(points[3] / points[2]) / self.typical)])]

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
        """Of rivals that fit about alike, the one that turns less is likelier."""
        turns = np.array([np.linalg.norm(fit.poses[-1, :3, :3] - fit.poses[0, :3, :3]) for fit in fits]) / np.sqrt(2)
        costs = np.array([fit.cost for fit in fits]) * (1 + TURN_COST * turns / (turns.max() + 1e-9))
        # A turn far larger than the picture's movement must be cancelled by a shift: traffic invites such fits.
        shared = self.landmarks.rays[self.landmarks.seen[:, 0] & self.landmarks.followed]
        flow = quantile(np.hypot(*(shared[:, -1] - shared[:, 0]).T), 0.75) + 1 / self.focal
        costs *= np.sqrt(np.maximum(turns / flow, 1))
        costs[0] /= LOYALTY
        return fits[int(costs.argmin())]


def _length(path: np.ndarray) -> float:
    return float(np.linalg.norm(np.diff(path, axis=0), axis=1).sum())
