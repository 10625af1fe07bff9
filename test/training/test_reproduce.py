import json

import cv2
import numpy as np
import pytest

from pursuit_nodes.cli.main import main
from pursuit_nodes.geometry.camera import Camera
from pursuit_nodes.sim.flight import random_flight
from pursuit_nodes.tracking.rbms import load_rbms
from pursuit_nodes.training.pictures import training_pictures
from pursuit_nodes.training.pursuit_rbms.train import MovingPatches
from pursuit_nodes.training.reproduce import depth, pursuit
from pursuit_nodes.training.reproduce.depth_models import DBN, LINEAR, RANDOM, RBM, SPARSE, sparse_weights
from pursuit_nodes.training.reproduce.footage import Video, render_video
from pursuit_nodes.training.reproduce.pursuit_chases import Chase, chase_scores, follow
from pursuit_nodes.training.reproduce.pursuit_curves import Condition, learning_curve
from pursuit_nodes.training.reproduce.pursuit_video import VideoPatches
from pursuit_nodes.weights import SHIPPED


@pytest.fixture(scope="module")
def pictures():
    return training_pictures(None, np.random.default_rng(0))[:4]


def sliding(picture, frames):
    """Moves two pixels to the right each frame."""
    return [np.roll(picture[:120, :160], 2 * number, axis=1) for number in range(frames)]


def write_pictures(folder, pictures):
    folder.mkdir(parents=True)
    for number, picture in enumerate(pictures):
        cv2.imwrite(str(folder / f"{number}.png"), picture)
    return folder


def test_video_pairs_are_one_place_in_successive_frames(pictures):
    video = Video("sliding", sliding(pictures[0], 5), Camera.from_field_of_view(160, 120, 70))
    before, after = VideoPatches([video, video]).pairs(np.random.default_rng(0), 200)
    assert before.shape == (200, 14, 14)
    assert (before[..., :-2] == after[..., 2:]).mean() > 0.98
    assert (before == after).mean() < 0.8


def test_gaze_is_learnt_with_the_constancy_gate_and_not_without(pictures):
    patches, tests = (MovingPatches(pictures[:3]), MovingPatches(pictures[3:])), np.array([500, 10_000])
    (_, gated), (_, ungated) = (
        learning_curve(Condition(reach=1, selectivity=alpha), load_rbms()[0], patches, tests, np.random.default_rng(0))
        for alpha in (100, 0)
    )
    assert gated.accuracy[0] < 0.7 < 0.9 < gated.final
    assert ungated.final < 0.4
    # One random saccade in nine equals the motion.
    assert [gated.learnt, gated.right] == pytest.approx([1 / 9, 1], abs=0.02)
    assert [ungated.learnt, ungated.right] == pytest.approx([1, 1 / 9], abs=0.02)


def test_the_gaze_keeps_up_with_a_sliding_picture(pictures):
    strip = follow(Chase("sliding", lambda: sliding(pictures[0], 21), np.array([50.0, 60.0])), SHIPPED)
    assert strip.path[-1] == pytest.approx([90, 60], abs=2)
    assert list(strip.shown) == [0, 5, 10, 15, 20]


def test_chase_scores_by_hand():
    truth = np.array([[3.0 * number, 0, 10, 10] for number in range(11)])
    truth[10] = np.nan
    path = np.array([[3.0 * min(number, 4) + 5, 5] for number in range(11)])
    expected = {"frames": 11, "within reach": 0, "on target": 0.6, "if the gaze stood still": 0.2}
    assert chase_scores(path, truth) == expected


def test_sparse_weights_give_each_unit_a_few_inputs_of_its_own():
    weights = sparse_weights(200, 648, np.random.default_rng(0)).numpy()
    assert ((weights != 0).sum(1) == 15).all()
    assert (weights != 0).any(0).mean() > 0.9
    assert weights[weights != 0].std() == pytest.approx(0.5, abs=0.03)


def test_the_mrfs_gain_is_averaged_frame_by_frame():
    truth = np.array([[[0.0, 2]], [[0, 4]]])  # variances of 1 and 4
    assert depth.mean_gain(truth + 1, truth, truth)[depth.LOG_SCORE] == pytest.approx((1 + 1 / 4) / 2)


