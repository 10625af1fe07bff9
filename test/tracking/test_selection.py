import cv2
import numpy as np
import pytest
from pursuit_scenes import PERIOD, boxes_of, path, scene

from pursuit_nodes import InputError, Tracker
from pursuit_nodes.evaluation.tracking import frames_of, true_boxes
from pursuit_nodes.evaluation.tracking_scores import overlaps
from pursuit_nodes.sim.flight import random_flight
from pursuit_nodes.tracking.gaze_generator import GazeGenerator
from pursuit_nodes.tracking.movers import find_movers
from pursuit_nodes.tracking.packets import MotionCode
from pursuit_nodes.tracking.settings import TrackerSettings

BOX, OTHER = (100, 120, 40, 40), (300, 200, 50, 50)


def overlap(gaze, box):
    return overlaps(boxes_of([gaze]), np.array([box]))[0]


@pytest.mark.parametrize("box", [(100, 120, 16, 16), (100, 120, 60, 36), (100, 60, 120, 150)])
def test_a_click_finds_the_extent(box):
    assert overlap(Tracker().start_at(scene(box), (box[0] + 0.4 * box[2], box[1] + 0.6 * box[3])), box) > 0.7


@pytest.mark.parametrize("height", [0.3, 0.5, 0.7])
def test_a_click_on_a_real_walker_takes_them_from_head_to_foot(shared_data, height):
    folder = shared_data / "tracking" / "uav123_person12_2"
    (frame, _), box = next(frames_of(folder)), true_boxes(folder)[0]
    assert overlap(Tracker().start_at(frame, box[:2] + box[2:] * (0.5, height)), box) > 0.6


@pytest.mark.parametrize("preset", ["default", "paper"])
@pytest.mark.parametrize(("level", "slope", "noise"), [(0, 0, 0), (20, 0, 3), (90, 0.3, 3), (255, 0, 0)])
def test_a_box_with_nothing_in_it_is_not_pursued_and_says_why(preset, level, slope, noise):
    tracker, rng = Tracker(preset), np.random.default_rng(0)
    frame = rng.normal(level + slope * np.arange(480), noise, (360, 480)).clip(0, 255).astype(np.uint8)
    tracker.start(scene(BOX), BOX)
    for gaze in (tracker.start(frame, OTHER, 0.1), tracker.update(frame, 0.2), tracker.start_at(frame, (99, 99), 0.3)):
        assert (gaze.state, gaze.box, gaze.reason) == ("idle", None, "nothing to follow in the box")
    tracker.release()
    assert tracker.update(frame, 0.4).reason == ""


@pytest.mark.parametrize(("side", "colour"), [(4, 160), (60, 140), (300, 140), (60, (128, 118, 148))])
def test_a_plain_thing_on_a_plain_ground_is_something(side, colour):
    frame = np.full((360, 480, 3), 128, np.uint8)
    frame[30 : 30 + side, 50 : 50 + side] = colour
    assert Tracker().start(frame, (50, 30, side, side)).state == "pursuing"


