"""A detector's late boxes choose the target, confirm the track and repair it."""

import numpy as np
import pytest
from pursuit_scenes import PERIOD, boxes_of, follow, path, scene
from scenes import Wall

from pursuit_nodes import Detection, InputError, Tracker
from pursuit_nodes.evaluation.tracking_scores import overlaps
from pursuit_nodes.tracking.gaze import Gaze
from pursuit_nodes.tracking.gaze_generator import GazeGenerator
from pursuit_nodes.tracking.guidance import generator, history
from pursuit_nodes.tracking.guidance.identities import Identities

BOX, OTHER = (100, 120, 40, 40), (300, 200, 50, 50)
LATE_FRAMES = 6


def guided(tracker, frames, reports, late=LATE_FRAMES, period=PERIOD):
    """`reports(index)` gives a frame's detections, or None; they come `late` frames after it."""
    gazes = []
    for index, frame in enumerate(frames):
        if index >= late and (found := reports(index - late)) is not None:
            tracker.observe(found, (index - late) * period)
        gazes.append(tracker.update(frame, index * period))
    return gazes


def overlap(gazes, truth):
    return np.nan_to_num(overlaps(boxes_of(gazes), np.broadcast_to(truth, (len(gazes), 4))))


@pytest.fixture
def starts(monkeypatch):
    """The stamps of the frames on which a track began."""
    stamps, start = [], GazeGenerator._start
    monkeypatch.setattr(GazeGenerator, "_start", lambda *given: stamps.append(given[1].stamp) or start(*given))
    return stamps


@pytest.mark.parametrize("late", [1, 6, 24])
def test_a_late_box_is_applied_to_its_own_frame_and_those_that_agree_restart_nothing(late, starts):
    truth = path(BOX, (7, 2), 36)
    gazes = guided(Tracker(target_class="ball"), map(scene, truth), lambda i: [Detection(truth[i], "Ball")], late)
    assert {gaze.state for gaze in gazes[:late]} == {"idle"}
    assert overlap(gazes[late:], truth[late:]).min() > 0.75
    assert starts == [0.0]


def test_the_paper_preset_takes_detections_too():
    truth, tracker = path(BOX, (1, 0), 12), Tracker("paper", target_class="any")
    assert overlap(guided(tracker, map(scene, truth), lambda i: [Detection(truth[i])])[-1:], truth[-1]) > 0.7


def test_catching_up_takes_a_bounded_number_of_steps_and_a_reused_buffer(monkeypatch):
    tracker, truth, buffer, steps = Tracker(target_class="any"), path(BOX, (3, 0), 41), scene(), []
    for index, box in enumerate(truth[:-1]):
        buffer[:] = scene(box)
        tracker.update(buffer, index * PERIOD)
    update = GazeGenerator.update
    monkeypatch.setattr(GazeGenerator, "update", lambda *given: steps.append(0) or update(*given))
    tracker.observe([Detection(truth[0])], 0.0)
    assert len(steps) == 1 + generator.MAX_CATCH_UP_FRAMES
    assert overlap([tracker.update(scene(truth[-1]), 40 * PERIOD)], truth[-1]) > 0.75


def test_agreeing_detections_leave_a_chosen_box_as_it_is_without_them():
    truth, tracker = path(BOX, (3, 1), 20), Tracker()
    frames = list(map(scene, truth))
    gazes = [tracker.start(frames[0], BOX)]
    for index in range(1, 20):
        tracker.observe([Detection(truth[index - 1] + 0.5, "ball", id=4)], (index - 1) * PERIOD)
        gazes.append(tracker.update(frames[index], index * PERIOD))
    assert gazes == follow(Tracker(), frames, BOX)
    assert (tracker.detection.label, tracker.detection.id) == ("ball", "4")


def test_a_detection_that_nearly_agrees_draws_the_box_toward_itself_without_a_restart(starts):
    wall = Wall(slip=0)  # on which no outline says where the target ends
    frames, shifted = [wall.frame(0)] * 30, np.add(wall.box, (4, 0, 0, 0))
    alone, tracker = follow(Tracker(), frames, wall.box), Tracker()
    tracker.start(frames[0], wall.box)
    gazes = guided(tracker, frames, lambda _: [Detection(shifted)], late=2)
    assert overlap(gazes[-1:], shifted) > overlap(alone[-1:], shifted) + 0.03
    assert starts == [0.0, 0.0]  # one for each tracker


def test_a_target_that_jumps_away_is_found_within_two_reports():
    truth = np.array([BOX] * 10 + [(400, 290, 40, 40)] * 12)
    gazes = guided(Tracker(target_class="any"), map(scene, truth), lambda i: [Detection(truth[i])])
    assert overlap(gazes[17:], truth[-1]).min() > 0.8


