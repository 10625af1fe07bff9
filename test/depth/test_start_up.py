"""What a process must load before its stage can answer."""

import subprocess
import sys

import pytest

PROGRAM = """
import sys
from pursuit_nodes.depth import estimator, warm_up
from pursuit_nodes.depth.settings import DepthSettings
from pursuit_nodes.geometry import navigation
{}
print(*(name for name in ("numba", "onnx", "onnxruntime", "scipy.spatial", "torch") if name in sys.modules))
"""


@pytest.mark.parametrize(
    ("start", "loaded"),
    [
        ("estimator.DepthEstimator(warm_up.CAMERA, 'paper')", []),
        ("estimator.DepthDbn(DepthSettings())", ["onnx", "onnxruntime"]),
        ("estimator.MotionEnergy(warm_up.CAMERA, DepthSettings()), estimator.MrfSmoother(DepthSettings())", ["numba"]),
    ],
)
def test_a_stage_loads_only_what_it_runs(start, loaded):
    assert subprocess.check_output([sys.executable, "-c", PROGRAM.format(start)], text=True).split() == loaded
