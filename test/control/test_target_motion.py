import numpy as np
import pytest

from pursuit_nodes.control.following.target_motion import TargetMotion

HORIZON = 0.2


def feed(motion, time, signals, blend=None):
    motion.observe(time, signals)
    motion.digest(np.ones(1) if blend is None else blend, HORIZON)


def worst_miss(path, times, after):
    """Of the forecasts of direction and of rate, against the path itself."""
    motion, misses = TargetMotion(times[0], path(times[0])[None], np.ones(1)), []
    for time in times[1:]:
        feed(motion, time, path(time)[None])
        direction, rate = motion.predict(time + HORIZON)
        true_rate = (path(time + HORIZON + 1e-3) - path(time + HORIZON - 1e-3)) / 2e-3
        if time - times[0] > after:
            misses.append([np.abs(direction - path(time + HORIZON)).max(), np.abs(rate - true_rate).max()])
    return np.max(misses, axis=0)


@pytest.mark.parametrize("hertz", [0.0, 0.23, 0.61, 1.3])
def test_ramps_and_swings_are_foreseen_from_irregular_frames(hertz):
    def path(time):
        time -= 1.7e9
        return np.array([0.5 * time * np.sinc(2 * hertz * time), 0.3 - 0.1 * time])

    times = 1.7e9 + np.cumsum(np.random.default_rng(0).uniform(0.02, 0.05, 200))
    direction, _ = worst_miss(path, times, after=4)
    assert direction < 0.015  # the target moves by up to 0.1 in a horizon


def test_a_jump_is_not_taken_for_a_speed():
    direction, rate = worst_miss(lambda time: np.array([0.2 * (time > 2), 0.0]), np.arange(0, 4, 1 / 30), after=2.01)
    assert direction < 0.002
    assert rate < 0.01


def test_a_new_speed_is_known_one_frame_after_its_jump():
    def path(time):
        return np.array([0.3 * time if time < 2.01 else 0.65 - 0.3 * (time - 2.01), 0.0])

    direction, _ = worst_miss(path, np.arange(0, 3, 1 / 30), after=2.05)
    assert direction < 0.03  # at the old speed it would be 0.12


@pytest.mark.parametrize(("turns", "speed"), [(False, 0.2), (True, 0.0)])
def test_at_a_leap_the_speed_is_kept_only_if_it_was_at_earlier_leaps(turns, speed):
    motion, pan = TargetMotion(0.0, np.zeros((1, 2)), np.ones(1)), 0.0
    for frame in range(1, 181):
        pan += 0.2 / 30 * (-1) ** (turns * ((frame - 1) // 30)) + 0.04 * (frame % 30 == 0)
        feed(motion, frame / 30, np.array([[pan, 0.0]]))
    assert motion.predict(6 + HORIZON)[1, 0] == pytest.approx(speed, abs=0.05)


def test_two_swings_on_a_ramp_are_foreseen():
    def path(time):
        return 0.1 * time + 0.02 * np.sin(9 * time + np.array([0, 1])) + 0.01 * np.sin(17 * time)

    direction, rate = worst_miss(path, np.arange(0, 4, 1 / 30), after=3)
    assert direction < 0.003
    assert rate < 0.05  # of 0.45


def test_a_hidden_target_is_carried_on_from_before_its_box_was_dragged():
    motion = TargetMotion(0.0, np.zeros((1, 2)), np.ones(1))
    for time in np.arange(1, 130) / 30:
        feed(motion, time, np.array([[0.2 * time + 0.15 * max(time - 4, 0), 0.0]]))
    assert motion.predict(4.8, hidden=True)[0] == pytest.approx((0.96, 0), abs=0.01)
    assert motion.predict(4.8)[0][0] > 1.05


def test_a_glimpse_of_the_cover_does_not_end_the_carrying_on():
    motion = TargetMotion(0.0, np.zeros((1, 2)), np.ones(1))
    for time in np.arange(1, 121) / 30:
        feed(motion, time, np.array([[0.2 * time, 0.0]]))
    feed(motion, 4.5, np.array([[1.1, 0.0]]))
    assert motion.predict(4.8, hidden=True)[0] == pytest.approx((0.96, 0), abs=0.01)


def test_a_new_blend_corrects_the_past_too():
    def signals(time):
        return np.array([[0.1 * time, 0.0], [0.3 * time, 0.2], [-0.5 * time, 0.2]])

    wrong, right = np.array([[1.0, 0.0, 1.0], [1.0, 1.0, 0.0]])
    motion, knowing = (TargetMotion(0.0, signals(0.0), blend) for blend in (wrong, right))
    for frame in range(1, 6):
        feed(motion, frame / 30, signals(frame / 30), right if frame == 5 else wrong)
        feed(knowing, frame / 30, signals(frame / 30), right)
    assert motion.predict(0.3) == pytest.approx(knowing.predict(0.3), abs=1e-6)
    assert motion.predict(0.3)[1, 0] > 0.2  # by the first blend it moves the other way
