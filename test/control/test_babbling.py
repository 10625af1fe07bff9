"""Babbling on the simulated head, whose signs, gain and delay only the tests know."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from pursuit_scenes import backdrop
from rigs.babbling_loop import BabblingLoop
from rigs.panorama import Panorama
from rigs.rig import Rig

from pursuit_nodes import Camera
from pursuit_nodes.control.babbling.babbler import MAX_AMPLITUDE_RAD, SHORTEST_RUN_S, Babbler
from pursuit_nodes.control.babbling.view import Retina, image_shift
from pursuit_nodes.control.commander import Commander
from pursuit_nodes.control.settings import CommanderSettings
from pursuit_nodes.errors import InputError
from pursuit_nodes.sim.head import head_rotation
from pursuit_nodes.tracking.rbms import load_rbms, motion_code
from pursuit_nodes.tracking.retina import retinal_image

CAMERA = Camera.from_field_of_view(160, 120, 60)
SCENE = Panorama(backdrop()[::2, ::2].copy(), CAMERA)
RIG = Rig(0.15, fps=15)
ENCODER = load_rbms()[0]


def loop(film=SCENE.view, seconds=SHORTEST_RUN_S, trains=False, **settings):
    rng, babbler = np.random.default_rng(0), Babbler(ENCODER, seconds)
    if not trains:
        babbler.practice.train = lambda *_: None

    def noisy(rotation):
        running.sights.append(rotation[:, 2])
        return cv2.add(film(rotation), rng.integers(0, 6, (120, 160, 3), np.uint8))

    running = BabblingLoop(babbler, noisy, CAMERA, Commander(CommanderSettings(**settings)))
    running.sights = []
    return running


def furthest(running):
    return np.linalg.norm(np.subtract(running.sights, running.sights[0]), axis=1).max()


def shifts_named(gaze):
    """On a picture that babbling never saw."""
    rng = np.random.default_rng(1)
    centres, shifts = rng.integers(50, 450, (200, 2)), rng.integers(-2, 3, (200, 2))
    before, after = ([retinal_image(backdrop(1), 2.0 * at, 2.0) for at in ats] for ats in (centres, centres - shifts))
    return (gaze.shift(motion_code(ENCODER, np.array(before), np.array(after))) == shifts).all(1).mean()


def test_the_gaze_layer_learns_from_random_weights_and_is_saved(tmp_path):
    running = loop(seconds=45, trains=True)
    assert shifts_named(running.steering.practice.gaze) < 0.15
    running.run(RIG, (-1, -1))
    running.steering.practice.save(tmp_path, {})
    assert shifts_named(load_rbms(str(tmp_path))[1]) > 0.85


@pytest.mark.parametrize(
    ("scales", "rig", "tilt", "settings"),
    [
        ((-1, -1), RIG, 0.0, {}),
        ((-0.4, 3), replace(RIG, delay=0.3), 0.5, {}),
        ((1.5, -0.7), replace(RIG, delay=0.05, joint_rate=0), 0.0, {"mode": "velocity", "starts_at_home": True}),
        ((1, -2), RIG, 0.0, {"invert_pan": True, "invert_tilt": True, "head_gain": (0.5, 1.5)}),
    ],
)
def test_signs_gain_and_delay_are_found_without_straying(scales, rig, tilt, settings):
    running = loop(**settings)
    running.run(rig, scales, (0.0, tilt))
    found = running.steering.head_settings(running.commander.settings)
    assert CommanderSettings(invert_pan=found["invert_pan"], invert_tilt=found["invert_tilt"]).scales == tuple(
        np.sign(scales)
    )
    assert found["head_gain"] == pytest.approx(np.abs(scales), rel=0.07)
    assert running.steering.loop_delay == pytest.approx(rig.delay, abs=0.02)
    assert not running.steering.remarks
    assert 0.01 < furthest(running) < 0.08
    assert np.linalg.norm(running.sights[-1] - running.sights[0]) < 0.005


def test_the_gain_setting_turns_the_view_at_the_rate_asked():
    commander = Commander(CommanderSettings(mode="velocity", invert_pan=True, head_gain=(0.5, 2)))
    for now in np.arange(0, 0.2, 0.02):
        commander.observe_head(now, 0.2, 0.2)
        commander.observe_rate(now, 0.1, 0.1)
        command = commander.step(now)
    assert command.velocities == pytest.approx((-0.2, 0.05))
    assert commander.measured(now) == pytest.approx((-0.1, 0.4))


def test_a_head_at_its_end_stop_stays_within_it():
    running = loop(pan_limits=(-1, 0.055))
    assert running.run(RIG, (1, 1)).sight[:, 0].max() < 0.055 + 1e-6
    assert running.steering.head_settings(running.commander.settings)["head_gain"] == pytest.approx([1, 1], rel=0.07)


@pytest.mark.parametrize(
    ("film", "scales", "cause", "most"),
    [
        (lambda _: np.full((120, 160, 3), 90, np.uint8), (1, 1), "no steady texture", 1e-3),
        (
            lambda _: SCENE.view(head_rotation(0, 0)),
            (1, 1),
            "follow the pan or the tilt commands",
            1.5 * MAX_AMPLITUDE_RAD,
        ),
        (SCENE.view, (1, 1e-6), "follow the tilt commands", 0.05),
        (lambda rotation: SCENE.view(rotation @ [[0, -1, 0], [1, 0, 0], [0, 0, 1]]), (1, 1), "camera is rolled", 0.06),
        (SCENE.view, (57.3, 57.3), "check its units", 0.2),  # a driver that counts in other units
    ],
)
def test_what_cannot_be_learned_is_refused(film, scales, cause, most):
    running = loop(film, mode="velocity", starts_at_home=True, tilt_limits=(-3, 3))
    with pytest.raises(InputError, match=cause):
        running.run(replace(RIG, joint_rate=0), scales)
    assert furthest(running) < most


def test_the_shift_of_the_view_is_the_angle_turned():
    retina = Retina(CAMERA)
    first, turned = (retina.view(SCENE.view(head_rotation(*angles))) for angles in ((0, 0), (0.03, 0.017)))
    assert image_shift(first, turned) * retina.pixel_rad == pytest.approx([0.03, -0.017], abs=0.0015)
    assert image_shift(first, retina.view(SCENE.view(head_rotation(0.4, 0)))) is None
