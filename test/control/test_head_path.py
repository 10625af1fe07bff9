import numpy as np
import pytest

from pursuit_nodes.control.following.head_path import KEPT, MOST_SAMPLES, Series
from pursuit_nodes.control.following.whitener import Bends


def test_a_series_keeps_its_last_seconds_however_long_it_runs():
    series = Series()
    for time in np.arange(2 * MOST_SAMPLES + 50) / 100:
        series.add(time, np.angle(np.exp(1j * time)), -time)
    times = series.latest - np.array([KEPT - 0.005, 0.505, 0])
    assert series.at(times) == pytest.approx(np.column_stack([times, -times]))
    assert series.interval == pytest.approx(0.01)


def test_a_steady_speed_has_no_bends_when_frames_are_dropped():
    bends = Bends()
    found = [bends.add(time, np.array([3 * time + 1, time**2])) for time in (0.0, 0.1, 0.3)]
    assert found[:2] == [None, None]
    assert found[2] == pytest.approx((0, 0.006 / 0.14**0.5))
