import os
import re
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

# As in the nodes. The last digits of a matrix product depend on the number of threads.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
# For the helpers beside this file and the benchmarks' rigs; pytest 6 has no setting for it.
sys.path[:0] = [str(Path(__file__).parent), str(Path(__file__).resolve().parents[1] / "benchmarks")]

SHARED = Path(__file__).resolve().parents[2] / "shared"
# A robot need not have these, so `colcon test` skips what needs them. `make test` installs them all.
OPTIONAL = {"torch": "train", "onnx": "train", "matplotlib": "train", "embreex": "sim", "distributed": "cluster"}


def skip_if_optional(report, where):
    missing = re.search(r"No module named '(\w+)'", str(report.longrepr)) if report.failed else None
    if missing and missing[1] in OPTIONAL and not find_spec(missing[1]):
        report.outcome = "skipped"
        report.longrepr = (str(where), 0, f"needs {missing[1]}: install the `{OPTIONAL[missing[1]]}` extra")


@pytest.hookimpl(hookwrapper=True)
def pytest_make_collect_report(collector):
    skip_if_optional((yield).get_result(), collector.nodeid)


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    skip_if_optional((yield).get_result(), item.nodeid)


@pytest.fixture(scope="session")
def shared_data():
    if not (SHARED / "data").is_dir():
        pytest.skip("needs the real recordings in ../shared/data, which are not part of the project")
    return SHARED / "data"


@pytest.fixture(scope="session")
def hallway(shared_data):
    return shared_data / "bags" / "ros2_crazyflie_hallway"


@pytest.fixture
def graph(tmp_path):
    """A ROS domain of this test's own, with a node in it from which to start processes, publish and listen."""
    pytest.importorskip("rclpy", reason="needs rclpy: install the `ros` extra, or source a ROS distribution")
    from ros_graph import Graph

    with Graph(tmp_path) as running:
        yield running
