import math

import numpy as np
import pytest

from pursuit_nodes.depth.paper import motion_model as model
from pursuit_nodes.depth.paper.filters import NOT_FORWARD, STANDING_STILL, TOO_FAST, WARMING_UP, FilterBankEnergy
from pursuit_nodes.depth.telemetry import Telemetry
from pursuit_nodes.geometry.camera import Camera
from pursuit_nodes.geometry.poses import rigid, turned
from pursuit_nodes.sim.textures import noise

CAMERA = Camera.from_field_of_view(160, 120, 70)
TEXTURE = np.clip(128 + 30 * noise(np.random.default_rng(0), 0.5), 0, 255).astype(np.uint8)


def grating(wavelength, speed, direction, contrast=50.0, brightness=128.0):
    y, x = np.mgrid[:24, :24]
    along = x * math.cos(direction) + y * math.sin(direction)
    frames = [brightness + contrast * np.sin(math.tau * (along - speed * t) / wavelength) for t in range(20)]
    return np.array([model.gabor_responses(frame) for frame in frames])


def last_energy(**motion):
    """After 20 frames at 10 Hz; each of `motion` maps the frame's number to that argument."""
    bank = FilterBankEnergy(CAMERA)
    for n in range(20):
        telemetry = Telemetry(n / 10, **{k: f(n) for k, f in motion.items()})
        energy = bank.update(np.roll(TEXTURE, (-n, n), (0, 1))[:120, :160], telemetry)
    return energy


@pytest.mark.parametrize("speed", range(9))
def test_each_s1_filter_wins_on_its_own_drifting_grating(speed):
    wavelength = model.WAVELENGTHS_PX[model.SCALE_OF_SPEED[speed]]
    for direction in range(8):
        responses = model.s1(grating(wavelength, model.SPEEDS_PX_PER_FRAME[speed], direction * math.pi / 4))[
            ..., 12, 12
        ]
        assert np.unravel_index(responses.argmax(), (9, 8)) == (speed, direction)
        # A unit-gain quadrature pair passes one of a sine's two complex halves.
        assert responses.max() == pytest.approx(25, rel=0.05)


def test_c2_ignores_brightness_and_contrast():
    bright, dim = (model.motion_energy(grating(8, 1, 0, *look)) for look in ((80, 150), (30, 60)))
    assert bright.shape == (9, 8, 6, 6)
    assert dim == pytest.approx(bright, abs=0.03)
    assert np.abs(model.motion_energy(grating(8, 1, 0, contrast=0))).max() < 1e-3


def test_max_pool_takes_the_largest_of_each_block():
    layer = np.random.default_rng(0).random((3, 4, 6))
    assert np.array_equal(model.max_pool(layer), layer.reshape(3, 2, 2, 3, 2).max((2, 4)))


def test_c2_finds_the_velocity_of_a_texture():
    x, y = np.median(last_energy().image_motion(), (0, 1)) * model.C2_CELL_PX
    assert (x, y) == pytest.approx((1, -1), abs=0.15)


def test_a_clip_reads_the_same_after_earlier_frames():
    frames = [np.roll(TEXTURE, n * n // 20, 1)[:120, :160] for n in range(27)]
    long, short = FilterBankEnergy(CAMERA), FilterBankEnergy(CAMERA)
    for n, frame in enumerate(frames):
        for bank in (long, short)[: 1 + (n >= 7)]:
            bank.observe(frame, Telemetry(n / 10))
    np.testing.assert_allclose(long.energy().c2, short.energy().c2, atol=2e-3)


def test_stamps_are_ten_frames_late_and_never_run_backward():
    bank = FilterBankEnergy(CAMERA)
    packets = [bank.update(TEXTURE, Telemetry(100.0 + n)) for n in range(22)]
    assert [packet.stamp - 100 for packet in packets] == [*range(9), *[8] * 10, 9, 10, 11]
    assert [packet.c2 is None for packet in packets] == [True] * 19 + [False] * 3
    assert bank.update(TEXTURE, Telemetry(50.0)).clip.reason == WARMING_UP


def test_the_step_comes_from_poses_or_speed_or_is_unknown():
    ahead = last_energy(pose=lambda n: rigid(np.eye(3), (0, 0, 0.2 * n)) if n != 19 else None).clip
    assert (ahead.step, ahead.reason) == (pytest.approx(0.2), "")
    assert last_energy(speed=lambda n: 3.0).clip.step == pytest.approx(0.3)
    assert last_energy().clip.step is None


def test_motion_that_the_network_does_not_know_is_named():
    assert last_energy(pose=lambda n: np.eye(4)).clip.reason == STANDING_STILL
    assert last_energy(speed=lambda n: 10.0).clip.reason == TOO_FAST
    assert last_energy(pose=lambda n: rigid(np.eye(3), (0.1 * n, 0, 0))).clip.reason == NOT_FORWARD
    assert last_energy(attitude=lambda n: turned((0, 0.02 * n, 0))).clip.reason == NOT_FORWARD
