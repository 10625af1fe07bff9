"""Units and signs of each preset, against what its driver does with the message."""

import math
from types import SimpleNamespace

import numpy as np
import pytest
from commander_bench import Bench
from head_presets import PRESETS, ROOT, preset_head
from hypothesis import given, settings
from hypothesis import strategies as st

from pursuit_nodes.control.commander import STEP_PERIOD_S, Commander, HeadCommand
from pursuit_nodes.control.drivers import RightOfWay
from pursuit_nodes.control.gimbal import other_owner, reported_angles
from pursuit_nodes.errors import InputError
from pursuit_nodes.geometry.frame_info import Header

LEFT, UP = 0.5, 0.25  # rad/s
START = (0.1, 0.3)
NOW = 1_700_000_000_000_000_005


def turning(pan, tilt=0.0):
    return HeadCommand((0.0, 0.0), (pan, tilt))


def sent(name, **changes):
    """The message after 0.4 s of a gaze that turns left and up."""
    head = preset_head(name, **changes)
    commander = Commander(head.joints)
    commands = []
    for now in np.arange(20) * STEP_PERIOD_S:
        if not head.joints.starts_at_home:
            commander.observe_head(now, *START)
        commander.observe_rate(now, LEFT, -UP)
        commands.append(commander.step(now))
    return head.fields([command for command in commands if command][-1], NOW)


def assert_moved_left_and_up(pan, tilt):
    """For joints that count as REP 103 does."""
    assert (pan - START[0], START[1] - tilt) == pytest.approx((0.4 * LEFT, 0.4 * UP), rel=0.1)


def axis_speed(value):
    """What axis_camera asks of the camera for a float32 rate: scaled to ±100, then truncated."""
    return int((float(np.float32(value)) + 2.61) / (2 * 2.61) * 200 - 100)


def test_forward_controllers_get_pan_then_tilt():
    assert_moved_left_and_up(*sent("forward_position")["data"])
    assert sent("forward_velocity") == {"data": [LEFT, -UP]}


def test_a_trajectory_has_no_stamp_and_no_end_velocity():
    fields = sent("joint_trajectory", pan_joint="neck")
    assert set(fields) == {"joint_names", "points"}
    assert fields["joint_names"] == ["neck", "tilt"]
    (point,) = fields["points"]
    assert set(point) == {"positions", "time_from_start"}
    assert point["time_from_start"]["nanosec"] > STEP_PERIOD_S * 1e9
    assert_moved_left_and_up(*point["positions"])


def test_a_joint_state_holds_only_what_the_mode_names():
    by_position = sent("joint_state")
    assert_moved_left_and_up(*by_position.pop("position"))
    assert by_position == {"header": Header(NOW, ""), "name": ["pan", "tilt"]}
    assert sent("joint_state", mode="velocity") == {**by_position, "velocity": [LEFT, -UP]}


def test_twists_follow_rep_103():
    assert sent("twist") == {"angular": {"y": -UP, "z": LEFT}}
    assert sent("twist", driver="twist_stamped") == {"header": Header(NOW, "base_link"), "twist": sent("twist")}


def test_a_drone_is_told_only_to_yaw():
    assert sent("yaw_follow")["twist"] == {"angular": {"z": LEFT}}
    assert sent("tello") == {"angular": {"z": pytest.approx(LEFT / math.pi, rel=1e-3)}}


def test_interbotix_gets_the_turret_group():
    fields = sent("interbotix")
    assert fields["name"] == "turret"
    assert_moved_left_and_up(*fields["cmd"])


def test_axis_counts_right_and_up_and_leaves_the_zoom():
    fields = sent("axis")
    assert (axis_speed(fields["pan"]), axis_speed(fields["tilt"]), fields["zoom"]) == (-19, 10, 0)


@settings(derandomize=True, deadline=None)
@given(st.floats(0.01, 2.61), st.floats(-1, 1))
def test_axis_gets_the_nearest_whole_speed_within_the_limit(limit, share):
    value = preset_head("axis", max_speed=limit).fields(turning(share * limit), NOW)["pan"]
    assert abs(value) <= limit
    at_limit = abs(share * limit) > limit - 1.02 * 0.0261
    assert abs(axis_speed(value) - share * limit / 0.0261) <= (1.02 if at_limit else 0.501)


def test_axis_repeats_one_value_for_one_speed():
    head = preset_head("axis")
    values = {head.fields(turning(rate), NOW)["pan"] for rate in np.linspace(-1, 1, 2001)}
    assert sorted(map(axis_speed, values)) == list(range(-38, 39))


