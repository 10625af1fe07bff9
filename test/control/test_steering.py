"""When the twist is withheld: a picture that does not answer, and a box without confidence."""

import cv2
import numpy as np
import pytest
from commander_bench import Bench
from scenes import texture

from pursuit_nodes import Camera
from pursuit_nodes.control.following.follower import Follower, FollowerSettings
from pursuit_nodes.control.steering import NO_CONFIDENCE, NO_RESPONSE, Steering
from pursuit_nodes.geometry.frame_info import FrameInfo, Header
from pursuit_nodes.tracking.gaze import Gaze

CAMERA = Camera.from_field_of_view(320, 240, 70)
SCENE = cv2.GaussianBlur(texture(1000, 240), (0, 0), 2)
BOX, CENTRED = (220.0, 100.0, 40.0, 40.0), (140.0, 100.0, 40.0, 40.0)
PERIOD_S = 1 / 30


def view(shift):
    return cv2.warpAffine(SCENE, np.float32([[1, 0, -(shift % 600)], [0, 1, 0]]), (320, 240))


def noisy(picture, deviation, rng, grid=(240, 320)):
    noise = cv2.resize(rng.standard_normal(grid, np.float32), (320, 240))
    return np.clip(picture + deviation * noise[..., None], 0, 255).astype(np.uint8)


def with_a_clock(picture, now):
    return cv2.putText(picture.copy(), f"{now:08.3f}", (5, 15), cv2.FONT_HERSHEY_SIMPLEX, 0.4, (255,) * 3)


class Loop:
    """The twist turns a camera at once. `told` is which of its angles come back."""

    def __init__(self, told=(), recorded=False):
        self.steering = Steering(Follower(FollowerSettings(predict=False)), recorded=recorded)
        self.joint_frames = 1
        self.told, self.now, self.pan, self.stalled = told, 0.0, 0.0, False

    def run(self, seconds, picture, box=BOX, state="pursuing", confidence=1.0, drift=0.0):
        rates = []
        for _ in range(round(seconds / PERIOD_S)):
            self.now += PERIOD_S
            if "commands" in self.told:
                self.steering.observe_command(self.now, self.pan, 0.0)
            if "joints" in self.told and round(self.now / PERIOD_S) % self.joint_frames == 0:
                self.steering.observe_head(self.now, 0.0 if self.stalled else self.pan, 0.0)
            info = FrameInfo(Header(0, ""), self.now, self.now, CAMERA)
            rates.append(
                self.steering.update(picture(self.now), info, Gaze(self.now, state, box, confidence), self.now)
            )
            self.pan += (rates[-1].pan_rate + drift if rates[-1] else 0.0) * PERIOD_S
        return rates


@pytest.mark.parametrize("told", [(), ("commands",), ("commands", "joints")])
@pytest.mark.parametrize("flaw", ["none", "noise", "heavy noise", "blotches", "bands", "flicker", "clock", "loop"])
def test_a_frozen_picture_stops_the_twist_within_a_second_until_it_moves_again(told, flaw):
    loop, rng, frozen = Loop(told), np.random.default_rng(0), view(100)
    picture = {
        "none": lambda _: frozen,
        "noise": lambda _: noisy(frozen, 2, rng),
        "heavy noise": lambda _: noisy(frozen, 40, rng),
        "blotches": lambda _: noisy(frozen, 15, rng, (30, 40)),
        "bands": lambda _: noisy(frozen, 15, rng, (240, 1)),
        "flicker": lambda _: cv2.convertScaleAbs(frozen, alpha=rng.uniform(0.9, 1.1), beta=rng.uniform(-5, 5)),
        "clock": lambda now: with_a_clock(frozen, now),
        "loop": lambda now: view(100 - 100 * PERIOD_S * (round(now / PERIOD_S) % 4)),
    }[flaw]
    assert all(map(any, loop.run(1, lambda now: view(100 * now))))
    assert not any(map(any, loop.run(4, picture)[round(0.85 / PERIOD_S) :]))
    assert loop.steering.fault == NO_RESPONSE
    assert all(map(any, loop.run(0.3, lambda _: view(250))[1:]))  # one new picture may be noise
    assert not loop.steering.fault


@pytest.mark.parametrize("motion", ["heavy noise", "stripes", "about its axis", "ahead"])
def test_a_picture_that_moves_is_no_fault(motion):
    rng, stripes = np.random.default_rng(0), np.tile(np.uint8([40, 200]).repeat(10), (240, 16))

    def warped(degrees, scale):
        return cv2.warpAffine(view(0), cv2.getRotationMatrix2D((160, 120), degrees, scale), (320, 240))

    picture = {
        "heavy noise": lambda now: noisy(view(100 * now), 25, rng),
        "stripes": lambda now: noisy(np.roll(stripes, round(100 * now), axis=1)[..., None], 2, rng)[..., 0],
        "about its axis": lambda now: warped(45 * now, 1),
        "ahead": lambda now: warped(0, 2**now),
    }[motion]
    assert all(map(any, Loop().run(1.5, picture)))


