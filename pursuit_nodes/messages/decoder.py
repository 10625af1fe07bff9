"""Image and CompressedImage messages to uint8 BGR or grey frames, for live topics and bags alike."""

import io
import re
import struct
from collections.abc import Callable
from contextlib import suppress

import cv2
import numpy as np
import PIL.Image

from pursuit_nodes.errors import InputError
from pursuit_nodes.frames import check_size
from pursuit_nodes.geometry.pixel_layout import AS_SHOWN, EXIF_STEPS, PixelLayout
from pursuit_nodes.interfaces import Message
from pursuit_nodes.messages.tone_map import ToneMap

PIL.Image.MAX_IMAGE_PIXELS = None  # only headers are read with it, and check_size has the last word

# OpenCV names a Bayer pattern by its second row.
BAYER = {
    "bayer_rggb": cv2.COLOR_BayerBG2BGR,
    "bayer_bggr": cv2.COLOR_BayerRG2BGR,
    "bayer_gbrg": cv2.COLOR_BayerGR2BGR,
    "bayer_grbg": cv2.COLOR_BayerGB2BGR,
}
# Channels, and the conversion to BGR or grey.
LAYOUTS: dict[str, tuple[int, int | None]] = {
    "mono": (1, None),
    "bgr": (3, None),
    "rgb": (3, cv2.COLOR_RGB2BGR),
    "bgra": (4, cv2.COLOR_BGRA2BGR),
    "rgba": (4, cv2.COLOR_RGBA2BGR),
    **{name: (1, code) for name, code in BAYER.items()},
}
PACKED_YUV = {
    "yuv422": cv2.COLOR_YUV2BGR_UYVY,
    "uyvy": cv2.COLOR_YUV2BGR_UYVY,
    "yuv422_yuy2": cv2.COLOR_YUV2BGR_YUY2,
    "yuyv": cv2.COLOR_YUV2BGR_YUY2,
}
PLANAR_YUV = {"nv12": cv2.COLOR_YUV2BGR_NV12, "nv21": cv2.COLOR_YUV2BGR_NV21}
ALIASES = {"8uc1": "mono8", "8uc3": "bgr8", "8uc4": "bgra8", "16uc1": "mono16", "16uc3": "bgr16"}
EXIF_ORIENTATION = 0x0112


class ImageDecoder:
    """One camera's decoder. Its frames are upright; `layout` is how the last one was stored."""

    def __init__(self) -> None:
        self.layout = AS_SHOWN
        self._tone_map = ToneMap()

    def decode(self, message: Message) -> np.ndarray:
        data = np.frombuffer(message.data, np.uint8)
        if hasattr(message, "format"):
            return self.decode_file(data, message.format)
        self.layout = AS_SHOWN
        check_size(message.width, message.height)
        encoding = message.encoding.lower()
        encoding = ALIASES.get(encoding, encoding)
        if encoding in PACKED_YUV:
            return _from_packed_yuv(message, PACKED_YUV[encoding])
        if encoding in PLANAR_YUV:
            return _from_planar_yuv(message, PLANAR_YUV[encoding])
        parts = re.fullmatch(r"(\D+)(8|16)", encoding)
        if not parts or parts[1] not in LAYOUTS:
            raise InputError(f"the encoding {message.encoding!r} is not that of a grey, colour, Bayer or YUV camera")
        channels, conversion = LAYOUTS[parts[1]]
        dtype = "u1" if parts[2] == "8" else "u2"
        return self._finished(pixel_view(message, dtype, channels), conversion)

    def decode_file(self, data: np.ndarray, form: str = "") -> np.ndarray:
        """The bytes of a JPEG, PNG or TIFF. `form` is CompressedImage's format string; the data is believed first."""
        original, _, stored = form.lower().partition(";")
        if "compresseddepth" in stored:
            raise InputError(f"the format {form!r} is that of a depth image, not a camera's")
        try:
            with PIL.Image.open(io.BytesIO(data.data)) as header:
                size, self.layout, is_tiff = header.size, _layout(header), header.format == "TIFF"
        except (OSError, ValueError, SyntaxError) as error:
            raise InputError(f"the data is no JPEG, PNG or TIFF (format {form!r}, {data.size} bytes)") from error
        check_size(*size)
        pixels = cv2.imdecode(data, cv2.IMREAD_UNCHANGED)
        if pixels is None or pixels.dtype not in (np.uint8, np.uint16):
            raise InputError(f"a {size[0]}x{size[1]} compressed image is damaged, or has neither 8 nor 16 bits")
        if pixels.ndim == 2:
            conversion = None if "mono" in stored else BAYER.get(original.rstrip("0123456789 "))
        else:
            # image_transport turns colours to BGR for JPEG and PNG, and says so; a TIFF gets them as they were.
            order = original if stored.strip() == "tiff compressed" else stored.partition("compressed ")[2]
            conversion = LAYOUTS[("rgb" if order.startswith("rgb") else "bgr") + "a" * (pixels.shape[2] == 4)][1]
        frame = self._finished(pixels, conversion)
        return frame if is_tiff else self.layout.upright(frame)  # OpenCV turns a TIFF whatever its flags

    def _finished(self, pixels: np.ndarray, conversion: int | None) -> np.ndarray:
        if pixels.itemsize == 2:
            pixels = self._tone_map(pixels)
        return np.ascontiguousarray(pixels) if conversion is None else cv2.cvtColor(pixels, conversion)