def test_one_stray_box_does_not_move_the_track(starts):
    boxes = [(112, 120, 50, 40) if index == 5 else BOX for index in range(16)]
    guided(Tracker(target_class="any"), [scene(BOX)] * 16, lambda i: [Detection(boxes[i])])
    assert starts == [0.0]


def test_a_click_on_a_part_grows_to_its_detection():
    tracker, whole = Tracker(), (100, 120, 44, 110)
    tracker.start_at(scene(BOX), (120, 140))
    gazes = guided(tracker, [scene(BOX)] * 10, lambda _: [Detection(OTHER), Detection(whole)], late=2)
    assert overlap(gazes[-1:], whole) > 0.6


@pytest.mark.parametrize(
    ("settings", "chosen"),
    [
        ({"target_class": "ball"}, BOX),
        ({"target_class": "any"}, OTHER),
        ({"target_class": 0}, OTHER),
        ({"target_id": 7}, BOX),
        ({"target_class": "ball", "min_detection_score": 0.9}, None),
        ({"target_class": "ball", "target_id": "8"}, None),
        ({}, None),
    ],
)
def test_the_class_the_id_and_the_score_choose(settings, chosen):
    found = [Detection(BOX, "ball", 0.8, "7"), Detection(OTHER, 0, 0.8, "8")]
    gaze = guided(Tracker(**settings), [scene(BOX, stranger=OTHER)] * 5, lambda _: found, late=1)[-1]
    assert gaze.state == "idle" if chosen is None else overlap([gaze], chosen) > 0.8


def test_another_id_or_the_users_box_takes_over():
    tracker, frame = Tracker(target_id=1), scene(BOX, stranger=OTHER)
    found = [Detection(BOX, id=1), Detection(OTHER, id=2)]
    guided(tracker, [frame] * 3, lambda _: found, late=1)
    tracker.follow(target_id=2)
    tracker.observe(found)
    assert overlap([tracker.update(frame, 3 * PERIOD)], OTHER) > 0.8
    tracker.start(frame, BOX, 4 * PERIOD)
    for index in range(5, 9):
        tracker.observe(found, (index - 2) * PERIOD)
        assert overlap([tracker.update(frame, index * PERIOD)], BOX) > 0.8


@pytest.mark.parametrize("ids", [("", "", ""), (1, 2, 1)], ids=["no ids", "ids that are exchanged"])
def test_it_keeps_its_own_through_a_crossing_with_a_larger_one_in_a_shuffled_list(ids):
    ours, other, rng = path(BOX, (4, 0), 50), path((290, 118, 48, 48), (-4, 0), 50), np.random.default_rng(0)

    def reports(index):
        mine, theirs = ids[1:] if index > 24 else ids[:2]
        found = [Detection(ours[index] + rng.normal(0, 2, 4), id=mine), Detection(other[index], id=theirs)]
        found = found[: 1 + bool(index)]
        return [found[n] for n in rng.permutation(len(found)) if not index or rng.random() > 0.2]

    frames = (scene(box, stranger=stranger) for box, stranger in zip(ours, other, strict=True))
    assert overlap(guided(Tracker(target_class="any"), frames, reports)[35:], ours[35:]).min() > 0.7


def test_a_known_rival_is_not_followed_when_it_covers_the_target_and_carries_the_track_off():
    rival = path((40, 120, 40, 40), (3, 0), 60)
    present = [index < 20 or index >= 50 for index in range(60)]

    def frame(index):  # the rival is the target's twin
        twin = scene(rival[index])
        return np.where((twin != scene()).any(2, keepdims=True), twin, scene(BOX if present[index] else None))

    def reports(index):
        return [Detection(BOX, id=1)] * present[index] + [Detection(rival[index], score=0.5, id=2)]

    gazes = guided(Tracker(target_class="any"), map(frame, range(60)), reports, late=2)
    assert {gaze.state for gaze in gazes[44:50]} == {"searching"}
    assert overlap(gazes[54:], BOX).min() > 0.8


def test_a_false_box_of_the_targets_colours_does_not_claim_it_when_it_jumps():
    frame, false, landed = np.tile(scene(BOX)[120:160, 100:140], (9, 12, 1)), (400, 40, 40, 40), (240, 280, 40, 40)

    def moment(index):
        return history.Moment(frame, Gaze(index * PERIOD, "searching"), np.zeros(2))

    known = Identities([Detection((80, 120, 40, 40)), Detection(false)], 0, moment(0), "")
    assert known.update([Detection(landed)], moment(1)).box == landed


