"""The `default` preset, through the public API and its two stages."""

import subprocess
import sys
from dataclasses import replace
from itertools import groupby

import cv2
import numpy as np
import pytest
from pursuit_scenes import PERIOD, boxes_of, follow, path, scene

from pursuit_nodes import Tracker
from pursuit_nodes.evaluation.tracking import frames_of, true_boxes
from pursuit_nodes.evaluation.tracking_scores import centre_errors, overlaps, tracking_scores
from pursuit_nodes.tracking.catch_up.appearance import VIEW_CELLS, AppearanceMemory
from pursuit_nodes.tracking.gaze_generator import GazeGenerator
from pursuit_nodes.tracking.motion_encoder import MotionEncoder
from pursuit_nodes.tracking.settings import TrackerSettings

BOX = (100, 120, 40, 40)


def states(gazes):
    return [state for state, _ in groupby(gaze.state for gaze in gazes)]


@pytest.mark.parametrize("velocity", [(0, 0), (0.2, -0.1), (3.3, 1.4)])
def test_steady_motion_gives_a_smooth_sub_pixel_centre(velocity):
    truth, noise = path(BOX, velocity, 60), np.random.default_rng(0)
    gazes = follow(Tracker(), (scene(box, noise=noise) for box in truth), BOX)
    found = boxes_of(gazes)
    errors = found[:, :2] + found[:, 2:] / 2 - truth[:, :2] - truth[:, 2:] / 2
    assert np.abs(errors).mean() < 0.5
    assert np.diff(errors, axis=0).std() < 0.2
    np.testing.assert_allclose(np.mean([gaze.velocity for gaze in gazes[20:]], 0), np.divide(velocity, PERIOD), atol=1)


def test_it_keeps_up_with_a_target_that_reaches_80_pixels_a_frame():
    truth = np.array([(20 + x, 100, 30, 30) for x in np.minimum(10 * np.arange(14), 80).cumsum()], float)
    gazes = follow(Tracker(), (scene(box, size=(960, 240)) for box in truth), truth[0])
    assert centre_errors(boxes_of(gazes), truth).max() < 3


def test_a_jolt_of_80_pixels_does_not_shake_off_a_small_target():
    jolts = [(0, 0), (0, 0), (80, 0), (80, 0), (25, 55), (25, 55), (0, 0)]
    truth = np.array([(300 + x, 200 + y, 14, 14) for x, y in jolts], float)
    frames = (scene(box, camera=jolt, size=(640, 480)) for box, jolt in zip(truth, jolts, strict=True))
    assert centre_errors(boxes_of(follow(Tracker(), frames, truth[0])), truth).max() < 2


@pytest.mark.parametrize(
    ("box", "change", "grey"),
    [
        ((100, 100, 6, 6), (1.5, 0.7), False),
        ((60, 40, 240, 180), (2, 1), False),
        (BOX, (2, 1), True),
        (BOX, (1, 0, 2.2, 0.4), False),
    ],
    ids=["tiny", "half the image", "grey", "growing and stretching"],
)
def test_targets_of_every_size_shape_and_colour(box, change, grey):
    truth = path(box, change, 30)
    frames = (cv2.cvtColor(scene(box), cv2.COLOR_BGR2GRAY) if grey else scene(box) for box in truth)
    assert overlaps(boxes_of(follow(Tracker(), frames, box)), truth).min() > 0.6


def test_it_coasts_through_an_occlusion_while_the_camera_pans():
    truth = path(BOX, (3, 0), 40)
    frames = (scene(None if 15 <= i < 25 else box, camera=(-4 * i, 0)) for i, box in enumerate(truth))
    gazes = follow(Tracker(), frames, BOX)
    assert states(gazes) == ["pursuing", "coasting", "pursuing"]
    assert centre_errors(boxes_of(gazes), truth).max() < 20
    assert max(gaze.confidence for gaze in gazes[15:25]) < 0.3


@pytest.mark.parametrize(
    ("box", "velocity", "spoilt", "reason"),
    [
        (BOX, (3, 0), lambda _: scene(), "hidden"),
        ((100, 0, 40, 40), (3, 0), lambda _: scene(), "hidden"),
        ((400, 120, 40, 40), (4, 0), lambda frame: frame, "left the picture"),
        ((100, 100, 40, 40), (0, -12), lambda frame: frame, "left the picture"),
        (BOX, (3, 0), np.zeros_like, "bad frame"),
        (BOX, (3, 0), lambda frame: cv2.blur(frame, (81, 81)), "bad frame"),
        (BOX, (3, 0), lambda frame: np.random.default_rng(0).integers(0, 256, frame.shape, np.uint8), "bad frame"),
    ],
)
def test_it_says_why_the_target_is_not_seen(box, velocity, spoilt, reason):
    frames = (scene(each) if index < 10 else spoilt(scene(each)) for index, each in enumerate(path(box, velocity, 45)))
    gazes = follow(Tracker(), frames, box)
    assert {gaze.reason for gaze in gazes if gaze.state == "pursuing"} == {""}
    assert (gazes[-1].state, gazes[-1].reason) == ("searching", reason)


