import shutil
import signal
import subprocess
import sys
import time
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
import torch
from scenes import Wall
from scipy.signal import lfilter

from pursuit_nodes.cli.main import main
from pursuit_nodes.depth.dbn import DepthDbn
from pursuit_nodes.depth.plane_sweep.network import MODEL
from pursuit_nodes.depth.plane_sweep.tunings import inverse_depth_of
from pursuit_nodes.depth.settings import DepthSettings
from pursuit_nodes.evaluation.true_depth import labelled_frames
from pursuit_nodes.recordings.typestore import image_message
from pursuit_nodes.training.adaptation import fine_tuning, rehearsal
from pursuit_nodes.training.adaptation.samples import energies_of, samples_of
from pursuit_nodes.training.adaptation.segments import SEGMENT_FRAMES, choose_segments
from pursuit_nodes.training.adaptation.validation import disagreement
from pursuit_nodes.training.adaptation.verdict import MIN_BATCH_FRAMES, Scores, batch_means, objection
from pursuit_nodes.training.context_dbn.samples import render_samples
from pursuit_nodes.weights import SHIPPED, load_weights, save_weights

WALL = Wall(160, 120, slip=1)
FILE = f"{MODEL}.safetensors"
# `pursuit`, with a checkpoint after every step.
EAGER = """
import functools, sys
from pursuit_nodes.cli.main import main
from pursuit_nodes.training.adaptation import depth, rehearsal
rehearsal.TEST_FLIGHTS, rehearsal.REHEARSED_FLIGHTS = 1, 5
depth.Checkpoints = functools.partial(depth.Checkpoints, seconds_between_saves=0)
sys.exit(main())
"""


@pytest.fixture(scope="module")
def bag(tmp_path_factory):
    """The wall is 4 m away, and the depth topic says 5."""

    def depth(index):
        metres = np.full((120, 160), 5, np.float32)
        metres[:, :30] = 0
        return image_message(WALL.header(index), metres)

    topics = {"image": WALL.image, "camera_info": WALL.info, "odom": WALL.odometry, "rgbd/depth": depth}
    return WALL.write_bag(tmp_path_factory.mktemp("bags") / "wall", 72, **topics)


@pytest.fixture(scope="module")
def flights(tmp_path_factory):
    return render_samples(tmp_path_factory.mktemp("rendered"), range(2), None)


@pytest.fixture(autouse=True)
def two_flights_rendered_once(flights, monkeypatch):
    monkeypatch.setattr(rehearsal, "TEST_FLIGHTS", 1)
    monkeypatch.setattr(rehearsal, "render_samples", lambda *_: flights)


def words(bag, out, *more):
    return ["train", "depth", "--from", str(bag), "--out", str(out), "--set", "width=80", *map(str, more)]


def scores(**held_back):
    return Scores({measure: np.array(errors, float) for measure, errors in held_back.items()}, 0.07)


def segments_of(bag, **topics):
    return choose_segments(labelled_frames(bag, {}, topics, need_truth=False), 80, 9, 0)


def test_it_learns_from_a_depth_topic_and_a_killed_run_ends_the_same(bag, flights, tmp_path):
    assert main(words(bag, tmp_path / "unbroken", "--effort", 0.18)) == 0
    unbroken = load_weights(MODEL, tmp_path / "unbroken")
    errors = unbroken.training["adapted"]["errors"]
    assert errors["before"]["abs_rel"] == pytest.approx(0.2, abs=0.03)
    assert errors["after"]["abs_rel"] < 0.08

    out = tmp_path / "killed"
    shutil.copytree(flights[0].parent, out / "checkpoints" / "adaptation" / "rendered")
    command = [sys.executable, "-c", EAGER, *words(bag, out, "--effort", 0.18)]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None and not (out / "checkpoints" / "adaptation" / "adapt.safetensors").exists():
            time.sleep(0.005)
        process.kill()
    assert process.returncode == -signal.SIGKILL
    assert not (out / FILE).exists()
    done = load_weights("adapt", out / "checkpoints" / "adaptation").training["done"]
    resumed = subprocess.run(command, capture_output=True, text=True, check=True)
    assert f" {done}/40 " in resumed.stderr
    assert " 0/40 " not in resumed.stderr
    for name, array in load_weights(MODEL, out).arrays.items():
        assert array == pytest.approx(unbroken.arrays[name], abs=1e-3)


