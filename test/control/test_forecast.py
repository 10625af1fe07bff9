import numpy as np
import pytest

from pursuit_nodes.control.following.forecast import PRIOR_WEIGHTS, Forecast

HORIZON_S = 0.2


def worst_error(path, times, after):
    """Of the forecasts of direction and of rate, against the path itself."""
    directions, errors = np.array([path(time) for time in times]), []
    for index in np.flatnonzero(times - times[0] > after):
        time, weights = (
            times[index] + HORIZON_S,
            Forecast(times[:index], directions[:index], PRIOR_WEIGHTS).fitted_weights,
        )
        direction, rate = Forecast(times[: index + 1], directions[: index + 1], weights).at(time)
        true_rate = (path(time + 1e-3) - path(time - 1e-3)) / 2e-3
        errors.append([np.abs(direction - path(time)).max(), np.abs(rate - true_rate).max()])
    return np.max(errors, axis=0)


@pytest.mark.parametrize("hertz", [0.0, 0.23, 0.61, 1.3])
def test_ramps_and_swings_are_predicted_from_irregular_frames(hertz):
    def path(time):
        time -= 1.7e9
        return np.array([0.5 * time * np.sinc(2 * hertz * time), 0.3 - 0.1 * time])

    times = 1.7e9 + np.cumsum(np.random.default_rng(0).uniform(0.02, 0.05, 200))
    direction, _ = worst_error(path, times, after=4)
    assert direction < 0.015  # the target moves by up to 0.1 in a horizon


def test_a_jump_is_not_taken_for_a_speed():
    direction, rate = worst_error(lambda time: np.array([0.2 * (time > 2), 0.0]), np.arange(0, 4, 1 / 30), after=2.01)
    assert direction < 0.002
    assert rate < 0.01


def test_a_new_speed_is_taken_up_two_frames_after_its_jump():
    def path(time):
        return np.array([0.3 * time if time < 2.01 else 0.65 - 0.3 * (time - 2.01), 0.0])

    direction, _ = worst_error(path, np.arange(0, 3, 1 / 30), after=2.09)
    assert direction < 0.05  # at the old speed it would be 0.12


def test_two_swings_on_a_ramp_are_predicted():
    def path(time):
        return 0.1 * time + 0.02 * np.sin(9 * time + np.array([0, 1])) + 0.01 * np.sin(17 * time)

    direction, rate = worst_error(path, np.arange(0, 9, 1 / 30), after=8)
    assert direction < 0.003
    assert rate < 0.05  # of 0.45


def test_two_frames_are_enough():
    direction, rate = Forecast(np.array([0, 0.1]), np.array([[0.5, 0.2], [0.51, 0.2]]), PRIOR_WEIGHTS).at(0.3)
    assert 0.51 <= direction[0] < 0.53
    assert (direction[1], rate[1]) == pytest.approx((0.2, 0))
