import shutil

from pursuit_nodes import Camera, DepthEstimator, Tracker
from pursuit_nodes.cli.main import main
from pursuit_nodes.weights import SHIPPED, load_weights


def test_a_finished_model_is_kept_and_the_folder_loads(tmp_path, capfd):
    command = ["train", "pursuit", "--effort", "0.01", "--seed", "7", "--out", str(tmp_path)]
    assert main([*command, "--preset", "paper"]) == 0
    finished = (tmp_path / "pursuit_paper.safetensors").stat().st_mtime_ns
    assert main(command) == 0
    assert (tmp_path / "pursuit_paper.safetensors").stat().st_mtime_ns == finished
    for preset in ("paper", "default"):
        assert load_weights(f"pursuit_{preset}", tmp_path).training["seed"] == 7
        Tracker(preset, weights=str(tmp_path))
    DepthEstimator(Camera.from_field_of_view(320, 240, 60), weights=str(tmp_path))
    assert main(command) == 1
    assert "add --overwrite" in capfd.readouterr().err


def test_adapting_carries_on_in_place_only_when_asked(tmp_path, capfd):
    shutil.copy(SHIPPED / "depth_default.safetensors", tmp_path)
    command = ["train", "depth", "--from", str(tmp_path / "absent"), "--weights", str(tmp_path), "--out", str(tmp_path)]
    for more, cause in (([], "add --overwrite"), (["--overwrite"], "absent does not exist")):
        assert main([*command, *more]) == 1
        assert cause in capfd.readouterr().err
    assert (tmp_path / "depth_default.safetensors").read_bytes() == (SHIPPED / "depth_default.safetensors").read_bytes()
