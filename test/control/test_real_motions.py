"""The closed-loop benchmark's reading of labelled boxes as a target's directions."""

import cv2
import numpy as np
import pytest
from rigs.real_motions import BoxPath, read_box_paths, split


def test_labels_become_directions_in_real_time_without_their_jitter_or_absences(tmp_path):
    (sequence := tmp_path / "walker").mkdir()
    video = cv2.VideoWriter(str(sequence / "video.mp4"), cv2.VideoWriter_fourcc(*"mp4v"), 10, (320, 240))
    video.write(np.zeros((240, 320, 3), np.uint8))
    video.release()
    focal, times = 160 / np.tan(np.pi / 6), np.arange(-1.1, 7.05, 0.1)
    boxes = np.tile([150.0, 110, 20, 20], (len(times), 1))
    boxes[:, 0] += focal * np.tan(0.05 * times) + np.random.default_rng(0).normal(0, 0.5, len(times))
    boxes[10] = np.nan
    np.savetxt(sequence / "groundtruth.txt", boxes, delimiter=",")
    (path,) = read_box_paths(tmp_path)
    assert path.seconds == pytest.approx(7)
    assert np.std(path.angles[:, 0] + 0.05 * path.times) < 0.0009  # half of the jitter
    assert path.motion(np.random.default_rng(0)).at(4.0)[0] == pytest.approx((-0.2, 0), abs=0.002)


def test_parts_of_one_flight_are_on_the_same_side_of_the_split():
    names = ["a", "b1", "truck4_1", "truck4_2", "z"]
    _, held_out = split([BoxPath(name, np.zeros(1), np.zeros((1, 2))) for name in names])
    assert [path.name for path in held_out] == ["truck4_1", "truck4_2"]
