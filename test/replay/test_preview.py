import numpy as np

from pursuit_nodes.messages.pictures import UNKNOWN_BGR, depth_picture, gaze_picture, labelled
from pursuit_nodes.replay.preview import BAR_HEIGHT_PX, depth_scale
from pursuit_nodes.tracking.gaze import Gaze

RANGE = (0.5, 40.0)


def test_depth_and_sky_fade_unless_they_are_confident():
    depth = np.array([[2.0] * 4, [np.inf] * 4], np.float32)
    faded = depth_picture(depth, RANGE, np.array([[0, 0.25, 0.49, 0.5]] * 2, np.float32))
    full, shown = (np.abs(each.astype(int) - UNKNOWN_BGR).max(axis=2) for each in (depth_picture(depth, RANGE), faded))
    assert (shown / full <= (0, 0.1, 0.4, 1)).all()
    assert (shown[:, -1] == full[:, -1]).all()


def test_the_scales_ticks_lie_on_the_colours_of_round_depths():
    scale = depth_scale(RANGE, True, 640)
    ticks = np.flatnonzero((scale[0] == 255).all(axis=1))
    colours = depth_picture(np.array([[0.5, 1, 2, 5, 10, 20]]), RANGE)[0]
    assert np.abs(scale[BAR_HEIGHT_PX - 1, ticks + 1].astype(int) - colours).max() < 10


def test_a_lost_targets_reason_is_shown():
    frame = np.zeros((240, 320, 3), np.uint8)
    pictures = (
        gaze_picture(frame, Gaze(0, "lost", reason=reason), 320) for reason in ("", "hidden", "left the picture")
    )
    bare, short, long = (np.flatnonzero(picture.any(axis=(0, 2)))[-1] for picture in pictures)
    assert bare < short < long


def test_a_long_caption_is_wrapped_and_not_cut():
    picture = labelled(np.zeros((240, 320, 3), np.uint8), "no parallax, " * 12)
    assert picture[45:].any()
    assert not picture[:, -2:].any()
