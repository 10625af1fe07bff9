import math
from itertools import count
from types import SimpleNamespace

import numpy as np
import pytest
from scenes import info_message, odometry_message, tf_message
from scipy.spatial.transform import Rotation

from pursuit_nodes import Camera, InputError
from pursuit_nodes.geometry.frame_info import Header
from pursuit_nodes.geometry.joints import JointSettings
from pursuit_nodes.geometry.navigation import MountSettings
from pursuit_nodes.geometry.poses import OPTICAL_TO_BODY, from_angles, rigid, turned
from pursuit_nodes.interfaces import JOINT_STATE, MOTION_TOPICS, xyz
from pursuit_nodes.messages.camera_feed import CameraFeed
from pursuit_nodes.messages.lens import CameraSettings
from pursuit_nodes.messages.motion_feed import MotionFeed
from pursuit_nodes.messages.pairing import Pairing, PairingSettings
from pursuit_nodes.recordings.calibration import camera_from_info
from pursuit_nodes.recordings.recording import Event
from pursuit_nodes.recordings.typestore import build, image_message

CAMERA = Camera(640, 480, 500, 510, 330, 250, (-0.2, 0.05, 0, 0, 0))
GREYS = count()
NORTH = rigid(turned((0, 0, math.pi / 2)), (1, 2, 3))


def header(seconds, frame=""):
    return Header(round(seconds * 1e9), frame)


def image(seconds, size=(480, 640)):
    return image_message(header(seconds, "eye"), np.full(size, next(GREYS) % 256, np.uint8))


def feed(**settings):
    joints = {name: settings.pop(name) for name in ("invert_tilt",) if name in settings}
    return MotionFeed(MountSettings(**settings), JointSettings(**joints))


def view(motion, seconds=10, frame="eye"):
    """The camera's position, and the direction in which it looks."""
    pose = motion.navigation.state(seconds, frame).pose
    return None if pose is None else [*pose[:3, 3].round(6), *pose[:3, 2].round(6)]


def test_roi_and_binning_keep_each_ray_on_its_pixel():
    info = info_message(header(0), CAMERA)
    info.binning_x, info.binning_y = 2, 4
    info.roi.x_offset, info.roi.y_offset, info.roi.width, info.roi.height = 100, 40, 400, 320
    camera = camera_from_info(info, rectified=False)
    assert (camera.width, camera.height) == (200, 80)
    # The binned pixel (10, 5) covers the sensor's columns 120-121 and rows 60-63.
    assert camera.project(CAMERA.rays(np.array([[120.5, 61.5]])))[0] == pytest.approx((10, 5), abs=0.02)


@pytest.mark.parametrize(
    ("model", "distortion"),
    [
        ("plumb_bob", (-0.2, 0.05, 0.001, 0, 0)),
        ("rational_polynomial", (0.3, 0.1, 0, 0, 0, 0.5, 0.1, 0)),
        ("equidistant", (0, 0, 0, 0)),
    ],
)
def test_lens_models(model, distortion):
    camera = camera_from_info(info_message(header(0), Camera(640, 480, 400, 400, 320, 240, distortion, model)), False)
    radius = {"plumb_bob": 0.5 * (1 - 0.2 / 4 + 0.05 / 16), "equidistant": math.atan(0.5)}.get(
        model, 0.5 * 1.08125 / 1.13125
    )
    pixel = camera.project(np.array([[1.0, 0, 2]]))
    assert pixel[0, 0] == pytest.approx(320 + 400 * radius)
    assert camera.rays(pixel)[0] == pytest.approx((0.5, 0, 1), abs=1e-3)
    assert camera.undistortion_maps()[0][240, 520] == pytest.approx(pixel[0, 0], abs=0.01)


def test_the_latest_info_serves_images_of_any_stamp_and_size():
    camera = CameraFeed(CameraSettings(field_of_view=90), "image")
    assert camera.read(image(1), 1)[1].camera.fx == pytest.approx(320)
    assert "field_of_view = 90" in camera.remarks[0]
    camera.lens.observe_info(info_message(header(99), CAMERA))
    small = camera.read(image(2, (240, 320)), 2)[1].camera
    assert (small.fx, small.fy, small.cx) == (250, 255, 164.75)
    assert "field_of_view" not in str(camera.remarks)


def test_rectified_images_are_not_undistorted_twice():
    camera = CameraFeed(CameraSettings(), "/cam/image_rect_color")
    camera.lens.observe_info(info_message(header(0), CAMERA))
    assert not camera.read(image(1), 1)[1].camera.distorted