def test_poses_alone_mend_a_biased_model(bag, tmp_path):
    arrays = load_weights(MODEL).arrays
    arrays["out.bias"] = arrays["out.bias"] + 3 * (np.arange(len(arrays["out.bias"])) // 4 == 1).astype(np.float32)
    save_weights(tmp_path / "biased", MODEL, arrays, {})
    more = "--weights", tmp_path / "biased", "--topic", "depth=", "--effort", 0.3
    assert main(words(bag, tmp_path / "mended", *more)) == 0
    energy = energies_of(segments_of(bag)[-1], 80)[-1]

    def error(folder):
        tuning = DepthDbn(DepthSettings(weights=str(tmp_path / folder))).update(energy).prediction[0]
        return abs(np.median(inverse_depth_of(tuning)) * energy.viewpoint.scene_inverse_depth * WALL.distance - 1)

    assert error("biased") > 0.15
    assert error("mended") < 0.05


def test_the_mismatch_is_least_at_the_true_depth_and_cannot_be_escaped(bag):
    segment = segments_of(bag, depth="")[0]
    energies = energies_of(segment, 80)
    sample = list(samples_of(segment, energies, DepthDbn(DepthSettings())))[8]
    true = torch.full((60, 80), 1 / WALL.distance / energies[sample.number].viewpoint.scene_inverse_depth)
    mismatch = {
        factor: sample.supervision.mismatch(true * factor).mean() for factor in (0, 0.8, 0.95, 1, 1.05, 1.25, 1e3)
    }
    assert mismatch[1] < mismatch[0.95] < mismatch[0.8] < mismatch[0]
    assert mismatch[1] < mismatch[1.05] < mismatch[1.25] < mismatch[1e3]


def test_labels_and_maps_share_a_grid_where_rounding_could_part_them(bag):
    def reshaped(frame):
        info = replace(frame.posed.info, camera=frame.posed.info.camera.resized(640, 476))
        return replace(frame, posed=frame.posed._replace(info=info))

    segment = choose_segments(map(reshaped, labelled_frames(bag, {}, {})), 80, 9, 0)[-1]
    view = energies_of(replace(segment, frames=segment.frames[:1]), 80)[0].viewpoint
    assert (view.camera.height, view.camera.width) == segment.frames[0].label.shape


def test_a_small_gain_in_mismatch_needs_maps_that_agree_better(bag):
    views = [energy.viewpoint for energy in energies_of(segments_of(bag)[0], 80)]
    steady = [np.full((60, 80), 0.25, np.float32)] * len(views)
    assert disagreement(10, views, steady) == pytest.approx(0, abs=1e-3)
    assert disagreement(10, views, [*steady[:11], *(2 * each for each in steady[11:])]) == pytest.approx(0.48, abs=0.02)
    before = scores(mismatch=[1, 1], disagreement=[1, 1])
    cases = {(0.97, 0.9): True, (0.97, 0.99): False, (0.5, 1): True, (1.5, 0): False}
    for (mismatch, apart), kept in cases.items():
        assert (not objection(scores(mismatch=[mismatch] * 2, disagreement=[apart] * 2), before)) == kept


@pytest.mark.parametrize(
    ("after", "kept"),
    [
        ([0.05, 0.06, 0.05], True),
        ([0.099, 0.099, 0.099], False),  # steady, but too small to matter
        ([0.05, 0.11, 0.07], False),  # a quarter on average, but within the noise
        ([0.01], False),  # one batch shows no noise to judge by
        ([0.05, np.nan, 0.05], False),
    ],
)
def test_a_gain_must_beat_its_noise(after, kept):
    assert (not objection(scores(abs_rel=after), scores(abs_rel=[0.1] * len(after)))) == kept


@pytest.mark.parametrize("frames", [48, 384])
def test_errors_that_drift_together_are_seldom_taken_for_a_gain(frames):
    noise = np.random.default_rng(0).normal(0, 0.01, (300, 100 + frames))
    drifting = 0.1 + lfilter([1], [1, -0.9], noise)[:, 100:]
    trials = [batch_means(errors.reshape(-1, MIN_BATCH_FRAMES)) for errors in drifting]
    kept = [not objection(scores(abs_rel=each), scores(abs_rel=[0.1] * len(each))) for each in trials]
    assert np.mean(kept) < 0.05


def test_without_rehearsal_it_forgets_and_is_not_written(bag, tmp_path, monkeypatch, capfd):
    monkeypatch.setattr(fine_tuning, "REHEARSAL_WEIGHT", 0.0)
    assert main(words(bag, tmp_path, "--effort", 0.18)) == 0
    assert "has forgotten" in capfd.readouterr().out
    assert not (tmp_path / FILE).exists()


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_worse_model_is_not_written(bag, tmp_path, monkeypatch, capfd):
    with monkeypatch.context() as patch:
        patch.setattr(fine_tuning, "PEAK_LEARNING_RATE", 0.5)
        assert main(words(bag, tmp_path / "wrecked", "--topic", "depth=", "--effort", 0.02)) == 0
    assert "not clearly better" in capfd.readouterr().out
    assert not (tmp_path / "wrecked" / FILE).exists()

    assert main(words(bag, tmp_path, "--effort", 0.18)) == 0
    good = (tmp_path / FILE).read_bytes()
    assert main(words(bag, tmp_path, "--effort", 0.01, "--overwrite")) == 0
    assert "not clearly better" in capfd.readouterr().out
    assert (tmp_path / FILE).read_bytes() == good


def test_weights_that_are_adapted_in_place_are_kept(bag, tmp_path):
    shutil.copy(SHIPPED / FILE, tmp_path)
    assert main(words(bag, tmp_path, "--effort", 0.18, "--weights", tmp_path, "--overwrite")) == 0
    (kept,) = tmp_path.glob(f"earlier-*/{FILE}")
    assert kept.read_bytes() == (SHIPPED / FILE).read_bytes() != (tmp_path / FILE).read_bytes()


def test_a_long_recording_is_sampled_all_along_in_bounded_memory(bag):
    frames = list(labelled_frames(bag, {}, {}))[:SEGMENT_FRAMES]

    def choose(repeats):
        def long():
            for number in range(repeats * SEGMENT_FRAMES):
                frame = frames[number % SEGMENT_FRAMES]
                yield replace(frame, posed=frame.posed._replace(info=replace(frame.posed.info, stamp=float(number))))

        tracemalloc.start()
        segments = choose_segments(long(), 80, 4, 0)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return [[each.telemetry.stamp for each in segment.frames] for segment in segments], peak

    (_, short_peak), (stamps, long_peak) = choose(6), choose(30)
    assert long_peak < 1.2 * short_peak
    assert (np.diff(stamps) == 1).all()
    assert stamps == sorted(stamps)
    assert stamps[-1][0] > 10 * SEGMENT_FRAMES


def test_what_cannot_be_adapted_gets_one_line(bag, tmp_path, capfd):
    (tmp_path / "done").mkdir()
    (tmp_path / "done" / FILE).touch()
    for command, cause in (
        (words(bag, tmp_path, "--topic", "depth=", "--topic", "odom="), "with true depth or poses"),
        (words(Wall(160, 120, slip=0).write_bag(tmp_path / "still", 72), tmp_path), "the camera moves"),
        (words(tmp_path / "nowhere", tmp_path), "does not exist"),
        (words(bag, tmp_path, "--preset", "paper"), "default preset"),
        (words(bag, tmp_path, "--device", "abacus"), "cannot use the device"),
        (words(bag, tmp_path / "done"), "--overwrite"),
        (["train", "depth", "--weights", str(tmp_path)], "goes with --from"),
    ):
        assert main(command) == 1
        assert cause in capfd.readouterr().err.splitlines()[-1]
