import math
from itertools import pairwise

import numpy as np
import pytest
from commander_bench import Bench
from hypothesis import given, settings
from hypothesis import strategies as st

from pursuit_nodes.control.commander import STEP_PERIOD_S, Commander
from pursuit_nodes.control.joint import CREEP_RAD_S
from pursuit_nodes.control.position_joint import MAX_LEAD_RAD
from pursuit_nodes.control.settings import CommanderSettings
from pursuit_nodes.errors import InputError

MODES = pytest.mark.parametrize("mode", ["position", "velocity"])
SEEDED = settings(derandomize=True, deadline=None, max_examples=40, database=None)


@MODES
@SEEDED
@given(
    seed=st.integers(0, 10**6),
    speed=st.floats(0.1, 4),
    acceleration=st.floats(0.5, 60),
    cap=st.sampled_from([0, 0, 5, 20]),
    delay=st.floats(0, 0.25),
)
def test_head_and_commands_keep_every_limit(mode, seed, speed, acceleration, cap, delay):
    rng = np.random.default_rng(seed)
    low, high = -rng.uniform(0.05, 1, 2), rng.uniform(0.05, 1, 2)
    limits = {"pan_limits": (low[0], high[0]), "tilt_limits": (low[1], high[1])}
    bench = Bench(
        delay=delay, mode=mode, max_speed=speed, max_acceleration=acceleration, max_command_rate=cap, **limits
    )
    for _ in range(6):
        bench.run(rng.uniform(0.05, 1), tuple(rng.normal(0, 5, 2)))
    times = np.array([time for time, _ in bench.sent])
    positions = np.array([command.positions for _, command in bench.sent])
    velocities = np.array([command.velocities for _, command in bench.sent])
    steps = np.diff(times)[:, None]
    assert np.abs(velocities).max() > 0
    assert ((low <= positions) & (positions <= high)).all()
    assert ((low - 1e-3 <= bench.path) & (bench.path <= high + 1e-3)).all()
    assert np.abs(velocities).max() <= speed
    assert (np.abs(np.diff(velocities, axis=0)) <= acceleration * steps + 1e-9).all()
    assert steps.min() >= (1 / cap if cap else 0) - 1e-9
    if mode == "position":
        assert np.diff(positions, axis=0) / steps == pytest.approx(velocities[1:], abs=1e-6)


ANY = st.floats() | st.floats(-3, 3)
STEPS = st.sampled_from([0, 0, 0.001, 0.02, 0.02, 0.3, -0.5, 1e9, -1e9])
EVENTS = st.tuples(STEPS, st.sampled_from(["rate", "rate", "head", "lost", "pursuing", "stop"]), ANY, ANY)


@MODES
@settings(SEEDED, max_examples=100)
@given(events=st.lists(EVENTS, min_size=10, max_size=40), on_loss=st.sampled_from(["hold", "search", "home"]))
def test_any_input_at_any_time_gives_finite_commands_within_the_limits(mode, events, on_loss):
    commander, now = Commander(CommanderSettings(mode=mode, on_loss=on_loss, home=(9, -9))), 0.0
    commander.observe_head(now, 0.0, 0.0)
    for step, kind, pan, tilt in events:
        now += step
        if kind == "rate":
            commander.observe_rate(now, pan, tilt)
        elif kind == "head":
            commander.observe_head(now, *(math.tanh(a) * 0.8 if math.isfinite(a) else a for a in (pan, tilt)))
        elif kind != "stop":
            commander.observe_state(now, kind)
        if command := commander.stop(now) if kind == "stop" else commander.step(now):
            assert np.isfinite(command.positions).all()
            assert np.abs(command.velocities).max() <= 2
            assert mode == "velocity" or (np.abs(command.positions) <= (1.5, 0.8)).all()


@MODES
@pytest.mark.parametrize("cause", [{}, {"rate": (2, 1), "state": "lost"}, {"rate": (0, 0), "state": "idle"}])
@pytest.mark.parametrize("chosen", [{}, {"max_acceleration": 2}, {"max_command_rate": 2}])
def test_motion_stops_within_200_ms(mode, cause, chosen):
    bench = Bench(mode=mode, pan_travel="continuous", **chosen)
    assert bench.run(1.2, (2, 0.1))[-1].velocities[0] > 0.4
    last = bench.run(0.16, **cause)[-1]  # the image came up to 0.04 s before the twist
    assert last.velocities == (0, 0)
    later = bench.run(3, **cause)
    assert all(command.velocities == (0, 0) for command in later)
    assert mode == "velocity" or all(command.positions == last.positions for command in later)
    assert not bench.run(1, **cause)


