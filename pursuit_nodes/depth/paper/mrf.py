"""The thesis's third stage (section 6): the mode of a Markov random field over the network's depths."""

import math
from pathlib import Path

import numpy as np
from scipy.linalg import solveh_banded

from pursuit_nodes.depth.depth_map import DepthMap
from pursuit_nodes.depth.paper.network import MODEL
from pursuit_nodes.depth.paper.packets import DbnDepth
from pursuit_nodes.weights import load_weights

CONFIDENT_ERROR = 0.2  # the expected error of log depth at which confidence is one half
FARTHEST_TRUSTED = math.log(300)  # steps; beyond it nothing seems to move, be it sky or a blank wall close by
MAX_ITERATIONS = 50
TOLERANCE = 1e-3


class ThesisMrf:
    def __init__(self, weights_folder: str | Path = "", smooth: bool = True) -> None:
        """Without `smooth`, the map is the network's own."""
        self._alphas = load_weights(MODEL, weights_folder).arrays["mrf.alphas"].tolist()
        self._smooth = smooth

    def update(self, raw: DbnDepth) -> DepthMap:
        passage = raw.passage
        depth = np.full((passage.camera.height, passage.camera.width), np.nan, np.float32)
        confidence = np.zeros_like(depth)
        if raw.log_depth is not None and raw.error is not None:
            seen = np.ones(depth.shape, bool) if passage.seen is None else passage.seen
            log_depth = most_probable(raw.log_depth, *self._alphas) if self._smooth else raw.log_depth
            depth[seen] = np.exp(log_depth[seen]) * (passage.step or 1.0)
            if not passage.reason:
                confidence[seen] = confidence_of(raw.log_depth, raw.error)[seen]
        return DepthMap(raw.stamp, depth, confidence, passage.step is not None, passage.camera, passage.reason)


def confidence_of(log_depth: np.ndarray, error: np.ndarray) -> np.ndarray:
    """0 to 1, from the network's depth and expected error."""
    return (log_depth < FARTHEST_TRUSTED) / (1 + (np.maximum(error, 0) / CONFIDENT_ERROR) ** 2)


def field_energy(depth: np.ndarray, observed: np.ndarray, alpha1: float, alpha2: float) -> float:
    """φ + α2 ψ over the four-neighbour grid: minus the logarithm of P(d | o), but for a constant.

    The thesis prints ψ's denominator with - α1, which has a pole; its text describes this saturating curve.
    """
    jumps = np.concatenate([np.diff(depth, axis=axis).ravel() ** 2 for axis in (0, 1)])
    return float(((observed - depth) ** 2).sum() + alpha2 * (jumps / (jumps + alpha1)).sum())


def most_probable(observed: np.ndarray, alpha1: float, alpha2: float) -> np.ndarray:
    """The MAP depths (h, w), by majorise-minimise from the observed ones.

    Each step bounds ψ from above by springs that touch it at the present depths, and solves that quadratic exactly.
    So the energy never rises; it is not convex, though, and the minimum is a local one.
    """
    depth = observed.astype(float)
    energy = field_energy(depth, observed, alpha1, alpha2)
    for _ in range(MAX_ITERATIONS):
        down, right = (alpha2 * alpha1 / (np.diff(depth, axis=axis) ** 2 + alpha1) ** 2 for axis in (0, 1))
        depth = _at_rest(observed, down, right)
        before, energy = energy, field_energy(depth, observed, alpha1, alpha2)
        if before - energy <= TOLERANCE * energy:
            break
    return depth


def _at_rest(observed: np.ndarray, down: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Solve (I + L) d = o, where L is the Laplacian of the springs to the cell below and to the right."""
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
