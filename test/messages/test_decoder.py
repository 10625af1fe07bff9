import struct
import zlib

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scenes import texture

from pursuit_nodes import InputError
from pursuit_nodes.interfaces import COMPRESSED_IMAGE, IMAGE
from pursuit_nodes.messages.decoder import ImageDecoder
from pursuit_nodes.recordings.typestore import build

SEEDED = settings(derandomize=True, max_examples=150, deadline=None, database=None)
ORDERS = {"bgr": [0, 1, 2], "rgb": [2, 1, 0], "bgra": [0, 1, 2, 3], "rgba": [2, 1, 0, 3]}
ORANGE = (30, 120, 220)


def raw(rows, width, height, encoding, padding=0, big=False):
    rows = rows.astype(rows.dtype.newbyteorder(">" if big else "<")).reshape(len(rows), -1).view(np.uint8)
    rows = np.pad(rows, ((0, 0), (0, padding)), constant_values=77)
    return build(IMAGE, width=width, height=height, encoding=encoding, is_bigendian=big, step=rows.shape[1], data=rows)


def compressed(data, form):
    return build(COMPRESSED_IMAGE, format=form, data=np.frombuffer(data, np.uint8))


def decode(message):
    return ImageDecoder().decode(message)


@SEEDED
@given(
    st.sampled_from(["mono", *ORDERS]),
    st.sampled_from([8, 10, 12, 16]),
    st.integers(2, 21),
    st.integers(2, 21),
    st.integers(0, 5),
    st.booleans(),
)
def test_every_layout_gives_the_same_picture(layout, bits, width, height, padding, big):
    picture = texture(width, height)
    picture[0], picture[-1, -1] = 255, 0  # a narrow band would be stretched
    expected = picture[..., 0] if layout == "mono" else picture
    stored = expected if layout == "mono" else np.dstack([picture, picture[..., 1]])[..., ORDERS[layout]]
    stored = np.ascontiguousarray(stored if bits == 8 else stored.astype(np.uint16) << (bits - 8))
    frame = decode(raw(stored, width, height, f"{layout}{8 if bits == 8 else 16}", padding, big))
    assert frame.dtype == np.uint8
    assert np.array_equal(frame, expected)


def test_opencv_type_names():
    picture = texture(9, 7)
    assert np.array_equal(decode(raw(picture, 9, 7, "8UC3")), picture)
    assert np.array_equal(decode(raw(picture[..., 0].copy(), 9, 7, "8UC1")), picture[..., 0])


def test_a_dark_frame_keeps_the_bit_depth_of_the_frames_before():
    decoder = ImageDecoder()
    decoder.decode(raw(np.full((2, 2), 4000, np.uint16), 2, 2, "mono16"))
    assert (decoder.decode(raw(np.full((2, 2), 160, np.uint16), 2, 2, "mono16")) == 10).all()


@pytest.mark.parametrize("pattern", ["rggb", "bggr", "gbrg", "grbg"])
@pytest.mark.parametrize("bits", [8, 16])
def test_bayer_colours(pattern, bits):
    cell = np.array([ORANGE["bgr".index(letter)] for letter in pattern]).reshape(2, 2)
    mosaic = (np.tile(cell, (5, 6))[:9, :11] << (bits - 8)).astype(f"u{bits // 8}")
    assert (decode(raw(mosaic, 11, 9, f"bayer_{pattern}{bits}", padding=3)) == ORANGE).all()
    packed = compressed(cv2.imencode(".png", mosaic)[1], f"bayer_{pattern}{bits}; png compressed ")
    assert (decode(packed) == ORANGE).all()


def bt601(picture):
    blue, green, red = np.moveaxis(picture / 255, -1, 0)
    luma = 0.299 * red + 0.587 * green + 0.114 * blue
    planes = 16 + 219 * luma, 128 + 224 * (blue - luma) / 1.772, 128 + 224 * (red - luma) / 1.402
    return [plane.round().astype(np.uint8) for plane in planes]