@pytest.mark.parametrize("period", [1 / 30, 1 / 10])
def test_it_admits_a_loss_ignores_a_stranger_and_finds_the_target_elsewhere(period):
    gone, back, stranger = round(5.5 / period), (380, 260, 48, 48), (130, 150, 40, 40)
    frames = [scene(BOX)] * 5 + [scene(stranger=stranger)] * gone + [scene(back, stranger=stranger)] * 100
    gazes = follow(Tracker(), frames, BOX, period)
    assert states(gazes) == ["pursuing", "coasting", "searching", "lost", "pursuing"]
    assert all(gaze.box is None and gaze.confidence == 0 for gaze in gazes[4 + round(0.5 / period) : 5 + gone])
    assert overlaps(boxes_of(gazes[-1:]), np.array([back])) > 0.8


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_odd_stamps_and_a_new_frame_size_are_survived(preset):
    tracker, frame = Tracker(preset), scene(BOX)
    tracker.start(frame, BOX, 1.7e9)
    gazes = [tracker.update(frame, stamp) for stamp in (1.7e9, 1.7e9 + 1e-6, 1.7e9 + 900, 5.0, 5.0, 5.03)]
    assert overlaps(boxes_of(gazes), np.array([BOX])).min() > 0.8
    assert np.isfinite([gaze.velocity for gaze in gazes]).all()
    gaze = tracker.update(cv2.resize(frame, None, fx=8, fy=8), 5.06)
    assert overlaps(boxes_of([gaze]), 8 * np.array([BOX])) > 0.8
    assert tracker.update(np.zeros((1, 1), np.uint8), 5.1).stamp == 5.1


def test_a_reused_buffer_and_read_only_frames_give_the_same_numbers():
    frames, buffer = [scene(box) for box in path(BOX, (3, 1), 12)], scene()
    for frame in frames:
        frame.setflags(write=False)

    def reused():
        for frame in frames:
            buffer[:] = frame
            yield buffer

    assert follow(Tracker(), frames, BOX) == follow(Tracker(), reused(), BOX)


def test_late_feedback_to_the_encoder_does_no_harm():
    encoder, generator, truth = (
        MotionEncoder(TrackerSettings()),
        GazeGenerator(TrackerSettings()),
        path(BOX, (5, 2), 40),
    )
    generator.select(BOX)
    fixations, gazes = [None] * 3, []
    for index, box in enumerate(truth):
        gazes.append(generator.update(encoder.encode(scene(box), index * PERIOD, fixations[-3])))
        fixations.append(generator.fixation)
    assert centre_errors(boxes_of(gazes), truth).max() < 2


def test_it_holds_a_real_target(shared_data):
    folder = shared_data / "tracking" / "vot_ball1"
    truth = true_boxes(folder)
    gazes = follow(Tracker(), (frame for frame, _ in frames_of(folder)), truth[0])
    found = boxes_of(gazes[1:])
    assert tracking_scores(overlaps(found, truth[1:]), centre_errors(found, truth[1:]))["auc"] > 0.7


def test_tracking_does_not_import_torch():
    program = "import sys, pursuit_nodes; pursuit_nodes.Tracker(); sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0


def test_a_template_from_a_views_edge_is_remembered_as_well_as_one_from_its_middle():
    centre, size = np.array([120.0, 140]), np.array([40.0, 40])
    memory, frame = AppearanceMemory(), scene(BOX)
    memory.initialise(frame, centre, size)
    features, box = memory.view(frame, centre, size).template(centre, size)
    moved, moved_box = memory.view(frame, np.add(centre, (50, -30)), size).template(centre, size)
    np.testing.assert_allclose(moved_box, box, atol=1e-9)
    on_target = (np.reshape(part, (VIEW_CELLS, VIEW_CELLS, -1))[6:10, 6:10].ravel() for part in (features, moved))
    assert np.corrcoef(*on_target)[0, 1] > 0.9


def test_a_weak_detection_keeps_a_seen_target_but_does_not_bring_back_an_unseen_one(monkeypatch):
    view, ceilings = AppearanceMemory.view, iter([1, 0.4, 0, 0.4, 0.4, 1])

    def dimmed(*arguments):
        seen = view(*arguments)
        return replace(seen, confidences=np.minimum(seen.confidences, next(ceilings)))

    monkeypatch.setattr(AppearanceMemory, "view", dimmed)
    gazes = follow(Tracker(), [scene(BOX)] * 7, BOX, 0.1)
    assert [gaze.state for gaze in gazes] == 3 * ["pursuing"] + 3 * ["coasting"] + ["pursuing"]