def _layout(header: PIL.Image.Image) -> PixelLayout:
    steps = EXIF_STEPS[1]
    if "exif" in header.info or header.format == "TIFF":  # else a PNG would be decoded in search of the tag
        with suppress(KeyError, SyntaxError, struct.error):  # viewers too show a picture whose EXIF is damaged
            steps = EXIF_STEPS[header.getexif()[EXIF_ORIENTATION]]
    # Without a unit, the two numbers are a pixel's width and height as FFmpeg writes them.
    shape = header.info.get("jfif_density") if header.info.get("jfif_unit") == 0 else header.info.get("aspect")
    return PixelLayout(*steps, shape[0] / shape[1] if shape and all(shape) else 1.0)


def pixel_view(message: Message, dtype: str, channels: int = 1) -> np.ndarray:
    """An Image's pixels without a copy, (h, w) or (h, w, channels), honouring padding and byte order."""
    item = np.dtype((">" if message.is_bigendian else "<") + dtype)
    rows = _rows(message, message.height, message.width * channels * item.itemsize)
    shape = (message.height, message.width, channels)
    strides = (rows.strides[0], channels * item.itemsize, item.itemsize)
    pixels: np.ndarray = np.ndarray(shape, item, message.data, strides=strides)
    return pixels[..., 0] if channels == 1 else pixels


def _rows(message: Message, count: int, used: int) -> np.ndarray:
    """`count` rows of `used` bytes."""
    size, step = len(message.data), message.step or used
    if step < used or size < step * (count - 1) + used:
        raise InputError(
            f"a {message.width}x{message.height} {message.encoding} image with a step of {message.step} "
            f"does not fit its {size} bytes of data"
        )
    return np.ndarray((count, used), np.uint8, message.data, strides=(step, 1))


def _from_packed_yuv(message: Message, conversion: int) -> np.ndarray:
    pixels = pixel_view(message, "u1", 2)
    # The last pixel of an odd row lacks half of its colour, and borrows its neighbour's.
    return _evened(pixels, message, lambda even: cv2.cvtColor(even, conversion), rows=0, mode="reflect")


def _from_planar_yuv(message: Message, conversion: int) -> np.ndarray:
    height, width = message.height, message.width
    chroma_rows, chroma_bytes = (height + 1) // 2, width + width % 2
    planes = _rows(message, height + chroma_rows, min(chroma_bytes, max(message.step, width)))
    chroma = np.pad(planes[height:], ((0, 0), (0, chroma_bytes - planes.shape[1])), "reflect")
    luma = planes[:height, :width]
    return _evened(luma, message, lambda even: cv2.cvtColor(np.vstack([even, chroma]), conversion), height % 2, "edge")


def _evened(
    pixels: np.ndarray, message: Message, convert: Callable[[np.ndarray], np.ndarray], rows: int, mode: str
) -> np.ndarray:
    """OpenCV converts only even sizes: pad, convert, and cut back."""
    padding = [(0, rows), (0, message.width % 2), (0, 0)][: pixels.ndim]
    even = np.pad(pixels, padding, mode) if rows or message.width % 2 else pixels  # type: ignore[call-overload]
    return np.ascontiguousarray(convert(even)[: message.height, : message.width])
