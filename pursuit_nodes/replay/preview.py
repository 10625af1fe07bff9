"""A frame of `preview.mp4`: the camera with the gaze and the time, beside the depth with its scale."""

from functools import lru_cache

import numpy as np

from pursuit_nodes.frames import as_bgr
from pursuit_nodes.messages.pictures import (
    WHITE,
    depth_picture,
    fitted,
    labelled,
    shrunk,
    text_size,
    with_gaze,
    write,
)
from pursuit_nodes.replay.frame_result import DepthFrame, FrameResult

PANE_WIDTHS_PX = (320, 640)  # the least, in which the captions can still be read, and the most
MAX_ENLARGED_HEIGHT_PX = 960
BAR_HEIGHT_PX = 8


def preview_picture(result: FrameResult, colour_range: tuple[float, ...]) -> np.ndarray:
    frame, (least, most) = result.posed.frame, PANE_WIDTHS_PX
    camera = with_gaze(frame, result.gaze.gaze, most) if result.gaze else as_bgr(shrunk(frame, most))
    if camera.shape[1] < least:
        camera = fitted(camera, least, min(least * frame.shape[0] // frame.shape[1], MAX_ENLARGED_HEIGHT_PX))
    write(camera, f"{result.seconds:.2f} s", (0, camera.shape[0]))
    if not result.depth:
        return camera
    found, (height, width) = result.depth.result.depth_map, camera.shape[:2]
    pane = fitted(depth_picture(found.depth, colour_range, found.confidence), width, height)
    scale = depth_scale(colour_range, found.metric, width)[-height:]
    pane[-len(scale) :] = scale
    return np.hstack([camera, labelled(pane, _depth_caption(result.depth, result.posed.info.stamp))])


def _depth_caption(depth: DepthFrame, stamp: float) -> str:
    if depth.useless:
        return f"no sure depth; {depth.useless}"
    found, lag = depth.result.depth_map, stamp - depth.result.info.stamp
    name = ("depth" if found.metric else "relative depth") + f" {lag:.2f} s ago" * (lag > 0)
    return "; ".join(filter(None, [f"{name}, {depth.sure_share:.0%} sure", found.reason]))


@lru_cache(maxsize=2)
def depth_scale(colour_range: tuple[float, ...], metric: bool, width: int) -> np.ndarray:
    """A bar of the colours, over the round depths that they stand for."""
    near, far = colour_range
    bar = depth_picture(np.geomspace(near, far, width)[None].repeat(BAR_HEIGHT_PX, axis=0), colour_range)
    strip = np.vstack([bar, np.zeros((text_size(bar, "0")[1], width, 3), np.uint8)])
    free = 0
    for depth in np.outer(10.0 ** np.arange(-2, 4), (1, 2, 5)).ravel():
        x = round((width - 1) * np.log(depth / near) / np.log(far / near))
        text = f"{depth:g}{' m' * metric}"
        if free <= x <= width - text_size(strip, text)[0]:
            write(strip, text, (x, BAR_HEIGHT_PX))
            strip[:, x], free = WHITE, x + text_size(strip, text)[0]
    return strip
