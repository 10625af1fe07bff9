import pytest

from pursuit_nodes.control.staleness import Staleness


def stale_frames(stamps, arrivals):
    staleness = Staleness()
    return [i for i, times in enumerate(zip(stamps, arrivals, strict=True)) if staleness.is_stale(*times, 0.18)]


@pytest.mark.parametrize(("period", "slowness"), [(1 / 30, 1), (0.2, 1), (0.2, 4), (1 / 30, 0.25)])
def test_only_frames_that_were_held_up_are_stale(period, slowness):
    stamps = [5 + period * index for index in range(30)]
    on_time = [1.7e9 + slowness * stamp for stamp in stamps]
    assert stale_frames(stamps, on_time) == []
    after_a_gap = [*range(10), *range(25, 30)]
    if slowness == 1:
        assert stale_frames([stamps[i] for i in after_a_gap], [on_time[i] for i in after_a_gap]) == []
    assert stale_frames(stamps, [time + 0.5 * (index == 10) for index, time in enumerate(on_time)]) == [10]
    assert stale_frames(stamps, [time + 0.5 * (index >= 10) for index, time in enumerate(on_time)]) == [10, 11]
