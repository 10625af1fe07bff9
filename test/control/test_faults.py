"""The commander when joint states lie, a motor fails, or the settings change under it."""

import math

import numpy as np
import pytest
from commander_bench import Bench

from pursuit_nodes.control.joint import CREEP_RAD_S, Fault
from pursuit_nodes.control.position_joint import MAX_LEAD_RAD

MODES = pytest.mark.parametrize("mode", ["position", "velocity"])


def still(commands):
    return not np.any([command.velocities for command in commands])


@MODES
@pytest.mark.parametrize("fault", ["stuck", "stuck under noise", "stalled", "silent"])
def test_a_head_that_does_not_answer_is_stopped_within_a_second_and_resumes(mode, fault):
    bench = Bench(mode=mode, pan_travel="continuous")
    bench.run(0.5, (0.5, 0))
    reports = {"stuck": bench.stuck_encoder(), "stuck under noise": bench.stuck_encoder(0.003), "silent": None}
    failing = {"report": reports[fault]} if fault in reports else {}
    bench.stalled = fault == "stalled"
    bench.run(1, (0.5, 0), **failing)
    assert still(bench.run(1.5, (0.5, 0), **failing))
    assert bench.faults() == {Fault.SILENT if fault == "silent" else Fault.STUCK}

    furthest = bench.path[-1][0]
    assert all(abs(command.velocities[0]) <= CREEP_RAD_S for command in bench.run(20, (0.5, 0), **failing))
    assert np.max(bench.path) < furthest + 0.06

    bench.stalled = False
    assert bench.run(3, (0.5, 0))[-1].velocities == (0.5, 0)
    assert not bench.faults()


@MODES
@pytest.mark.parametrize("noise", [0.005, 0.01, "flicker"])
def test_noise_on_a_stuck_encoder_is_no_motion(mode, noise):
    bench, rng = Bench(mode=mode), np.random.default_rng(0)
    bench.run(0.5, (1, 0))
    pan = bench.path[-1][0]
    flicker = noise == "flicker"
    bench.run(60, (1, 0), report=lambda _: (pan + (0.0245 * rng.integers(2) if flicker else rng.normal(0, noise)), 0.0))
    assert np.max(bench.path) < 1.6
    assert bench.faults() == {Fault.STUCK}


@pytest.mark.parametrize(("gain", "step"), [(0.6, 1e-4), (0.3, 1e-4), (1.0, 0.035)])
def test_a_slow_head_or_a_coarse_encoder_comes_back_from_a_limit_and_from_a_stall(gain, step):
    bench = Bench(mode="velocity")
    obey, report = bench.head.command_velocity, lambda angles: tuple(np.round(np.divide(angles, step)) * step)
    bench.head.command_velocity = lambda now, pan, tilt: obey(now, gain * pan, gain * tilt)
    bench.run(10, (1, 0), report=report)
    assert 1.2 < bench.path[-1][0] < 1.53
    bench.run(1, (-1, 0), report=report)
    bench.stalled = True
    bench.run(3, (-1, 0), report=report)
    bench.stalled = False
    bench.run(20, (-1, 0), report=report)
    assert bench.path[-1][0] < 0


def test_a_lower_acceleration_limit_still_lets_the_head_brake_for_its_limit():
    bench = Bench(mode="velocity")
    assert bench.run(0.14, (0, 2))[-1].velocities[1] > 1.5
    bench.configure(max_acceleration=1.0)
    bench.run(4, (0, 2))
    assert np.max(bench.path) < 0.801


@pytest.mark.parametrize("joint_hz", [1, 5])
def test_slow_joint_states_do_not_let_the_set_point_run_away(joint_hz):
    bench = Bench(joint_hz=joint_hz, pan_travel="continuous")
    bench.run(2.1)
    bench.stalled = True
    assert max(command.positions[0] for command in bench.run(3, (2, 0))) <= 2 * MAX_LEAD_RAD + 0.05


