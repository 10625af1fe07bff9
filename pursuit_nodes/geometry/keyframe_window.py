"""A sliding window of keyframes and the newest frame, with the landmarks that they share."""

from dataclasses import replace

import cv2
import numpy as np

from pursuit_nodes.geometry.bundle import Fit, Landmarks, adjust, middle
from pursuit_nodes.geometry.camera import Camera
from pursuit_nodes.geometry.feature_tracks import Features, Picture, new_corners
from pursuit_nodes.geometry.motion_readings import Reading
from pursuit_nodes.geometry.poses import inverse, rigid

KEYFRAMES = 7
KEYFRAME_PARALLAX = 4.0  # pixels, at the typical nearness
KEYFRAME_SURVIVORS = 0.7  # share of the last keyframe's features
FEWEST = 8  # features that can fix a pose
STEPS, FIRST_STEPS = 5, 15
MISFIT = 16.0  # squared standard deviations at which a feature is dropped
KNOWN = 0.1  # deviation of a triangulated landmark's nearness, over the typical nearness
SPREAD = 1.5  # the same for a landmark that is not triangulated
FREE_TURN, FREE_SHIFT = 0.1, 0.1  # slack of a guessed link: radians, and a share of the typical depth
TURN_SLACK = (0.001, 0.02)
SHIFT_SLACK = (0.001, 0.04)
START_PARALLAX = 0.6  # pixels that a rotation must leave unexplained before a translation is looked for


