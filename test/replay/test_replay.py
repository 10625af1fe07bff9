import csv
import json
import os
import re
import signal
import subprocess
import sys
import time
from dataclasses import replace

import cv2
import numpy as np
import pytest
import yaml
from mcap.reader import make_reader
from recorded import read_calibration
from scenes import Wall, pixels, read_bag

from pursuit_nodes import Camera, DepthEstimator, Tracker
from pursuit_nodes.cli.main import main
from pursuit_nodes.depth.pipeline import DepthPipeline
from pursuit_nodes.geometry.frame_info import Header
from pursuit_nodes.interfaces import COMPRESSED_IMAGE
from pursuit_nodes.odometry.findings import Findings
from pursuit_nodes.recordings.opening import open_recording
from pursuit_nodes.recordings.typestore import build, image_message
from pursuit_nodes.replay import depth_chain

WALL = Wall()
TARGET = ",".join(map(str, WALL.box))


@pytest.fixture
def bag(tmp_path):
    return WALL.write_bag(tmp_path / "bag")


def replay(source, out, *options):
    assert main(["replay", str(source), "--out", str(out), *map(str, options)]) == 0
    with (out / "track.csv").open() as file:
        return read_bag(out / "results"), list(csv.DictReader(file)), json.loads((out / "summary.json").read_text())


def refusal(capfd, *words):
    try:
        code = main(list(map(str, words)))
    except SystemExit as ended:
        code = ended.code
    assert code
    (line,) = capfd.readouterr().err.splitlines()
    return line


def test_the_crazyflie_flight(hallway, tmp_path):
    messages, track, summary = replay(hallway, tmp_path, "--target", "266,226,64,68")
    with open_recording(str(hallway)) as recording:
        stamps = [Header.of(event.message).nanoseconds for event in recording.events() if event.topic == "image"]
    assert len(stamps) == len(track) == summary["frames"] == 91
    for topic in ("/gaze/twist", "/gaze/box", "/depth/image", "/depth/camera_info", "/depth/confidence"):
        assert [Header.of(message).nanoseconds for message in messages[topic]] == stamps
    assert all(row["state"] == "pursuing" for row in track[:10])
    assert 1 < np.nanmedian(pixels(messages["/depth/image"][20])) < 6
    assert cv2.VideoCapture(str(tmp_path / "preview.mp4")).get(cv2.CAP_PROP_FRAME_COUNT) == 91
    assert summary["topics"]["image"] == "/camera/image_raw/compressed"


def test_the_track_gives_the_targets_range_only_in_metres(bag, tmp_path):
    _, track, _ = replay(bag, tmp_path / "out", "--target", TARGET)
    x, y, width, height = WALL.true_box(len(track) - 1)
    true = WALL.distance * np.linalg.norm(WALL.camera.rays(np.array([[x + width / 2, y + height / 2]])))
    assert track[0]["range"] == ""
    assert float(track[-1]["range"]) == pytest.approx(true, rel=0.05)
    assert float(track[-1]["range_error"]) / true == pytest.approx(0.5, abs=0.05)  # at one speed, and with no ground
    _, track, _ = replay(bag, tmp_path / "unscaled", "--target", TARGET, "--topic", "odom=")
    assert {row["range"] for row in track} == {""}


def test_results_are_right_and_are_those_of_the_python_api(bag, tmp_path):
    messages, track, _ = replay(bag, tmp_path / "out", "--target", TARGET)
    tracker, estimator = Tracker(), DepthEstimator(WALL.camera)
    for index, (row, image) in enumerate(zip(track, messages["/depth/image"], strict=True)):
        frame, stamp = WALL.frame(index), WALL.header(index).seconds
        gaze = tracker.update(frame, stamp) if index else tracker.start(frame, WALL.box, stamp)
        assert [float(row[key]) for key in "xywh"] == pytest.approx(gaze.box, abs=0.006)
        np.testing.assert_array_equal(pixels(image), estimator.update(frame, stamp, WALL.pose(index)).depth)
        assert Header.of(image) == WALL.header(index)
        assert row["stamp"].replace(".", "") == str(WALL.header(index).nanoseconds)
    assert np.nanmedian(pixels(image)) == pytest.approx(WALL.distance, rel=0.05)
    assert gaze.box[0] + gaze.box[2] / 2 == pytest.approx(WALL.true_box(index)[0] + 20, abs=3)
    # The target is to the right of the centre and above it: turn right (-z), look up (-y).
    turn = messages["/gaze/twist"][-1].twist.angular
    assert turn.z < 0
    assert turn.y < 0