def test_gimbal_rates_are_right_and_up_with_the_attitude_unused():
    fields = sent("mavros_gimbal", mavlink_system=7, tilt_limits=(-1, 1))
    assert np.isnan(list(fields.pop("q").values())).all()
    assert fields == {
        "target_system": 7,
        "target_component": 1,
        "flags": 12,
        "angular_velocity_x": 0.0,
        "angular_velocity_y": UP,
        "angular_velocity_z": -LEFT,
    }


def test_gimbal_attitude_points_right_and_up_with_the_rates_unused():
    fields = preset_head("mavros_gimbal", mode="position").fields(HeadCommand((0.7, 0.2), (1.0, 1.0)), NOW)
    x, y, z, w = (fields["q"][name] for name in "xyzw")
    ahead, right, down = 1 - 2 * (y * y + z * z), 2 * (x * y + w * z), 2 * (x * z - w * y)
    assert (math.atan2(right, ahead), math.asin(-down), w * x + y * z) == pytest.approx((0.7, 0.2, 0))
    assert np.isnan([fields[f"angular_velocity_{axis}"] for axis in "xyz"]).all()


def gimbal_status(yaw, pitch, flags):
    (cy, cp), (sy, sp) = np.cos([yaw / 2, pitch / 2]), np.sin([yaw / 2, pitch / 2])
    return SimpleNamespace(flags=flags, q=SimpleNamespace(x=-sy * sp, y=cy * sp, z=sy * cp, w=cy * cp))


@pytest.mark.parametrize("angles", [(0.7, 0.2), (-2.5, -1.0), (1.0, -math.pi / 2), (1.0, -1.8)])
@pytest.mark.parametrize("flags", [0, 12, 12 + 16 + 32])
def test_gimbal_reports_are_read_even_straight_down(angles, flags):
    assert reported_angles(gimbal_status(*angles, flags)) == pytest.approx(angles)


@pytest.mark.parametrize(("yaw", "flags"), [(1.0, 16), (1.0, 64), (math.nan, 0)])
def test_a_yaw_from_north_or_unknown_is_not_taken_for_the_joint(yaw, flags):
    assert np.isnan(reported_angles(gimbal_status(yaw, 0.0, flags))).all()


def test_a_px4_servos_yaw_is_used_once_the_user_has_said_that_it_counts_from_the_nose():
    assert reported_angles(gimbal_status(0.7, 0.2, 2 + 4 + 8 + 16), from_nose=True) == pytest.approx((0.7, 0.2))


@pytest.mark.parametrize(("component", "words"), [(0, ""), (191, ""), (1, "the pilot"), (190, "component 255/190")])
def test_whoever_has_taken_the_gimbal_is_named(component, words):
    owner = other_owner(SimpleNamespace(sysid_primary=255, compid_primary=component), 191)
    assert words in owner
    assert bool(owner) == bool(words)


@pytest.mark.parametrize("name", PRESETS)
def test_every_preset_takes_a_lower_speed_limit_at_once(name):
    head = preset_head(name)
    bench = Bench(start=START, **vars(head.joints))
    assert max(map(abs, bench.run(0.4, (LEFT, 0))[-1].velocities)) == LEFT
    bench.commander.configure(preset_head(name, max_speed=0.1).joints)
    assert max(map(abs, bench.run(0.02, (LEFT, 0))[0].velocities)) == 0.1


def test_the_pilot_has_the_topic_without_a_target():
    way = RightOfWay()
    way.observe_state(0.0, "idle")
    assert not way.allows(0.0, turning(0.0))
    way.observe_state(1.0, "pursuing")
    assert way.allows(1.0, turning(0.0))
    assert way.allows(1.1, turning(0.3))
    way.observe_state(1.2, "lost")
    assert [way.allows(now, turning(0.0)) for now in (5.0, 5.1, 5.3)] == [True, True, False]


@pytest.mark.parametrize(
    ("name", "changes", "words"),
    [
        ("axis", {"mode": "position"}, "needs mode velocity"),
        ("yaw_follow", {"mode": "position"}, "needs mode velocity"),
        ("joint_trajectory", {"mode": "velocity"}, "needs mode position"),
        ("axis", {"full_speed": 0}, "needs full_speed"),
        ("tello", {"max_speed": 4}, "above the driver's full_speed"),
    ],
)
def test_settings_that_a_driver_would_misread_are_refused(name, changes, words):
    with pytest.raises(InputError, match=words):
        preset_head(name, **changes)


@pytest.mark.parametrize("name", PRESETS)
def test_the_manual_gives_each_preset_its_topic_and_type(name):
    head = preset_head(name)
    row = f"| `{name}` | `{head.link.command_topic}` | {head.driver.kind.replace('/msg/', '/')} |"
    assert row in (ROOT / "docs" / "heads.md").read_text(encoding="utf-8")
