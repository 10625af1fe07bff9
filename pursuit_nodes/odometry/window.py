"""A sliding window of keyframes and the newest frame, with the landmarks that they share."""

from dataclasses import replace

import numpy as np

from pursuit_nodes.geometry.camera import Camera
from pursuit_nodes.geometry.poses import inverse
from pursuit_nodes.geometry.quantile import quantile
from pursuit_nodes.odometry.bundle import Fit
from pursuit_nodes.odometry.features import Features, Picture
from pursuit_nodes.odometry.landmarks import Landmarks
from pursuit_nodes.odometry.links import Links, Trust
from pursuit_nodes.odometry.readings import Reading
from pursuit_nodes.odometry.window_fit import FEWEST, WindowFit

KEYFRAMES = 7
KEYFRAME_PARALLAX = 4.0  # pixels, at the typical nearness
KEYFRAME_TURN = 0.25  # radians
KEYFRAME_SURVIVORS = 0.7  # share of the features that were found right after the last keyframe
MISFIT = 16.0  # squared standard deviations at which a feature is dropped
KNOWN = 0.1  # deviation of a triangulated landmark's nearness, over the typical nearness
REDUNDANT_GAP = 1.5  # strides between a view's two neighbours
TYPICAL_PACE = 1.25  # the most that the typical nearness changes in a frame
AUDIT_EVERY = 4  # keyframes
EARLY_CHALLENGES = (1, 3, 7)  # keyframes after the start
CHALLENGE_EVERY = 32  # frames