@pytest.mark.parametrize(
    ("stamps", "times"),
    [
        ([0, 0, 0], [0, 0.1, 0.2]),
        ([0, 0.05, 0.1], [0, 0.05, 0.1]),
        ([5, 5, 5.05], [5, 5.1, 5.101]),
        ([5, 6, 2], [5, 6, 2]),
        ([5, 0, 0.05, 0.1], [5, 5.1, 0.05, 0.1]),
    ],
)
def test_time_moves_on_when_stamps_stand_still(stamps, times):
    camera = CameraFeed(CameraSettings(), "image")
    shots = [camera.read(image(stamp), 100 + index / 10)[1] for index, stamp in enumerate(stamps)]
    assert [info.stamp for info in shots] == pytest.approx(times)
    assert [info.header.seconds for info in shots] == stamps


def test_odometry_is_interpolated_and_mounted_by_parameters():
    motion = feed(mount_position=(0.5, 0, 0), mount_angles=(0, math.pi / 2, 0))
    for seconds, height in ((9, 0), (13, 4)):
        motion.observe(
            "odom", odometry_message(header(seconds / 2 + 5), "base", NORTH @ rigid(np.eye(3), (0, 0, height))), 0
        )
    assert view(motion) == [1, 2.5, 4, 0, 0, -1]


def test_joint_states_turn_the_mount_and_silent_ones_leave_only_a_speed():
    motion = feed(invert_tilt=True)
    state = build(JOINT_STATE, header=header(10), name=["wheel", "tilt", "pan"], position=(9, math.pi / 6, math.pi / 2))
    motion.observe("joint_states", state, 0)
    for seconds in (10, 20):
        motion.observe("odom", odometry_message(header(seconds), "base", NORTH), 0)
        assert view(motion, seconds) == ([1, 2, 3, -0.866025, 0, 0.5] if seconds == 10 else None)
    motion.observe("odom", odometry_message(header(20.5), "base", NORTH @ rigid(np.eye(3), (1, 0, 0))), 0)
    assert motion.navigation.state(20.5, "eye").speed == pytest.approx(2)


@pytest.mark.parametrize(("frame", "axes"), [("eye", OPTICAL_TO_BODY), ("camera_link", np.eye(4))])
@pytest.mark.parametrize("source", ["odom", "pose", "/tf"])
def test_tf_gives_the_mount_and_the_pose(frame, axes, source):
    motion = feed(mount_position=(9, 9, 9))
    left = rigid(turned((0, 0, math.pi / 2)), (1, 0, 0))
    motion.observe("/tf_static", tf_message(0, [("base_link", "arm", left), ("/arm", frame, axes)]), 0)
    odometry = odometry_message(header(10, "odom"), "base_link", NORTH)
    stamped = build(MOTION_TOPICS["pose"], header=header(10), pose=odometry.pose.pose)
    messages = {"odom": odometry, "pose": stamped, "/tf": tf_message(10**10, [("odom", "base_link", NORTH)])}
    motion.observe(source, messages[source], 0)
    assert view(motion, frame=frame) == [1, 3, 3, -1, 0, 0]


def test_a_wrongly_framed_twist_does_no_harm():
    motion = feed()
    odometry = odometry_message(header(10), "base_link", NORTH)
    odometry.twist.twist.linear.y = 7.0  # in the world's frame, though labelled base_link
    motion.observe("odom", odometry, 0)
    assert view(motion) == [1, 2, 3, 0, 1, 0]


def test_speed_from_a_twist_from_poseless_odometry_or_stated():
    twist = {"linear": xyz((3, 0, -4))}
    messages = {"velocity": {"twist": twist}, "odom": {"twist": {"twist": twist}}}
    for topic, fields in messages.items():
        motion = feed(speed=2)
        assert motion.navigation.state(10, "eye").speed == 2
        motion.observe(topic, build(MOTION_TOPICS[topic], header=header(10), **fields), 0)
        nav = motion.navigation.state(10, "eye")
        assert (nav.pose, nav.speed) == (None, 5)


def test_a_tellos_speed_is_in_decimetres_a_second():
    motion = feed()
    stamped = build(MOTION_TOPICS["velocity"], header=header(10))
    motion.observe("flight_data", SimpleNamespace(header=stamped.header, vgx=3, vgy=0, vgz=-4), 0)
    assert motion.navigation.state(10, "eye").speed == pytest.approx(0.5)


@pytest.mark.parametrize("oriented", [True, False])
def test_imu_attitude_from_its_orientation_or_its_gyro(oriented):
    motion = feed()
    for seconds in np.linspace(10, 11, 51):
        quaternion = Rotation.from_euler("z", 1 + 0.5 * (seconds - 10)).as_quat() if oriented else (0, 0, 0, 0)
        fields = {"orientation": xyz(quaternion), "angular_velocity": xyz((0, 0, 0.5 * (not oriented)))}
        motion.observe("imu", build(MOTION_TOPICS["imu"], header=header(seconds, "imu"), **fields), 0)
    first, last = (motion.navigation.state(seconds, "eye").attitude for seconds in (10, 11))
    assert Rotation.from_matrix(first.T @ last).as_rotvec() == pytest.approx((0, -0.5, 0))  # left is -y to a camera


