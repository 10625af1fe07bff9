"""The thesis's third stage (section 6): the mode of a Markov random field over the network's depths."""

import math
from pathlib import Path

import numpy as np
from scipy.linalg import solveh_banded

from pursuit_nodes.depth.depth_map import DepthMap
from pursuit_nodes.depth.paper.network import MODEL
from pursuit_nodes.depth.paper.packets import DbnDepth
from pursuit_nodes.weights import load_weights

CONFIDENT_LOG_ERROR = 0.2  # the expected error of log depth at which confidence is one half
MAX_CONFIDENT_LOG_DEPTH = math.log(300)  # in steps; beyond it nothing seems to move, be it sky or a blank wall close by
MAX_ITERATIONS = 50
RELATIVE_TOLERANCE = 1e-3


class PaperMrf:
    def __init__(self, weights_folder: str | Path = "", smooth: bool = True) -> None:
        """Without `smooth`, the map is the network's own."""
        self._alphas = load_weights(MODEL, weights_folder).arrays["mrf.alphas"].tolist()
        self._smooth = smooth

    def update(self, raw: DbnDepth) -> DepthMap:
        clip = raw.clip
        depth = np.full((clip.camera.height, clip.camera.width), np.nan, np.float32)
        confidence = np.zeros_like(depth)
        if raw.log_depth is not None and raw.error is not None:
            seen = np.ones(depth.shape, bool) if clip.seen is None else clip.seen
            log_depth = most_probable(raw.log_depth, *self._alphas) if self._smooth else raw.log_depth
            depth[seen] = np.exp(log_depth[seen]) * (clip.step or 1.0)
            if not clip.reason:
                confidence[seen] = confidence_of(raw.log_depth, raw.error)[seen]
        return DepthMap(raw.stamp, depth, confidence, clip.step is not None, clip.camera, clip.reason)


def confidence_of(log_depth: np.ndarray, error: np.ndarray) -> np.ndarray:
    """0 to 1, from the network's depth and expected error."""
    return (log_depth < MAX_CONFIDENT_LOG_DEPTH) / (1 + (np.maximum(error, 0) / CONFIDENT_LOG_ERROR) ** 2)


def field_energy(depth: np.ndarray, observed: np.ndarray, alpha1: float, alpha2: float) -> float:
    """φ + α2 ψ over the four-neighbour grid: minus the logarithm of P(d | o), but for a constant.

    The thesis prints ψ's denominator with - α1, which has a pole; its text describes this saturating curve.
    """
    jumps = np.concatenate([np.diff(depth, axis=axis).ravel() ** 2 for axis in (0, 1)])
    return float(((observed - depth) ** 2).sum() + alpha2 * (jumps / (jumps + alpha1)).sum())


def most_probable(observed: np.ndarray, alpha1: float, alpha2: float) -> np.ndarray:
    """The MAP depths (h, w), by majorise-minimise from the observed ones.

    Each step bounds ψ from above by a quadratic that touches it at the present depths, and minimises that exactly.
    So the energy never rises; it is not convex, though, and the minimum is a local one.
    """
    depth = observed.astype(float)
    energy = field_energy(depth, observed, alpha1, alpha2)
    for _ in range(MAX_ITERATIONS):
        down, right = (alpha2 * alpha1 / (np.diff(depth, axis=axis) ** 2 + alpha1) ** 2 for axis in (0, 1))
        depth = _solve_quadratic(observed, down, right)
        before, energy = energy, field_energy(depth, observed, alpha1, alpha2)
        if before - energy <= RELATIVE_TOLERANCE * energy:
            break
    return depth


def _solve_quadratic(observed: np.ndarray, down: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Solve (I + L) d = o, where L is the Laplacian of the weights to the cell below and to the right."""
    height, width = observed.shape
    bands = np.zeros((width + 1, height, width))
    bands[1, :, :-1] -= right
    bands[width, :-1] -= down
    bands[0] = 1
    bands[0, :, :-1] += right
    bands[0, :, 1:] += right
    bands[0, :-1] += down
    bands[0, 1:] += down
    return solveh_banded(bands.reshape(width + 1, -1), observed.ravel(), lower=True).reshape(height, width)