@MODES
def test_the_default_stop_keeps_the_acceleration_limit(mode):
    bench = Bench(mode=mode, pan_travel="continuous")
    rates = [command.velocities[0] for command in bench.run(1, (5, 0)) + bench.run(0.3)]
    assert max(rates) == 2
    assert np.abs(np.diff(rates)).max() <= 20 * STEP_PERIOD_S + 1e-9


@MODES
def test_stop_is_immediate_and_holds_until_the_next_twist(mode):
    bench = Bench(mode=mode)
    bench.run(0.3, (1, 1))
    assert bench.commander.stop(bench.now).velocities == (0, 0)
    assert all(command.velocities == (0, 0) for command in bench.run(0.1))
    assert bench.run(0.1, (1, 1))[-1].velocities == (1, 1)


@MODES
@pytest.mark.parametrize("jump", [-1000.0, 1000.0])
def test_motion_resumes_after_a_jump_of_the_clock(mode, jump):
    bench = Bench(mode=mode)
    bench.run(0.3, (0.3, 0))
    bench.clock_error = jump
    assert bench.run(4, (0.3, 0))[-1].velocities == (0.3, 0)


def test_no_position_is_commanded_before_the_head_is_known():
    bench = Bench(start=(0.7, -0.2))
    assert not bench.run(0.5, (1, 1), report=None)
    assert not bench.run(0.5, (1, 1), report=lambda _: (math.nan, 0))
    assert bench.commander.stop(bench.now) is None
    assert bench.run(0.1, (1, 1))[0].positions == pytest.approx((0.7, -0.2), abs=0.01)


@MODES
def test_a_head_without_feedback_starts_at_home_and_keeps_its_limits(mode):
    bench = Bench(start=(0.5, 0.1), mode=mode, home=(0.5, 0.1), starts_at_home=True)
    assert bench.run(3, (1, -1), report=None)[0].positions == pytest.approx((0.5, 0.1), abs=0.01)
    assert bench.path[-1] == pytest.approx((1.5, -0.8), abs=1e-3)


@MODES
@pytest.mark.parametrize("rate", [(2, -2), (-2, 2), (0.001, 0)])
def test_a_head_outside_its_limits_comes_in_gently(mode, rate):
    bench = Bench(start=(2.0, -1.3), mode=mode)
    commands = bench.run(1, rate)
    assert all(-CREEP_RAD_S <= c.velocities[0] < 0 < c.velocities[1] <= CREEP_RAD_S for c in commands)
    assert commands[0].positions == pytest.approx((2.0, -1.3), abs=0.01)
    bench.run(3, rate)
    assert (np.abs(bench.path[-1]) <= (1.501, 0.801)).all()


@MODES
@pytest.mark.parametrize("chosen", [{}, {"max_acceleration": 1}, {"max_command_rate": 2}])
@pytest.mark.parametrize("silence", [0.0, 0.12])
def test_a_zero_twist_does_not_put_off_the_stop(mode, chosen, silence):
    bench = Bench(mode=mode, pan_travel="continuous", **chosen)
    assert bench.run(1.2, (2, 0), "pursuing")[-1].velocities[0] > 0.4
    assert (bench.run(silence) + bench.run(0.16 - silence, (0, 0)))[-1].velocities == (0, 0)


@pytest.mark.parametrize("spike", [300.0, 2.5, 1.2, 0.05])
@pytest.mark.parametrize("rate", [None, (0.1, 0)])
def test_one_bad_joint_state_does_not_move_the_head(spike, rate):
    bench = Bench()
    bench.run(0.1, rate)
    bench.run(0.02, (0.1, 0), report=lambda _: (spike, 0.0))
    bench.run(0.2, (0.1, 0))
    assert bench.sent[-1][1].velocities == (0.1, 0)
    assert all(0 <= command.positions[0] < 0.04 for _, command in bench.sent)