@pytest.mark.parametrize(
    ("scores", "gain", "holds"),
    [((0.240, 0.252, 0.302, 0.0, 0.4), 0.04, True), ((0.5, 0.4, 0.45, 0.6, 0.3), -0.01, False)],
)
def test_the_thesis_claims_follow_the_numbers(scores, gain, holds):
    rows = {
        name: {depth.LOG_SCORE: each} for name, each in zip((LINEAR, RANDOM, RBM, SPARSE, DBN), scores, strict=True)
    }
    claims = depth.claims(rows, {depth.LOG_SCORE: gain, depth.DEPTH_SCORE: gain})
    assert {claim.holds for claim in claims} == {holds}


def test_footage_over_ground_reads_nearer_at_the_bottom():
    flight = random_flight(1, "forest", None, 160, 120, motion="forward", fps=30, speed=4, altitude=2, duration=1)
    ((number, result),) = depth.read_depths(render_video("forest", flight, 20), SHIPPED).items()
    assert result.stamp == pytest.approx(number / 30)
    assert np.median(result.depth[:15]) > 1.5 * np.median(result.depth[-5:])


def test_pursuit_is_seeded_and_replaces_nothing_unasked(tmp_path, pictures, monkeypatch, capsys):
    monkeypatch.setattr(pursuit, "TRIALS", 2)
    photos, video = write_pictures(tmp_path / "photos", pictures), tmp_path / "slide"
    write_pictures(video / "img", sliding(pictures[0], 6))
    (video / "groundtruth.txt").write_text("".join(f"{40 + 2 * number},40,20,20\n" for number in range(6)))

    def run(out, *more):
        inputs = ["--photos", photos, "--videos", video / "img", "--sequences", video, "--follow", f"{video}/img@9,9"]
        return main(
            list(map(str, ["reproduce", "pursuit", "--effort", 0.002, *inputs, "--out", tmp_path / out, *more]))
        )

    def tables(out):
        return json.loads((tmp_path / out / "pursuit.json").read_text())["tables"]

    assert run("first") == 0
    assert [len(rows) for rows in tables("first").values()] == [4, 5, 1]
    assert "stand in" not in (tmp_path / "first" / "pursuit.txt").read_text()
    assert all(cv2.imread(str(tmp_path / "first" / f"pursuit_{name}.png")).std() > 0 for name in pursuit.FIGURES)
    assert run("first") == 1
    assert "--overwrite" in capsys.readouterr().err
    assert run("second") == 0
    assert tables("second") == tables("first")
    assert run("second", "--seed", 1, "--overwrite") == 0
    assert tables("second") != tables("first")


def test_depth_needs_no_data_and_says_what_stands_in(tmp_path, monkeypatch):
    monkeypatch.setattr(depth, "EXAMPLES", 1)
    monkeypatch.setattr("pursuit_nodes.training.paper_dbn.network.BATCH", 100)
    assert main(["reproduce", "depth", "--effort", "0.002", "--out", str(tmp_path)]) == 0
    forests, _ = json.loads((tmp_path / "depth.json").read_text())["tables"].values()
    assert [row["published"] for row in forests[:3]] == [0.240, 0.252, 0.302]
    assert len({row[depth.LOG_SCORE] for row in forests}) == 6
    assert "stands in for real drone footage" in (tmp_path / "depth.txt").read_text()
    assert all(cv2.imread(str(tmp_path / f"depth_{name}.png")).std() > 0 for name in depth.FIGURES)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("pursuit --photos missing", "not a folder of photos"),
        ("pursuit --photos one", "none to test on"),
        ("pursuit --videos missing.mp4", "does not exist"),
        ("pursuit --sequences one", "groundtruth.txt"),
        ("pursuit --follow one@900,5", "outside"),
        ("depth --videos one", "needs 20 frames"),
    ],
)
def test_bad_input_is_refused_in_one_line_before_any_training(tmp_path, pictures, monkeypatch, capsys, words, cause):
    write_pictures(tmp_path / "one", pictures[:1])
    monkeypatch.chdir(tmp_path)
    assert main(["reproduce", *words.split()]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert not (tmp_path / "reproduction").exists()