@pytest.mark.parametrize("mode", ["position", "velocity"])
@pytest.mark.parametrize("target_speed", [0, 40])
@pytest.mark.parametrize("phase", [0.05, 0.4, 0.95])
def test_the_picture_shows_a_stall_before_slow_joint_states_do(mode, target_speed, phase):
    bench, loop = Bench(mode=mode, joint_hz=1, pan_travel="continuous"), Loop()

    def picture(now):
        x = 240 + round(target_speed / 5 * np.sin(5 * now))
        return cv2.circle(view(300 + CAMERA.fx * bench.path[-1][0]), (x, 120), 10, (0,) * 3, -1)

    def report(angles):
        loop.steering.observe_head(bench.now, *angles)
        return angles

    def speeds(seconds):
        for _ in range(round(seconds / 0.04)):
            loop.now = bench.now - PERIOD_S
            loop.steering.observe_command(bench.now, *bench.commander.commanded)
            bench.run(0.04, loop.run(PERIOD_S, picture)[0], report=report)
            yield -bench.commander.joints[0].rate  # towards the target

    bench.run(2.0, report=report)
    assert list(speeds(1 + phase))[-1] > 0.5
    bench.stalled = True
    assert max(list(speeds(1.8))[round(0.96 / 0.04) :]) <= 0
    bench.stalled = False
    assert list(speeds(5))[-1] > 0.5
    assert (loop.steering.fault, bench.faults()) == ("", set())


@pytest.mark.parametrize("joint_frames", [9, 10, 30])
def test_slow_joint_states_do_not_put_off_the_stop_and_release_the_twist_if_the_head_stood_still(joint_frames):
    frozen, deaf = Loop(["commands", "joints"]), Loop(["commands", "joints"])
    frozen.joint_frames = deaf.joint_frames = joint_frames
    frozen.run(1.1, lambda now: view(100 * now))
    assert not any(map(any, frozen.run(4, lambda _: view(0))[round(0.85 / PERIOD_S) :]))
    deaf.stalled = True
    assert all(map(any, deaf.run(4, lambda _: view(0))[-60:]))


def test_a_search_crosses_a_blank_wall_only_with_joint_states_to_vouch_for_it():
    wall = np.full((240, 320), 128, np.uint8)
    for told, rate in ((["commands", "joints"], (0, 0)), (["commands"], None)):
        assert Loop(told).run(3, lambda _: wall, None, "lost", 0.0, drift=0.4)[-1] == rate


def test_a_still_scene_with_nothing_commanded_is_no_fault():
    centred, at_a_limit = Loop(), Loop(["commands"])
    centred.run(3, lambda _: view(0), CENTRED)
    at_a_limit.run(3, lambda _: view(0), (140.0, 10.0, 40.0, 40.0))  # a drone cannot tilt
    assert (centred.steering.fault, at_a_limit.steering.fault) == ("", "")


def test_a_recording_of_a_still_scene_gives_twists_replayed_and_played():
    played = Loop(["commands", "joints"])
    played.stalled = True
    for loop in (Loop(recorded=True), played):
        assert all(map(any, loop.run(3, lambda _: view(0))))


def test_a_head_that_comes_late_gets_its_chance():
    loop = Loop()
    assert not any(loop.run(2, lambda _: view(0))[-1])
    loop.told = ["commands", "joints"]
    assert any(loop.run(0.2, lambda _: view(0))[-1])


def test_a_small_target_on_a_plain_sky_is_evidence_enough():
    rng, sky = np.random.default_rng(0), np.full((240, 320, 3), 200, np.uint8)

    def picture(now):
        return noisy(cv2.circle(sky.copy(), (240 + round(4 * np.sin(6 * now)), 120), 5, (0,) * 3, -1), 1, rng)

    assert all(map(any, Loop().run(4, picture, (232.0, 112.0, 16.0, 16.0))))


def test_a_head_that_holds_the_view_steady_on_a_turning_base_is_no_fault():
    loop, rng = Loop(["commands", "joints"]), np.random.default_rng(0)
    for _ in range(100):
        loop.run(PERIOD_S, lambda _: noisy(view(100 + rng.normal(0, 0.4)), 2, rng), CENTRED, drift=0.5)
        assert not loop.steering.fault


def test_a_frozen_picture_gives_no_twist_that_would_keep_a_search_going():
    loop = Loop(["commands", "joints"])
    assert loop.run(2, lambda _: view(0), None, "lost", 0.0, drift=0.4)[-1] is None
    assert loop.run(0.1, lambda _: view(50), None, "lost", 0.0)[-1] == (0, 0)


@pytest.mark.parametrize("confidence", [0.0, 0.1, np.nan])
def test_a_box_without_confidence_does_not_steer(confidence):
    loop = Loop()
    assert not any(map(any, loop.run(0.5, lambda now: view(100 * now), confidence=confidence)))
    assert loop.steering.fault == NO_CONFIDENCE
