"""Flat scenes for the tracker's tests, in which the target's true box is known to a fraction of a pixel."""

import functools

import cv2
import numpy as np

from pursuit_nodes.sim.textures import littered

PERIOD = 1 / 30


@functools.cache
def backdrop(seed=0):
    texture = littered(np.random.default_rng(seed), (0.35, 0.45, 0.4), 0.3)
    return cv2.resize((255 * texture.clip(0, 1)).astype(np.uint8), (1024, 1024), interpolation=cv2.INTER_CUBIC)


@functools.cache
def badge(paint):
    """A 64x64 premultiplied BGRA disc with marks on it."""
    picture = np.full((64, 64, 3), paint, np.uint8)
    for x, y, radius, shade in np.random.default_rng(sum(paint)).integers((8, 8, 3, 0), (56, 56, 8, 2), (14, 4)):
        cv2.circle(picture, (int(x), int(y)), int(radius), (int(235 * shade + 10),) * 3, -1, cv2.LINE_AA)
    alpha = cv2.circle(np.zeros((64, 64), np.uint8), (63, 63), 63, 255, -1, cv2.LINE_AA, 1)
    return np.dstack([picture * (alpha[..., None] / 255), alpha]).astype(np.uint8)


def scene(box=None, *, camera=(0, 0), size=(480, 360), stranger=None, noise=None):
    """The target in `box`, and a blue stranger in its own, before a backdrop that has slid by `camera`."""
    slide = np.array([[1.0, 0, camera[0]], [0, 1, camera[1]]])
    frame = cv2.warpAffine(backdrop(), slide, size, borderMode=cv2.BORDER_REFLECT)
    for place, paint in ((stranger, (220, 90, 20)), (box, (20, 60, 230))):
        if place is not None:
            x, y, zoom_x, zoom_y = place[0], place[1], place[2] / 64, place[3] / 64
            smooth = cv2.GaussianBlur(badge(paint), (0, 0), max(0.1, 0.35 / zoom_x))
            warp = np.array([[zoom_x, 0, x + zoom_x / 2 - 0.5], [0, zoom_y, y + zoom_y / 2 - 0.5]])
            layer = cv2.warpAffine(smooth, warp, size)
            frame = cv2.add(cv2.multiply(frame, cv2.merge([255 - layer[..., 3]] * 3), scale=1 / 255), layer[..., :3])
    return frame if noise is None else cv2.add(frame, noise.integers(0, 6, frame.shape, np.uint8))


def follow(tracker, frames, box, period=PERIOD, start=0.0):
    frames = iter(frames)
    first = tracker.start(next(frames), box, start)
    return [first] + [tracker.update(frame, start + index * period) for index, frame in enumerate(frames, 1)]


def boxes_of(gazes):
    return np.array([gaze.box or (np.nan,) * 4 for gaze in gazes])


def path(box, velocity, count):
    """(count, 4) boxes that change by `velocity` (x, y, and optionally w, h) a frame."""
    return np.add(box, np.arange(count)[:, None] * np.pad(np.array(velocity, float), (0, 4 - len(velocity))))
