import copy
import math
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from rigs import motions
from rigs.loop import Loop, NoisyEye
from rigs.rig import Rig
from scipy.spatial.transform import Rotation

from pursuit_nodes.control.commander import Commander
from pursuit_nodes.control.following.follower import OFFSET_GAIN_PER_S, SLIP_GAIN, Follower, FollowerSettings
from pursuit_nodes.control.following.offset import joint_offset
from pursuit_nodes.control.limits import GazeLimits
from pursuit_nodes.control.settings import CommanderSettings
from pursuit_nodes.geometry.camera import Camera
from pursuit_nodes.sim.head import SimulatedHead, head_rotation
from pursuit_nodes.tracking.gaze import Gaze

CAMERA = Camera.from_field_of_view(320, 240, 60)
SWING = partial(motions.sinusoid, hertz=0.4)


def make_loop(motion, follower=None, believed=CAMERA, **commander):
    return Loop(NoisyEye(motion, CAMERA), believed, follower or Follower(), Commander(CommanderSettings(**commander)))


def follow(scenario, rig, seconds=7.0, **options):
    motion = scenario(np.random.default_rng(5))
    loop = make_loop(motion, **options)
    return rig.run(motion, loop, seconds), loop


def gaze_at(stamp, x, y, velocity=(0.0, 0.0)):
    return Gaze(stamp, "pursuing", (x - 9.5, y - 9.5, 20.0, 20.0), 1.0, velocity)


@pytest.mark.parametrize("tilt", [0.0, 1.2, -1.2, 2.2])
def test_the_joint_offset_turns_the_optical_axis_onto_the_ray(tilt):
    pan_change, tilt_change = joint_offset(np.array([0.2, -0.1, 1.0]), tilt)
    target = Rotation.from_euler("ZY", [0, tilt]).apply([1.0, -0.2, 0.1])
    axis = Rotation.from_euler("ZY", [pan_change, tilt + tilt_change]).apply([1, 0, 0])
    assert axis == pytest.approx(target / np.linalg.norm(target))
    assert abs(pan_change) < math.pi / 2


def test_rates_are_angles_through_the_calibration():
    fisheye = Camera(640, 480, 200, 200, 300, 250, (0, 0, 0, 0), "equidistant")
    rate = Follower().update(gaze_at(0, 400, 250, velocity=(40, 0)), fisheye, 0)
    assert rate == pytest.approx((-OFFSET_GAIN_PER_S * 0.5 - SLIP_GAIN * 0.2, 0), abs=1e-4)
    assert Follower().update(gaze_at(0, 300, 270), fisheye, 0) == pytest.approx((0, OFFSET_GAIN_PER_S * 0.1), abs=1e-4)


@pytest.mark.parametrize(
    "gaze", [Gaze(0, "idle"), Gaze(0, "lost"), Gaze(0, "searching"), gaze_at(0, math.nan, 5), gaze_at(0, math.inf, 5)]
)
def test_the_rate_is_zero_without_a_usable_target(gaze):
    assert Follower().update(gaze, CAMERA, 0) == (0, 0)


@pytest.mark.parametrize("delay", [0.05, 0.1, 0.2])
@pytest.mark.parametrize(("mode", "joint_rate"), [("position", 50), ("position", 1), ("velocity", 0)])
def test_a_swing_is_followed_at_unit_gain_and_the_delay_is_measured(delay, mode, joint_rate):
    trace, loop = follow(SWING, Rig(delay, joint_rate=joint_rate), mode=mode, starts_at_home=not joint_rate)
    assert 0.95 < trace.gain(0.4) < 1.05
    assert trace.rms() < (0.009 if joint_rate == 1 else 0.008)  # slow joint states cap a position's speed
    assert loop.follower.delay == pytest.approx(delay + 0.01, abs=0.025)


@pytest.mark.parametrize("tilt", [0.0, 1.1])
def test_the_twist_is_the_true_rate_of_the_target(tilt):
    motion = motions.Motion(np.outer(motions.TIMES_S, (0.3, 0.0)) + np.array([0, tilt]))
    loop = make_loop(motion, tilt_limits=(-1.4, 1.4))
    assert Rig(0.1).run(motion, loop, 4).rms() < 0.005
    assert np.mean(loop.twists[-45:], axis=0) == pytest.approx((0.3, 0), abs=0.01)


