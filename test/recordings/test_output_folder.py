import os
import shutil
from pathlib import Path

import cv2
import pytest
from scenes import Wall

from pursuit_nodes.cli.main import main
from pursuit_nodes.errors import InputError
from pursuit_nodes.recordings.output_folder import OutputFolder
from pursuit_nodes.weights import SHIPPED, write_atomically

WALL = Wall()
INTO, OVER = "written into the input", "is one of the outputs"
CAMERA = "{width: 320, height: 240, fx: 300, fy: 300, cx: 160, cy: 120}"


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)


def contents():
    """Without the caches that libraries put in a home folder."""
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*") if path.parts[0][0] != "."}


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    WALL.write_bag(Path("bag"), 3)
    write("cut/cut_0.mcap", "")
    shutil.copy("bag/bag.mcap", "cut/cut_0.mcap")
    Path("frames").mkdir()
    for index in range(3):
        cv2.imwrite(f"frames/{index}.png", WALL.frame(index))
    write("data/one/groundtruth.txt", "100,100,40,40\n" * 3)
    Path("data/one/img").symlink_to(tmp_path / "frames")
    Path("link").symlink_to("frames")
    Path("mine").mkdir()
    shutil.copy(SHIPPED / "pursuit_paper.safetensors", "mine")
    write("names.yaml", "{calibration: ~/old/head.yaml}")
    write("weights.yaml", "depth_dbn: {ros__parameters: {weights: mine}}")
    for name in ("head.yaml", "summary.json", "depth.json"):
        write(f"old/{name}", CAMERA)
    for name in ("bag/track.csv", "tracking.json", "checkpoints/params.yaml", "checkpoints/reproduce_depth/a.mp4"):
        write(f"old/{name}", "speed: 1")
    write("old/track.csv", "".join(f"{time} 0 0 0 0 0 0 1\n" for time in range(3)))
    write("old/bag/preview.mp4", "a video")


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("replay frames --out frames", INTO),
        ("replay frames --out frames/deep/out", INTO),
        ("replay ~/frames --out link", INTO),
        ("replay link --out absent/../frames", INTO),
        ("replay frames/. --out frames/../link/.", INTO),
        ("replay bag/bag.mcap --out bag", INTO),
        ("replay bag/metadata.yaml --out bag/out", INTO),
        ("replay cut/cut_0.mcap --out cut", INTO),
        ("replay bag --weights mine --out mine", INTO),
        ("replay bag --params weights.yaml --out mine", INTO),
        ("replay frames --poses old/track.csv --out old", OVER),
        ("replay frames --calibration old/summary.json --out old", OVER),
        ("replay bag --params old/bag/track.csv --out old/bag", OVER),
        ("replay bag --out names.yaml/out", "is a file"),
        ("replay bag old/bag/preview.mp4 --out old", OVER),
        ("replay bag old/bag/preview.mp4 --out old --scheduler unreached://", OVER),
        ("replay bag frames --params old/bag/track.csv --out old", OVER),
        ("replay bag frames --out .", INTO),
        ("replay bag frames --out frames", INTO),
        ("evaluate tracking data --out data/one", INTO),
        ("evaluate tracking data --out frames", INTO),
        ("evaluate tracking data --params old/tracking.json --out old", OVER),
        ("evaluate depth bag --set calibration=old/depth.json --out old", OVER),
        ("train pursuit --photos frames --out frames/weights", INTO),
        ("train depth --photos old/checkpoints --out old", OVER),
        ("train depth --from bag --out bag", INTO),
        ("train depth --from bag --weights mine --out mine/next", INTO),
        ("train depth --from bag --weights old/checkpoints/adaptation --out old", OVER),
        ("train depth --from bag --params old/checkpoints/params.yaml --out old", OVER),
        ("reproduce depth --photos . --out out", INTO),
        ("reproduce depth --videos old/checkpoints/reproduce_depth/a.mp4 --out old", OVER),
        ("reproduce pursuit --held-out frames --out frames", INTO),
        ("reproduce pursuit --sequences data --out data/one/out", INTO),
        ("reproduce pursuit --follow frames@9,9 --out frames", INTO),
        ("babble --weights mine --out mine", INTO),
        ("babble --head names.yaml --out old", OVER),
    ],
)
def test_no_command_writes_over_or_into_an_input(command, cause, capfd, monkeypatch):
    if command.startswith("babble"):
        pytest.importorskip("rclpy")
        monkeypatch.delattr("pursuit_nodes.cli.babble.ros_context")  # so that a failure moves no head
    before = contents()
    assert main([*command.split(), "--overwrite"]) == 1
    (line,) = capfd.readouterr().err.splitlines()
    assert cause in line
    assert "--out" in line
    assert contents() == before