@MODES
@pytest.mark.parametrize("noise", [0.007, "flicker"])
def test_a_noisy_encoder_beside_a_publisher_of_wheels_is_no_dispute(mode, noise):
    bench, rng = Bench(mode=mode, pan_travel="continuous"), np.random.default_rng(0)
    bench.rival = (math.nan, math.nan)

    def report(angles):
        return angles[0] + (0.0245 * rng.integers(2) if noise == "flicker" else rng.normal(0, noise)), angles[1]

    bench.run(3, report=report)
    bench.run(10, (0.3, 0), report=report)
    assert bench.path[-1][0] == pytest.approx(3, abs=0.15)


def test_a_played_recording_gets_positions_on_the_side_of_the_target():
    bench = Bench()
    bench.stalled = True
    for way in (1, -1, 1):
        commands = bench.run(6, (0.3 * way, 0))
        assert all(0.04 < way * command.positions[0] <= MAX_LEAD_RAD + 0.01 for command in commands[-150:])


@MODES
def test_a_stuck_head_is_not_tried_again_unless_motion_is_wanted(mode):
    bench = Bench(mode=mode)
    bench.stalled = True
    bench.run(1.5, (0.5, 0))
    assert still(bench.run(6, (0, 0)))


@MODES
def test_a_head_at_a_mechanical_stop_leaves_it_as_soon_as_the_target_turns_back(mode):
    bench = Bench(mode=mode)
    bench.stalled = True
    bench.run(1.2, (0.5, 0))
    assert bench.run(0.1, (-0.5, 0))[-1].velocities[0] < 0


@MODES
@pytest.mark.parametrize(("rate", "joint_hz", "delay"), [(0.01, 50, 0.05), (0.05, 1, 0.3), (0.4, 1, 0.3), (1, 50, 0.3)])
def test_a_slow_or_late_head_is_no_fault(mode, rate, joint_hz, delay):
    bench = Bench(mode=mode, pan_travel="continuous", joint_hz=joint_hz, delay=delay)
    bench.run(1.5)
    for _ in range(100):
        bench.run(0.1, (rate, 0))
        assert not bench.faults()
    assert bench.path[-1][0] == pytest.approx(10 * rate, rel=0.06)


@MODES
def test_long_jitter_about_a_still_target_is_no_fault(mode):
    bench = Bench(mode=mode)
    for index in range(400):
        bench.run(0.1, (0.1 * (-1) ** index, 0))
    assert bench.run(0.1, (1, 0))[-1].velocities == (1, 0)


@pytest.mark.parametrize("speed", [0.5, 2.0])
def test_a_working_encoder_lets_a_rate_take_the_head_up_to_its_limit(speed):
    bench = Bench(mode="velocity")
    bench.run(6, (speed, 0))
    assert 1.47 < bench.path[-1][0] <= 1.501


@pytest.mark.parametrize("rate", [0.7, 2.0])
def test_a_driver_that_restarts_is_sent_its_own_position(rate):
    bench = Bench()
    bench.run(0.3, (rate, 0))
    bench.stalled = True
    bench.run(0.6, (rate, 0), report=None)
    assert not bench.run(2, (rate, 0), report=None)
    bench.stalled, stood = False, bench.path[-1]
    assert bench.run(0.1, (rate, 0))[0].positions == pytest.approx(stood, abs=0.01)


def test_one_joint_state_is_no_licence_to_move_far():
    bench = Bench()
    bench.run(0.02)
    assert max(command.positions[0] for command in bench.run(3, (2, 0), report=None)) <= MAX_LEAD_RAD + 0.01


def test_the_set_point_of_a_head_that_stalls_at_speed_comes_back_to_it():
    bench = Bench(delay=0.15, pan_travel="continuous")
    bench.run(1, (2, 0))
    bench.stalled = True
    assert bench.run(2, (2, 0))[-1].positions[0] - bench.path[-1][0] <= MAX_LEAD_RAD + 0.01


def test_a_limited_joint_of_unknown_position_does_not_move_by_rate():
    assert still(Bench(mode="velocity").run(1, (1, 1), report=None))
    assert Bench(mode="velocity", pan_travel="continuous").run(1, (1, 1), report=None)[-1].velocities == (1, 0)
    assert Bench(mode="velocity").run(0.2, (1, 1), report=lambda a: (math.nan, a[1]))[-1].velocities == (0, 1)


