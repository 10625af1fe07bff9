import re
from pathlib import Path

from setuptools import find_packages, setup

NAME = "pursuit_nodes"
HERE = Path(__file__).resolve().parent  # colcon --symlink-install runs a link to this file
NODES = ("motion_encoder", "gaze_generator", "pan_tilt_commander", "motion_energy", "depth_dbn", "mrf_smoother")
MESSAGES = (
    "std-srvs",
    *(f"{name}-msgs" for name in ("sensor", "geometry", "nav", "diagnostic", "trajectory", "visualization")),
)
CV_BRIDGE = ["cv-bridge", "numpy<2.3"]  # PyPI's build calls a method that NumPy 2.3 removed
REQUIREMENTS = [line for line in (HERE / "requirements.txt").read_text().splitlines() if not line.startswith("#")]
SIM = ["embreex>=2.17"]


def shared(folder: str, pattern: str) -> tuple[str, list[str]]:
    return f"share/{NAME}/{folder}", sorted(str(path.relative_to(HERE)) for path in (HERE / folder).glob(pattern))


setup(
    name=NAME,
    version=re.findall(r"<version>(.*)</version>", (HERE / "package.xml").read_text())[0],
    description="Follow a target and measure depth from one camera, as ROS 2 nodes",
    license="Apache-2.0",
    python_requires=">=3.10",
    packages=find_packages(include=[NAME, f"{NAME}.*"]),
    package_data={f"{NAME}.weights": ["*.safetensors", "*.onnx"], f"{NAME}.nodes": ["*.xml"]},
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
        shared("launch", "*.launch.py"),
        shared("config", "*.*"),
        shared("config/heads", "*.yaml"),
        shared("config/vehicles", "*.yaml"),
    ],
    zip_safe=False,
    install_requires=[*REQUIREMENTS, "opencv-python-headless>=4.5,<6"],
    extras_require={
        # Community builds of ROS 2, for machines without it. A robot uses its distribution's.
        "ros": ["ros-rclpy[fastrtps]>=9.1,<10", *(f"ros-{name}" for name in MESSAGES), *CV_BRIDGE, *SIM],
        "sim": SIM,
        "train": ["torch>=2.9,<3", "onnx>=1.14", "matplotlib>=3.5", *SIM],
        "cluster": ["distributed>=2023.1"],
        "test": ["pytest", "hypothesis", "psutil"],
    },
    entry_points={
        "console_scripts": [
            f"pursuit = {NAME}.cli.main:main",
            *(f"{node} = {NAME}.cli.main:{node}" for node in (*NODES, "flight_guard", "simulator")),
        ]
    },
)