def px4(seconds, north, resets=0, east=0):
    facing_east = [math.sqrt(0.5), 0, 0, math.sqrt(0.5)]
    fields = {"position": [north, east, -5], "q": facing_east, "velocity": [1, 0, 0], "reset_counter": resets}
    return SimpleNamespace(timestamp=0, timestamp_sample=round(seconds * 1e6), **fields)


def test_px4_is_turned_from_ned_and_its_resets_are_bridged():
    motion = feed()
    for message in (px4(9.8, 1), px4(9.9, 2), px4(10, 50, resets=1, east=9), px4(10.1, 51, resets=1, east=9)):
        motion.observe("vehicle_odometry", message, 0)
    assert view(motion, 9.9) == [0, 2, 5, 1, 0, 0]
    assert view(motion, 10.1) == [0, 4, 5, 1, 0, 0]


def test_px4_boot_time_and_unknown_position():
    motion = feed()
    motion.observe("vehicle_odometry", px4(12, math.nan), 1.7e9)
    nav = motion.navigation.state(1.7e9, "eye")
    assert (nav.pose, nav.speed) == (None, 1)


def test_the_stated_speed_stands_in_for_a_px4_without_an_estimate():
    motion, message = feed(speed=2), px4(10, math.nan)
    message.velocity = [math.nan] * 3
    motion.observe("vehicle_odometry", message, 0)
    assert motion.navigation.state(10, "eye").speed == 2


def test_two_pose_topics_are_not_mixed():
    motion = feed()
    motion.observe("odom", odometry_message(header(10), "base_link", NORTH), 0)
    motion.observe("pose", build(MOTION_TOPICS["pose"], header=header(10), pose={"orientation": {"w": 1.0}}), 0)
    assert view(motion) == [1, 2, 3, 0, 1, 0]


def test_a_picture_waits_for_the_pose_after_it_but_not_for_ever():
    pairing = Pairing(PairingSettings(pose_timeout=0.5), "image")
    pairing.expect(["odom"])

    def due(topic, seconds):
        message = image(seconds) if topic == "image" else odometry_message(header(seconds), "base", NORTH)
        pairing.observe(Event(topic, round(seconds * 1e9), message))
        return [event.seconds for event in pairing.due(seconds)]

    assert [due("image", 10), due("odom", 9.99), due("image", 10.1), due("odom", 10.05)] == [[], [], [], [10]]
    assert due("image", 10.7) == [10.1]
    assert due("image", 20) == [10.7, 20]


def test_a_frozen_camera_gives_no_pictures():
    camera, frozen = CameraFeed(CameraSettings(), "image"), image(5)
    camera.read(frozen, 1)
    with pytest.raises(InputError, match="frozen"):
        camera.read(frozen, 2)


def test_another_shape_and_another_clock_are_remarked_on():
    pairing = Pairing(PairingSettings(pose_timeout=0.5), "image")
    pairing.observe(Event("camera_info", 0, info_message(header(0), CAMERA)))
    pairing.observe(Event("odom", 0, odometry_message(header(500), "base", NORTH)))
    pairing.read(Event("image", 0, image(10, (360, 640))))
    shape, clock = pairing.remarks
    assert "another shape" in shape
    assert "much later than the images" in clock


def test_tf_of_a_looping_bag_starts_afresh():
    motion = feed()
    for seconds, pose in ((30, np.eye(4)), (10, NORTH @ OPTICAL_TO_BODY)):
        motion.observe("/tf", tf_message(seconds * 10**9, [("odom", "eye", pose)]), 0)
    assert (view(motion, 10), view(motion, 30)) == ([1, 2, 3, 0, 1, 0], None)


def paired(*events, frame="eye", **settings):
    """The info, the motion and the remarks for a picture at 10 s."""
    pairing = Pairing(PairingSettings(**settings), "image")
    for topic, message in [("camera_info", info_message(header(0), CAMERA)), *events]:
        pairing.observe(Event(topic, 10**10, message))
    _, info, nav = pairing.read(Event("image", 10**10, image_message(header(10, frame), np.zeros((480, 640), "u1"))))
    return info, nav, pairing.remarks


