import json
import os
import shutil
import signal
import subprocess
import sys
import time
from functools import partial

import pytest
from scenes import Wall, read_bag

from pursuit_nodes.cli.main import main
from pursuit_nodes.parameters import NODE_SETTINGS
from pursuit_nodes.replay.batch import plan_jobs
from pursuit_nodes.replay.files import ReplayFiles
from pursuit_nodes.replay.options import ReplayOptions
from pursuit_nodes.replay.workers import on_this_machine

WALL = Wall()


def outcomes(capfd, code, *words):
    capfd.readouterr()
    assert main(["replay", *map(str, words), "--no-preview"]) == code
    heading, *rows = capfd.readouterr().out.splitlines()
    return {row.split()[0]: row[heading.index("outcome") :] for row in rows}


def test_many_bags_carry_on_past_a_bad_one_and_are_not_done_twice(tmp_path, capfd):
    bags = [WALL.write_bag(tmp_path / name, count) for name, count in (("a", 3), ("x/b", 4), ("y/b", 5))]
    words = (bags[0], WALL.write_bag(tmp_path / "blind", odom=WALL.odometry), *bags[1:], "--out", tmp_path / "out")
    first = outcomes(capfd, 1, *words)
    assert "no camera topic" in first.pop("blind")
    assert list(first.values()) == ["done"] * 3
    assert [len(read_bag(tmp_path / "out" / name / "results")["/depth/image"]) for name in first] == [3, 4, 5]

    summary = tmp_path / "out" / "a" / "summary.json"
    summary.write_text(json.dumps(json.loads(summary.read_text()) | {"complete": False}))
    again = outcomes(capfd, 0, *bags[:2], "--out", tmp_path / "out", "--jobs", 1)
    assert again == dict(zip(first, ["done", "already done"], strict=False))
    shutil.rmtree(tmp_path / "out" / "a" / "results")
    (tmp_path / "out" / "a" / "track.csv").write_text("mine")
    os.utime(bags[1] / "metadata.yaml", (0, 0))
    lost, changed = outcomes(capfd, 1, *bags[:2], "--out", tmp_path / "out", "--jobs", 1).values()
    assert "--overwrite" in lost
    assert (tmp_path / "out" / "a" / "track.csv").read_text() == "mine"
    assert "--overwrite" in changed
    other = outcomes(capfd, 1, *bags[:2], "--out", tmp_path / "out", "--jobs", 1, "--set", "speed=1")
    assert all("--overwrite" in outcome for outcome in other.values())


def cut_off_job(tmp_path, monkeypatch, cut):
    options = ReplayOptions({node: {} for node in NODE_SETTINGS}, preview=False)
    (job,) = plan_jobs([WALL.write_bag(tmp_path / "a", 3)], tmp_path / "out", options, overwrite=False)
    with monkeypatch.context() as patch:
        patch.setattr(ReplayFiles, "write", lambda *_: cut())
        assert job()[0] != "done"
    return job


@pytest.mark.parametrize("name", ["track.csv", "summary.json", "results/metadata.yaml", "preview.mp4", "map.ply"])
def test_an_interrupted_job_keeps_what_was_edited(tmp_path, monkeypatch, name):
    job = cut_off_job(tmp_path, monkeypatch, partial(signal.raise_signal, signal.SIGINT))
    file = job.out / name
    mine = file.read_text().replace("{", '{"note": "mine",', 1) if name == "summary.json" else "mine"
    file.write_text(mine)
    assert "was changed; add --overwrite" in job()[0]
    assert file.read_text() == mine


def test_an_interrupted_job_is_redone_in_place(tmp_path, monkeypatch):
    job = cut_off_job(tmp_path, monkeypatch, partial(signal.raise_signal, signal.SIGINT))
    assert job()[0] == "done"
    names = {"results", "summary.json", "track.csv", "trajectory.txt", "map.ply"}
    assert {file.name for file in job.out.iterdir()} == names


def test_a_job_that_died_is_redone_and_its_files_are_kept(tmp_path, monkeypatch):
    job = cut_off_job(tmp_path, monkeypatch, (tmp_path / "absent").read_bytes)
    for name in ("track.csv", "map.ply"):
        (job.out / name).write_text("mine")
    assert job()[0] == "done"
    assert [file.read_text() for file in job.out.glob("earlier-*/*.[cp]*")] == ["mine"] * 2


def test_a_finished_job_is_skipped_though_its_summary_lists_no_outputs(tmp_path):
    options = ReplayOptions({node: {} for node in NODE_SETTINGS}, preview=False)
    (job,) = plan_jobs([WALL.write_bag(tmp_path / "a", 3)], tmp_path / "out", options, overwrite=False)
    summary = job()[1]
    assert set(summary["options"]) == {"target", "topics", "poses", "fps", "preview", "parameters"}
    del summary["output_marks"]
    (job.out / "summary.json").write_text(json.dumps(summary))
    assert job()[0] == "already done"


def test_a_batch_runs_one_pipeline_on_a_part_of_each(tmp_path, capfd):
    words = (*(WALL.write_bag(tmp_path / name, 6) for name in "ab"), "--out", tmp_path / "out", "--jobs", 1)
    part = ("--only", "pursuit", "--start", 0.1)
    assert set(outcomes(capfd, 0, *words, *part).values()) == {"done"}
    assert len(read_bag(tmp_path / "out" / "a" / "results")["/gaze/state"]) == 4
    assert set(outcomes(capfd, 0, *words, *part).values()) == {"already done"}
    assert all("--overwrite" in outcome for outcome in outcomes(capfd, 1, *words, *part[:2]).values())


def test_a_crashed_worker_takes_only_its_own_job():
    results = dict(on_this_machine([partial(abs, -1), partial(os._exit, 3), partial(abs, -2)], 1))
    assert (results[0], results[2]) == (1, 2)
    assert isinstance(results[1], Exception)


def test_a_cluster_finishes_though_a_worker_is_killed(tmp_path):
    import distributed

    bags = [WALL.write_bag(tmp_path / f"flight{number}", 25) for number in range(3)]
    out = tmp_path / "out"
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster) as client:
        workers = client.run(os.getpid)
        command = [sys.executable, "-m", "pursuit_nodes", "replay", *bags, "--out", out]
        with subprocess.Popen([*command, "--scheduler", cluster.scheduler_address], stdout=subprocess.PIPE) as run:

            def writing(pid):
                links = (f"/proc/{pid}/fd/{name}" for name in os.listdir(f"/proc/{pid}/fd"))  # noqa: PTH208
                return any(os.path.realpath(link).endswith("track.csv") for link in links)

            victim = next(iter(workers.values()))
            while not writing(victim):
                if run.poll() is not None:
                    pytest.fail("the worker was never seen at work")
                time.sleep(0.01)
            os.kill(victim, signal.SIGKILL)
            table = run.communicate(timeout=200)[0].decode()
    assert run.returncode == 0, table
    assert [len(read_bag(out / bag.name / "results")["/depth/image"]) for bag in bags] == [25] * 3
