"""Finds the pixels that a map of a still world does not explain, and the surface that probably stands there."""

import cv2
import numpy as np

from pursuit_nodes.depth.plane_sweep.consistency import ViewHistory, differing_pixels
from pursuit_nodes.depth.plane_sweep.ground import ground_plane, under_ground
from pursuit_nodes.depth.plane_sweep.packets import RawDepth
from pursuit_nodes.depth.plane_sweep.tunings import inverse_depth_of
from pursuit_nodes.depth.plane_sweep.upright import from_feet, from_growth

# The baselines for checking the map, and for ranging what is too near for the sweep.
CHECK_SCENE_DEPTHS = 0.025
GROWTH_SCENE_DEPTHS = 0.003


def find_unexplained(
    raw: RawDepth, inverse_depth: np.ndarray, sky: np.ndarray, views: ViewHistory
) -> tuple[np.ndarray, np.ndarray] | None:
    """Those pixels, and every pixel's surface depth; None if the picture shows nothing of the map. All are (h, w)."""
    view, scene = raw.viewpoint, raw.viewpoint.scene_inverse_depth
    unexplained = differing_pixels(view, views.earlier(view, CHECK_SCENE_DEPTHS), inverse_depth)
    if unexplained is None:
        if raw.prediction is None:
            return None
        unexplained = np.zeros(sky.shape, np.uint8)  # the sweep has found a match in its own keyframes
    grown = from_growth(view, views.earlier(view, GROWTH_SCENE_DEPTHS)[0], inverse_depth, unexplained)
    unexplained |= grown > 0
    if raw.peak is not None and (plane := ground_plane(inverse_depth, scene)):
        # The sweep's own result, since the DBN bends such a thing to fit the ground.
        matched = cv2.medianBlur(inverse_depth_of(raw.peak) * np.float32(scene), 3)
        unexplained |= under_ground(cv2.resize(matched, sky.shape[::-1], interpolation=cv2.INTER_NEAREST), plane, scene)
    # A plain wall can pass for sky, so sky refutes nothing. Errors that the whole frame shares show no thing.
    own_error = np.maximum(sky, np.float32(0) if raw.prediction is None else raw.prediction[1])
    return unexplained.view(bool), 1 / np.maximum(from_feet(inverse_depth, own_error, unexplained), grown)