@pytest.mark.parametrize("frame", ["camera_link", "camera_frame", "camera_optical_frame"])
@pytest.mark.parametrize("optical", [True, False])
@pytest.mark.parametrize("angles", [(0, 0, 0), (0.05, 0.4, 0), (0, -0.3, 1.57), (0, 0.2, 3.14)])
def test_tf_shows_a_frames_axes_whatever_its_name(frame, optical, angles):
    mount, axes = from_angles(*angles, (1, 0, 0)) @ OPTICAL_TO_BODY, np.eye(4) if optical else OPTICAL_TO_BODY
    static = "/tf_static", tf_message(0, [("base_link", frame, mount @ axes.T)])
    info, nav, remarks = paired(static, ("odom", odometry_message(header(10), "base_link", NORTH)), frame=frame)
    assert (info.axes, nav.mount, nav.pose) == tuple(map(pytest.approx, (axes, mount, NORTH @ mount)))
    assert remarks == []


@pytest.mark.parametrize(
    ("frame", "optical", "angles"),
    [
        ("camera_link", True, (0, math.pi / 2, 0)),
        ("camera_frame", False, (0, math.pi / 2, 0)),
        ("camera_optical", True, (0, math.pi / 2, 0)),
        ("camera_optical", True, (0, -math.pi / 2, 0)),
        ("camera_optical", True, (math.pi / 2, 0, 0)),
        ("camera_optical", True, (-math.pi / 2, 0, 0)),
        ("camera", True, (math.pi, 0, 0)),
        ("camera_link", False, (math.pi, 0, 0)),
    ],
)
def test_cameras_that_look_down_or_up_or_are_rolled(frame, optical, angles):
    mount, axes = from_angles(*angles, (0, 0, 0)) @ OPTICAL_TO_BODY, np.eye(4) if optical else OPTICAL_TO_BODY
    info, *_ = paired(("/tf_static", tf_message(0, [("base_link", frame, mount @ axes.T)])), frame=frame)
    assert info.axes == pytest.approx(axes)


@pytest.mark.parametrize("frame", ["camera_link", "camera_frame"])
@pytest.mark.parametrize("optical", [True, False])
@pytest.mark.parametrize("given", ["a vehicle of another name", "the camera in TF", "the camera's odometry"])
def test_the_axes_without_a_base_link(frame, optical, given):
    mount, axes = from_angles(0, 0.2, 0, (1, 0, 0)) @ OPTICAL_TO_BODY, np.eye(4) if optical else OPTICAL_TO_BODY
    link, at = mount @ axes.T, header(10)
    event = {
        "a vehicle of another name": ("/tf", tf_message(10**10, [("odom", "uav1", NORTH), ("uav1", frame, link)])),
        "the camera in TF": ("/tf", tf_message(10**10, [("odom", frame, NORTH @ link)])),
        "the camera's odometry": ("odom", odometry_message(at, frame, NORTH @ link)),
    }[given]
    info, nav, remarks = paired(event, frame=frame)
    assert (info.axes, nav.pose) == (pytest.approx(axes), pytest.approx(NORTH @ mount))
    assert nav.direct == ("camera" in given)
    if not nav.direct:
        assert (nav.level_frame, nav.mount, remarks) == ("uav1", pytest.approx(mount), [])


def test_an_imus_frame_is_not_taken_for_an_upright_one():
    static = "/tf_static", tf_message(0, [("imu", "cam0", np.eye(4))])
    _, nav, _ = paired(static, ("odom", odometry_message(header(10), "imu", NORTH)), frame="cam0")
    assert nav.pose == pytest.approx(NORTH)


def test_a_mount_that_is_only_assumed_is_said_to_be():
    odometry = "odom", odometry_message(header(10), "base_link", NORTH)
    assert "mount on base_link is assumed" in paired(odometry)[2][0]
    assert paired(odometry, mount_position=(0.1, 0, 0))[2] == paired()[2] == []


@pytest.mark.parametrize("offset", [-10_000, -1, 10_000])
@pytest.mark.parametrize(
    ("topic", "name", "message"),
    [
        ("odom", "poses", lambda at: odometry_message(at, "base_link", NORTH)),
        ("/tf", "TF", lambda at: tf_message(at.nanoseconds, [("odom", "eye", NORTH)])),
        ("/tf", "TF", lambda at: tf_message(at.nanoseconds, [("base_link", "eye", NORTH)])),
        ("velocity", "speeds", lambda at: build(MOTION_TOPICS["velocity"], header=at)),
        ("imu", "IMU", lambda at: build(MOTION_TOPICS["imu"], header=at)),
        ("joint_states", "joint", lambda at: build(JOINT_STATE, header=at, name=["pan", "tilt"], position=(0, 0))),
    ],
)
def test_any_source_on_another_clock_is_named(topic, name, message, offset):
    (remark,) = paired(*((topic, message(header(10 + offset - early))) for early in (0.05, 0)))[2]
    assert remark.startswith(f"the {name}")
    assert ("later" if offset > 0 else "earlier") in remark
    assert "clock" not in str(paired(*((topic, message(header(10 - early))) for early in (0.05, 0)))[2])
