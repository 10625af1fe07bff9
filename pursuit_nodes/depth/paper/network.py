"""The thesis's deep belief network (section 4.4), which reads each cell's depth from a 3x3 window of C2."""

import math
from collections.abc import Mapping

import numpy as np

from pursuit_nodes.boltzmann.units import sigmoid
from pursuit_nodes.depth.paper.motion_model import VELOCITY_COUNT

MODEL = "depth_paper"
INPUT_UNITS = 9 * VELOCITY_COUNT
HIDDEN_UNITS = (800, 800, 800)
LOG_DEPTH_RANGE = (math.log(4), math.log(1000))  # in steps; sky counts as the farthest


def window_cells(height: int, width: int) -> np.ndarray:
    """For each cell of a grid, the flat indices (h * w, 9) of its 3x3 window. The border repeats."""
    cells = np.pad(np.arange(height * width).reshape(height, width), 1, "edge")
    return np.lib.stride_tricks.sliding_window_view(cells, (3, 3)).reshape(-1, 9)


def windows(c2: np.ndarray) -> np.ndarray:
    """C2 (speeds, directions, h, w) to the network's inputs, float32 (h * w, 648)."""
    by_cell = np.ascontiguousarray(c2.reshape(VELOCITY_COUNT, -1).T, np.float32)
    return by_cell[window_cells(*c2.shape[2:])].reshape(len(by_cell), -1)


def standardised(arrays: Mapping[str, np.ndarray], inputs: np.ndarray) -> np.ndarray:
    return (inputs - arrays["input.mean"]) / arrays["input.spread"]


def top_layer(arrays: Mapping[str, np.ndarray], inputs: np.ndarray) -> np.ndarray:
    """The last hidden layer's sigmoid units (Figure 5), (n, 800)."""
    layer = standardised(arrays, inputs)
    for number in range(len(HIDDEN_UNITS)):
        layer = sigmoid(read_out(arrays, f"hidden.{number}", layer))
    return layer


def depth_and_error(arrays: Mapping[str, np.ndarray], top: np.ndarray, grid: tuple[int, ...]) -> list[np.ndarray]:
    """The top layer (h * w, 800) to log depth and its expected error, each float32 (h, w)."""
    log_depth, error = (read_out(arrays, name, top).reshape(grid) for name in ("depth", "error"))
    return [np.clip(log_depth, *LOG_DEPTH_RANGE), error]


def read_out(arrays: Mapping[str, np.ndarray], name: str, layer: np.ndarray) -> np.ndarray:
    return layer @ arrays[f"{name}.weight"].T + arrays[f"{name}.bias"]
