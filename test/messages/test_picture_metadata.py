"""Orientation tags and pixel shapes, and calibrations for pictures of another size or shape."""

from dataclasses import replace
from fractions import Fraction

import av
import numpy as np
import PIL.Image
import PIL.ImageOps
import pytest
from recorded import WALL, needs_rotation_tag, posed_frames, write_video
from scenes import info_message

from pursuit_nodes import Camera
from pursuit_nodes.geometry.pixel_layout import EXIF_STEPS, PixelLayout
from pursuit_nodes.geometry.poses import inverse
from pursuit_nodes.messages.lens import CameraSettings, Lens
from pursuit_nodes.recordings.calibration import write_calibration

CAMERA = Camera(320, 240, 250, 260, 165, 112, (-0.1, 0.02, 0.01, -0.02, 0))
POINT = np.array([[0.7, -0.4, 2.0]])


def spot(camera=CAMERA):
    """A picture with a bright spot where POINT is."""
    frame, (x, y) = np.zeros((240, 320, 3), np.uint8), camera.project(POINT)[0].round().astype(int)
    frame[y - 2 : y + 3, x - 2 : x + 3] = 255
    return frame


def assert_point_lands_on_the_spot(posed):
    seen = (inverse(posed.nav.pose) @ np.append(POINT, 1))[:3]
    found = np.argwhere(posed.frame[..., 1] > 128).mean(axis=0)[::-1]
    assert posed.info.camera.project(seen)[0] == pytest.approx(found, abs=0.6)
    assert not posed.info.assumed


@pytest.fixture
def calibrated(tmp_path):
    def read(path, camera=CAMERA):
        write_calibration(tmp_path / "camera.yaml", camera)
        (tmp_path / "poses.txt").write_text("0.5 0 0 0 0 0 0 1\n")
        return posed_frames(path, {"poses": tmp_path / "poses.txt"}, calibration=str(tmp_path / "camera.yaml"))[0][0]

    return read


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation_is_as_viewers_show_it(tmp_path, calibrated, suffix, orientation):
    exif, path = PIL.Image.Exif(), tmp_path / f"a.{suffix}"
    exif[0x0112] = orientation
    stored = PIL.Image.fromarray(spot())
    stored.info["exif"] = exif.tobytes()
    stored.save(path, exif=exif)
    posed = calibrated(path)
    assert np.array_equal(posed.frame > 128, np.array(PIL.ImageOps.exif_transpose(stored)) > 128)
    if orientation in (1, 3, 6, 8):
        assert_point_lands_on_the_spot(posed)


@pytest.mark.parametrize("exif", [b"Exif\0\0XX\0*\0\0\0\x08", b"Exif\0\0MM\0*\0"])
def test_damaged_exif_leaves_the_picture_as_it_is(tmp_path, exif):
    PIL.Image.fromarray(spot()).save(tmp_path / "a.png", exif=exif)
    assert np.array_equal(posed_frames(tmp_path / "a.png")[0][0].frame, spot())


@pytest.mark.parametrize("steps", EXIF_STEPS.values())
def test_every_ray_turns_with_its_pixel(steps):
    camera = replace(CAMERA, distortion=(-0.1, 0.02, 0.01, -0.02, 0, 0, 0, 0, 0.02, 0.01, -0.03, 0.04))
    layout, (transposed, flip_x, flip_y) = PixelLayout(*steps), steps
    point = POINT[:, [1, 0, 2] if transposed else [0, 1, 2]] * (1 - 2 * flip_x, 1 - 2 * flip_y, 1)
    found = np.argwhere(layout.upright(spot(camera))[..., 0]).mean(axis=0)[::-1]
    assert layout.upright_camera(camera).project(point)[0] == pytest.approx(found, abs=0.5)


def turned_video(path, degrees):
    return write_video(path, [spot()], prepare=lambda stream: stream.set_display_rotation(degrees))


@needs_rotation_tag
@pytest.mark.parametrize("degrees", [90, 180, -90])
def test_a_rotation_tag_turns_the_calibration_and_the_poses(tmp_path, calibrated, degrees):
    posed = calibrated(turned_video(tmp_path / "a.mp4", degrees))
    assert np.abs(posed.frame - np.rot90(spot(), degrees // 90).astype(int)).mean() < 0.05
    assert_point_lands_on_the_spot(posed)


@needs_rotation_tag
def test_a_calibration_of_the_upright_video_and_its_poses_are_not_turned(tmp_path, calibrated):
    upright = Camera(240, 320, 260, 250, 118, 161, (0,) * 5)
    posed = calibrated(turned_video(tmp_path / "a.mp4", 90), upright)
    assert posed.info.camera == upright
    assert posed.nav.pose == pytest.approx(np.eye(4))


@pytest.mark.parametrize(("name", "codec"), [("a.mp4", "libx264"), ("a.jpg", "mjpeg")])
def test_pixels_that_are_not_square(tmp_path, calibrated, name, codec):
    def wide_pixels(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(3, 2)

    path = write_video(tmp_path / name, [spot()], codec=codec, prepare=wide_pixels)
    camera = posed_frames(path, field_of_view=90)[0][0].info.camera
    assert (camera.width, camera.fx, camera.fy) == pytest.approx((320, 160, 240))
    assert_point_lands_on_the_spot(calibrated(path, CAMERA.resized(480, 240)))


def test_a_16_bit_video_keeps_a_narrow_band(tmp_path):
    scene = WALL.frame(0)[..., 0]
    with av.open(str(tmp_path / "a.mkv"), "w") as container:
        stream = container.add_stream("ffv1", 9, width=320, height=240, pix_fmt="gray16le")
        frame = av.VideoFrame.from_ndarray(22000 + scene.astype(np.uint16), format="gray16le")
        container.mux(stream.encode(frame) + stream.encode(None))
    assert posed_frames(tmp_path / "a.mkv")[0][0].frame.std() > 0.8 * scene.std()


def fitted(camera, width, height, /, **changes):
    lens = Lens(CameraSettings(), "image")
    lens.observe_info(replace(info_message(WALL.header(0), camera), **changes))
    return lens.camera(np.empty((height, width))), lens


@pytest.mark.parametrize(
    ("size", "intrinsics"),
    [((320, 180), (250, 260, 165, 82)), ((640, 360), (500, 520, 330.5, 164.5)), ((240, 320), (260, 250, 119.5, 159.5))],
)
def test_a_calibration_for_another_shape_is_not_stretched(size, intrinsics):
    camera, lens = fitted(CAMERA, *size)
    assert (camera.fx, camera.fy, camera.cx, camera.cy) == pytest.approx(intrinsics)
    assert lens.assumed
    assert "another shape" in lens.remarks[0]


@pytest.mark.parametrize(
    ("camera", "changes"),
    [
        (CAMERA, {"width": 640, "height": 480, "binning_x": 2, "binning_y": 2}),
        (CAMERA, {"width": 960, "height": 720}),
        (CAMERA.resized(640, 480), {"width": 320, "height": 240}),
        (CAMERA.resized(640, 480), {"width": 0, "height": 0}),
    ],
)
def test_a_matrix_for_another_resolution_is_scaled(camera, changes):
    found, lens = fitted(camera, 320, 240, **changes)
    assert found.matrix == pytest.approx(CAMERA.matrix)
    assert "another resolution" in lens.remarks[0]


def test_a_region_in_a_corner_keeps_its_centre():
    roi = replace(info_message(WALL.header(0), CAMERA).roi, width=160, height=120)
    camera, lens = fitted(CAMERA, 160, 120, roi=roi)
    assert (camera.fx, camera.cx, lens.remarks) == (250, 165, [])
