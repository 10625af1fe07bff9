"""The thesis's second stage (section 4.4): a deep belief network reads each cell's depth from a 3x3 window of C2."""

import math
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from pursuit_nodes.boltzmann.units import sigmoid
from pursuit_nodes.depth.thesis.motion_model import TUNINGS
from pursuit_nodes.depth.thesis.packets import BankEnergy, DbnDepth
from pursuit_nodes.weights import load_weights

MODEL = "depth_paper"
HIDDEN = (800, 800, 800)
LOG_DEPTH_RANGE = (math.log(4), math.log(1000))  # in steps; sky counts as the farthest


class ThesisDbn:
    def __init__(self, weights_folder: str | Path = "") -> None:
        self._arrays = load_weights(MODEL, weights_folder).arrays

    def update(self, energy: BankEnergy) -> DbnDepth:
        if energy.c2 is None:
            return DbnDepth(energy.stamp, energy.passage)
        return DbnDepth(energy.stamp, energy.passage, *depth_and_error(self._arrays, energy.c2))


def depth_and_error(arrays: Mapping[str, np.ndarray], c2: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """C2 (speeds, directions, h, w) to log depth and its expected error, each float32 (h, w)."""
    features = top_layer(arrays, windows(c2))
    log_depth, error = (read_out(arrays, name, features).reshape(c2.shape[2:]) for name in ("depth", "error"))
    return np.clip(log_depth, *LOG_DEPTH_RANGE), error


def window_cells(height: int, width: int) -> np.ndarray:
    """For each cell of a grid, the flat indices (h * w, 9) of its 3x3 window. The border repeats."""
    cells = np.pad(np.arange(height * width).reshape(height, width), 1, "edge")
    return np.lib.stride_tricks.sliding_window_view(cells, (3, 3)).reshape(-1, 9)


def windows(c2: np.ndarray) -> np.ndarray:
    """C2 (speeds, directions, h, w) to the network's inputs, float32 (h * w, 648)."""
    by_cell = np.ascontiguousarray(c2.reshape(TUNINGS, -1).T, np.float32)
    return by_cell[window_cells(*c2.shape[2:])].reshape(len(by_cell), -1)


def top_layer(arrays: Mapping[str, np.ndarray], inputs: np.ndarray) -> np.ndarray:
    """The last hidden layer's sigmoid units (Figure 5), (n, 800)."""
    layer = (inputs - arrays["input.mean"]) / arrays["input.spread"]
    for number in range(len(HIDDEN)):
        layer = sigmoid(read_out(arrays, f"hidden.{number}", layer))
    return layer


def read_out(arrays: Mapping[str, np.ndarray], name: str, layer: np.ndarray) -> np.ndarray:
    return layer @ arrays[f"{name}.weight"].T + arrays[f"{name}.bias"]