@pytest.mark.parametrize("encoding", ["yuv422", "uyvy", "yuv422_yuy2", "yuyv", "nv12", "nv21"])
@pytest.mark.parametrize(("width", "height", "padding"), [(8, 6, 0), (8, 6, 4), (7, 5, 0), (7, 5, 3)])
def test_yuv(encoding, width, height, padding):
    picture = np.array(ORANGE) + np.random.default_rng(0).integers(-25, 25, (height, width, 1))
    y, u, v = bt601(picture)
    even = np.arange(width) % 2 == 0
    if encoding.startswith("nv"):
        pair = (u[0, 0], v[0, 0]) if encoding == "nv12" else (v[0, 0], u[0, 0])
        spare = min(padding, width % 2)  # an odd row's last pair of colours lies in the padding
        chroma = np.tile(pair, ((height + 1) // 2, width))[:, : width + spare]
        rows, padding = np.vstack([np.pad(y, ((0, 0), (0, spare))), chroma]), padding - spare
    else:
        colour = np.where(even, u, v)
        rows = np.dstack([colour, y] if encoding in ("yuv422", "uyvy") else [y, colour])
    assert np.abs(decode(raw(rows, width, height, encoding, padding)) - picture).max() <= 3


@pytest.mark.parametrize(
    "form",
    ["png", "", "jpeg", "rgb8; png compressed bgr8", "bgr8; jpeg compressed ", "yuv422_yuy2; jpeg compressed mono8"],
)
def test_compressed_data_is_believed_over_its_format(form):
    picture = texture(13, 9)
    assert np.array_equal(decode(compressed(cv2.imencode(".png", picture)[1], form)), picture)
    jpeg = cv2.imencode(".jpg", picture)[1]
    assert np.array_equal(decode(compressed(jpeg, form)), cv2.imdecode(jpeg, cv2.IMREAD_COLOR))


def test_compressed_rgb_order_and_sixteen_bits():
    picture = texture(13, 9)
    swapped = cv2.imencode(".png", picture[..., ::-1])[1]
    assert np.array_equal(decode(compressed(swapped, "rgb8; png compressed rgb8")), picture)
    deep = cv2.imencode(".png", picture.astype(np.uint16) * 257)[1]
    assert np.array_equal(decode(compressed(deep, "bgr16; png compressed bgr16")), picture)


@pytest.mark.parametrize(
    ("form", "order"),
    [("rgb8; tiff compressed ", "rgb"), ("rgba8; tiff compressed ", "rgba"), ("bgr8; tiff compressed ", "bgr")],
)
def test_a_tiff_holds_the_colours_in_their_original_order(form, order):
    picture = texture(13, 9)
    stored = np.dstack([picture, np.full((9, 13), 255, np.uint8)])[..., ORDERS[order]]
    assert np.array_equal(decode(compressed(cv2.imencode(".tiff", stored)[1], form)), picture)


@pytest.mark.parametrize(("level", "counts"), [(22000, 500), (8100, 200), (65000, 500), (30000, 3000)])
def test_a_narrow_band_keeps_its_contrast_and_does_not_flicker(level, counts):
    scene, decoder, frames = texture(80, 60)[..., 0] / 255, ImageDecoder(), []
    for index in range(30):
        heat = level + counts * scene
        heat[0, 0] = 65535 * (index % 2)  # a blinking pixel
        heat[:10, :10] = 65535 if 10 <= index < 20 else heat[:10, :10]  # something hot passes
        frames.append(decoder.decode(raw(heat.astype(np.uint16), 80, 60, "mono16", big=True))[10:].astype(int))
    assert min(frame.std() for frame in frames) > 0.7 * 255 * scene[10:].std()
    assert np.abs(np.diff(frames, axis=0)).max() <= 2
    after_the_shutter = decoder.decode(raw((level / 2 + counts * scene).astype(np.uint16), 80, 60, "mono16"))
    assert np.abs(after_the_shutter[10:] - frames[0]).max() <= 3


@pytest.mark.parametrize("outlier", [0, 60000], ids=["a black border", "a fire"])
def test_a_narrow_band_survives_what_lies_far_outside_it(outlier):
    heat = 22000 + 2 * texture(80, 60)[..., 0].astype(np.uint16)
    heat[:4] = outlier
    assert np.ptp(decode(raw(heat, 80, 60, "mono16"))[4:]) > 50


def test_a_huge_picture_is_refused_from_its_header():
    png = bytearray(cv2.imencode(".png", texture(8, 8))[1])
    png[16:24] = struct.pack(">II", 60000, 60000)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    for message in (compressed(png, "png"), build(IMAGE, width=60000, height=60000, encoding="mono8", step=60000)):
        with pytest.raises(InputError, match=r"60000x60000 .* 8192"):
            decode(message)


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (raw(np.zeros((2, 2), np.float32), 2, 2, "32FC1"), "32FC1"),
        (raw(np.zeros((2, 2), np.uint8), 2, 3, "mono8"), "does not fit"),
        (compressed(b"", "jpeg"), "no JPEG"),
        (compressed(b"x" * 40, "16UC1; compressedDepth png"), "depth image"),
    ],
)
def test_refusals_name_the_cause(message, cause):
    with pytest.raises(InputError, match=cause):
        decode(message)


@SEEDED
@given(
    st.sampled_from(["mono8", "mono16", "rgb8", "bgra16", "bayer_rggb8", "yuyv", "nv21", "", "rubbish"]),
    st.integers(0, 6),
    st.integers(0, 6),
    st.integers(0, 24),
    st.binary(min_size=0, max_size=10) | st.binary(min_size=150, max_size=200),
)
def test_any_message_gives_a_frame_or_an_input_error(encoding, width, height, step, data):
    message = build(IMAGE, width=width, height=height, encoding=encoding, step=step, data=np.frombuffer(data, np.uint8))
    try:
        frame = decode(message)
    except InputError:
        return
    assert frame.shape[:2] == (height, width)
    assert frame.dtype == np.uint8


@SEEDED
@given(st.sampled_from([".png", ".jpg"]), st.integers(0, 600), st.binary(max_size=8), st.booleans())
def test_a_damaged_file_gives_a_frame_or_an_input_error(suffix, at, noise, cut):
    data = cv2.imencode(suffix, texture(16, 16))[1].tobytes()
    try:
        frame = decode(compressed(data[:at] + noise + (b"" if cut else data[at + len(noise) :]), suffix[1:]))
    except InputError:
        return
    assert frame.dtype == np.uint8
