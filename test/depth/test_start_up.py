"""What a process must load before its stage can answer."""

import subprocess
import sys
from pathlib import Path

import pytest

PROGRAM = """
import sys
from pursuit_nodes.depth import estimator, pipeline, warm_up
from pursuit_nodes.depth.settings import DepthSettings
from pursuit_nodes.geometry import navigation
{}
print(*(name for name in ("numba", "onnx", "onnxruntime", "scipy.spatial", "torch") if name in sys.modules))
"""
# Numba takes its compiler's lock to load a kernel as well as to compile one.
AFTER_WARM_UP = """
from numba.core.event import install_recorder
from scenes import Wall
from pursuit_nodes import DepthEstimator
from pursuit_nodes.depth import warm_up
from pursuit_nodes.depth.settings import DepthSettings

with install_recorder("numba:compiler_lock") as early:
    warm_up.warm_up_motion_energy(DepthSettings())
    warm_up.warm_up_smoother(DepthSettings())
with install_recorder("numba:compiler_lock") as late:
    wall = Wall()
    for posed in (True, False):
        estimator = DepthEstimator(wall.camera)
        for index in (0, 1, 2, 4, 6, 8, 8, 8, 10, 12):
            frame = wall.frame(index) * (index != 10)
            frame.flags.writeable = False
            estimator.update(frame, index / 20, wall.pose(index) if posed else None)
assert early.buffer and not late.buffer
"""


@pytest.mark.parametrize(
    ("start", "loaded"),
    [
        ("estimator.DepthEstimator(warm_up.CAMERA, 'paper')", ["onnxruntime"]),
        ("pipeline.DepthDbn(DepthSettings())", ["onnxruntime"]),
        ("pipeline.MotionEnergy(warm_up.CAMERA, DepthSettings()), pipeline.MrfSmoother(DepthSettings())", ["numba"]),
    ],
)
def test_a_stage_loads_only_what_it_runs(start, loaded):
    assert subprocess.check_output([sys.executable, "-c", PROGRAM.format(start)], text=True).split() == loaded


def test_no_kernel_is_first_needed_after_the_warm_up():
    subprocess.run([sys.executable, "-c", AFTER_WARM_UP], check=True, cwd=Path(__file__).parents[1])