class KeyframeWindow:
    """The last view is the newest frame; it is replaced by the next unless it has become a keyframe."""

    def __init__(self, camera: Camera, picture: Picture, reading: Reading, pose: np.ndarray, typical: float) -> None:
        self.camera, self.picture, self.readings, self.poses = camera, picture, [reading], pose[None].copy()
        self.typical = typical  # mean nearness of the features; it carries the unit while none is triangulated
        self.moving = False  # whether the views are known to stand apart
        self.stalled = False  # whether the readings stand still while the pictures show a move
        self.features = Features.cut(picture, np.empty((0, 2)))
        self._landmarks = Landmarks.unseen(0, 1, typical)
        self._links, self.trust = Links(self.readings), Trust()
        self._nearness = np.empty(0)  # of each feature, in the last view
        self._is_keyframe = False  # whether the last view is one
        self._age = 0  # keyframes since the camera began to move
        self._survivors = 0
        self._make_keyframe()

    @property
    def keyframes(self) -> dict[int, np.ndarray]:
        readings = self.readings if self._is_keyframe else self.readings[:-1]
        return {reading.index: pose for reading, pose in zip(readings, self.poses.copy(), strict=False)}

    def triangulated(self) -> tuple[np.ndarray, np.ndarray]:
        """Pixels (n, 2) and depths (n,) of the newest frame's features whose depth is known."""
        known = self._landmarks.known[self._landmarks.followed] & (self._nearness > KNOWN * self.typical)
        return self.features.pixels[known], 1 / self._nearness[known]

    def search(self, picture: Picture, motion: np.ndarray) -> tuple[Features, float]:
        """The features in a picture taken after this motion (4x4), and the share of those in view surely found."""
        camera, back = self.camera, inverse(motion)
        points = camera.rays(self.features.pixels) @ back[:3, :3].T + self._nearness[:, None] * back[:3, 3]
        points[:, 2] = np.maximum(points[:, 2], 0.2)
        expected = camera.project(points)
        # Each patch is taken to face the camera.
        warps = (back[:2, :2] - points[:, :2, None] / points[:, 2:, None] * back[2, :2]) / points[:, 2:, None]
        turn = camera.matrix @ back[:3, :3] @ np.linalg.inv(camera.matrix)
        features, sure = self.features.followed(self.picture, picture, expected, warps, turn)
        in_view = ((expected > 0) & (expected < (camera.width, camera.height))).all(axis=1).sum()
        return features, sure / max(in_view, sure) if sure >= FEWEST else 0.0

    def advance(self, picture: Picture, features: Features, reading: Reading, motion: np.ndarray) -> np.ndarray:
        """Take in the next frame, with its features from `search`. Returns the refined motion, 4x4."""
        last_in_keyframe = inverse(self.poses[-1 if self._is_keyframe else -2]) @ self.poses[-1]
        self._add_view(picture, features, reading, self.poses[-1] @ motion)
        self.stalled = False
        stretch = self._accept(self._fit())
        link = inverse(self.poses[-2]) @ self.poses[-1]
        last_in_keyframe[:3, 3] *= stretch
        motion = inverse(last_in_keyframe) @ link
        motion[:3, 3] *= self.moving

        if self._is_keyframe:
            self._is_keyframe, self._survivors = False, len(self.features.pixels)
        apart = np.linalg.norm(link[:3, 3]) > self._stride or link[2, 2] < np.cos(KEYFRAME_TURN)
        thinned = len(self.features.pixels) < max(KEYFRAME_SURVIVORS * self._survivors, 2 * FEWEST)
        poses_resume = self.readings[-1].pose is not None and not self._links.has_shift[-1]
        if apart or thinned or poses_resume or (not self.moving and len(self.poses) > 2):
            self._make_keyframe()
        return motion

    @property
    def _stride(self) -> float:
        """The shift that calls for a keyframe."""
        return KEYFRAME_PARALLAX / (self.typical * self.camera.fx)

    def _add_view(self, picture: Picture, features: Features, reading: Reading, pose: np.ndarray) -> None:
        old, kept, found = self._landmarks, len(self.poses) - (not self._is_keyframe), features.found
        self.picture, self.features = picture, features.where(found)
        self.readings, self.poses = [*self.readings[:kept], reading], np.concatenate([self.poses[:kept], pose[None]])
        self._links = Links(self.readings)
        rays, information = np.zeros((len(old.rays), kept + 1, 2)), np.zeros((len(old.rays), kept + 1, 3))
        rays[:, :kept], information[:, :kept] = old.rays[:, :kept], old.information[:, :kept]
        rows = np.flatnonzero(old.followed)[found]
        rays[rows, -1], information[rows, -1] = self.features.sightings(self.camera)
        self._landmarks = replace(old, rays=rays, information=information)

    def _fit(self) -> Fit:
        problem = WindowFit(self._landmarks, self._links, self.trust, self.typical, self._stride, self.camera.fx)
        posed, starting = self._links.has_shift.all(), len(self.poses) == 2
        self._age = 0 if starting else self._age + self._is_keyframe
        fit = problem.first(self.poses, self.moving) if starting else problem.refined(self.poses)
        if not fit.still and problem.stalled(fit):
            self.stalled = True
            self.readings = [reading.unscaled() for reading in self.readings]
            self._links = Links(self.readings)
            return self._fit()
        if fit.still:
            return fit
        if starting and self._links.standing_since() is not None:
            return problem.turned_only(fit.poses)
        if posed and (starting or (self._is_keyframe and (self._age <= 2 or self._age % AUDIT_EVERY == 0))):
            fit = problem.audited(fit)
        unguided = self.trust.misleads or not self._links.has_shift.any()
        due = (self._is_keyframe and self._age in EARLY_CHALLENGES) or self.readings[-1].index % CHALLENGE_EVERY == 0
        if unguided and due and not starting:
            fit = problem.challenged(fit)
        return problem.checked(fit) if posed else fit

    def _accept(self, fit: Fit) -> float:
        """Adopt a fit in the right unit. Returns the factor by which that has stretched the earlier lengths."""
        landmarks, self.moving = self._landmarks, not fit.still
        known = fit.certainty * (KNOWN * self.typical) ** 2 > 1
        # The pictures leave the scale free. Carry it on through the landmarks, or else through the typical nearness.
        both = known & landmarks.known & (np.minimum(landmarks.nearness, fit.nearness) > self.typical / 3)
        carried = quantile(fit.nearness[both] / landmarks.nearness[both]) if both.sum() >= FEWEST else None
        metric = self.trust.scale(self._links, fit.poses, carried, self._stride) if self.moving else None
        scale = metric or carried or _mean(fit.nearness[known & landmarks.followed]) / self.typical or 1.0
        stretch = scale / carried if carried else 1.0

        self.poses, centre = fit.poses, fit.poses[-2, :3, 3].copy()
        self.poses[:, :3, 3] = centre + scale * (self.poses[:, :3, 3] - centre)
        landmarks.nearness, landmarks.known = fit.nearness / scale, known
        # While the camera seems still, the misfits are the first sign of parallax.
        if self.moving:
            errors = fit.errors[landmarks.followed, -1]
            self._keep_features(errors <= MISFIT * max(1, quantile(errors) / 2))
        self.features.renew_stale(self.picture)
        self._nearness = landmarks.nearness_in(self.poses, -1, landmarks.followed)

        self.typical /= stretch
        pace = np.inf if metric and not carried else TYPICAL_PACE
        typical = _mean(self._nearness[known[landmarks.followed]]) or self.typical
        self.typical = min(max(typical, self.typical / pace), self.typical * pace)
        unknown = landmarks.expected / stretch if carried else self.typical
        landmarks.expected = np.where(known, landmarks.nearness, unknown)
        return stretch

    def _keep_features(self, kept: np.ndarray) -> None:
        if not kept.all():
            self._landmarks.information[np.flatnonzero(self._landmarks.followed)[~kept], -1] = 0
            self.features = self.features.where(kept)

    def _make_keyframe(self) -> None:
        """Keep the newest frame, let an old keyframe go, and spread the features evenly again."""
        spread, corners = self.picture.spread(self.features.pixels)
        self._keep_features(spread)
        if self._landmarks.known.sum() < FEWEST and not self._links.has_shift.any():
            self.moving = False
        self._keep_views(self._views_to_keep())
        fresh = Features.cut(self.picture, corners)
        added = Landmarks.unseen(len(corners), len(self.poses), self.typical)
        added.rays[:, -1], added.information[:, -1] = fresh.sightings(self.camera)
        self.features, self._landmarks = self.features.joined(fresh), self._landmarks.joined(added)
        self._nearness = self._landmarks.nearness_in(self.poses, -1, self._landmarks.followed)
        self._is_keyframe = True

    def _views_to_keep(self) -> np.ndarray:
        views = np.arange(len(self.poses))
        if not self.moving:
            return views[-1:]
        if len(views) <= KEYFRAMES:
            return views
        # A view between two close neighbours adds nothing; so the baselines outlast a hover.
        gaps = self.poses[2:-1, :3] - self.poses[:-3, :3]
        _, _, turns, shifts = np.linalg.norm(gaps, axis=1).T
        gaps = shifts / self._stride + turns / KEYFRAME_TURN
        if gaps.min() < REDUNDANT_GAP:
            return np.delete(views, gaps.argmin() + 1)
        self.trust.retire(self._links, self.poses, self._stride)
        return views[1:]

    def _keep_views(self, views: np.ndarray) -> None:
        self._landmarks = self._landmarks.in_views(self.poses, views)
        self.readings, self.poses = [self.readings[view] for view in views], self.poses[views]


def _mean(values: np.ndarray) -> float:
    """Zero if there are too few to tell."""
    return float(values.sum()) / len(values) if len(values) >= FEWEST else 0.0
