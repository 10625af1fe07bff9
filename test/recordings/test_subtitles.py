import math

import numpy as np
import pytest
from recorded import WALL, posed_frames, write_video

from pursuit_nodes import InputError
from pursuit_nodes.recordings.subtitles import read_speeds

# Each model's layout, and the seconds between its subtitles.
MODELS = {
    "Mavic 2": ("[iso : 100] [latitude : {lat:.6f}] [longtitude : {lon:.6f}] [altitude: {h:.6f}]", 0.04),
    "Mavic 3": (
        "[focal_len: 24.00] [latitude: {lat:.5f}] [longitude: {lon:.5f}] [rel_alt: {h:.3f} abs_alt: 9.1]",
        0.02,
    ),
    "Mavic Pro": ("HOME(20.0000,60.0000) 2017.08.05 14:11:51\nGPS({lon:.4f},{lat:.4f},16) BAROMETER:{h:.1f}", 1),
    "Matrice 300": ("2022.06.21 16:06:17\nGPS({lat:.4f},{lon:.4f},0.0M) BAROMETER:{h:.1f}M", 1),
    "Mini": ("F/2.8, GPS ({lon:.2f}, {lat:.2f}, 17), D 2.21m, H {h:.2f}m, H.S 12.00m/s, V.S -5.00m/s ", 1),
    "Phantom 4": ("GPS ({lon:.6f}, {lat:.6f}, 15), HOME (20.0, 60.0, -57.98m), H {h:.2f}m, H.S n/a, V.S n/a", 1),
}


def write_subtitles(path, model, seconds=20, east=lambda time: 12 * time, sink=5):
    """At 60 degrees north, where mistaking latitude for longitude doubles a speed. The GPS has 5 fixes a second."""
    layout, period = MODELS[model]

    def clock(time):
        return f"00:00:{time:06.3f}".replace(".", ",")

    def cue(index, time):
        fix = math.floor(time * 5 + 1e-6) / 5
        text = layout.format(lat=60, lon=20 + east(fix) / 55_800, h=150 - sink * fix)
        return f'{index + 1}\n{clock(time)} --> {clock(time + period)}\n<font size="36">{text} </font>\n\n'

    path.write_text("".join(cue(index, index * period) for index in range(round(seconds / period))))
    return path


@pytest.mark.parametrize("model", MODELS)
def test_each_models_layout_gives_the_speed(tmp_path, model):
    _, speeds = read_speeds(write_subtitles(tmp_path / "DJI_0001.SRT", model))
    assert speeds.mean() == pytest.approx(13, rel=0.03)  # four decimals are 6 m of these 240
    assert speeds == pytest.approx(13, rel=0.15)


def test_a_stop_is_followed(tmp_path):
    path = write_subtitles(tmp_path / "a.srt", "Mavic 2", east=lambda time: 4 * min(time, 10), sink=0)
    assert np.interp([9.3, 10.7], *read_speeds(path)) == pytest.approx([4, 0], abs=0.2)


def test_a_jump_of_the_position_or_too_coarse_a_one_gives_no_speed(tmp_path):
    path = write_subtitles(tmp_path / "a.srt", "Mavic 2", east=lambda time: 4 * time + 15 * (time > 10), sink=0)
    assert np.nanmax(read_speeds(path)[1]) < 4.4
    path = write_subtitles(tmp_path / "a.srt", "Mavic Pro", east=lambda time: 0.5 * time, sink=0)
    assert np.isnan(read_speeds(path)[1]).all()


def test_subtitles_as_poses(tmp_path):
    video, path = write_video(tmp_path / "a.mp4", map(WALL.frame, range(20))), tmp_path / "a.SRT"
    text = write_subtitles(path, "Mavic 2", seconds=2).read_text()
    path.write_text(text, "utf-8-sig", newline="\r\n")
    frames, remarks = posed_frames(video, {"poses": path})
    assert [each.nav.speed for each in frames] == pytest.approx([13] * 20, rel=0.03)
    assert "subtitles" not in str(remarks)
    assert "subtitles last 20" in posed_frames(video, {"poses": write_subtitles(path, "Mini")})[1][0]
    path.write_text("1\n00:00:00,000 --> 00:00:01,000\n[iso : 100]\n")
    with pytest.raises(InputError, match="no GPS position"):
        posed_frames(video, {"poses": path})