def test_a_dim_target_is_something():
    assert Tracker().start(scene(BOX) // 16, BOX).state == "pursuing"


def test_a_mover_that_stopped_during_a_search_is_taken_whole_when_a_part_of_it_moves():
    tracker = Tracker(auto_select=True)
    tracker.start(scene(BOX), BOX)
    for index in range(1, 62):
        whole = (340 - 6 * min(index, 20), 80, 110, 200)
        frame = scene(stranger=whole)
        if index > 30:
            frame[100 + 5 * (index % 5) :][:50, 225:270] = scene()[:50, :45] * 3
        gaze = tracker.update(frame, index / 10)
    assert overlap(gaze, whole) > 0.6


def test_the_target_can_be_changed_and_released():
    tracker, frame = Tracker(), scene(BOX, stranger=OTHER)
    assert tracker.update(frame, 0.0).state == "idle"
    tracker.start(frame, BOX, 0.1)
    tracker.start(frame, OTHER, 0.2)
    assert overlap(tracker.update(frame, 0.3), OTHER) > 0.85
    tracker.release()
    gaze = tracker.update(frame, 0.4)
    assert (gaze.state, gaze.box) == ("idle", None)


@pytest.mark.parametrize("pan", [0, 4])
def test_it_picks_what_moves_by_itself_and_not_what_moves_with_the_scene(pan):
    tracker, truth = Tracker(auto_select=True), path(BOX, (2, 1), 25)
    for index, box in enumerate(truth):
        frame = scene(box, camera=(-pan * index, 0), stranger=np.subtract(OTHER, (pan * index, 0, 0, 0)))
        gaze = tracker.update(frame, index * PERIOD)
    assert overlap(gaze, truth[-1]) > 0.7


def test_it_picks_a_mover_on_a_bare_background():
    tracker, texture = Tracker(auto_select=True), np.random.default_rng(0).integers(0, 255, (10, 10), np.uint8)
    for index in range(20):
        frame = np.full((240, 320), 128, np.uint8)
        frame[100:160, 50 + 3 * index : 110 + 3 * index] = texture.repeat(6, 0).repeat(6, 1)
        gaze = tracker.update(frame, index * PERIOD)
    assert overlap(gaze, (107, 100, 60, 60)) > 0.5


@pytest.mark.parametrize("step", [1, -1], ids=["from the frames before", "from the frames after"])
@pytest.mark.parametrize("pan", [0, 3])
def test_each_mover_is_listed_whole(pan, step):
    large, small = path((60, 60, 90, 140), (2, 1), 20), path(OTHER, (1, -3), 20)
    frames = [(scene(large[i], stranger=small[i], camera=(-pan * i, 0)), i * PERIOD) for i in range(20)][::step]
    truth = np.array([large[::step][-1], small[::step][-1]])
    assert overlaps(np.array(find_movers(frames)), truth).min() > 0.7
    assert find_movers(frames[:2]) == find_movers([]) == []


def test_large_movers_that_hold_most_corners_are_taken_once_they_are_in_view():
    tracker, truth = Tracker(auto_select=True), path((60, -200, 130, 220), (0, 6), 50)
    for index, box in enumerate(truth):
        plain = cv2.addWeighted(scene(), 0.1, scene(), 0, 100)
        both = scene(box, stranger=(280, 140 - box[1], 130, 220))
        gaze = tracker.update(np.where((both != scene()).any(2, keepdims=True), both, plain), index * PERIOD)
        if gaze.box:
            break
    assert max(overlap(gaze, box), overlap(gaze, (280, 140 - box[1], 130, 220))) > 0.8


def test_parallax_is_not_taken_for_a_mover():
    tracker, flight = Tracker(auto_select=True), random_flight(3, "forest", motion="sideways")
    assert {tracker.update(flight.view(stamp).image, stamp).state for stamp in np.arange(12) / 10} == {"idle"}


@pytest.mark.parametrize(
    ("box", "words"),
    [
        ((500, 10, 20, 20), "outside the 480x360 image"),
        ((10, 10, 0, 20), "at least 1 pixel"),
        ((10, 10, 20), "x, y, w, h"),
        ((10, np.nan, 20, 20), "finite"),
        ("box", "x, y, w, h"),
    ],
)
def test_a_bad_box_is_refused_and_the_old_target_kept(box, words):
    tracker, frame = Tracker(), scene(BOX)
    tracker.start(frame, BOX)
    with pytest.raises(InputError, match=words):
        tracker.start(frame, box)
    assert overlap(tracker.update(frame, PERIOD), BOX) > 0.85


def test_a_choice_made_before_any_frame_is_checked_once_against_the_first():
    generator = GazeGenerator(TrackerSettings())
    generator.select_pixel(900, 10)
    with pytest.raises(InputError, match="outside"):
        generator.update(MotionCode(0.0, scene()))
    assert generator.update(MotionCode(0.1, scene())).state == "idle"


def test_bad_settings_and_stamps_are_named():
    with pytest.raises(InputError, match="nearest is 'auto_select'"):
        Tracker(autoselect=True)
    with pytest.raises(InputError, match="stamp"):
        Tracker().update(scene(), float("nan"))
