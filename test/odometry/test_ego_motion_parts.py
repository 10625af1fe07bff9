"""The bundle adjustment, the ambiguous paths and the features, each against something independent."""

from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from scenes import texture
from scipy.optimize import least_squares

from pursuit_nodes.frames import as_grey
from pursuit_nodes.geometry.camera import Camera
from pursuit_nodes.geometry.poses import inverse, rigid, turned
from pursuit_nodes.odometry import bundle
from pursuit_nodes.odometry.agreement import unexplained
from pursuit_nodes.odometry.ambiguities import ambiguous_paths
from pursuit_nodes.odometry.features import Features, Picture
from pursuit_nodes.odometry.landmarks import Landmarks
from pursuit_nodes.odometry.optics import Optics
from pursuit_nodes.odometry.pose_track import PoseTrack, twist
from pursuit_nodes.odometry.priors import steps_of


def seen_from(pose, rays, inverse_depth):
    points = np.column_stack([rays / inverse_depth[:, None], np.ones(len(rays))]) @ inverse(pose).T
    return points[:, :2] / points[:, 2:3]


def test_the_adjustment_finds_the_minimum_that_a_general_solver_finds(monkeypatch):
    for name, value in {"LANDMARK_OUTLIER_CHI2": 1e9, "CONVERGED_SHARE": 0.0}.items():
        monkeypatch.setattr(bundle, name, value)
    rng, count, sigmas, spread = np.random.default_rng(0), 25, np.array([[0.02, 0.2]] * 2), 100.0
    truth = np.array([rigid(turned((0.02 * i, -0.05 * i, 0.01 * i)), (0.3 * i, 0.05 * i, 0.2 * i)) for i in range(3)])
    rays, inverse_depth = (
        np.column_stack([rng.uniform(-0.5, 0.5, (count, 2)), np.ones(count)]),
        rng.uniform(0.1, 0.4, count),
    )
    landmarks = Landmarks.unseen(count, 3, 0.25)
    landmarks.rays[:] = np.stack([seen_from(pose, rays, inverse_depth) for pose in truth], axis=1)
    landmarks.rays[:, 1:] += rng.normal(0, 0.002, (count, 2, 2))
    landmarks.information[:] = 4e5, 1e5, 2e5
    whiten, links = np.linalg.cholesky([[4e5, 1e5], [1e5, 2e5]]), steps_of(truth)

    def path(numbers):
        return np.array([np.eye(4), *(rigid(turned(six[:3]), six[3:]) for six in numbers[:12].reshape(2, 6))])

    def residuals(numbers):
        poses = path(numbers)
        parts = [(seen_from(poses[view], rays, numbers[12:]) - landmarks.rays[:, view]) @ whiten for view in (1, 2)]
        for miss in np.linalg.inv(links) @ steps_of(poses):
            parts += [cv2.Rodrigues(miss[:3, :3])[0] / sigmas[0, 0], miss[:3, 3] / sigmas[0, 1]]
        return np.concatenate([*map(np.ravel, parts), (numbers[12:] - 0.25) / spread])

    best = least_squares(residuals, np.r_[np.zeros(12), np.full(count, 0.25)], xtol=1e-12, ftol=1e-12).x
    start = truth @ [np.eye(4), *(rigid(turned(rng.normal(0, 0.02, 3)), rng.normal(0, 0.05, 3)) for _ in range(2))]
    fit = bundle.adjust(start, landmarks, links, sigmas, spread, steps=30)
    assert fit.poses == pytest.approx(path(best), abs=2e-4)
    assert fit.inverse_depth == pytest.approx(best[12:], abs=2e-4)


def test_new_landmarks_that_are_nearer_than_expected_do_not_lengthen_the_move():
    rng, truth = np.random.default_rng(0), np.array([np.eye(4), rigid(np.eye(3), (0.1, 0, 0.05))])
    rays, inverse_depth = np.column_stack([rng.uniform(-0.5, 0.5, (60, 2)), np.ones(60)]), rng.uniform(0.2, 0.4, 60)
    landmarks = Landmarks.unseen(60, 2, 0.03)
    landmarks.rays[:] = np.stack([seen_from(pose, rays, inverse_depth) for pose in truth], axis=1)
    landmarks.information[:] = 4e6, 0, 4e6
    fit = bundle.adjust(truth, landmarks, steps_of(truth), np.array([[1e-4, 0.02]]), 0.045, steps=12, depth_steps=2)
    assert np.median(fit.inverse_depth / inverse_depth) == pytest.approx(1, abs=0.1)


def test_the_first_ambiguous_path_sees_a_plane_as_the_true_path_does():
    rays = np.column_stack([np.random.default_rng(0).uniform(-0.5, 0.5, (40, 2)), np.ones(40)])
    inverse_depth, truth = rays @ (0.0, 0.1, 0.2), np.array([np.eye(4), rigid(turned((0, 0.01, 0)), (0.06, 0, 0.1))])
    other = ambiguous_paths(truth, rays, inverse_depth)[0]
    homography = cv2.findHomography(rays[:, :2], seen_from(truth[1], rays, inverse_depth))[0]
    _, turns, shifts, _ = cv2.decomposeHomographyMat(homography, np.eye(3))
    headings = [-turn.T @ shift.ravel() / np.linalg.norm(shift) for turn, shift in zip(turns, shifts, strict=True)]
    heading = other[1, :3, 3] / np.linalg.norm(other[1, :3, 3])
    nearest = int(np.argmax(np.array(headings) @ heading))
    assert heading == pytest.approx(headings[nearest], abs=0.02)
    assert other[1, :3, :3] == pytest.approx(turns[nearest].T, abs=1e-3)
    assert heading @ truth[1, :3, 3] < 0.9 * np.linalg.norm(truth[1, :3, 3])


