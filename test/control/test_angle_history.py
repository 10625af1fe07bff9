import math

import numpy as np
import pytest

from pursuit_nodes.control.angle_history import KEPT_S, MOST_SAMPLES, AngleHistory


def history_of(times):
    """Pan turns at 1 rad/s, and is wrapped; tilt turns the other way."""
    history = AngleHistory()
    for time in times:
        history.add(time, math.remainder(time, math.tau), -time)
    return history


def test_the_last_seconds_are_kept_with_pan_unwrapped():
    history = history_of(np.arange(2500) / 100)
    times = history.latest - np.array([KEPT_S - 0.015, 0.505, 0])
    assert history.at(times) == pytest.approx(np.column_stack([times, -times]))
    assert history.times[0] == pytest.approx(history.latest - KEPT_S, abs=0.011)
    assert history.period == pytest.approx(0.01)
    assert history.travel(20, 2) == pytest.approx((2, 2))


def test_a_flood_of_samples_takes_bounded_memory():
    assert len(history_of(np.arange(MOST_SAMPLES + 50) / 1e4).times) == MOST_SAMPLES


@pytest.mark.parametrize(
    ("time", "kept"), [(0.15, [0, 0.1, 0.15]), (0.2, [0, 0.1, 0.2]), (5, [5]), (-5, [-5]), (math.nan, [0, 0.1, 0.2])]
)
def test_times_always_rise_and_no_gap_is_bridged(time, kept):
    history = history_of([0, 0.1, 0.2])
    history.add(time, 0, 0)
    assert history.times.tolist() == kept
