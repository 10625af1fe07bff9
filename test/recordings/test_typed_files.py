import numpy as np
import pytest

from pursuit_nodes import Camera, InputError
from pursuit_nodes.parameters import parse_value, read_parameter_file, values_for
from pursuit_nodes.recordings.calibration import read_calibration, write_calibration
from pursuit_nodes.recordings.pose_file import read_poses

POSES = "0.5 1.25 -2 3e-1 0 0 0.6 0.8\n1.5 4 5 6 0 0 0 1\n"
CALIBRATION = """image_width: 640
image_height: 480
camera_name: front
camera_matrix:
  rows: 3
  cols: 3
  data: [500, 0, 320.5, 0, 510.0, 240, 0, 0, 1]
distortion_model: plumb_bob
distortion_coefficients:
  rows: 1
  cols: 5
  data: [-0.2, 0.1, 1e-3, 0, 0]
projection_matrix:
  rows: 3
  cols: 4
  data: [450, 0, 321, 0, 0, 460, 241, 0, 0, 0, 1, 0]
"""
SAVED_AS = {
    "plain": lambda text: text,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "BOM": lambda text: "\ufeff" + text,
    "blank rows": lambda text: "\n" + text.replace("\n", "\n\n"),
    "comment": lambda text: "# flight 3, 2026\n" + text,
    "no last newline": str.rstrip,
}
TYPED_AS = {
    **{
        name: lambda text, mark=mark: text.replace(" ", mark) for name, mark in enumerate([",", ", ", ";", "\t", "   "])
    },
    "decimal commas": lambda text: text.replace(" ", ";").replace(".", ","),
    "header": lambda text: "Flight 3\ntimestamp,tx,ty,tz,qx,qy,qz,qw\n" + text,
    "empty cells": lambda text: text.replace(" ", ",").replace("\n", ",,\n,,,,,,,\n"),
    "quoted": lambda text: "".join('"' + line.replace(" ", '","') + '"\n' for line in text.splitlines()),
    "newest first": lambda text: "\n".join(text.splitlines()[::-1]),
}


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "file").write_bytes(text.encode())
        return tmp_path / "file"

    return save


@pytest.mark.parametrize("change", [*SAVED_AS.values(), *TYPED_AS.values()])
def test_poses_however_typed(saved, change):
    stamps, poses = read_poses(saved(change(POSES)))
    assert stamps.tolist() == [0.5, 1.5]
    expected = [[0.28, -0.96, 0, 1.25], [0.96, 0.28, 0, -2], [0, 0, 1, 0.3], [0, 0, 0, 1]]
    assert poses[0] == pytest.approx(np.array(expected))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (POSES + "2 1 1 1 0 0 1\n", "line 3: expected the 8"),
        ("0 1 1 1 0 0 0 5\n", "line 1: .*length 1"),
        ("# t x y z qw qx qy qz\n" + POSES, "line 1: the columns must be in the order"),
        ("0,5,1,25,2,3,0,0,0,1\n", "line 1"),
        ("#VALUE!,1,2,3,0,0,0,1\n" + POSES, "line 1: expected the 8"),
        ("nothing here\n", "holds no lines"),
    ],
)
def test_doubtful_poses_are_refused(saved, text, cause):
    with pytest.raises(InputError, match=cause):
        read_poses(saved(text))


@pytest.mark.parametrize("change", SAVED_AS.values())
def test_calibration_however_saved(saved, change):
    path = saved(change(CALIBRATION))
    assert read_calibration(path) == Camera(640, 480, 500, 510, 320.5, 240, (-0.2, 0.1, 0.001, 0, 0))
    assert read_calibration(path, rectified=True) == Camera(640, 480, 450, 460, 321, 241)


@pytest.mark.parametrize("lens", [((-0.2, 0.1, 1e-5, 0, 0), "plumb_bob"), ((0.1, 0, 0, 0), "equidistant")])
def test_a_written_calibration_reads_back(tmp_path, lens):
    camera = Camera(640, 480, np.float64(500.25), 510, 320.5, 240, *lens)
    write_calibration(tmp_path / "camera.yaml", camera)
    assert read_calibration(tmp_path / "camera.yaml") == camera


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("320.5", "320,5", "camera_matrix must hold 9"),
        ("image_height", "height", "no 'image_height'"),
        ("plumb_bob", "omni", "'omni' is not one of"),
        ("[500,", "[0,", "uncalibrated"),
        ("  rows: 3", "\trows: 3", "not valid YAML"),
    ],
)
def test_bad_calibrations_name_the_cause(saved, old, new, cause):
    with pytest.raises(InputError, match=cause):
        read_calibration(saved(CALIBRATION.replace(old, new)))


@pytest.mark.parametrize("change", SAVED_AS.values())
def test_parameters_however_saved(saved, change):
    text = (
        "/**:\n  ros__parameters:\n    speed: 30\n    mount_position: [0, 1e-1, 2]\n"
        "front:\n  motion_energy:\n    ros__parameters:\n      speed: 2\n"
        "usb_cam:\n  ros__parameters:\n    framerate: 30\n"
    )
    sections = read_parameter_file(saved(change(text)))
    assert values_for("motion_energy", sections) == {"speed": 2, "mount_position": [0, 0.1, 2]}
    assert values_for("depth_dbn", sections)["speed"] == 30


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("max_sped: 1", "no setting 'max_sped'; the nearest is 'max_speed'"),
        ("depth_dbn:\n  ros__parameters:\n    max_speed: 1", "no setting 'max_speed'"),
        ("/**:\n  ros_parameters:\n    speed: 1", "two underscores"),
        ("/**:\n  ros__parameters:\n  speed: 1", "indented"),
        ("gaze_generater:\n  ros__parameters:\n    preset: paper", "nearest is 'gaze_generator'"),
        ("speed: 1,5", "speed must be a finite number, not '1,5'"),
        ("speed: -1", "between 0 and"),
        ("speed: 1\nspeed: 2", "speed.* twice"),
    ],
)
def test_bad_parameters_name_the_cause(saved, text, cause):
    with pytest.raises(InputError, match=cause):
        read_parameter_file(saved(text))


def test_a_file_that_is_shared_with_other_packages_is_read(saved, caplog):
    text = (
        "/**:\n  ros__parameters:\n    robot_name: rover\n    model: x500\n    max_speed: 0.5\n"
        "simulator:\n  ros__parameters:\n    world: forest\n"
        "pan_tilt_commander_2:\n  ros__parameters:\n    max_speed: fast\n"
        "manager:\n  ros__parameters:\n    rate: 10\n  plugin:\n    ros__parameters:\n      gain: 2\n"
        "depth_dbn:\n  ros__parameters:\n    no_such_thing: 1\n"
    )
    sections = read_parameter_file(saved(text), ["pan_tilt_commander"])
    assert values_for("pan_tilt_commander", sections)["max_speed"] == 0.5
    assert values_for("plugin", sections)["gain"] == 2
    assert "robot_name" in caplog.text


def test_a_file_that_gives_a_stage_its_neighbours_parameters_still_opens(saved, caplog):
    text = "gaze_generator:\n  ros__parameters:\n    max_speed: 0.5\n    delay: 0.2\n"
    assert values_for("gaze_generator", read_parameter_file(saved(text)))["delay"] == 0.2
    assert "gaze_generator does not use max_speed" in caplog.text


def test_typed_values():
    assert parse_value("mount_position", "0,1.5,2") == parse_value("mount_position", "[0, 1.5, 2]") == [0, 1.5, 2]
    assert parse_value("weights", "2027") == "2027"