def test_a_part_keeps_its_numbers_and_takes_the_target_in_its_first_frame(bag, tmp_path):
    target = ",".join(map(str, WALL.true_box(4)))
    _, track, _ = replay(bag, tmp_path / "out", "--start", 0.2, "--end", 0.5, "--target", target)
    assert [int(row["frame"]) for row in track] == [*range(4, 10)]
    assert float(track[-1]["x"]) == pytest.approx(WALL.true_box(9)[0], abs=3)


@pytest.mark.parametrize(
    ("only", "unloaded", "files", "topics"),
    [
        ("pursuit", "depth.pipeline odometry.ego_motion messages.surroundings", "track.csv", "gaze"),
        ("depth", "tracking.tracker tracking.rbms", "trajectory.txt map.ply results.rviz", "depth motion tf"),
    ],
)
def test_one_pipeline_loads_and_writes_nothing_of_the_other(bag, tmp_path, only, unloaded, files, topics):
    code = "import sys; from pursuit_nodes.cli.main import main; assert main(sys.argv[1:]) == 0; "
    code += f"assert not [name for name in {unloaded.split()} if 'pursuit_nodes.' + name in sys.modules]"
    out = tmp_path / "out"
    subprocess.run([sys.executable, "-c", code, "replay", bag, "--out", out, "--only", only], check=True)
    assert {file.name for file in out.iterdir()} == {"results", "preview.mp4", "summary.json", *files.split()}
    messages = read_bag(out / "results")
    assert {topic.split("/")[1] for topic in messages} == {"diagnostics", *topics.split()}
    assert "/gaze/image" not in messages
    assert ("odom" in json.loads((out / "summary.json").read_text())["topics"]) == (only == "depth")


def test_the_bag_is_compressed_inside_its_mcap_file(bag, tmp_path):
    replay(bag, tmp_path / "out")
    results = tmp_path / "out" / "results"
    with (results / "results.mcap").open("rb") as file:
        chunks = make_reader(file).get_summary().chunk_indexes
    assert {chunk.compression for chunk in chunks} == {"zstd"}
    assert sum(chunk.compressed_size for chunk in chunks) < 0.7 * sum(chunk.uncompressed_size for chunk in chunks)
    # rosbag2 would otherwise unpack the file or each message once more.
    assert not yaml.safe_load((results / "metadata.yaml").read_text())["rosbag2_bagfile_information"][
        "compression_mode"
    ]


def test_the_console_says_when_depth_was_useless_and_why(bag, tmp_path, capfd):
    still = Wall(slip=0).write_bag(tmp_path / "still")
    replay(still, tmp_path / "out")
    assert re.search("depth was useless in 12 of 12 frames.*no parallax", capfd.readouterr().err)
    replay(WALL.write_bag(tmp_path / "long", 24), tmp_path / "out2")
    assert "useless" not in capfd.readouterr().err


@pytest.fixture
def found_lens(monkeypatch):
    """Has every depth map report a lens, and a remark whose number changes."""
    lens, estimate = Camera.from_field_of_view(320, 240, 61), DepthPipeline.estimate

    def with_findings(pipeline, energy):
        packet = estimate(pipeline, energy)
        findings = Findings((f"the focal length is {packet.info.stamp % 1:.2f} px off",), lens)
        return replace(packet, content=replace(packet.content, findings=findings))

    monkeypatch.setattr(DepthPipeline, "estimate", with_findings)
    return lens


def test_findings_are_said_once_and_a_found_lens_can_be_given_back(bag, tmp_path, capfd, found_lens):
    out = tmp_path / "out"
    messages, _, summary = replay(bag, out)
    last = "the focal length is 0.67 px off"
    assert [remark for remark in summary["remarks"] if "focal" in remark] == [last]
    assert last in capfd.readouterr().err
    assert last in [pair.value for pair in messages["/diagnostics"][-1].status[0].values]
    assert read_calibration(out / "calibration.yaml").fx == pytest.approx(found_lens.fx)
    before = (out / "calibration.yaml").stat().st_mtime_ns
    replay(bag, out, "--overwrite", "--calibration", out / "calibration.yaml")
    assert (out / "calibration.yaml").stat().st_mtime_ns == before


