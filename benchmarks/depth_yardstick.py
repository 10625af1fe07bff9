"""What the depth benchmarks share: the yardstick's peer, and the variants of the ablation."""

import os
import runpy
import sys
from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any
from unittest.mock import patch

import cv2
import numpy as np

from pursuit_nodes.depth.depth_map import DepthMap
from pursuit_nodes.depth.estimator import DepthEstimator
from pursuit_nodes.depth.plane_sweep.energy import SweptEnergy
from pursuit_nodes.depth.plane_sweep.packets import RawDepth
from pursuit_nodes.depth.plane_sweep.smoother import FusingSmoother
from pursuit_nodes.depth.retina import MAP_CELL_PX
from pursuit_nodes.depth.settings import DepthSettings
from pursuit_nodes.depth.telemetry import Telemetry
from pursuit_nodes.geometry.camera import Camera

# Takes a frame, its stamp and its pose or None.
Estimate = Callable[[np.ndarray, float, np.ndarray | None], DepthMap]


def load_yardstick(folder: Path) -> dict[str, Any]:
    """The names in the yardstick's `depth.py`, which reads a command line as it loads."""
    cv2.setNumThreads(1)
    with patch.object(sys, "argv", ["depth.py", os.curdir]):
        return runpy.run_path(str(folder / "depth.py"))


def contenders(yardstick: dict[str, Any], unpretrained: Path | None = None) -> dict[str, Callable[[Camera], Estimate]]:
    def ours(**settings: Any) -> Callable[[Camera], Estimate]:
        return lambda camera: DepthEstimator(camera, **settings).update

    def peer(camera: Camera) -> Estimate:
        flow = yardstick["ESTIMATORS"]["dis"](asdict(camera))
        sure = np.ones((camera.height, camera.width), np.float32)
        return lambda frame, stamp, pose: DepthMap(stamp, flow(frame, stamp, pose), sure, pose is not None, camera)

    return {
        "dis": peer,
        "default": ours(),
        "no-dbn": without_dbn,
        **({"no-pretraining": ours(weights=str(unpretrained))} if unpretrained else {}),
        "no-mrf": ours(smooth=False),
        "no-fusion": ours(fuse=False),
        "width-120": ours(width=120),
        "width-320": ours(width=320),
    }


def without_dbn(camera: Camera) -> Estimate:
    """The pooled peak goes straight to the MRF, with one error and even weights for all pixels."""
    settings = DepthSettings()
    first, last = SweptEnergy(camera, settings.width), FusingSmoother(settings)

    def estimate(frame: np.ndarray, stamp: float, pose: np.ndarray | None) -> DepthMap:
        energy = first.update(frame, Telemetry(stamp, pose))
        raw = RawDepth(stamp, energy.viewpoint)
        if energy.peaks is not None:
            peak = energy.peaks[0].repeat(MAP_CELL_PX, 0).repeat(MAP_CELL_PX, 1)
            raw = replace(raw, prediction=np.stack([peak, *(np.full_like(peak, value) for value in (0.1, 0, 1, 4, 4))]))
        return last.update(raw)

    return estimate


def print_row(*cells: object) -> None:
    texts = (f"{cell:.3f}" if isinstance(cell, float | np.floating) else str(cell) for cell in cells)
    print("|", " | ".join(texts), "|", flush=True)


def print_head(*names: str) -> None:
    print()
    print_row(*names)
    print_row(*["---"] * len(names))
