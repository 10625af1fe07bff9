import json

import cv2
import numpy as np
import pytest
import yaml
from recorded import WALL, posed_frames, read_calibration, write_video

from pursuit_nodes import Camera, InputError
from pursuit_nodes.geometry.poses import inverse, rigid, turned
from pursuit_nodes.messages.lens import CameraSettings, Lens

CAMERA = Camera(640, 480, 500, 510, 322.5, 236, (-0.2, 0.1, 0.001, 0.002))
MOUNT = rigid(turned((0, 0, np.pi / 2)), (0.1, 0.2, 0.3))
COMMON = {"camera_model": "pinhole", "intrinsics": [500, 510, 322.5, 236], "resolution": [640, 480]}
KALIBR = {**COMMON, "distortion_model": "radtan", "distortion_coeffs": list(CAMERA.distortion)}
EUROC = {**COMMON, "distortion_model": "radial-tangential", "distortion_coefficients": list(CAMERA.distortion)}


def saved(folder, content):
    (folder / "camera.yaml").write_text(content if isinstance(content, str) else yaml.safe_dump(content))
    return folder / "camera.yaml"


def camera_for(path, topic="", size=(480, 640)):
    lens = Lens(CameraSettings(calibration=str(path)), topic)
    return lens.camera(np.empty(size)), lens.remarks


@pytest.mark.parametrize(
    "content", [{"cam0": KALIBR}, KALIBR, EUROC, "%YAML:1.0\n" + yaml.safe_dump(EUROC, default_flow_style=None)]
)
def test_kalibr_and_euroc(tmp_path, content):
    assert camera_for(saved(tmp_path, content)) == (CAMERA, [])


def test_a_chains_camera_is_chosen_by_topic_then_by_size(tmp_path):
    omni = {**KALIBR, "camera_model": "omni", "rostopic": "/wide"}
    small = {**KALIBR, "intrinsics": [90, 90, 80, 60], "resolution": [160, 120], "distortion_model": "equidistant"}
    path = saved(tmp_path, {"cam0": small, "cam1": {**KALIBR, "rostopic": "/right/image"}, "cam2": omni})
    assert camera_for(path, "/right/image/compressed") == (CAMERA, [])
    camera, remarks = camera_for(path)
    assert camera == CAMERA
    assert "cam1 is used" in remarks[0]
    assert camera_for(path, size=(120, 160))[0].model == "equidistant"
    with pytest.raises(InputError, match="'omni' is not read"):
        camera_for(path, "wide")


@pytest.mark.parametrize("suffix", ["yml", "xml", "json"])
@pytest.mark.parametrize(
    ("matrix", "distortion", "size"),
    [
        ("camera_matrix", "distortion_coefficients", {"image_width": 640, "image_height": 480}),
        ("cameraMatrix", "dist_coeffs", {"cameraResolution": np.array([640, 480], np.int32)}),
        ("K", "D", {}),
    ],
)
def test_what_opencv_writes(tmp_path, suffix, matrix, distortion, size):
    storage = cv2.FileStorage(str(path := tmp_path / f"camera.{suffix}"), cv2.FILE_STORAGE_WRITE)
    for name, value in {
        matrix: CAMERA.matrix,
        distortion: np.array([CAMERA.distortion]),
        "fisheye_model": 0,
        **size,
    }.items():
        storage.write(name, value)
    storage.release()
    assert camera_for(path) == (CAMERA, [])
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert camera_for(path)[0] == CAMERA
    path.write_bytes(path.read_bytes()[:150])
    with pytest.raises(InputError, match=r"camera\.\w+: [^\n]*$"):
        camera_for(path)


@pytest.mark.parametrize("flag", [{"fisheye_model": 1}, {"camera_model": "fisheye"}, {"model": "fisheye"}, {}])
def test_opencvs_fisheye_is_told_by_its_flag_or_else_asked_about(tmp_path, flag):
    content = {"K": CAMERA.matrix.tolist(), "D": [0.1] * 4, **flag}
    camera, remarks = camera_for(saved(tmp_path, json.dumps(content, indent="\t")))
    assert (camera.model, "cv2.fisheye" in str(remarks)) == (("equidistant", False) if flag else ("plumb_bob", True))


def test_camera_calibrations_ost(tmp_path):
    text = (
        "# oST version 5.0 parameters\n\n[image]\n\nwidth\n640\n\nheight\n480\n\n[narrow_stereo]\n\n"
        "camera matrix\n500 0 322.5\n0 510 236\n0 0 1\n\ndistortion\n-0.2 0.1 1e-3 0.002\n\n"
        "rectification\n1 0 0\n0 1 0\n0 0 1\n\nprojection\n450 0 321 0\n0 460 241 0\n0 0 1 0\n"
    )
    assert read_calibration(saved(tmp_path, text)) == CAMERA
    assert read_calibration(saved(tmp_path, text), rectified=True) == Camera(640, 480, 450, 460, 321, 241)


@pytest.mark.parametrize(("model", "zeros"), [("equidistant", 1), ("equidistant", 4), ("plumb_bob", 12)])
def test_trailing_zeros_change_nothing(model, zeros):
    plain, padded = (Camera(64, 48, 50, 50, 32, 24, (0.1, 0.02, 0.01, 0.003) + (0,) * n, model) for n in (0, zeros))
    assert padded.project([[0.3, 0.2, 1]]) == pytest.approx(plain.project([[0.3, 0.2, 1]]))
    with pytest.raises(InputError, match="cannot have"):
        Camera(64, 48, 50, 50, 32, 24, (0.1,) * (4 + zeros), model)


@pytest.mark.parametrize(
    "content",
    [
        {**EUROC, "T_BS": {"rows": 4, "cols": 4, "data": MOUNT.ravel().tolist()}},
        {"cam0": {**KALIBR, "T_cam_imu": inverse(MOUNT).tolist()}},
    ],
)
def test_eurocs_poses_are_the_imus_and_the_calibration_places_the_camera(tmp_path, content):
    video, poses = write_video(tmp_path / "a.mp4", [WALL.frame(0)]), tmp_path / "data.csv"
    euroc = "#timestamp,p_RS_R_x,p_RS_R_y,p_RS_R_z,q_RS_w,q_RS_x,q_RS_y,q_RS_z\n1403715524907143168,0,0,0,1,0,0,0"
    for text, expected in ((euroc, MOUNT), ("0.5 0 0 0 0 0 0 1", np.eye(4))):
        poses.write_text(text)
        frames, _ = posed_frames(video, {"poses": poses}, calibration=str(saved(tmp_path, content)))
        assert frames[0].nav.pose == pytest.approx(expected)