def test_no_lens_is_written_from_motion_that_is_in_doubt(tmp_path, found_lens, monkeypatch):
    monkeypatch.setattr(depth_chain, "USEFUL_SHARE", 2)
    monkeypatch.setattr(depth_chain, "_why_unsure", lambda *_: depth_chain.UNCERTAIN_MOTION)
    *_, summary = replay(WALL.write_bag(tmp_path / "bag", 4, image=WALL.image), tmp_path / "out")
    assert "the trajectory may be wrong" in summary["remarks"][-1]
    assert not (tmp_path / "out" / "calibration.yaml").exists()


def test_a_users_calibration_is_neither_in_the_way_nor_replaced(bag, tmp_path, found_lens):
    (tmp_path / "calibration.yaml").write_text("mine")
    replay(bag, tmp_path)
    replay(bag, tmp_path, "--overwrite")
    assert (tmp_path / "calibration.yaml").read_text() == "mine"
    assert read_calibration(tmp_path / "replay_calibration.yaml").fx == pytest.approx(found_lens.fx)


@pytest.mark.parametrize("name", ["trajectory.txt", "map.ply", "results.rviz"])
def test_a_file_under_a_depth_outputs_name_goes_only_when_asked(bag, tmp_path, capfd, name):
    (tmp_path / name).write_text("mine")
    assert "--overwrite" in refusal(capfd, "replay", bag, "--out", tmp_path)
    replay(bag, tmp_path, "--only", "pursuit", "--overwrite")
    assert (tmp_path / name).read_text() == "mine"
    replay(bag, tmp_path, "--overwrite")
    assert (tmp_path / name).read_bytes() != b"mine"
    replay(bag, tmp_path, "--only", "pursuit", "--overwrite")
    assert not (tmp_path / name).exists()


def test_names_that_are_not_utf8_reach_the_summary(tmp_path):
    frames, out = (tmp_path / os.fsdecode(name) for name in (b"caf\xe9", b"r\xe9sultats"))
    frames.mkdir()
    (frames / "0.png").write_bytes(WALL.compressed(0).data.tobytes())
    assert replay(frames, out)[2]["input"] == str(frames)


def test_the_paper_preset_stamps_depth_with_the_frame_it_describes(tmp_path):
    bag = WALL.write_bag(tmp_path / "bag", 24)
    messages, track, _ = replay(bag, tmp_path / "out", "--preset", "paper", "--target", TARGET, "--no-preview")
    assert float(track[-1]["x"]) == pytest.approx(WALL.true_box(23)[0], abs=4)
    stamps = [Header.of(image).nanoseconds for image in messages["/depth/image"]]
    assert stamps == [WALL.header(index).nanoseconds for index in range(24 - 10)]
    assert np.isfinite(pixels(messages["/depth/image"][-1])).any()
    assert not (tmp_path / "out" / "preview.mp4").exists()


def test_without_a_scale_depth_is_never_called_metres(tmp_path):
    bag = WALL.write_bag(tmp_path / "bag", image=WALL.image)
    messages, _, summary = replay(bag, tmp_path / "out")
    assert len(messages["/depth_relative/image"]) == 12
    assert not [topic for topic in messages if topic.startswith("/depth/")]
    assert "field_of_view" in summary["remarks"][0]


def test_bad_frames_resizes_and_broken_stamps_are_survived(tmp_path):
    def image(index):
        message = WALL.compressed(index)
        if index == 3:
            return build(COMPRESSED_IMAGE, header=message.header, format="png", data=message.data[:100])
        if index > 8:
            message.data = cv2.imencode(".png", WALL.frame(index)[::2, ::2, 0])[1].ravel()
        message.header = image_message(WALL.header({5: 4, 7: 0}.get(index, index)), WALL.frame(0)).header
        return message

    bag = WALL.write_bag(tmp_path / "bag", image=image, camera_info=WALL.info, odom=WALL.odometry)
    messages, track, summary = replay(bag, tmp_path / "out", "--target", TARGET)
    assert ([int(row["frame"]) for row in track], summary["skipped_frames"]) == ([0, 1, 2, *range(4, 12)], 1)
    assert np.isfinite([[each.twist.angular.y, each.twist.angular.z] for each in messages["/gaze/twist"]]).all()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--target", "400,10,20,20"], "outside"),
        (["--target", "10,10,0,5"], "0x5"),
        (["--target", "-90,10,20,20"], "outside"),
        (["--target", "1,2,3"], "expected x,y,w,h"),
        (["--set", "sped=3"], "nearest is 'speed'"),
        (["--topic", "imag=/cam"], "nearest is 'image'"),
        (["--weights", "nowhere"], "nowhere"),
        (["--calibration", "nowhere.yaml"], "nowhere.yaml"),
        (["--fps", "10"], "videos and image folders"),
        (["--start", "9"], "no picture from 9 s"),
        (["--start", "0.3", "--end", "0.2"], "no picture from 0.3 s"),
        (["--start", "-1"], "from zero up"),
        (["--only", "depth", "--target", "auto"], "follows no --target"),
    ],
)
def test_bad_options_get_one_line_and_write_nothing(bag, tmp_path, capfd, options, cause):
    assert cause in refusal(capfd, "replay", bag, "--out", tmp_path / "out", *options)
    assert not (tmp_path / "out").exists()