@MODES
@pytest.mark.parametrize("joint_hz", [1, 10, 50])
@pytest.mark.parametrize("rival", [(0.0, 0.0), (0.94, 0.5), (0.0, math.nan)])
@pytest.mark.parametrize("alone_for", [0.0, 1.3])
def test_publishers_that_disagree_leave_the_head_where_it_is(mode, joint_hz, rival, alone_for):
    bench = Bench(start=(1.0, 0.5), mode=mode, joint_hz=joint_hz)
    bench.run(alone_for)
    bench.rival = rival
    bench.run(1.1)
    assert still(bench.run(4, (0.5, 0.1)))
    assert bench.faults() == {Fault.DISPUTED}
    assert np.array(bench.path) == pytest.approx(np.tile((1.0, 0.5), (len(bench.path), 1)))
    bench.rival = None
    bench.run(4, (-0.2, 0))
    assert bench.path[-1][0] < 0.9


@MODES
def test_a_publisher_of_other_joints_is_no_rival(mode):
    bench = Bench(mode=mode)
    bench.rival = (math.nan, math.nan)
    bench.run(1.6)
    assert all(command.velocities == (0.3, 0) for command in bench.run(3, (0.3, 0)))


@MODES
@pytest.mark.parametrize("feedback", [{"joint_hz": 1}, {"starts_at_home": True}])
def test_a_reset_and_new_settings_keep_the_head_within_its_limits(mode, feedback):
    bench, report = Bench(mode=mode, **feedback), {"report": None} if "starts_at_home" in feedback else {}
    bench.run(1.5, **report)
    for index in range(30):
        bench.run(0.14, (0, 1), **report)
        bench.now += 0.01
        bench.obey(bench.commander.stop(bench.now))
        bench.configure(deadband=index / 1000, home=(0, index / 100))
    assert 0.75 < np.max(bench.path) <= 0.801


@MODES
def test_a_lower_speed_limit_holds_from_the_next_command_and_the_motion_goes_on(mode):
    bench = Bench(mode=mode, starts_at_home=True, pan_travel="continuous", max_command_rate=5)
    before = bench.run(1, (2, 0), report=None)[-1]
    bench.configure(max_speed=0.3)
    (after,) = bench.run(0.02, (2, 0), report=None)
    assert (before.velocities, after.velocities) == ((2, 0), (0.3, 0))
    assert 0 < after.positions[0] - before.positions[0] < 0.45
    assert bench.commander.settings.gaze_limits.speed == (0.3, 0.3)


@MODES
@pytest.mark.parametrize("seed", range(25))
def test_interleaved_faults_never_take_the_head_past_a_limit(mode, seed):
    rng = np.random.default_rng(seed)
    high, joint_hz = rng.uniform(0.5, 1.2, 2), rng.choice([1, 10, 50])
    limits = {"pan_limits": (-high[0], high[0]), "tilt_limits": (-high[1], high[1])}
    bench = Bench(delay=rng.uniform(0, 0.25), joint_hz=joint_hz, mode=mode, **limits)
    bench.run(2.1)
    for _ in range(25):
        fault = rng.choice(["none", "none", "stuck", "silent", "stalled", "rival", "reset", "settings", "no twists"])
        report = {"stuck": bench.stuck_encoder(0.002), "silent": None}.get(fault, lambda angles: angles)
        bench.stalled, bench.rival = fault == "stalled", tuple(rng.uniform(-1, 1, 2)) if fault == "rival" else None
        if fault == "reset":
            bench.obey(bench.commander.stop(bench.now))
        elif fault == "settings":
            bench.configure(max_speed=rng.uniform(0.2, 3), max_acceleration=rng.uniform(2, 30))
        rate = None if fault == "no twists" else tuple(rng.normal(0, 2, 2))
        commands = bench.run(rng.uniform(0.1, 2.5), rate, report=report)
        assert all(max(map(abs, c.velocities)) <= bench.commander.settings.max_speed for c in commands)
        assert (np.abs(bench.path) <= high + 0.1).all(), fault
    assert np.ptp(bench.path, axis=0).min() > 0.3

    bench.stalled, bench.rival = False, None
    bench.configure(max_speed=2.0)
    bench.run(4)
    start = np.array(bench.path[-1])
    bench.run(8, tuple(-np.copysign(0.5, start)))
    assert (np.abs(bench.path[-1] - start) > 0.3).all()