def test_faint_ground_has_features_under_a_sharp_horizon():
    grey = as_grey(texture(320, 240)).astype(float)
    grey[120:] = 128 + 4.5 * (grey[120:] - grey.mean()) / grey.std()
    corners = Picture(grey.round().astype(np.uint8)).spread(np.empty((0, 2)))[1]
    assert np.mean(corners[:, 1] > 130) > 0.2


def test_features_do_not_drift_while_the_picture_grows_turns_and_darkens():
    wall = cv2.GaussianBlur(as_grey(texture(320, 240)), (0, 0), 1.0)
    picture = Picture(wall)
    first = picture.spread(np.empty((0, 2)))[1]
    features, count = Features.cut(picture, first), len(first)
    for step in range(1, 21):
        warp = cv2.getRotationMatrix2D((150, 130), 0.5 * step, 1 + 0.01 * step)
        frame = cv2.warpAffine(wall, warp, (320, 240), flags=cv2.INTER_CUBIC)
        before, picture = picture, Picture(cv2.convertScaleAbs(frame, alpha=1 - 0.02 * step, beta=step))
        features = features.track(before, picture, features.pixels, np.eye(2), np.eye(3))[0]
        first, features = first[features.found], features.where(features.found)
    assert len(first) > count / 2
    assert np.median(np.linalg.norm(features.pixels - cv2.transform(first[None], warp)[0], axis=1)) < 0.08


@pytest.mark.parametrize("change", [(0.02, 0), (0, 0.01), (-0.01, -0.01)])
def test_the_normal_equations_lead_from_a_slightly_wrong_lens_to_the_true_one(change):
    rng, pinhole, count = np.random.default_rng(0), Camera.from_field_of_view(320, 240, 70), 60
    truth = np.array([rigid(turned((0.05 * i, -0.1 * i, 0.02 * i * i)), (0.3 * i, 0.1, 0.2 * i)) for i in range(4)])
    truth = inverse(truth[0]) @ truth
    rays = np.column_stack([rng.uniform(-0.6, 0.6, (count, 2)), np.ones(count)])
    true, used, inverse_depth = Optics.of(pinhole, *change), Optics.of(pinhole), rng.uniform(0.1, 0.4, count)
    landmarks = Landmarks.unseen(count, 4, 0.25)
    landmarks.rays[:] = np.stack([seen_from(pose, rays, inverse_depth) for pose in truth], axis=1)
    landmarks.information[:], landmarks.inverse_depth[:] = (1e5, 0, 1e5), inverse_depth
    landmarks = landmarks.stretched(true.stretch_to(used, landmarks.rays))
    free = steps_of(truth), np.ones((3, 2)), 10.0
    fit = bundle.adjust(truth, landmarks, *free, steps=10)
    normal, gradient = bundle.normal_equations(fit, landmarks, used.derivatives(landmarks.rays), *free)
    assert -np.linalg.solve(normal, gradient)[-2:] == pytest.approx(change, abs=1e-3)


@pytest.mark.parametrize(
    ("distortion", "model"),
    [((), "plumb_bob"), ((-0.1, 0, 0.002, 0), "plumb_bob"), ((0.02, 0, 0, 0), "equidistant")],
)
@pytest.mark.parametrize("bulge", [0, 0.1, -0.05])
def test_a_found_calibration_holds_both_the_stated_distortion_and_the_found_one(distortion, model, bulge):
    stated = Camera(640, 480, 520, 530, 325, 236, distortion, model)
    working = stated.resized(320, 240).pinhole()
    optics, pixels = Optics.of(working, 0.2, bulge), np.random.default_rng(0).uniform((30, 30), (610, 450), (30, 2))
    undistorted = working.project(stated.rays(pixels))
    assert optics.project(optics.rays(undistorted)) == pytest.approx(undistorted, abs=1e-6)
    assert optics.calibration(stated).project(optics.rays(undistorted)) == pytest.approx(pixels, abs=0.5)


def test_the_track_gives_the_motion_between_any_two_moments_as_given_and_inverted():
    def pose(stamp):
        return rigid(turned((0.3 * stamp, 1, np.sin(stamp) / 3)), (stamp, stamp**2, 2))

    track = PoseTrack()
    for stamp in np.arange(0, 2, 0.05):
        track.add(stamp, pose(stamp))
    (given, outside), (inverted, _) = track.motions(np.array([[0.42, 0.67], [1.8, 2.1]]))
    assert given == pytest.approx(twist(inverse(pose(0.42)) @ pose(0.67)), abs=2e-3)
    assert inverted == pytest.approx(twist(pose(0.42) @ inverse(pose(0.67))), abs=2e-3)
    assert np.isnan(outside).all()


@pytest.mark.parametrize(("count", "doubted"), [(3, True), (12, False)])
def test_one_missed_turn_is_an_outlier_only_after_many_that_matched(count, doubted):
    chords = SimpleNamespace(motions=np.full((count, 2, 3), 0.02), angles=np.full(count, 0.1))
    given = chords.motions[:, 0].copy()
    given[-1, 0] += 0.035
    assert (unexplained(chords, given, jitter=0) > 0.1) == doubted