def test_bad_input_gets_one_line(tmp_path, capfd):
    out = ("--out", tmp_path / "out")
    assert "does not exist" in refusal(capfd, "replay", tmp_path / "missing", *out)
    blind = WALL.write_bag(tmp_path / "blind", odom=WALL.odometry)
    assert "no camera topic; its topics: /odom" in refusal(capfd, "replay", blind, *out)
    floats = WALL.write_bag(tmp_path / "floats", image=lambda i: image_message(WALL.header(i), np.ones((4, 4), "f4")))
    assert "32FC1" in refusal(capfd, "replay", floats, *out)
    assert not (tmp_path / "out").exists()


def test_earlier_outputs_go_only_when_asked_and_the_input_is_good(bag, tmp_path, capfd):
    out = tmp_path / "out"
    replay(bag, out)
    (out / "notes.txt").write_text("mine")
    before = {path: path.read_bytes() for path in out.rglob("*.*")}
    capfd.readouterr()
    assert "--overwrite" in refusal(capfd, "replay", bag, "--out", out)
    assert "outside" in refusal(capfd, "replay", bag, "--out", out, "--overwrite", "--target", "900,0,9,9")
    assert "one of the outputs" in refusal(capfd, "replay", out / "preview.mp4", "--out", out, "--overwrite")
    assert before == {path: path.read_bytes() for path in out.rglob("*.*")}
    assert replay(bag, out, "--overwrite", "--target", TARGET)[1][0]["state"] == "pursuing"
    assert (out / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_replay_leaves_files_that_open(tmp_path, number):
    frames, out = tmp_path / "frames", tmp_path / "out"
    frames.mkdir()
    cv2.imwrite(str(frames / "0.jpg"), WALL.frame(0))
    for index in range(1, 3000):
        os.link(frames / "0.jpg", frames / f"{index}.jpg")
    with subprocess.Popen([sys.executable, "-m", "pursuit_nodes", "replay", frames, "--out", out]) as process:
        while process.poll() is None and not (out / "track.csv").exists():
            time.sleep(0.01)
        process.send_signal(number)
    summary = json.loads((out / "summary.json").read_text())
    assert (process.returncode, summary["complete"]) == (130, False)
    assert 0 < len(read_bag(out / "results")["/gaze/twist"]) == summary["frames"] < 3000
    assert cv2.VideoCapture(str(out / "preview.mp4")).read()[0]


def test_a_disk_that_fills_gets_one_line(bag, tmp_path):
    limited = "import resource, sys; from pursuit_nodes.cli.main import main; "
    limited += "main(['replay', sys.argv[1], '--out', sys.argv[2] + '0']); print('--', file=sys.stderr); "
    limited += "resource.setrlimit(resource.RLIMIT_FSIZE, (2**18, 2**18)); "
    limited += "sys.exit(main(['replay', sys.argv[1], '--out', sys.argv[2]]))"
    run = subprocess.run([sys.executable, "-c", limited, bag, tmp_path / "out"], capture_output=True, text=True)
    (line,) = run.stderr.partition("--\n")[2].splitlines()
    assert run.returncode == 1
    assert "cannot write" in line
    assert str(tmp_path / "out") in line


def test_replay_and_the_python_api_need_neither_ros_nor_torch(bag, tmp_path):
    code = "import sys; from pursuit_nodes.cli.main import main; assert main(sys.argv[1:]) == 0; "
    code += "assert not {'rclpy', 'torch'} & set(sys.modules)"
    subprocess.run(
        [sys.executable, "-c", code, "replay", bag, "--out", tmp_path / "out", "--target", TARGET], check=True
    )


def test_a_missing_package_is_named_with_the_interpreter(capfd, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    for name in ("pursuit_nodes.cli.train", "pursuit_nodes.training.devices"):
        monkeypatch.delitem(sys.modules, name, raising=False)
    assert f"{sys.executable} cannot import torch" in refusal(capfd, "train", "pursuit")