@pytest.mark.parametrize("joint_rate", [50, 1])
def test_a_still_target_leaves_no_limit_cycle(joint_rate):
    trace, _ = follow(motions.still, Rig(0.2, joint_rate=joint_rate), 10)
    assert trace.wobble < 0.0025  # the measurements themselves scatter by 0.0028


@pytest.mark.parametrize("joint_rate", [50, 1])
@pytest.mark.parametrize(("delay", "change"), [(0.1, 2.0), (0.2, 0.5)])
def test_it_recovers_when_the_delay_doubles_or_halves(delay, change, joint_rate):
    trace, loop = follow(SWING, Rig(delay, joint_rate=joint_rate, change_at=4, change=change), 12)
    assert trace.rms(9) < 0.01
    assert loop.follower.delay == pytest.approx(delay * change + 0.01, abs=0.025)


def test_a_delay_that_doubles_costs_a_small_error_at_most_moments():
    traces = (follow(SWING, Rig(0.1, change_at=at, change=2), at + 1)[0] for at in (3.0, 3.3, 3.6, 3.9, 4.2))
    assert np.median([trace.errors[-30:].max() for trace in traces]) < 0.07


@pytest.mark.parametrize(
    ("rig", "options"),
    [
        (Rig(0.15), {"believed": Camera.from_field_of_view(320, 240, 45)}),
        (Rig(0.15), {"believed": Camera.from_field_of_view(320, 240, 80)}),
        (Rig(0.2, lag=0.1, joint_rate=1), {}),
        (Rig(0.15, fps=10), {}),
        (Rig(0.1), {"mode": "velocity"}),
        (Rig(0.3, joint_rate=1), {"mode": "velocity", "max_command_rate": 10}),
    ],
)
def test_other_lenses_servos_and_rates_need_no_tuning(rig, options):
    assert follow(SWING, rig, **options)[0].rms(4) < 0.015


@pytest.mark.parametrize(("camera_ahead", "joints_ahead"), [(-0.3, 0), (0.3, 0), (-0.12, -0.12), (0, -0.2), (-1e9, 50)])
def test_stamps_from_other_clocks_do_no_harm(camera_ahead, joints_ahead):
    class Skewed(Follower):
        def update(self, gaze, camera, now):
            return super().update(replace(gaze, stamp=gaze.stamp + camera_ahead), camera, now)

        def observe_head(self, stamp, pan, tilt):
            super().observe_head(stamp + joints_ahead, pan, tilt)

    assert follow(SWING, Rig(0.1), follower=Skewed())[0].rms(3) < 0.008


def test_frames_without_stamps_are_timed_by_their_arrival():
    class Unstamped(Follower):
        def update(self, gaze, camera, now):
            return super().update(replace(gaze, stamp=0.0), camera, now)

    assert follow(SWING, Rig(0.1), follower=Unstamped())[0].rms(3) < 0.008


def test_a_still_head_does_not_lengthen_the_measured_delay():
    motion = motions.Motion(np.full((len(motions.TIMES_S), 2), 0.03))
    loop = Loop(NoisyEye(motion, CAMERA, noise=0.06), CAMERA)
    Rig(0.05).run(motion, loop, 8)
    assert loop.follower.delay == pytest.approx(0.06, abs=0.025)


def test_a_swaying_base_is_learned():
    trace, _ = follow(motions.shaking_base, Rig(0.2), 7)
    assert trace.rms(4) < 0.011  # the sway alone is 0.017


def test_each_axis_keeps_its_own_limit():
    follower = Follower()
    follower.limits = GazeLimits(speed=(0.3, 0.05))
    assert follower.update(gaze_at(0, 0, 239), CAMERA, 0) == pytest.approx((0.3, 0.05))


def test_a_frame_changes_the_twist_that_answers_it():
    _, loop = follow(SWING, Rig(0.1), 3)
    left, right = (copy.deepcopy(loop.follower).update(gaze_at(3.02, x, 120), CAMERA, 3.04) for x in (158, 161))
    assert left.pan_rate - right.pan_rate > 0.2  # the offset gain alone would make it 0.02


