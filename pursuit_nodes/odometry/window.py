"""A sliding window of keyframes and the newest frame, with the landmarks that they share."""

from bisect import bisect_left
from dataclasses import replace

import numpy as np

from pursuit_nodes.geometry.poses import inverse
from pursuit_nodes.geometry.quantile import quantile
from pursuit_nodes.odometry.bundle import Fit
from pursuit_nodes.odometry.chords import Chords
from pursuit_nodes.odometry.features import Features, Picture
from pursuit_nodes.odometry.landmarks import Landmarks
from pursuit_nodes.odometry.optics import Optics
from pursuit_nodes.odometry.priors import Links, ReadingNoise
from pursuit_nodes.odometry.readings import Reading
from pursuit_nodes.odometry.window_fit import INITIAL_STEPS, MIN_FEATURES, WindowFit
from pursuit_nodes.odometry.zoom import ZoomDetector

MAX_KEYFRAMES = 7
KEYFRAME_PARALLAX_PX = 4.0  # at the scene's depth
KEYFRAME_TURN_RAD = 0.25
KEYFRAME_TRACKED_SHARE = 0.7  # of the features that were found right after the last keyframe
DROP_FEATURE_CHI2 = 16.0
TRIANGULATED_SIGMA_SHARE = 0.1  # standard deviation of a landmark's inverse depth, over the scene's
REDUNDANT_BASELINES = 1.5  # between a view's two neighbours
MAX_SCENE_DEPTH_RATIO = 1.25  # from one frame to the next
SETTLING_KEYFRAMES = 2  # after the start; the poses are validated at each
VALIDATE_EVERY_KEYFRAMES = 4
DISAMBIGUATE_AT_KEYFRAMES = (1, 3, 7)  # after the start
DISAMBIGUATE_EVERY_FRAMES = 32
ZOOM_TEST_EVERY_KEYFRAMES = 8
# The first chords after a start or a repair are short, for a quick verdict.
FIRST_CHORDS = 8
MIN_CHORD_S = {True: 0.15, False: 0.35}
MIN_CHORD_PX = 0.7


