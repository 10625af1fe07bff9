"""Results as uint8 BGR pictures for people."""

import textwrap

import cv2
import numpy as np

from pursuit_nodes.depth.depth_map import CONFIDENT
from pursuit_nodes.frames import as_bgr
from pursuit_nodes.tracking.gaze import Gaze

STATE_COLOURS = {
    "pursuing": (80, 230, 80),
    "coasting": (0, 210, 255),
    "searching": (0, 140, 255),
    "lost": (70, 70, 255),
}
WHITE, UNKNOWN_BGR, SKY_BGR = (255, 255, 255), (40, 40, 40), (235, 215, 190)
ARROW_S = 0.2
COLOUR_BITS = 0xF8
UNSURE_OPACITY = 0.35  # of depth that is just short of confident
FONT = cv2.FONT_HERSHEY_SIMPLEX
FULL_BRIGHTNESS_WIDTHS = 0.02  # a frame


def shrunk(picture: np.ndarray, width: int) -> np.ndarray:
    """A copy at most `width` pixels wide."""
    if picture.shape[1] <= width:
        return picture.copy()
    return fitted(picture, width, max(round(picture.shape[0] * width / picture.shape[1]), 1))


def fitted(picture: np.ndarray, width: int, height: int) -> np.ndarray:
    return cv2.resize(picture, (width, height), interpolation=cv2.INTER_LINEAR)


def gaze_picture(frame: np.ndarray, gaze: Gaze, width: int) -> np.ndarray:
    """`with_gaze` for a topic: the lowest bits are noise, which would be most of a compressed bag."""
    return with_gaze(frame, gaze, width) & COLOUR_BITS


def with_gaze(frame: np.ndarray, gaze: Gaze, width: int) -> np.ndarray:
    """The frame, at most `width` wide, with the box, its slip as an arrow, the state and any reason for it."""
    picture = as_bgr(shrunk(frame, width))
    scale, colour = picture.shape[1] / frame.shape[1], STATE_COLOURS.get(gaze.state, WHITE)
    thickness = 1 + picture.shape[1] // 480
    if gaze.box is not None:
        corner, size = np.reshape(gaze.box, (2, 2)) * scale
        centre = corner + size / 2
        cv2.rectangle(picture, _pixel(corner), _pixel(corner + size), colour, thickness)
        tip = centre + np.multiply(gaze.velocity, ARROW_S * scale)
        cv2.arrowedLine(picture, _pixel(centre), _pixel(tip), colour, thickness, cv2.LINE_AA)
    state = gaze.state if gaze.box is None else f"{gaze.state} {gaze.confidence:.2f}"
    return labelled(picture, f"{state}: {gaze.reason}" if gaze.reason else state, colour)


def depth_picture(
    depth: np.ndarray, colour_range: tuple[float, ...], confidence: np.ndarray | None = None
) -> np.ndarray:
    """Red at the near end of the range, blue at the far, on a fixed log scale; pale for sky.

    NaN is dark grey, and what is not confident fades into that.
    """
    near, far = colour_range
    level = np.log(far / np.clip(np.nan_to_num(depth, nan=far), near, far)) / np.log(far / near)
    picture = cv2.applyColorMap((20 + 225 * level).astype(np.uint8), cv2.COLORMAP_TURBO)
    picture[np.isnan(depth)], picture[np.isposinf(depth)] = UNKNOWN_BGR, SKY_BGR
    if confidence is None:
        return picture
    opacity = np.where(confidence >= CONFIDENT, 1, UNSURE_OPACITY * (confidence / CONFIDENT) ** 2)
    grey = np.float32(UNKNOWN_BGR[0])
    return (grey + opacity[..., None] * (picture - grey)).astype(np.uint8)


def motion_picture(motion: np.ndarray) -> np.ndarray:
    """The thesis's Figure 3: hue for direction, brightness for speed. `motion` is (h, w, 2) in its pixels a frame."""
    across, down = cv2.split(np.nan_to_num(motion).astype(np.float32))
    speed, degrees = cv2.cartToPolar(across, down, angleInDegrees=True)
    brightness = np.sqrt(np.minimum(speed / (FULL_BRIGHTNESS_WIDTHS * motion.shape[1]), 1))
    colours = cv2.cvtColor(cv2.merge([degrees, np.ones_like(speed), brightness]), cv2.COLOR_HSV2BGR)
    return (255 * colours).astype(np.uint8)


def labelled(picture: np.ndarray, text: str, colour: tuple[int, int, int] = WHITE) -> np.ndarray:
    """Write a caption in the top-left corner, in place, on as many lines as it takes."""
    width, height = text_size(picture, text)
    for row, line in enumerate(textwrap.wrap(text, max(int(0.95 * len(text) * picture.shape[1] / width), 1))):
        write(picture, line, (0, row * height), colour)
    return picture


def text_size(picture: np.ndarray, text: str) -> tuple[int, int]:
    """The width and height of the strip that `write` needs."""
    scale = _font_scale(picture)
    return cv2.getTextSize(text, FONT, scale, 1)[0][0] + 10, round(30 * scale) + 8


def write(picture: np.ndarray, text: str, corner: tuple[int, int], colour: tuple[int, int, int] = WHITE) -> None:
    """One line on a dark strip whose top left is `corner` (x, y), or as near to it as fits in the picture."""
    (width, height), scale = text_size(picture, text), _font_scale(picture)
    x, y = max(min(corner[0], picture.shape[1] - width), 0), max(min(corner[1], picture.shape[0] - height), 0)
    picture[y : y + height, x : x + width] //= 3
    cv2.putText(picture, text, (x + 5, y + round(22 * scale) + 4), FONT, scale, colour, 1, cv2.LINE_AA)


def side_by_side(first: np.ndarray, *captioned: tuple[np.ndarray, str]) -> np.ndarray:
    """`first`, then each further picture at its size, under its caption."""
    height, width = first.shape[:2]
    return np.hstack([first, *(labelled(fitted(picture, width, height), text) for picture, text in captioned)])


def _font_scale(picture: np.ndarray) -> float:
    return max(picture.shape[1] / 1200, 0.42)


def _pixel(point: np.ndarray) -> tuple[int, int]:
    x, y = np.clip(point, -1e5, 1e5).round()
    return int(x), int(y)