def test_the_head_keeps_to_a_hidden_target():
    trace, _ = follow(lambda rng: replace(SWING(rng), covered_at=(4.0,)), Rig(0.1), 6)
    assert trace.errors[trace.times > 3].max() < 0.03  # it moves up to 0.2 while hidden


@pytest.mark.parametrize("glimpse", [False, True])
def test_a_hidden_target_is_carried_on_from_before_its_box_was_dragged(glimpse):
    motion = motions.Motion(np.outer(motions.TIMES_S, (0.2, 0)))
    dragged = motions.Motion(motion.target + np.outer(np.maximum(motions.TIMES_S - 4, 0), (0.15, 0)))
    eye = NoisyEye(dragged, CAMERA, noise=0.05)

    def covered(stamp, rotation, exposed):
        gaze = eye(stamp, rotation, exposed)
        return gaze if exposed < 4.3 or (glimpse and 4.55 < exposed < 4.58) else replace(gaze, state="coasting")

    trace = Rig(0.1).run(motion, Loop(covered, CAMERA), 5)
    assert trace.errors[trace.times > 4.8].max() < 0.01  # the box is 0.1 away by then


class TwistDriven(Loop):
    """No commander: the vehicle turns at the twist."""

    def on_timer(self, head, now):
        head.command_velocity(now, *(self.twists or [(0, 0)])[-1])

    def on_joints(self, now, pan, tilt):
        self.follower.observe_head(now, pan, tilt)


@pytest.mark.parametrize("delay", [0.05, 0.6])
def test_a_drone_that_yaws_on_the_twist_settles(delay):
    motion = motions.still(np.random.default_rng(0))
    loop = TwistDriven(NoisyEye(motion, CAMERA), CAMERA)
    assert Rig(delay, lag=delay / 4, joint_rate=0).run(motion, loop, 10).rms(7) < 0.005


def test_joint_states_alone_are_enough_to_predict():
    motion = SWING(np.random.default_rng(0))
    assert Rig(0.1).run(motion, TwistDriven(NoisyEye(motion, CAMERA), CAMERA), 6).rms() < 0.008


@pytest.mark.parametrize("clock_gap", [0.0, 1.7e9])
@pytest.mark.parametrize(("mode", "reports"), [("position", True), ("velocity", True), ("velocity", False)])
def test_a_played_recording_gives_slip_plus_offset_and_no_wind_up(mode, reports, clock_gap):
    commander = Commander(CommanderSettings(mode=mode, starts_at_home=not reports))
    follower, alone, excess = Follower(), Follower(), []
    eye = NoisyEye(motions.random_walk(np.random.default_rng(3), 3), CAMERA)
    for stamp in np.arange(0, 12, 1 / 30):
        now, gaze = stamp + clock_gap, eye(stamp, head_rotation(0, 0), stamp)
        if reports:
            commander.observe_head(now, 0.0, 0.0)
            follower.observe_head(stamp, 0.0, 0.0)
        rate = follower.update(gaze, CAMERA, now)
        excess.append(np.abs(np.subtract(rate, alone.update(gaze, CAMERA, stamp))).max())
        commander.observe_rate(now, *rate)
        commander.step(now)
        follower.observe_command(now, *commander.commanded)
    if reports:
        assert max(excess) < 0.001
        assert np.median(excess) < 1e-5
    else:  # only brief trials can show that the picture does not answer
        assert np.mean(np.greater(excess, 0.3)) < 0.1
        assert np.median(excess) < 0.02


def test_without_commands_or_joint_states_every_twist_is_slip_plus_offset():
    follower, eye = Follower(), NoisyEye(SWING(np.random.default_rng(0)), CAMERA)
    for stamp in np.arange(0, 3, 1 / 30):
        gaze = eye(stamp, head_rotation(0, 0), stamp)
        assert follower.update(gaze, CAMERA, stamp) == Follower().update(gaze, CAMERA, 0)


def test_prediction_can_be_switched_off():
    trace, _ = follow(SWING, Rig(0.1), 4, follower=Follower(FollowerSettings(predict=False)))
    assert 0.05 < trace.rms() < 0.15  # the target swings by 0.2