class KeyframeWindow:
    """The last view is the newest frame; it is replaced by the next unless it has become a keyframe.

    `scene` is a first guess of the scene's inverse depth. `zoom` is the logarithm of the zoom of `optics`.
    """

    def __init__(
        self, optics: Optics, zoom: float, picture: Picture, reading: Reading, pose: np.ndarray, scene: float
    ) -> None:
        self.picture, self.readings, self.poses = picture, [reading], pose[None].copy()
        self.optics, self.zooms, self.camera = optics, np.array([zoom]), optics.zoomed(zoom)
        self._zoom = ZoomDetector()
        self._chord_from, self._chords, self._revised = reading.stamp, 0, False
        self.chord: Chords | None = None  # the one that ends at the last frame
        self.rescale = 1.0  # the factor by which the last frame has changed the earlier lengths
        self.scene_inverse_depth = scene  # the features' mean; it carries the unit until they triangulate
        self.moving = False  # whether the views are known to stand apart
        self.stalled = False  # whether the readings stand still while the pictures show a move
        self.features = Features.cut(picture, np.empty((0, 2)))
        self._landmarks = Landmarks.unseen(0, 1, scene)
        self._links, self.noise = Links(self.readings), ReadingNoise()
        self._inverse_depth = np.empty(0)  # of each feature, in the last view
        self._is_keyframe = False  # whether the last view is one
        self._age = 0  # keyframes since the camera began to move
        self._tracked_at_keyframe = 0
        self._make_keyframe()

    @property
    def keyframes(self) -> dict[int, np.ndarray]:
        readings = self.readings if self._is_keyframe else self.readings[:-1]
        return {reading.index: pose for reading, pose in zip(readings, self.poses.copy(), strict=False)}

    @property
    def aided(self) -> bool:
        """Whether poses or attitudes guide the rotation."""
        return bool(self._links.has_turn.any() and self.noise.usable[0])

    def triangulated(self) -> tuple[np.ndarray, np.ndarray]:
        """Pixels (n, 2) and depths (n,) of the newest frame's features whose depth is known."""
        finite = self._inverse_depth > TRIANGULATED_SIGMA_SHARE * self.scene_inverse_depth
        known = self._landmarks.known[self._landmarks.tracked] & finite
        return self.features.pixels[known], 1 / self._inverse_depth[known]

    def search(self, picture: Picture, motion: np.ndarray) -> tuple[Features, float]:
        """The features in a picture taken after this motion (4x4), and the share of those in view that are inliers."""
        camera, back = self.camera, inverse(motion)
        points = camera.rays(self.features.pixels) @ back[:3, :3].T + self._inverse_depth[:, None] * back[:3, 3]
        points[:, 2] = np.maximum(points[:, 2], 0.2)
        expected = camera.project(points)
        # Each template is taken to face the camera.
        warps = (back[:2, :2] - points[:, :2, None] / points[:, 2:, None] * back[2, :2]) / points[:, 2:, None]
        turn = camera.matrix @ back[:3, :3] @ np.linalg.inv(camera.matrix)
        features, inliers = self.features.track(self.picture, picture, expected, warps, turn)
        in_view = ((expected > 0) & (expected < (camera.width, camera.height))).all(axis=1).sum()
        return features, inliers / max(in_view, inliers) if inliers >= MIN_FEATURES else 0.0

    def advance(
        self, picture: Picture, features: Features, reading: Reading, motion: np.ndarray, scale: float | None = None
    ) -> np.ndarray:
        """Take in the next frame, with its features from `search`. Returns the refined motion, 4x4.

        `scale` is the metres in the present unit, if known from a longer path than the window's.
        """
        last_in_keyframe = inverse(self.poses[-1 if self._is_keyframe else -2]) @ self.poses[-1]
        self._add_view(picture, features, reading, self.poses[-1] @ motion)
        self.stalled = False
        fit = self._fit()
        self.rescale = rescale = self._accept(fit, scale)
        self.chord, self._revised = None, False
        link = inverse(self.poses[-2]) @ self.poses[-1]
        last_in_keyframe[:3, 3] *= rescale
        motion = inverse(last_in_keyframe) @ link
        motion[:3, 3] *= self.moving

        if self._is_keyframe:
            self._is_keyframe, self._tracked_at_keyframe = False, len(self.features.pixels)
        apart = np.linalg.norm(link[:3, 3]) > self._baseline or link[2, 2] < np.cos(KEYFRAME_TURN_RAD)
        thinned = len(self.features.pixels) < max(KEYFRAME_TRACKED_SHARE * self._tracked_at_keyframe, 2 * MIN_FEATURES)
        poses_resume = self.readings[-1].pose is not None and not self._links.has_shift[-1]
        if apart or thinned or poses_resume or (not self.moving and len(self.poses) > 2):
            self.chord = self._chord(fit)
            self._make_keyframe()
        return motion

    def revise(self, optics: Optics) -> None:
        """Go on with another lens, or with `readings` that have been repaired."""
        self._landmarks = self._landmarks.stretched(self.optics.stretch_to(optics, self._landmarks.rays))
        self.optics, self.camera = optics, optics.zoomed(self.zooms[-1])
        self.noise, self._age, self._chords, self._revised = ReadingNoise(self.noise.scaled), 0, 0, True

    @property
    def _problem(self) -> WindowFit:
        scene = self.scene_inverse_depth
        return WindowFit(self._landmarks, self._links, self.noise, scene, self._baseline, self.camera.fx)

    @property
    def _baseline(self) -> float:
        """The shift that calls for a keyframe."""
        return KEYFRAME_PARALLAX_PX / (self.scene_inverse_depth * self.camera.fx)

    def _add_view(self, picture: Picture, features: Features, reading: Reading, pose: np.ndarray) -> None:
        old, kept, found = self._landmarks, len(self.poses) - (not self._is_keyframe), features.found
        self.picture, self.features = picture, features.where(found)
        self.readings, self.poses = [*self.readings[:kept], reading], np.concatenate([self.poses[:kept], pose[None]])
        self._links, self.zooms = Links(self.readings), np.append(self.zooms[:kept], self.zooms[-1])
        rays, information = np.zeros((len(old.rays), kept + 1, 2)), np.zeros((len(old.rays), kept + 1, 3))
        rays[:, :kept], information[:, :kept] = old.rays[:, :kept], old.information[:, :kept]
        rows = np.flatnonzero(old.tracked)[found]
        rays[rows, -1], information[rows, -1] = self.features.observations(self.camera)
        self._landmarks = replace(old, rays=rays, information=information)

    def _fit(self) -> Fit:
        posed, starting = self._links.has_shift.all(), len(self.poses) == 2
        self._age = 0 if starting else self._age + self._is_keyframe
        due = self._is_keyframe and (self._age <= SETTLING_KEYFRAMES or self._age % VALIDATE_EVERY_KEYFRAMES == 0)
        fit = self._problem.first(self.poses, self.moving) if starting else self._refined()
        problem = self._problem
        if not fit.still and problem.stalled(fit):
            self.stalled = True
            self.readings = [reading.unscaled() for reading in self.readings]
            self._links = Links(self.readings)
            return self._fit()
        if fit.still:
            return fit
        if starting and self._links.standing_since() is not None:
            return problem.rotation_only(fit.poses)
        if posed and (starting or due):
            fit = problem.validated(fit)
        unguided = self.noise.excessive or not self._links.has_shift.any()
        early = self._is_keyframe and self._age in DISAMBIGUATE_AT_KEYFRAMES
        if unguided and not starting and (early or self.readings[-1].index % DISAMBIGUATE_EVERY_FRAMES == 0):
            fit = problem.disambiguated(fit)
        return problem.checked(fit) if posed else fit

    def _refined(self) -> Fit:
        """The fit from the present poses. If the lens has zoomed, the rays are corrected for it."""
        problem, tracked = self._problem, self._landmarks.tracked
        if self._revised:
            return problem.refined(self.poses, INITIAL_STEPS, depth_steps=1, loose=True)
        fit = problem.refined(self.poses)
        if tracked.sum() >= 2 * MIN_FEATURES:
            due = self._is_keyframe and self._age % ZOOM_TEST_EVERY_KEYFRAMES == 0
            fit = self._zoom.tested(problem, fit, self.poses, self.readings, self._age > SETTLING_KEYFRAMES, due)
        if fit.zooms.any():
            self._landmarks, self.zooms = self._landmarks.stretched(np.exp(-fit.zooms)), self.zooms + fit.zooms
            self.camera = self.optics.zoomed(self.zooms[-1])
        return fit

    def _chord(self, fit: Fit) -> Chords | None:
        """From where the last one ended, if that is long enough ago and there are features to tell."""
        landmarks, stamps = self._landmarks, [reading.stamp for reading in self.readings]
        view = bisect_left(stamps, self._chord_from)
        early = stamps[-1] - self._chord_from < MIN_CHORD_S[self._chords < FIRST_CHORDS]
        # Without readings, a young window may still be on the wrong one of a plane's two paths.
        early = early or (not self._links.has_turn.any() and len(self.poses) < MAX_KEYFRAMES)
        if early or view >= len(stamps) - 1 or landmarks.tracked.sum() < 2 * MIN_FEATURES:
            return None
        # If much of the picture stands still, what the fit follows is something that moves by itself.
        rays = landmarks.rays[landmarks.seen[:, view] & landmarks.tracked]
        if len(rays) and quantile(np.hypot(*(rays[:, -1] - rays[:, view]).T), 0.3) * self.camera.fx < MIN_CHORD_PX:
            return None
        self._chords += 1
        self._chord_from, fit = stamps[-1], replace(fit, inverse_depth=landmarks.inverse_depth)
        equations = self._problem.equations(fit, self.optics.derivatives(landmarks.rays))
        observations = int(landmarks.seen.sum()) - len(landmarks.rays)
        return Chords.measured(
            (stamps[view], stamps[-1]), fit, view, equations, observations, self._baseline, self.scene_inverse_depth
        )

    def _accept(self, fit: Fit, longer: float | None) -> float:
        """Adopt a fit in the right unit. Returns the factor by which that has rescaled the earlier lengths."""
        landmarks, scene, self.moving = self._landmarks, self.scene_inverse_depth, not fit.still
        old, new = landmarks.inverse_depth, fit.inverse_depth
        typical = max(scene, quantile(new[landmarks.tracked]))  # the first guess of the scene may be much too far
        known = fit.precision * (TRIANGULATED_SIGMA_SHARE * typical) ** 2 > 1
        # The pictures leave the scale free. Keep it through the landmarks, or else through the scene's depth.
        both = known & landmarks.known & (np.minimum(old, new) > scene / 3)
        carried = quantile(new[both] / old[both]) if both.sum() >= MIN_FEATURES else None
        metric = self.noise.scale(self._links, fit.poses, carried, self._baseline, longer) if self.moving else None
        scale = metric or carried or _mean(new[known & landmarks.tracked]) / scene or 1.0
        rescale = scale / carried if carried else 1.0

        self.poses, centre = fit.poses, fit.poses[-2, :3, 3].copy()
        self.poses[:, :3, 3] = centre + scale * (self.poses[:, :3, 3] - centre)
        landmarks.inverse_depth, landmarks.known = new / scale, known
        # While the camera seems still, the residuals are the first sign of parallax.
        if self.moving:
            errors = fit.errors[landmarks.tracked, -1]
            self._keep_features(errors <= DROP_FEATURE_CHI2 * max(1, quantile(errors) / 2))
        self.features.renew_stale(self.picture)
        self._inverse_depth = landmarks.inverse_depth_in(self.poses, -1, landmarks.tracked)

        scene /= rescale
        max_ratio = np.inf if metric and not carried else MAX_SCENE_DEPTH_RATIO
        measured = _mean(self._inverse_depth[known[landmarks.tracked]]) or scene
        self.scene_inverse_depth = min(max(measured, scene / max_ratio), scene * max_ratio)
        unknown = landmarks.expected / rescale if carried else self.scene_inverse_depth
        landmarks.expected = np.where(known, landmarks.inverse_depth, unknown)
        return rescale

    def _keep_features(self, kept: np.ndarray) -> None:
        if not kept.all():
            self._landmarks.information[np.flatnonzero(self._landmarks.tracked)[~kept], -1] = 0
            self.features = self.features.where(kept)

    def _make_keyframe(self) -> None:
        """Keep the newest frame, let an old keyframe go, and spread the features evenly again."""
        spread, corners = self.picture.spread(self.features.pixels)
        self._keep_features(spread)
        if self._landmarks.known.sum() < MIN_FEATURES and not self._links.has_shift.any():
            self.moving = False
        self._keep_views(self._views_to_keep())
        fresh = Features.cut(self.picture, corners)
        added = Landmarks.unseen(len(corners), len(self.poses), self.scene_inverse_depth)
        added.rays[:, -1], added.information[:, -1] = fresh.observations(self.camera)
        self.features, self._landmarks = self.features.joined(fresh), self._landmarks.joined(added)
        self._inverse_depth = self._landmarks.inverse_depth_in(self.poses, -1, self._landmarks.tracked)
        self._is_keyframe = True

    def _views_to_keep(self) -> np.ndarray:
        views = np.arange(len(self.poses))
        if not self.moving:
            return views[-1:]
        if len(views) <= MAX_KEYFRAMES:
            return views
        # A view between two close neighbours adds nothing; so the baselines outlast a hover.
        gaps = self.poses[2:-1, :3] - self.poses[:-3, :3]
        _, _, turns, shifts = np.linalg.norm(gaps, axis=1).T
        gaps = shifts / self._baseline + turns / KEYFRAME_TURN_RAD
        if gaps.min() < REDUNDANT_BASELINES:
            return np.delete(views, gaps.argmin() + 1)
        self.noise.retire(self._links, self.poses, self._baseline)
        return views[1:]

    def _keep_views(self, views: np.ndarray) -> None:
        self._landmarks = self._landmarks.in_views(self.poses, views)
        self.readings, self.poses = [self.readings[view] for view in views], self.poses[views]
        self.zooms = self.zooms[views]


def _mean(values: np.ndarray) -> float:
    """Zero if there are too few to tell."""
    return float(values.sum()) / len(values) if len(values) >= MIN_FEATURES else 0.0