class KeyframeWindow:
    """The last view is the newest frame; it is replaced by the next unless it has become a keyframe."""

    def __init__(self, camera: Camera, picture: Picture, reading: Reading, pose: np.ndarray, typical: float) -> None:
        self.camera, self.picture, self.readings, self.poses = camera, picture, [reading], pose[None].copy()
        self.typical = typical  # median nearness of the landmarks; it carries the unit when none is triangulated
        self.moving = False  # whether the views are known to stand apart
        self.features = Features.cut(picture, np.empty((0, 2)))
        self._landmarks = Landmarks(np.empty((0, 1, 2)), np.empty((0, 1, 3)), np.empty(0), np.empty(0))
        self._known = np.empty(0, bool)
        self._make_keyframe()

    @property
    def keyframes(self) -> dict[int, np.ndarray]:
        readings = self.readings if self._is_keyframe else self.readings[:-1]
        return {reading.index: pose.copy() for reading, pose in zip(readings, self.poses, strict=False)}

    def triangulated(self) -> tuple[np.ndarray, np.ndarray]:
        """Pixels (n, 2) and depths (n,) of the newest frame's features whose depth is known."""
        nearness = self._nearness_now()
        known = self._known[self._landmarks.seen[:, -1]] & (nearness > KNOWN * self.typical)
        return self.features.pixels[known], 1 / nearness[known]

    def search(self, picture: Picture, motion: np.ndarray) -> tuple[Features, float]:
        """The features in a picture taken after this motion (4x4), and the share found of those expected in view."""
        camera, back, nearness = self.camera, inverse(motion), self._nearness_now()
        points = camera.rays(self.features.pixels) @ back[:3, :3].T + nearness[:, None] * back[:3, 3]
        points[:, 2] = np.maximum(points[:, 2], 0.2)
        expected = camera.project(points)
        # Each patch is taken to face the camera.
        warps = (back[:2, :2] - points[:, :2, None] / points[:, 2:, None] * back[2, :2]) / points[:, 2:, None]
        turn = camera.matrix @ back[:3, :3] @ np.linalg.inv(camera.matrix)
        features = self.features.followed(self.picture, picture, expected, warps, turn)
        in_view = ((expected > 0) & (expected < (camera.width, camera.height))).all(axis=1).sum()
        found = features.found.sum()
        return features, found / max(in_view, found) if found >= FEWEST else 0.0

    def advance(self, picture: Picture, features: Features, reading: Reading, motion: np.ndarray) -> np.ndarray:
        """Take in the next frame, with its features from `search`. Returns the refined motion, 4x4."""
        in_keyframe = inverse(self.poses[-1 if self._is_keyframe else -2]) @ self.poses[-1]
        self._add_view(picture, features, reading, self.poses[-1] @ motion)
        measured = self.readings[-2].motion_to(reading) is not None
        fit = self._adjusted(self.poses, self._landmarks, STEPS) if measured else self._fit_unaided()
        self.moving |= measured
        self._accept(fit)
        motion = inverse(self.poses[-2] @ in_keyframe) @ self.poses[-1]
        self._is_keyframe = False
        parallax = np.linalg.norm(self.poses[-1, :3, 3] - self.poses[-2, :3, 3]) * self.typical * self.camera.fx
        thinned = len(self.features.pixels) < max(KEYFRAME_SURVIVORS * self._keyframe_features, FEWEST)
        if parallax > KEYFRAME_PARALLAX or thinned or (reading.pose is not None and not measured):
            self._make_keyframe()
        return motion

    def _add_view(self, picture: Picture, features: Features, reading: Reading, pose: np.ndarray) -> None:
        old, kept = self._landmarks, len(self.poses) - (not self._is_keyframe)
        found = np.flatnonzero(old.seen[:, -1])[features.found]
        self.picture, self.features = picture, features.where(features.found)
        self.readings, self.poses = [*self.readings[:kept], reading], np.concatenate([self.poses[:kept], pose[None]])
        rays, information = np.zeros((len(old.rays), kept + 1, 2)), np.zeros((len(old.rays), kept + 1, 3))
        rays[:, :kept], information[:, :kept] = old.rays[:, :kept], old.information[:, :kept]
        rays[found, -1], information[found, -1] = self._sightings(self.features)
        self._landmarks = replace(old, rays=rays, information=information)

    def _sightings(self, features: Features) -> tuple[np.ndarray, np.ndarray]:
        fx, fy = self.camera.fx, self.camera.fy
        return self.camera.rays(features.pixels)[:, :2], features.information() * (fx * fx, fx * fy, fy * fy)

    def _adjusted(self, poses: np.ndarray, landmarks: Landmarks, steps: int, still: bool = False) -> Fit:
        links, slack = np.linalg.inv(poses[:-1]) @ poses[1:], np.empty((len(poses) - 1, 2))
        for view, (earlier, later) in enumerate(zip(self.readings, self.readings[1:], strict=False)):
            motion, turn = earlier.motion_to(later), earlier.turn_to(later)
            slack[view] = FREE_TURN, (1e-7 if still else FREE_SHIFT) / self.typical
            if motion is not None:
                links[view], turn = motion, motion[:3, :3]
                slack[view, 1] = SHIFT_SLACK[0] + SHIFT_SLACK[1] * np.linalg.norm(motion[:3, 3])
            if turn is not None:
                links[view, :3, :3] = turn
                slack[view, 0] = TURN_SLACK[0] + TURN_SLACK[1] * np.sqrt(max(3 - turn.trace(), 0))
        return adjust(poses, landmarks, links, slack, SPREAD * self.typical, steps)

    def _fit_unaided(self) -> Fit:
        """Without poses. Two views have several explanations: a rotation alone, or translations that fit less well."""
        if len(self.poses) > 2:
            return self._adjusted(self.poses, self._landmarks, STEPS)
        landmarks = replace(self._landmarks, nearness=np.full_like(self._landmarks.nearness, self.typical))
        landmarks.expected = landmarks.nearness
        still = self.poses.copy()
        still[1, :3, 3] = still[0, :3, 3]
        turned = self._adjusted(still, landmarks, FIRST_STEPS, still=True)
        turned.poses[1, :3, 3], turned.certainty[:] = still[0, :3, 3], 0
        before, after = landmarks.rays[landmarks.seen[:, 1]].transpose(1, 0, 2)
        rays = np.column_stack([before, np.ones(len(before))]) @ turned.poses[0, :3, :3].T @ turned.poses[1, :3, :3]
        unexplained = middle(np.hypot(*(rays[:, :2] / rays[:, 2:] - after).T), 0.6) * self.camera.fx
        was_moving, self.moving = self.moving, False
        if unexplained < START_PARALLAX:
            return turned
        starts = [turned.poses, *self._epipolar_starts(before, after)]
        fits = [self._adjusted(poses, landmarks, FIRST_STEPS) for poses in starts]
        if was_moving:
            fits.append(self._adjusted(self.poses, self._landmarks, FIRST_STEPS))
        best = min(fits, key=lambda fit: fit.cost)
        self.moving = best.cost < 0.5 * turned.cost
        self._known[:] = False
        return best if self.moving else turned

    def _epipolar_starts(self, before: np.ndarray, after: np.ndarray) -> list[np.ndarray]:
        """The two views' poses by the five-point algorithm, whose sampling OpenCV seeds alike on every call."""
        essential, _ = cv2.findEssentialMat(after, before, np.eye(3), cv2.USAC_FAST, 0.99, 0.7 / self.camera.fx)
        if essential is None:
            return []
        _, turn, shift, ahead, points = cv2.recoverPose(essential[:3], after, before, np.eye(3), distanceThresh=1e4)
        points = points[:, ahead.ravel() > 0]
        motion = rigid(turn, shift.ravel() * middle(points[3] / points[2]) / self.typical)
        return [np.stack([self.poses[0], self.poses[0] @ motion])]

    def _accept(self, fit: Fit) -> None:
        """Adopt a fit in the right unit, and stop following the features that it cannot explain."""
        landmarks, known = self._landmarks, fit.certainty * (KNOWN * self.typical) ** 2 > 1
        scale, self.poses = self._scale(fit, known), fit.poses
        self.poses[:, :3, 3] = self.poses[-2, :3, 3] + scale * (self.poses[:, :3, 3] - self.poses[-2, :3, 3])
        landmarks.nearness, self._known = fit.nearness / scale, known
        followed = landmarks.seen[:, -1]
        errors = fit.errors[followed, -1]
        misfits = errors > max(MISFIT, 8 * middle(errors))
        if misfits.any():
            landmarks.information[np.flatnonzero(followed)[misfits], -1] = 0
            self.features = self.features.where(~misfits)
        self.features.renew_stale(self.picture)
        nearness = self._nearness_now()[known[landmarks.seen[:, -1]]]
        if len(nearness) >= FEWEST:
            self.typical = float(np.clip(np.mean(nearness), self.typical / 4, self.typical * 4))
        landmarks.expected = np.where(known, landmarks.nearness, landmarks.expected)

    def _scale(self, fit: Fit, known: np.ndarray) -> float:
        """What the fit's lengths must be multiplied by, to be in metres or else in the unit used so far."""
        pairs = list(zip(self.readings, self.readings[1:], strict=False))
        if not self.moving or any(earlier.motion_to(later) is not None for earlier, later in pairs):
            return 1.0
        if self.readings[-1].has_speed:
            travelled = np.diff([reading.odometer for reading in self.readings])
            lengths = np.linalg.norm(np.diff(fit.poses[:, :3, 3], axis=0), axis=1)
            usable = (travelled > 0) & (lengths * self.typical * self.camera.fx > START_PARALLAX)
            if usable.any():
                return middle(travelled[usable] / lengths[usable])
        before = self._landmarks.nearness
        both = known & self._known & (before > self.typical / 2) & (fit.nearness > 0)
        if both.sum() >= FEWEST:
            return middle(fit.nearness[both] / before[both])
        return float(np.mean(fit.nearness[known])) / self.typical or 1.0 if known.sum() >= FEWEST else 1.0

    def _nearness_now(self) -> np.ndarray:
        """Inverse depth of each feature in the newest frame."""
        return self._nearness_in(-1, self._landmarks.seen[:, -1])

    def _nearness_in(self, view: int | np.ndarray, chosen: np.ndarray) -> np.ndarray:
        landmarks = self._landmarks
        host, nearness = landmarks.seen[chosen].argmax(axis=1), landmarks.nearness[chosen]
        relative = (np.linalg.inv(self.poses)[:, 2] @ self.poses)[host, view]
        rays = landmarks.rays[chosen, host]
        depth = relative[:, 0] * rays[:, 0] + relative[:, 1] * rays[:, 1] + relative[:, 2] + nearness * relative[:, 3]
        return nearness / np.maximum(depth, 0.1)

    def _make_keyframe(self) -> None:
        """Keep the newest frame, let old keyframes go, and add features where there are none."""
        if self._known.sum() < FEWEST and self.readings[-1].pose is None:
            self.moving = False
        self._drop_oldest(len(self.poses) - (KEYFRAMES if self.moving else 1))
        fresh = Features.cut(self.picture, new_corners(self.picture, self.features.pixels))
        count, views = len(fresh.pixels), len(self.poses)
        nearness = np.full(count, self.typical)
        added = Landmarks(np.zeros((count, views, 2)), np.zeros((count, views, 3)), nearness, nearness)
        added.rays[:, -1], added.information[:, -1] = self._sightings(fresh)
        self.features, self._landmarks = self.features.joined(fresh), self._landmarks.joined(added)
        self._known = np.concatenate([self._known, np.zeros(count, bool)])
        self._is_keyframe, self._keyframe_features = True, len(self.features.pixels)

    def _drop_oldest(self, count: int) -> None:
        count, landmarks = max(count, 0), self._landmarks
        seen = landmarks.seen[:, count:]
        useful = seen[:, -1] | (seen.sum(axis=1) > 1)
        nearness = self._nearness_in(count + seen[useful].argmax(axis=1), useful)
        self._known = self._known[useful]
        expected = np.where(self._known, nearness, landmarks.expected[useful])
        self._landmarks = Landmarks(
            landmarks.rays[useful, count:], landmarks.information[useful, count:], nearness, expected
        )
        self.readings, self.poses = self.readings[count:], self.poses[count:]
