"""Both pipelines on the real footage in `data/`, through the public API."""

from pathlib import Path

import numpy as np
import pytest

from pursuit_nodes import Camera, DepthEstimator, Tracker
from pursuit_nodes.evaluation.tracking import frames_of
from pursuit_nodes.evaluation.tracking_scores import overlaps

# The red car, by frame. Model-labelled from enlarged frames, without the tracker.
CAR = {
    0: (0, 192, 77, 44),
    20: (34, 193, 68, 39),
    40: (64, 195, 59, 36),
    60: (90, 197, 52, 32),
    80: (115, 197, 46, 28),
    99: (135, 198, 41, 27),
}


@pytest.fixture(scope="module")
def clip():
    return list(frames_of(Path(__file__).parent / "data"))


def follow_the_car(tracker, clip):
    (first, stamp), *rest = clip
    return [tracker.start(first, CAR[0], stamp), *(tracker.update(*each) for each in rest)]


def overlap(gaze, number):
    return overlaps(np.array([gaze.box]), np.array([CAR[number]]))[0]


def is_on_the_car(gaze, number):
    (x, y, w, h), (left, top, width, height) = gaze.box, CAR[number]
    return left < x + w / 2 < left + width and top < y + h / 2 < top + height


def test_the_box_fits_a_car_that_pulls_away_and_halves_in_width(clip):
    gazes = follow_the_car(Tracker(), clip)
    assert {gaze.state for gaze in gazes} == {"pursuing"}
    assert min(overlap(gazes[number], number) for number in CAR) > 0.75


def test_the_paper_preset_keeps_its_gaze_on_the_car(clip):
    gazes = follow_the_car(Tracker("paper"), clip)
    assert all(is_on_the_car(gazes[number], number) for number in CAR)


def test_a_click_on_the_car_is_followed(clip):
    tracker, (frame, stamp) = Tracker(), clip[20]
    tracker.start_at(frame, (60, 215), stamp)
    gazes = [tracker.update(*each) for each in clip[21:]]
    assert is_on_the_car(gazes[-1], 99)


def test_after_a_blackout_it_finds_the_car_and_not_the_grey_one_in_its_old_place(clip):
    dark = [(0 * frame if 30 <= number < 70 else frame, stamp) for number, (frame, stamp) in enumerate(clip)]
    gazes = follow_the_car(Tracker(), dark)
    assert gazes[69].state == "searching"
    assert overlap(gazes[99], 99) > 0.75


def test_relative_depth_has_the_roads_layout(clip):
    estimator = DepthEstimator(Camera.from_field_of_view(640, 360, 60))  # a guess: the clip has no calibration
    maps = [estimator.update(*each) for each in clip[:50]][10:]
    assert not any(each.metric for each in maps)
    depths = np.array([each.depth for each in maps])

    def depth_in(x, y, w, h):
        left, top, right, bottom = (round(edge * depths.shape[2] / 640) for edge in (x, y, x + w, y + h))
        return np.nanmedian(depths[:, top:bottom, left:right])

    rows = np.array([240, 260, 290, 340])
    road = np.array([depth_in(200, row - 5, 300, 10) for row in rows])
    assert (np.diff(road) < 0).all()
    # On flat ground, depth is inversely proportional to the rows below the horizon, which is at row 205.
    np.testing.assert_allclose(road * (rows - 205), np.mean(road * (rows - 205)), rtol=0.3)
    # In the same rows, the bank beside the car is much nearer than the road's far end.
    assert depth_in(560, 195, 70, 20) < depth_in(250, 195, 70, 20) / 4
