import numpy as np
import pytest
from recorded import read_calibration

from pursuit_nodes import Camera, InputError
from pursuit_nodes.parameters import parse_value, read_parameter_file, values_for
from pursuit_nodes.recordings.calibration import write_calibration
from pursuit_nodes.recordings.pose_file import read_poses
from pursuit_nodes.recordings.pose_times import stated_seconds

POSES = "0.5 1.25 -2 3e-1 0 0 0.6 0.8\n1.5 4 5 6 0 0 0 1\n"
FIRST_POSE = np.array([[0.28, -0.96, 0, 1.25], [0.96, 0.28, 0, -2], [0, 0, 1, 0.3], [0, 0, 0, 1]])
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
    table = read_poses(saved(change(POSES)))
    assert table.keys.tolist() == [0.5, 1.5]
    assert table.poses[0] == pytest.approx(FIRST_POSE)


NAMED = {
    "reordered": "qw qx qy qz z y x t\n0.8 0 0 0.6 0.3 -2 1.25 0.5\n",
    "remarks": 'note,time,x,y,z,qx,qy,qz,qw,by\n"low, 3 m",0.5,1.25,-2,0.3,0,0,0.6,0.8,\n',
    "spreadsheet": "Flight 3;;\nTime (ms);X (mm);Y (mm);Z (mm);QX;QY;QZ;QW\n500;1250;-2000;300;0;0;0,6;0,8\n;;;;;;;\n",
    "units": "# t [s] tx [m] ty [m] tz [m] qw qx qy qz\n0.5 1.25 -2 0.3 0.8 0 0 0.6\n",
    "scalar first": "t x y z q0 q1 q2 q3\n0.5 1.25 -2 0.3 0.8 0 0 0.6\n",
    "axis first": "t,x_pos,y_pos,z_pos,w_quat,x_quat,y_quat,z_quat\n0.5,1.25,-2,0.3,0.8,0,0,0.6\n",
    "prefixed": "t,pose.x,pose.y,pose.z,cam_qw,cam_qx,cam_qy,cam_qz\n0.5,1.25,-2,0.3,0.8,0,0,0.6\n",
    "in a sentence": "# the format is: t [s] x y z qw qx qy qz\n0.5 1.25 -2 0.3 0.8 0 0 0.6\n",
    "units in words": "t (milliseconds),x (centimeters),y [cm],z_cm,qx,qy,qz,qw\n500,125,-200,30,0,0,0.6,0.8\n",
    "other names in TUM's order": "Zeit Ost Nord Oben q1 q2 q3 q4\n0.5 1.25 -2 0.3 0 0 0.6 0.8\n",
    "two fields": "sec,nsec,x,y,z,qx,qy,qz,qw\n0,500000000,1.25,-2,0.3,0,0,0.6,0.8\n",
    "EuRoC": "#timestamp [ns], p_RS_R_x [m], p_RS_R_y [m], p_RS_R_z [m], q_RS_w [], q_RS_x [], q_RS_y [], q_RS_z [], "
    "v_RS_R_x [m s^-1]\n500000000,1.25,-2,0.3,0.8,0,0,0.6,7\n",
    "rostopic": "%time,field.header.stamp,field.header.frame_id,"
    + ",".join([f"field.pose.position.{a}" for a in "xyz"] + [f"field.pose.orientation.{a}" for a in "xyzw"])
    + ",field.twist.linear.x\n9.1,0.5,map,1.25,-2,0.3,0,0,0.6,0.8,7\n",
    "matrix after a time": "0.5 0.28 -0.96 0 1.25 0.96 0.28 0 -2 0 0 1 0.3\n",
    "4x4 after a time": "0.5 0.28 -0.96 0 1.25 0.96 0.28 0 -2 0 0 1 0.3 0 0 0 1\n",
    "EuRoC without a heading": "0.5,1.25,-2,0.3,0.8,0,0,0.6" + ",0" * 9,
}


@pytest.mark.parametrize("text", NAMED.values(), ids=NAMED)
@pytest.mark.parametrize("change", ["plain", "CRLF", "BOM"])
def test_poses_in_other_columns(saved, text, change):
    table = read_poses(saved(SAVED_AS[change](text)))
    assert stated_seconds(table) == pytest.approx([0.5])
    assert table.poses[0] == pytest.approx(FIRST_POSE)


def test_poses_after_their_pictures_names(saved):
    table = read_poses(saved("filename,x,y,z,qw,qx,qy,qz\na.png,1.25,-2,0.3,0.8,0,0,0.6\n"))
    assert (table.keys, table.poses[0]) == (None, pytest.approx(FIRST_POSE))


@pytest.mark.parametrize(
    "content", [b"ULog\x01\x125\x01\x00\xff", b"\xa3\x95\x80\x80", b"1 SIMPLE 64 48 70.5", b"{a: [", b""]
)
def test_any_other_file_is_told_the_formats(tmp_path, content):
    (tmp_path / "file").write_bytes(content)
    for read, formats in ((read_poses, "TUM.*EuRoC.*KITTI.*DJI"), (read_calibration, "Kalibr.*EuRoC.*OpenCV")):
        with pytest.raises(InputError, match=formats) as error:
            read(tmp_path / "file")
        assert "UTF-8" not in str(error.value)
        assert "\n" not in str(error.value)


def test_a_comment_in_another_encoding_does_no_harm(tmp_path):
    (tmp_path / "file").write_bytes(f"# Küche\n{POSES}".encode("latin-1"))
    assert read_poses(tmp_path / "file").poses[0] == pytest.approx(FIRST_POSE)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (POSES + "2 1 1 1 0 0 1\n", "line 3: expected the 8"),
        ("0 1 1 1 0 0 0 5\n", "line 1: .*length 1"),
        ("# t ax ay az bw bx by bz\n" + POSES, "line 1: the columns must be in the order"),
        ("t,x,y,z,qx,qy,qz,qw\n0,5,1,2,3,0,0,0,1\n", "line 2: expected numbers under"),
        ("t lat lon alt qx qy qz qw\n" + POSES, "a column lat.*TUM"),
        ("t x y z roll pitch yaw speed\n" + POSES, "a column roll.*TUM"),
        ("t north east down qw qx qy qz\n" + POSES, "a column qw.*TUM"),
        ("t,position[0],position[1],position[2],q[0],q[1],q[2],q[3]\n" + POSES, "a column q0.*TUM"),
        ("t,x,y,z,tx,qx,qy,qz,qw\n0,5,1,2,3,0,0,0,1\n", "several columns could be x"),
        ("0,5,1,25,2,3,0,0,0,1\n", "10 columns"),
        ("#VALUE!,1,2,3,0,0,0,1\n" + POSES, "line 1: expected the 8"),
        ("# IMAGE_ID, QW, QX, QY, QZ, TX, TY, TZ, CAMERA_ID, NAME\n1 1 0 0 0 1 2 3 1 a.jpg\n", "not in metres"),
        pytest.param("t,x,y,z,qx,qy,qz,qw,note\n0,1,2,3,0,0,0,1," + "a" * 200_000, "no table", id="long"),
        ("nothing here\n", "holds no poses"),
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
        ("image_height", "depth", "no 'image_height'"),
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
