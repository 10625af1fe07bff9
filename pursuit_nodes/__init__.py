"""Follow a target and measure depth from one camera. Needs no ROS."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pursuit_nodes.depth.estimator import DepthEstimator
    from pursuit_nodes.errors import InputError
    from pursuit_nodes.geometry.camera import Camera
    from pursuit_nodes.tracking.guidance.detection import Detection
    from pursuit_nodes.tracking.tracker import Tracker

__all__ = ["Camera", "DepthEstimator", "Detection", "InputError", "Tracker"]
__version__ = "0.1.0"

# ONNX Runtime reports its use to its maker unless this is set before it loads.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

# Imported on first use, so that `pursuit --help` and each node load only what they need.
_HOMES = {
    "Camera": "geometry.camera",
    "DepthEstimator": "depth.estimator",
    "Detection": "tracking.guidance.detection",
    "InputError": "errors",
    "Tracker": "tracking.tracker",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
