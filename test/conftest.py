from pathlib import Path

import pytest

SHARED = Path(__file__).resolve().parents[2] / "shared"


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
