"""A sliding window of keyframes and the newest frame, with the landmarks that they share."""

from dataclasses import replace

import cv2
import numpy as np

from pursuit_nodes.geometry.bundle import Fit, Landmarks, adjust, middle
from pursuit_nodes.geometry.camera import Camera
from pursuit_nodes.geometry.feature_tracks import Features, Picture, new_corners
from pursuit_nodes.geometry.look_alikes import look_alikes
from pursuit_nodes.geometry.motion_links import Links, Trust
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
KEYFRAME_TURN = 0.25  # radians
CLEAR_SHIFT = 0.03  # metres by the poses that count as a move even without parallax
SMEAR = 0.02
AUDIT = 4
AGREES = 1.2
CHALLENGE = 12
TURN_COST = 0.1
START_PARALLAX = 0.6  # pixels that a rotation must leave unexplained before a translation is looked for


def steps_of(poses: np.ndarray) -> np.ndarray:
    return np.linalg.inv(poses[:-1]) @ poses[1:]


class KeyframeWindow:
    """The last view is the newest frame; it is replaced by the next unless it has become a keyframe."""

    def __init__(self, camera: Camera, picture: Picture, reading: Reading, pose: np.ndarray, typical: float) -> None:
        self.camera, self.picture, self.readings, self.poses = camera, picture, [reading], pose[None].copy()
        self.typical = typical  # median nearness of the landmarks; it carries the unit when none is triangulated
        self.moving = False  # whether the views are known to stand apart
        self._trust = Trust()
        self._age = 0
        self._smear = 0.0
        self.features = Features.cut(picture, np.empty((0, 2)))
        self._landmarks = Landmarks(np.empty((0, 1, 2)), np.empty((0, 1, 3)), np.empty(0), np.empty(0))
        self._known = np.empty(0, bool)
        self._make_keyframe()

    @property
    def keyframes(self) -> dict[int, np.ndarray]:
        readings = self.readings if self._is_keyframe else self.readings[:-1]
        return {reading.index: pose.copy() for reading, pose in zip(readings, self.poses, strict=False)}

    @property
    def _stride(self) -> float:
        return KEYFRAME_PARALLAX / (self.typical * self.camera.fx)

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
        self._smear = SMEAR * middle(np.hypot(*(features.pixels - self.features.pixels)[features.found].T))
        self._add_view(picture, features, reading, self.poses[-1] @ motion)
        self._links = Links(self.readings)
        measured = self._links.has_shift[-1]
        fit = self._adjusted(self.poses, self._landmarks, STEPS) if len(self.poses) > 2 else self._first_fit()
        if self.moving and len(self.poses) > 2 and self._is_keyframe:
            self._age += 1
            if self._links.has_shift.all():
                if self._age in (1, 2) or self._age % AUDIT == 0:
                    fit = self._audited(fit)
            elif self._age in (1, 3, 6) or self._age % CHALLENGE == 0:
                fit = self._challenged(fit)
        in_keyframe[:3, 3] *= self._accept(fit)
        motion = inverse(self.poses[-2] @ in_keyframe) @ self.poses[-1]
        self._is_keyframe = False
        link = inverse(self.poses[-2]) @ self.poses[-1]
        apart = np.linalg.norm(link[:3, 3]) > self._stride or link[2, 2] < np.cos(KEYFRAME_TURN)
        thinned = len(self.features.pixels) < max(KEYFRAME_SURVIVORS * self._keyframe_features, FEWEST)
        if apart or thinned or (reading.pose is not None and not measured):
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
        return self.camera.rays(features.pixels)[:, :2], features.information(self._smear) * (fx * fx, fx * fy, fy * fy)

    def _adjusted(
        self,
        poses: np.ndarray,
        landmarks: Landmarks,
        steps: int,
        still: bool = False,
        settle: int = 0,
        loose: bool = False,
    ) -> Fit:
        links, slack = self._trust.priors(self._links, steps_of(poses), self._stride, loose)
        if still:
            links[:, :3, 3], slack[:, 1] = 0, 1e-6 * self._stride
        return adjust(poses, landmarks, links, slack, SPREAD * self.typical, steps, settle)

    def _first_fit(self) -> Fit:
        """Two views have several explanations: a rotation alone, or translations that fit more or less well."""
        landmarks = replace(self._landmarks, nearness=np.full_like(self._landmarks.nearness, self.typical))
        landmarks.expected = landmarks.nearness
        motion, measured = self._links.motions[0], self._links.has_shift[0]
        self._known[:] = False
        if measured and np.linalg.norm(motion[:3, 3]) > CLEAR_SHIFT:
            self.moving = True
            return self._adjusted(np.stack([self.poses[0], self.poses[0] @ motion]), self._landmarks, FIRST_STEPS)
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
        self.moving, self._age = best.cost < 0.5 * turned.cost, 0
        return self._challenged(best) if self.moving else turned

    def _audited(self, fit: Fit) -> Fit:
        """Compare the poses as given with what the pictures would make of them."""
        landmarks = replace(self._landmarks, nearness=fit.nearness)
        given = fit.poses[0] @ inverse(self.readings[0].pose) @ np.array([reading.pose for reading in self.readings])
        given = self._adjusted(given, landmarks, 2, settle=2)
        free = (
            fit
            if self._trust.doubt.min() > 0.3 or self._trust.doubt.max() > 0.5
            else self._adjusted(fit.poses, landmarks, 3, loose=True)
        )
        agrees = given.cost <= AGREES * free.cost
        self._trust.learn(self._links, None if agrees else steps_of(free.poses), self._stride)
        return given if agrees else free

    def _challenged(self, fit: Fit) -> Fit:
        """The best of this fit and its look-alikes. Of two that fit alike, the one that turns less is likelier."""
        landmarks = self._landmarks
        chosen = landmarks.seen[:, 0] & (landmarks.seen.sum(axis=1) > 1)
        if chosen.sum() < FEWEST:
            return fit
        rays = np.column_stack([landmarks.rays[chosen, 0], np.ones(chosen.sum())])
        flat = np.full_like(fit.nearness, self.typical)
        paths = look_alikes(fit.poses, rays, fit.nearness[chosen])
        fresh = replace(landmarks, nearness=flat, expected=flat)
        fits = [fit, *(self._adjusted(path, fresh, FIRST_STEPS, settle=2) for path in paths)]
        turns = np.array([np.linalg.norm(each.poses[-1, :3, :3] - each.poses[0, :3, :3]) for each in fits])
        costs = np.array([each.cost for each in fits]) * (1 + TURN_COST * turns / (turns.max() + 1e-9))
        costs[0] *= 0.98
        if best := int(costs.argmin()):
            self._known[:] = False
        return fits[best]

    def _epipolar_starts(self, before: np.ndarray, after: np.ndarray) -> list[np.ndarray]:
        """The two views' poses by the five-point algorithm, whose sampling OpenCV seeds alike on every call."""
        essential, _ = cv2.findEssentialMat(after, before, np.eye(3), cv2.USAC_FAST, 0.99, 0.7 / self.camera.fx)
        if essential is None:
            return []
        _, turn, shift, ahead, points = cv2.recoverPose(essential[:3], after, before, np.eye(3), distanceThresh=1e4)
        points = points[:, ahead.ravel() > 0]
        motion = rigid(turn, shift.ravel() * middle(points[3] / points[2]) / self.typical)
        return [np.stack([self.poses[0], self.poses[0] @ motion])]

    def _accept(self, fit: Fit) -> float:
        """Adopt a fit in the right unit, and stop following the features that it cannot explain."""
        landmarks, known = self._landmarks, fit.certainty * (KNOWN * self.typical) ** 2 > 1
        carried = self._carried_unit(fit, known)
        metric = self._trust.scale(self._links, fit.poses, carried) if self.moving else None
        first = float(np.mean(fit.nearness[known])) / self.typical if known.sum() >= FEWEST else 1.0
        scale, self.poses = metric or carried or first or 1.0, fit.poses
        change = scale / carried if carried else 1.0
        self.typical, landmarks.expected = self.typical / change, landmarks.expected / change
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
        if len(nearness) >= FEWEST and nearness.any():
            self.typical = float(np.mean(nearness))
        landmarks.expected = np.where(known, landmarks.nearness, landmarks.expected if carried else self.typical)
        return change

    def _carried_unit(self, fit: Fit, known: np.ndarray) -> float | None:
        """What the fit's lengths must be multiplied by to leave the known landmarks where they were."""
        before = self._landmarks.nearness
        both = known & self._known & (before > self.typical / 2) & (fit.nearness > 0)
        return middle(fit.nearness[both] / before[both]) if both.sum() >= FEWEST else None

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
        if count:
            self._trust.retire(self._links, self.poses, count, self._stride)
        seen = landmarks.seen[:, count:]
        useful = seen[:, -1] | (seen.sum(axis=1) > 1)
        nearness = self._nearness_in(count + seen[useful].argmax(axis=1), useful)
        self._known = self._known[useful]
        expected = np.where(self._known, nearness, landmarks.expected[useful])
        self._landmarks = Landmarks(
            landmarks.rays[useful, count:], landmarks.information[useful, count:], nearness, expected
        )
        self.readings, self.poses = self.readings[count:], self.poses[count:]
