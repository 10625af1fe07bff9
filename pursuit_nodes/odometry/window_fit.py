"""Fits a window's views to its landmarks, and now and then tests other motion hypotheses against that fit."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from pursuit_nodes.geometry.poses import rigid
from pursuit_nodes.geometry.quantile import quantile
from pursuit_nodes.odometry.ambiguities import ambiguous_paths
from pursuit_nodes.odometry.bundle import PRIOR_OUTLIER_CHI2, Fit, adjust, normal_equations
from pursuit_nodes.odometry.landmarks import Landmarks
from pursuit_nodes.odometry.priors import FREE_SHIFT_BASELINES, FREE_TURN_RAD, Links, ReadingNoise, steps_of
from pursuit_nodes.odometry.readings import STANDING_M

MIN_FEATURES = 8  # that can fix a pose
REFINE_STEPS = 5
INITIAL_STEPS = 12
DEPTH_PRIOR_SIGMA_SHARE = 1.5  # standard deviation of an unknown inverse depth, over the scene's

# A translation is looked for once a rotation leaves this share of the features so far off.
START_SHARE = 0.4
START_PARALLAX_PX = 0.6
AIDED_START_PARALLAX_PX = 0.15  # if poses or a speed say that the camera moves
START_CHI2 = 2.0
CLEAR_SHIFT_M = 0.1  # by the poses, which counts as a move even without parallax
STALL_PARALLAX_PX = 10.0

# How many times lower one fit's cost must be than another's.
START_COST_RATIO = 2.0  # a translation's than a pure rotation's, to be accepted
STOP_COST_RATIO = 1.3  # the same, to be kept
OVERRIDE_COST_RATIO = 1.2  # any fit's than that of the poses as given, to replace them
OVERFIT_COEFFICIENT = 1500.0  # added to that, over the square of the number of features
SWITCH_COST_RATIO = 1.02  # another hypothesis's than the present one's
TURN_COST_SHARE = 0.1  # added to the hypothesis that turns most

MIN_PATH_CORRELATION = 0.6
MOSTLY_TURN_RATIO = 4.0  # a turn over the parallax that comes with it


@dataclass(frozen=True)
class WindowFit:
    """One frame's fitting problem. A method that may find no translation at all returns a fit that is `still`."""

    landmarks: Landmarks
    links: Links
    noise: ReadingNoise
    scene_inverse_depth: float
    baseline: float
    focal: float

    @property
    def _depth_sigma(self) -> float:
        return DEPTH_PRIOR_SIGMA_SHARE * self.scene_inverse_depth

    def refined(self, poses: np.ndarray, steps: int = REFINE_STEPS, depth_steps: int = 0, loose: bool = False) -> Fit:
        targets, sigmas = self.noise.priors(self.links, poses, self.baseline, loose)
        return adjust(poses, self.landmarks, targets, sigmas, self._depth_sigma, steps, depth_steps)

    def zoomed(self, poses: np.ndarray, links: int) -> Fit:
        """A fit in which the lens may zoom along the last so many links."""
        targets, sigmas = self.noise.priors(self.links, poses, self.baseline, loose=False)
        return adjust(poses, self.landmarks, targets, sigmas, self._depth_sigma, REFINE_STEPS, zoom_links=links)

    def link_cost(self, fit: Fit) -> float:
        """What the fit's departure from the measured shifts costs, in the unit of `Fit.cost`."""
        targets, sigmas = self.noise.priors(self.links, fit.poses, self.baseline, loose=False)
        misses = np.linalg.norm((steps_of(fit.poses) - targets)[:, :3, 3], axis=1) / sigmas[:, 1]
        return PRIOR_OUTLIER_CHI2 / 2 * float(np.log1p(misses**2 / PRIOR_OUTLIER_CHI2).sum())

    def equations(self, fit: Fit, derivatives: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Those of `bundle.normal_equations`, from the pictures alone."""
        free = np.tile((FREE_TURN_RAD, FREE_SHIFT_BASELINES * self.baseline), (len(fit.poses) - 1, 1))
        settled = replace(self.landmarks, expected=fit.inverse_depth)
        return normal_equations(fit, settled, derivatives, steps_of(fit.poses), free, self._depth_sigma)

    def first(self, poses: np.ndarray, were_apart: bool) -> Fit:
        """For two views, which may show a rotation alone, or any of several translations."""
        posed, shared, flat = self.links.has_shift[0], self.landmarks.seen.all(axis=1), self._flattened()
        given = self.links.chained(poses[0])
        shift = np.linalg.norm(self.links.motions[0, :3, 3])
        if posed and shared.sum() < 2 * MIN_FEATURES:
            return self.refined(given, depth_steps=1)
        still, aided = flat.rotation_only(poses), self.links.distances[0] > 0
        before, after = self.landmarks.rays[shared].transpose(1, 0, 2)
        rays = np.column_stack([before, np.ones(len(before))]) @ still.poses[0, :3, :3].T @ still.poses[1, :3, :3]
        parallax = quantile(np.hypot(*(rays[:, :2] / rays[:, 2:] - after).T), 1 - START_SHARE) * self.focal
        error = quantile(still.errors[shared, 1], 1 - START_SHARE)
        if parallax < (AIDED_START_PARALLAX_PX if aided else START_PARALLAX_PX) or error < START_CHI2:
            return flat.refined(given, INITIAL_STEPS, depth_steps=1) if shift > CLEAR_SHIFT_M else still

        fits = [flat.refined(start, INITIAL_STEPS) for start in (still.poses, *self._epipolar(poses[0], before, after))]
        if were_apart:
            fits.append(self.refined(poses))
        best = min(fits, key=lambda fit: fit.cost)
        from_given = flat.refined(given, INITIAL_STEPS, depth_steps=1) if posed else None
        if from_given and from_given.cost < OVERRIDE_COST_RATIO * best.cost:
            return from_given if shift > CLEAR_SHIFT_M or STOP_COST_RATIO * from_given.cost < still.cost else still
        if shift <= CLEAR_SHIFT_M and still.cost < (STOP_COST_RATIO if aided else START_COST_RATIO) * best.cost:
            return still
        return self._best_of([*fits, *self._alternatives(best)])

    def disambiguated(self, fit: Fit) -> Fit:
        """The best of this fit, its ambiguous alternatives, and a rotation alone."""
        # Only what is still in view counts toward stopping: the rest may have been a vehicle.
        in_view, still = self.landmarks.tracked, self._flattened().rotation_only(fit.poses)
        if in_view.sum() >= MIN_FEATURES and still.costs[in_view].sum() < STOP_COST_RATIO * fit.costs[in_view].sum():
            return still
        return self._best_of([fit, *self._alternatives(fit)])

    def stalled(self, fit: Fit) -> bool:
        """Whether most features show clear parallax, over views in which the readings stand still."""
        since = self.links.standing_since()
        if since is None:
            return False
        shift = np.linalg.norm(fit.poses[-1, :3, 3] - fit.poses[since, :3, 3])
        return bool(shift * quantile(fit.inverse_depth[self.landmarks.tracked], 0.3) * self.focal > STALL_PARALLAX_PX)

    def checked(self, fit: Fit) -> Fit:
        """The fit, if it goes the same way as the given poses or both clearly move; else their path, or no move.

        A rolling shutter in a quick turn looks like a move, as do noisy poses and a vehicle that fills the view. When
        both clearly move, the poses are for another mount, and only their distances are of use.
        """
        given = self.links.chained(fit.poses[0])[:, :3, 3]
        ours, theirs = (places - places.mean(axis=0) for places in (fit.poses[:, :3, 3], given))
        alike = np.vdot(ours, theirs) > MIN_PATH_CORRELATION * np.linalg.norm(ours) * np.linalg.norm(theirs)
        if alike or fit.still or self.landmarks.tracked.sum() < MIN_FEATURES:
            return fit
        flat = self._flattened()
        still = flat.rotation_only(fit.poses)
        mostly_turn = _length(fit.poses[:, :3, 2]) > MOSTLY_TURN_RATIO * self.scene_inverse_depth * _length(ours)
        if not mostly_turn and _length(given) > STANDING_M and START_COST_RATIO * fit.cost < still.cost:
            return fit
        held = flat._along(fit.poses, given)
        return held if OVERRIDE_COST_RATIO * held.cost < still.cost else still

    def validated(self, fit: Fit) -> Fit:
        """The poses as given if they fit about as well as any; also updates the estimate of their noise."""
        settled = replace(self, landmarks=replace(self.landmarks, inverse_depth=fit.inverse_depth))
        given = settled.refined(self.links.chained(fit.poses[0]), steps=2, depth_steps=2)
        free = settled.refined(fit.poses, steps=3, loose=True) if self.noise.negligible else fit
        # The fewer the features, the more a free fit gains by following their errors.
        margin = OVERRIDE_COST_RATIO + OVERFIT_COEFFICIENT / max(self.landmarks.tracked.sum(), 1) ** 2
        agrees = given.cost <= margin * free.cost
        self.noise.update(self.links, None if agrees else free.poses, self.baseline)
        return given if agrees else free

    def _flattened(self) -> "WindowFit":
        """The same problem, with all that was known of the landmarks' depths forgotten."""
        inverse_depth = np.full_like(self.landmarks.inverse_depth, self.scene_inverse_depth)
        return replace(self, landmarks=replace(self.landmarks, inverse_depth=inverse_depth, expected=inverse_depth))

    def rotation_only(self, poses: np.ndarray) -> Fit:
        """The best fit with all views in one place."""
        fit = self._along(poses, np.tile(poses[-2, :3, 3], (len(poses), 1)))
        return replace(fit, precision=np.zeros_like(fit.precision), still=True)

    def _along(self, poses: np.ndarray, places: np.ndarray) -> Fit:
        """The best fit with the views held at these places (views, 3)."""
        poses = poses.copy()
        poses[:, :3, 3] = places
        targets, sigmas = self.noise.priors(self.links, poses, self.baseline, loose=True)
        targets[:, :3, 3], sigmas[:, 1] = steps_of(poses)[:, :3, 3], 1e-6 * self.baseline
        fit = adjust(poses, self.landmarks, targets, sigmas, self._depth_sigma, INITIAL_STEPS)
        fit.poses[:, :3, 3] = places
        return fit

    def _epipolar(self, first: np.ndarray, before: np.ndarray, after: np.ndarray) -> list[np.ndarray]:
        """Two views' poses by the five-point algorithm, whose sampling OpenCV seeds alike on every call."""
        essential, _ = cv2.findEssentialMat(after, before, np.eye(3), cv2.USAC_FAST, 0.99, 0.7 / self.focal)
        if essential is None:
            return []
        _, turn, shift, ahead, points = cv2.recoverPose(essential[:3], after, before, np.eye(3), distanceThresh=1e4)
        points = points[:, ahead.ravel() > 0]
        shift = shift.ravel() * quantile(points[3] / points[2]) / self.scene_inverse_depth
        return [np.stack([first, first @ rigid(turn, shift)])]

    def _alternatives(self, fit: Fit) -> list[Fit]:
        seen = self.landmarks.seen
        chosen = seen[:, 0] & (seen.sum(axis=1) > 1)
        if chosen.sum() < MIN_FEATURES:
            return []
        rays = np.column_stack([self.landmarks.rays[chosen, 0], np.ones(chosen.sum())])
        flat = self._flattened()
        paths = ambiguous_paths(fit.poses, rays, fit.inverse_depth[chosen])
        return [flat.refined(path, INITIAL_STEPS, depth_steps=2) for path in paths]

    def _best_of(self, fits: list[Fit]) -> Fit:
        """Of hypotheses that fit about alike, the one that turns less is likelier."""
        turns = np.array([np.linalg.norm(fit.poses[-1, :3, :3] - fit.poses[0, :3, :3]) for fit in fits]) / np.sqrt(2)
        costs = np.array([fit.cost for fit in fits]) * (1 + TURN_COST_SHARE * turns / (turns.max() + 1e-9))
        # A turn far larger than the picture's movement must be cancelled by a shift: moving traffic causes such fits.
        shared = self.landmarks.rays[self.landmarks.seen[:, 0] & self.landmarks.tracked]
        flow = quantile(np.hypot(*(shared[:, -1] - shared[:, 0]).T), 0.75) + 1 / self.focal
        costs *= np.sqrt(np.maximum(turns / flow, 1))
        costs[0] /= SWITCH_COST_RATIO
        return fits[int(costs.argmin())]


def _length(path: np.ndarray) -> float:
    return float(np.linalg.norm(np.diff(path, axis=0), axis=1).sum())
