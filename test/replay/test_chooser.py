import csv
import re

import cv2
import numpy as np
import pytest
from scenes import Wall, texture

from pursuit_nodes.cli.main import main
from pursuit_nodes.replay.chooser import RULER_PX, Choice, choice_picture


class Passer(Wall):
    """Before a still camera, a bright thing of two halves moves right."""

    def true_box(self, index):
        return 40 + 4 * index, 80, 40, 80

    def frame(self, index):
        frame, (x, y, w, h) = super().frame(index) // 2, self.true_box(index)
        frame[y : y + h, x : x + w] = texture(w, h, 1) // 2 + 127
        frame[y : y + h // 2, x : x + w, 0] = 0
        return frame


@pytest.mark.parametrize(("start", "first"), [("0", 0), ("0.92", 19)])
def test_the_pasted_options_follow_the_whole_mover(tmp_path, capfd, start, first):
    scene = Passer(slip=0)
    bag, out = str(scene.write_bag(tmp_path / "bag", 30)), tmp_path / "out"
    assert main(["targets", bag, "--start", start, "--out", str(out)]) == 0
    (options,) = re.findall(r"^\d: (.*)", capfd.readouterr().out, re.MULTILINE)
    assert main(["replay", bag, *options.split(), "--only", "pursuit", "--no-preview", "--out", str(out)]) == 0
    with (out / "track.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert int(rows[0]["frame"]) == first
    assert [float(rows[-1][key]) for key in "xywh"] == pytest.approx(scene.true_box(29), abs=9)


def test_a_still_scene_gets_its_picture_which_is_not_replaced_unasked(tmp_path, capfd):
    words = ["targets", str(Wall(slip=0).write_bag(tmp_path / "bag")), "--start", "0.25", "--out", str(tmp_path)]
    assert main(words) == 0
    assert "Nothing is seen to move" in capfd.readouterr().out
    assert cv2.imread(str(tmp_path / "bag_0.25s.png")).shape == (720 + RULER_PX, 960 + RULER_PX, 3)
    assert (main(words), main([*words, "--overwrite"])) == (1, 0)


def test_the_grid_lies_at_round_pixels_of_the_frame():
    picture = choice_picture(Choice("0", np.zeros((2160, 3840), np.uint8), []))[RULER_PX:, RULER_PX:]
    assert (2 * np.flatnonzero(picture[50, :, 0])).tolist() == [*range(0, 3840, 200)]
