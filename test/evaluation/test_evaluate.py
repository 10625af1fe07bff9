import json
from dataclasses import replace

import cv2
import numpy as np
import pytest
from scenes import Wall

from pursuit_nodes import DepthEstimator
from pursuit_nodes.cli.main import main
from pursuit_nodes.evaluation.depth import Flicker, run_estimator
from pursuit_nodes.evaluation.depth_scores import depth_errors
from pursuit_nodes.evaluation.tracking import run_tracker
from pursuit_nodes.evaluation.true_depth import labelled_frames
from pursuit_nodes.geometry.poses import to_quaternion
from pursuit_nodes.interfaces import IMAGE
from pursuit_nodes.recordings.typestore import build, image_message

WALL = Wall()
COUNT = 14


def evaluate(tmp_path, pipeline, *words):
    assert main(["evaluate", pipeline, *map(str, words), "--out", str(tmp_path / "out"), "--overwrite"]) == 0
    assert cv2.imread(str(tmp_path / "out" / f"{pipeline}.png")).std() > 0
    return json.loads((tmp_path / "out" / f"{pipeline}.json").read_text())


def write_frames(folder):
    folder.mkdir(parents=True)
    for index in range(COUNT):
        cv2.imwrite(str(folder / f"{index + 1:04d}.png"), WALL.frame(index))


def test_the_measures_on_cases_worked_by_hand():
    truth = np.array([[2, 4, 8, 8, 0, 99]], np.float32)
    errors = depth_errors(np.array([[2, 6, 8.8, np.nan, 5, 5]], np.float32), truth)
    assert (errors.abs_rel, errors.delta1, errors.coverage) == pytest.approx((1.6 / 4, 0.5, 0.75))
    assert errors.r2 == pytest.approx(1 - 4.64 / (56 / 3))
    assert depth_errors(truth * 7, truth, rescale=True).abs_rel == pytest.approx(0, abs=1e-6)
    boxes = np.array([[0, 0, 90, 10], [0, 0, 90, 10], [25, 0, 90, 10], [0, 0, 1, 1]], float)
    true = np.array([[0, 0, 90, 10]] * 3 + [[np.nan] * 4])
    figures = run_tracker(lambda *_: lambda box, _: tuple(box), [(box, 0.0) for box in boxes], true).figures
    assert (figures["auc"], figures["precision"]) == pytest.approx(((20 + 12) / 42, 0.5))


def test_flicker_follows_the_scene_and_ignores_a_steady_error():
    truth, steady, wavering = np.full((240, 320), 4, np.float32), Flicker(), Flicker()
    stripes = np.tile(np.where(np.arange(400) // 16 % 2, 3, 5).astype(np.float32), (240, 1))
    for index in (0, 6):
        depth = stripes[:, 2 * index :][:, :320]
        changes = [steady.update(WALL.frame(index), depth, truth)]
        changes += [wavering.update(WALL.frame(index), depth * (1.1 if index else 1), truth)]
    assert changes == pytest.approx([0, np.log(1.1)], abs=1e-3)


def test_tracking_folders_of_both_conventions(tmp_path, capfd):
    for name, labels, first, mark in (("vot", "groundtruth.txt", 0, ","), ("otb", "groundtruth_rect.txt", 1, "\t")):
        write_frames(tmp_path / "data" / name / "img")
        boxes = np.array([WALL.true_box(index) for index in range(COUNT)]) + np.array([first, first, 0, 0])
        np.savetxt(tmp_path / "data" / name / labels, boxes, "%d", mark)
    rows = evaluate(tmp_path, "tracking", tmp_path / "data")["sequences"]
    assert rows["otb"]["auc"] == rows["vot"]["auc"] > 0.7
    assert rows["otb"]["precision"] == 1
    (tmp_path / "data" / "vot" / "img" / "0003.png").unlink()
    assert main(["evaluate", "tracking", str(tmp_path / "data"), "--out", str(tmp_path / "other")]) == 1
    assert "vot: there are 13 frames but 14 true boxes" in capfd.readouterr().err


def test_depth_from_a_folder_and_from_bags_of_both_encodings(tmp_path):
    folder = tmp_path / "data" / "folder"
    write_frames(folder / "img")
    (folder / "depth").mkdir()
    (folder / "camera.yaml").write_text("".join(f"{k}: {v}\n" for k, v in list(vars(WALL.camera).items())[:6]))
    np.savetxt(
        folder / "poses.txt", [[i / 20, *WALL.pose(i)[:3, 3], *to_quaternion(WALL.pose(i))] for i in range(COUNT)]
    )
    labelled = (9, 11, 13)
    for index in labelled:
        cv2.imwrite(str(folder / "depth" / f"{index:06d}.png"), np.full((240, 320), 5 * 256, np.uint16))

    def metres(index):
        return image_message(WALL.header(index), np.full((240, 320), 5, np.float32)) if index in labelled else None

    def millimetres(index):
        fields = {"width": 320, "height": 240, "step": 640, "data": np.full(320 * 240, 5000, "<u2").view(np.uint8)}
        return build(IMAGE, header=WALL.header(index), encoding="16UC1", **fields) if index in labelled else None

    for truth in (metres, millimetres):
        topics = {"image": WALL.image, "camera_info": WALL.info, "odom": WALL.odometry, "rgbd/depth": truth}
        WALL.write_bag(tmp_path / "data" / truth.__name__, COUNT, **topics)
    rows = evaluate(tmp_path, "depth", tmp_path / "data")["sequences"]
    # The wall is 4 m away and the labels say 5.
    assert [row["abs_rel"] for row in rows.values()] == pytest.approx([0.2] * 3, abs=0.03)
    assert rows["folder"]["r2"] is None
    assert rows["metres"]["flicker"] < 0.05
    relative = evaluate(tmp_path, "depth", folder, "--no-poses")["means"]
    assert relative["in_metres"] == 0
    assert relative["abs_rel"] < 0.1


def test_at_a_high_rate_each_frame_gets_its_own_depth(tmp_path):
    def header(index):
        return replace(WALL.header(0), nanoseconds=WALL.header(0).nanoseconds + index * 10**9 // 90)

    topics = {
        "image": lambda index: image_message(header(index), WALL.frame(index)),
        "depth": lambda index: image_message(header(index), np.full((2, 2), index, np.float32)) if index < 5 else None,
    }
    frames = labelled_frames(WALL.write_bag(tmp_path / "bag", 7, **topics), {}, {})
    assert [None if each.truth is None else each.truth[0, 0] for each in frames] == [0, 1, 2, 3, 4, 4, None]


def test_the_paper_presets_empty_first_maps_are_not_scored(tmp_path):
    topics = {"image": WALL.image, "depth": lambda index: image_message(WALL.header(index), np.ones((2, 2), "f4"))}
    frames = labelled_frames(WALL.write_bag(tmp_path / "bag", 21, **topics), {}, {})
    run = run_estimator(lambda camera: DepthEstimator(camera, "paper").update, frames)
    assert [number for number, _ in run.abs_rel] == [9, 10]
    assert run.figures["coverage"] == 1
