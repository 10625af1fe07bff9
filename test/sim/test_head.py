import numpy as np
import pytest
from rigs.panorama import Card, Panorama
from scipy.integrate import solve_ivp

from pursuit_nodes.geometry.camera import Camera
from pursuit_nodes.sim.head import SimulatedHead, head_rotation

CAMERA = Camera.from_field_of_view(161, 121, 60)


def test_a_position_step_matches_the_integrated_servo():
    head = SimulatedHead(delay=0.1, lag=0.05, max_speed=2.0, start=(0.2, 0.0))
    head.command_position(1.0, 0.8, -0.05)
    times = np.linspace(1.1, 1.8, 15)
    servo = solve_ivp(
        lambda _, x: np.clip(((0.8, -0.05) - x) / 0.05, -2, 2), (1.1, 1.8), (0.2, 0), t_eval=times, rtol=1e-8
    )
    assert head.angles(1.09) == (0.2, 0.0)
    assert np.array([head.angles(time) for time in times]) == pytest.approx(servo.y.T, abs=1e-4)


def test_a_velocity_holds_until_the_next_command():
    head = SimulatedHead(delay=0.1, lag=0.05, max_speed=2.0)
    head.command_velocity(0.0, 0.5, -9.0)
    head.command_velocity(0.5, np.nan, 0.0)
    head.command_velocity(1.0, 0.0, 0.0)
    assert np.subtract(head.angles(1.0), head.angles(0.9)) == pytest.approx((0.05, -0.2))
    assert head.angles(5.0) == pytest.approx((0.5, -2.0))


@pytest.mark.parametrize(("pan", "tilt"), [(0.5, -0.3), (np.pi, 0.9)])
def test_the_view_shows_the_panorama_in_the_head_s_direction(pan, tilt):
    photo = np.zeros((512, 1024, 3), np.uint8)
    row, column = round(255.5 + tilt * 512 / np.pi), round(511.5 - pan * 512 / np.pi)
    photo[row - 3 : row + 4, np.arange(column - 3, column + 4)] = 255
    rows, columns = np.nonzero(Panorama(photo, CAMERA).view(head_rotation(pan, tilt - 0.2))[..., 0] > 127)
    assert (columns.mean(), rows.mean()) == pytest.approx((80, 60 + CAMERA.fy * np.tan(0.2)), abs=1)


def test_a_card_is_drawn_where_its_box_says():
    scene, ahead = Panorama(np.zeros((30, 40), np.uint8), CAMERA), head_rotation(0, 0)
    card = Card(np.full((20, 20, 3), 255, np.uint8), pan=0.2, tilt=0.0, width=0.15)
    covered = scene.view(ahead, [card])[60, :, 0] / 255
    x, _, width, _ = scene.box(ahead, card)
    assert (x, x + width) == pytest.approx(80.5 - CAMERA.fx * np.tan([0.275, 0.125]))
    assert covered.sum() == pytest.approx(width, abs=0.3)
    assert covered @ np.arange(0.5, 161) / covered.sum() == pytest.approx(x + width / 2, abs=0.1)
    assert not scene.view(head_rotation(3, 0), [card]).any()