@pytest.mark.parametrize(
    ("folder", "command"),
    [
        ("data", "evaluate tracking . --out evaluation"),
        (".", "replay frames --out ."),
        (".", "replay alone.mcap --out out"),
    ],
)
def test_outputs_may_lie_beside_the_inputs(folder, command, monkeypatch):
    shutil.copy("bag/bag.mcap", "alone.mcap")
    before = contents()
    with monkeypatch.context() as patch:
        patch.chdir(folder)
        assert main(command.split()) == 0
    assert contents().items() > before.items()


def test_the_demo_keeps_an_earlier_output(capfd, monkeypatch):
    pytest.importorskip("rclpy")
    monkeypatch.delattr("pursuit_nodes.cli.demo._isolate")  # so that a failure starts no nodes
    write("old/results.txt", "mine")
    assert main(["demo", "--out", "absent/../old"]) == 1
    assert "add --overwrite" in capfd.readouterr().err
    assert Path("old/results.txt").read_text() == "mine"


def test_a_batch_that_names_its_own_output_folder_still_runs():
    Path("out").mkdir()
    assert main(["replay", "bag", "out", "--out", "out", "--jobs", "1"]) == 1
    assert Path("out/bag/track.csv").exists()


def test_an_output_is_seen_through_a_folder_that_does_not_exist():
    with pytest.raises(InputError, match="--overwrite"):
        OutputFolder(Path("absent/../old"), ["track.csv"], overwrite=False)


def test_a_file_that_appears_during_the_run_is_kept():
    output = OutputFolder(Path("out"), ["depth.json"], overwrite=False)
    write("out/depth.json", "mine")
    with pytest.raises(InputError, match="--overwrite"):
        output.prepare()
    assert Path("out/depth.json").read_text() == "mine"


def test_a_bag_with_a_file_of_the_users_is_kept():
    write("bag/notes.txt", "mine")
    with pytest.raises(InputError, match="not from an earlier run"):
        OutputFolder(Path(), ["bag"], overwrite=True)


def test_overwriting_replaces_a_link_and_not_its_target():
    Path("out").mkdir()
    Path("out/results").symlink_to("../bag")
    os.link("names.yaml", "out/track.csv")
    before = {path: content for path, content in contents().items() if path.parts[0] != "out"}
    assert main(["replay", "frames", "--out", "out", "--overwrite"]) == 0
    assert contents().items() > before.items()


def test_a_temporary_file_takes_no_name_that_is_in_use():
    write("head.partial", "mine")
    write("head.yaml.partial", "mine too")
    before = contents()
    write_atomically(Path("head.yaml"), b"new")
    assert contents() == before | {Path("head.yaml"): b"new"}


def test_the_checkpoint_of_another_run_is_kept():
    import torch

    from pursuit_nodes.training.checkpoints import Checkpoints

    list(Checkpoints(Path("out"), 0).steps("fit", {"x": torch.ones(1)}, count=1))
    first = Path("out/fit.safetensors").read_bytes()
    list(Checkpoints(Path("out"), 1).steps("fit", {"x": torch.ones(1)}, count=1))
    assert [file.read_bytes() for file in Path("out").glob("earlier-*/fit.safetensors")] == [first]