def test_an_axis_at_its_end_stop_asks_for_no_more_than_slip_and_offset():
    motion = motions.Motion(
        np.outer(np.clip(motions.TIMES_S, 0, 3), (0.1, 0)) + SWING(np.random.default_rng(0)).target * (0, 1)
    )
    loop = make_loop(motion, pan_limits=(-1, 0.2))
    trace = Rig(0.1).run(motion, loop, 6)
    assert np.mean(loop.twists[-45:], axis=0)[0] == pytest.approx(OFFSET_GAIN_PER_S * 0.1, abs=0.02)
    assert np.abs(trace.sight - trace.target)[-45:, 1].max() < 0.01


@pytest.mark.parametrize("delay", [0.05, 0.2, 0.4, 0.6])
@pytest.mark.parametrize("joint_rate", [50, 0])
def test_a_far_target_is_reached_and_held_at_any_delay(delay, joint_rate):
    motion = motions.Motion(np.outer(motions.TIMES_S > 0.01, (0.3, 0)) + motions.random_sway(np.random.default_rng(0)))
    loop = make_loop(motion, mode="velocity", starts_at_home=not joint_rate)
    trace = Rig(delay, joint_rate=joint_rate).run(motion, loop, 8)
    assert trace.errors[trace.times > 1.5].max() < 0.25
    assert trace.rms(5) < 0.025
    assert loop.follower.delay == pytest.approx(delay + 0.01, abs=0.025)


@pytest.mark.parametrize("joint_rate", [50, 0])
def test_a_motor_that_stalls_ends_the_prediction(joint_rate):
    class Stalling(Loop):
        def on_timer(self, head, now):
            if now > 3:
                head.command_velocity(now, 0.0, 0.0)
            super().on_timer(head if now <= 3 else SimulatedHead(), now)

    motion = SWING(np.random.default_rng(0))
    loop = Stalling(
        NoisyEye(motion, CAMERA), CAMERA, commander=Commander(CommanderSettings(starts_at_home=not joint_rate))
    )
    Rig(0.1, joint_rate=joint_rate).run(motion, loop, 9)
    assert loop.follower.predicted_share.max() < 0.01
    assert np.abs(loop.twists[5 * 30 :]).max() < 1.3  # slip and offset at their peaks


def test_prediction_returns_once_the_joints_move_again():
    class Pausing(Loop):
        def on_timer(self, head, now):
            if 2 < now < 4:
                head.command_velocity(now, 0.0, 0.0)
            super().on_timer(SimulatedHead() if 2 < now < 4 else head, now)

    motion = SWING(np.random.default_rng(0))
    loop = Pausing(NoisyEye(motion, CAMERA), CAMERA, commander=Commander(CommanderSettings(mode="velocity")))
    assert Rig(0.1).run(motion, loop, 8).rms(7) < 0.03  # slip and offset leave 0.09


@pytest.mark.parametrize("seed", range(3))
def test_any_times_and_glitches_give_finite_bounded_rates(seed):
    rng = np.random.default_rng(seed)
    motion = SWING(rng)
    loop = make_loop(motion)
    loop.follower.limits = GazeLimits(speed=(1.5, 1.5))
    Rig(0.1).run(motion, loop, 2)
    assert loop.follower.predicted_share.min() > 0.9
    now = 2.0
    for _ in range(400):
        now += rng.choice([0, 0.03, 0.3, -0.01, -5, 1e9], p=[0.1, 0.8, 0.04, 0.04, 0.01, 0.01])
        stamp = rng.choice([now, now - 0.1, now + 0.2, 0.0, math.nan], p=[0.8, 0.05, 0.05, 0.05, 0.05])
        angles = rng.choice([0.0, 0.1, 1e6, math.nan], 2, p=[0.9, 0.06, 0.02, 0.02])
        loop.follower.observe_head(stamp, *angles)
        loop.follower.observe_command(now, *angles)
        rate = loop.follower.update(gaze_at(stamp, *rng.uniform(-50, 400, 2), (math.nan, 1e9)), CAMERA, now)
        assert max(map(abs, rate)) <= 1.5
        assert not math.isnan(sum(rate))
    assert Rig(0.1).run(motion, make_loop(motion, loop.follower), 9).rms(6) < 0.01