def test_a_head_that_reports_far_outside_its_limits_gets_no_position():
    assert not Bench().run(1, (1, 1), report=lambda _: (30.0, 0.0))


def test_twists_are_obeyed_again_once_the_state_has_lapsed():
    bench = Bench()
    assert not bench.run(0.1, (0.2, 0), "idle") + bench.run(0.9, (0.2, 0))
    assert bench.run(0.3, (0.2, 0))[-1].velocities == (0.2, 0)


def test_commands_stay_near_a_stalled_head():
    commands = Bench().run(5, (2, -2), report=lambda _: (0.1, 0.0))
    assert np.abs(np.array([command.positions for command in commands]) - (0.1, 0)).max() <= MAX_LEAD_RAD + 0.01


@pytest.mark.parametrize(
    ("mode", "joint_hz", "rate"), [("velocity", 1, 1.5), ("position", 1, 0.4), ("position", 10, 2)]
)
def test_slow_joint_states_do_not_slow_the_head(mode, joint_hz, rate):
    bench = Bench(pan_travel="continuous", joint_hz=joint_hz, mode=mode)
    bench.run(1.1)
    assert all(command.velocities[0] == rate for command in bench.run(4, (rate, 0))[5:])


def test_a_resting_head_may_be_moved_by_someone_else():
    bench = Bench()
    bench.run(0.3, (1, 0))
    bench.run(2)
    bench.head.command_position(bench.now, -1.0, 0.4)
    assert not bench.run(0.5)
    assert bench.run(0.1, (0.1, 0))[0].positions == pytest.approx((-1.0, 0.4), abs=0.01)


@MODES
def test_signs_apply_to_commands_and_are_undone_for_the_follower(mode):
    bench = Bench(mode=mode, invert_pan=True)
    assert bench.run(1, (0.3, 0.2))[-1].velocities == (-0.3, 0.2)
    assert bench.path[-1][0] < 0
    assert bench.commander.measured(bench.now) == pytest.approx((0.3, 0.2), abs=0.03)
    assert bench.commander.commanded == pytest.approx((0.3, 0.2), abs=0.01)


def test_the_deadband_holds_each_joint_by_itself():
    assert Bench(deadband=0.05).run(0.2, (0.04, -0.06))[-1].velocities == (0, -0.06)


@pytest.mark.parametrize(("travel", "last"), [("continuous", 10), ("wrapped", 10 - 2 * math.tau)])
def test_an_endless_pan_turns_through_the_wrap(travel, last):
    commander, pan = Commander(CommanderSettings(pan_travel=travel)), 0.0
    for now in np.arange(0, 5, STEP_PERIOD_S):
        commander.observe_head(now, math.remainder(pan, math.tau), 0.0)
        commander.observe_rate(now, 2.0, 0.0)
        pan = commander.step(now).positions[0]
    assert pan == pytest.approx(last, abs=0.1)
    assert commander.measured(now)[0] == pytest.approx(10, abs=0.15)


@MODES
def test_the_head_goes_home_after_a_loss_but_not_after_a_release(mode):
    bench = Bench(start=(0.8, 0.3), mode=mode, on_loss="home", home=(-0.2, 0.0))
    bench.run(3, (0, 0), "idle")
    assert bench.path[-1] == pytest.approx((0.8, 0.3))
    bench.run(7, (0, 0), "lost")
    assert bench.path[-1] == pytest.approx((-0.2, 0.0), abs=0.01)


@MODES
def test_the_search_widens_from_where_the_target_went_and_needs_images(mode):
    bench = Bench(mode=mode, on_loss="search")
    bench.run(0.3, (-0.5, 0), "pursuing")
    rates = [command.velocities[0] for command in bench.run(30, (0, 0), "searching")[30:]]
    assert next(rate for rate in rates if rate) < 0
    assert sum(before * after < 0 or (before and not after) for before, after in pairwise(rates)) >= 3
    pans = np.array(bench.path)[:, 0]
    assert -1.5 <= pans.min() < -1.2 < 1.2 < pans.max() <= 1.5
    assert bench.run(0.2)[-1].velocities == (0, 0)


def test_limits_in_the_wrong_order_are_refused():
    with pytest.raises(InputError, match="tilt_limits must give the lower limit first"):
        CommanderSettings(tilt_limits=(0.5, -0.5))