def test_a_rival_that_passes_twice_does_not_end_an_undetected_track():
    def reports(index):
        rival = (122 - 8 * (index in (8, 30)), 120, 40, 40)
        return [Detection(BOX, id=1)] * (index < 6) + [Detection(rival, score=0.5, id=2)]

    gazes = guided(Tracker(target_id=1), [scene(BOX)] * 36, reports, late=1)
    assert gazes[-1].state == "pursuing"


def test_a_target_that_comes_out_from_behind_something_is_still_the_target():
    head, body = (100, 120, 40, 40), (100, 120, 40, 130)
    frames = [scene(head)] * 5 + [scene(head, stranger=(100, 150, 40, 100))] * 6
    gazes = guided(Tracker(target_class="any"), frames, lambda i: [Detection(head if i < 5 else body)], late=2)
    assert overlap(gazes[-1:], body) > 0.7


def test_a_stranger_is_taken_only_once_the_target_is_lost():
    frames = [scene(BOX)] * 4 + [scene(stranger=OTHER)] * 36
    gazes = guided(Tracker(target_class="any"), frames, lambda i: [Detection(BOX if i < 4 else OTHER)], 1, 0.2)
    assert not overlap(gazes[:28], OTHER).any()
    assert overlap(gazes[-3:], OTHER).min() > 0.8


def test_detections_wait_for_their_frame_and_do_with_the_nearest_if_it_was_dropped():
    for stamp in (2 * PERIOD, 1.6 * PERIOD):
        tracker = Tracker(target_class="any")
        tracker.observe([Detection(BOX)], stamp)
        gazes = [tracker.update(scene(BOX if index > 1 else None), index * PERIOD) for index in range(4)]
        assert [gaze.state for gaze in gazes] == ["idle"] * 3 + ["pursuing"]
        assert overlap(gazes[-1:], BOX) > 0.8


def test_a_stamped_pixel_is_taken_in_its_own_frame():
    tracker, truth = Tracker(target_class="any"), path(BOX, (10, 0), 8)
    guided(tracker, map(scene, truth[:-1]), lambda _: None)
    tracker._generator.select_pixel(120, 140, stamp=0.0)
    assert overlap([tracker.update(scene(truth[-1]), 7 * PERIOD)], truth[-1]) > 0.7


@pytest.mark.parametrize(
    ("detection", "stamp", "words"),
    [
        (Detection(BOX, "ball"), 90.0, "too late"),
        (Detection(BOX, "ball"), 900.0, "later than the images"),
        (Detection((0.2, 0.3, 0.1, 0.1), "ball"), 100.0, "in its pixels"),
        (Detection((600, 10, 20, 20), "ball"), 100.0, "outside the image"),
        (Detection(BOX, "0"), 100.0, "class 'ball' yet, but '0'"),
    ],
)
def test_detections_that_cannot_be_used_are_named(detection, stamp, words):
    tracker = Tracker(target_class="ball")
    tracker.update(scene(BOX), 100.0)
    tracker.observe([detection], stamp)
    assert tracker.update(scene(BOX), 100.1).state == "idle"
    assert words in tracker.remark


def test_bad_detections_are_refused():
    for wrong in ({"box": (1, 2, 3)}, {"box": (1, 2, 3, np.nan)}, {"box": BOX, "score": "high"}):
        with pytest.raises(InputError, match="a detection"):
            Detection(**wrong)
    with pytest.raises(InputError, match="Detection"):
        Tracker().observe([BOX])
    with pytest.raises(InputError, match="stamp"):
        Tracker().observe([], np.nan)


def test_a_jump_back_in_time_leaves_no_frame_of_the_lap_before():
    tracker = Tracker(target_class="any")
    guided(tracker, [scene()] * 5, lambda _: None)
    gazes = guided(tracker, [scene(BOX)] * 4, lambda _: [Detection(BOX)], late=2)
    assert overlap(gazes[-1:], BOX) > 0.8


def test_frames_are_kept_only_for_a_detector_and_within_limits():
    tracker = Tracker()
    follow(tracker, [scene(BOX)] * 3, BOX)
    assert not tracker._generator._history.moments
    for shape, period, kept in (((8, 8), 0.25, 9), ((2160, 3840, 3), 0.01, 8), ((8, 8), 0.0, history.MAX_FRAMES)):
        frames = history.History()
        for index in range(300):
            frames.add(np.broadcast_to(np.uint8(0), shape), Gaze(index * period, "idle"), (0.0, 0.0))
        assert len(frames.moments) == kept
