"""Photometric consistency: where a depth map fails to turn an earlier picture into the present one.

It fails on things that move, have just come, or are nearer than the sweep reaches.
"""

import math
from collections import deque

import cv2
import numpy as np

from pursuit_nodes.depth.plane_sweep.fusion import sample, warp_places
from pursuit_nodes.depth.plane_sweep.packets import Viewpoint
from pursuit_nodes.geometry.quantile import quantile

SPACING_SCENE_DEPTHS = 0.005  # between the views that are kept
KEPT_VIEWS = 12
# The difference that is tolerated: for noise, for a change of lighting, and for a misplaced edge.
NOISE_LEVELS = 3.0
LIGHTING_SHARE = 0.06
EDGE_SHARE = 0.3
MAX_RESIDUAL = 1.2  # in units of that tolerance
GAP_PX = (5, 3)  # rows and columns: a gap this small between unexplained pixels is a chance match
RECHECKED_SHARE = 0.05  # of the picture; from it up a second view must differ too, as the first may be damaged
CLEAR_EDGE_LEVELS = 12
MIN_EDGES_SHARE = 0.05  # of the earlier picture's clear edges, that the present one must show
_SQUARE, _GAP = np.ones((3, 3), np.uint8), np.ones(GAP_PX, np.uint8)


class ViewHistory:
    """Views spaced by distance and not by time, so that a hovering camera keeps the scene as it found it."""

    def __init__(self) -> None:
        self._views: deque[Viewpoint] = deque(maxlen=KEPT_VIEWS)
        self._stamp = -math.inf

    def keep(self, view: Viewpoint, stamp: float, measured: bool) -> None:
        """Take the next view. One that gave no measurement may be damaged, and is left out."""
        if self._views and (not view.compares_with(self._views[0]) or stamp < self._stamp):
            self._views.clear()
        self._stamp = stamp
        if measured and (not self._views or view.distance_to(self._views[0]) >= SPACING_SCENE_DEPTHS):
            self._views.appendleft(view)

    def earlier(self, view: Viewpoint, distance: float) -> list[Viewpoint]:
        """Those at least this many scene depths from `view`, newest first, or else the oldest."""
        return [kept for kept in self._views if view.distance_to(kept) >= distance] or [self._views[-1]]


def differing_pixels(view: Viewpoint, earlier: list[Viewpoint], inverse_depth: np.ndarray) -> np.ndarray | None:
    """uint8 (h, w), 1 where the pictures differ. None if they have nothing in common, as when the lens is covered."""
    first = _differing(view, earlier[0], inverse_depth)
    if len(earlier) == 1 or (first is not None and np.count_nonzero(first) < RECHECKED_SHARE * first.size):
        return first
    second = _differing(view, earlier[1], inverse_depth)
    return second if first is None else first if second is None else first & second


def _differing(view: Viewpoint, earlier: Viewpoint, inverse_depth: np.ndarray) -> np.ndarray | None:
    x, y = places = warp_places(view.lines_to(earlier), inverse_depth)
    now, then = view.picture, sample(earlier.picture, places)
    inside = (x >= 0) & (x <= now.shape[1] - 1) & (y >= 0) & (y <= now.shape[0] - 1)
    exposure = quantile(((now[::6, ::6] + 5.0) / (then[::6, ::6] + 5.0))[inside[::6, ::6]])
    edges, edges_then = (cv2.morphologyEx(each, cv2.MORPH_GRADIENT, _SQUARE) for each in (now, then))
    shared_edges = cv2.min(edges, edges_then)
    tolerance = cv2.addWeighted(shared_edges, EDGE_SHARE, now, LIGHTING_SHARE, NOISE_LEVELS, dtype=cv2.CV_32F)
    difference = cv2.absdiff(now, cv2.convertScaleAbs(then, alpha=exposure))
    residual = cv2.blur(difference * inside / tolerance, (3, 3))
    unexplained = cv2.morphologyEx((residual > MAX_RESIDUAL).view(np.uint8), cv2.MORPH_CLOSE, _GAP)
    clear_edges = (edges_then > CLEAR_EDGE_LEVELS) & inside
    still_there = clear_edges & (edges > edges_then // 2) & (unexplained == 0)
    return None if np.count_nonzero(still_there) < MIN_EDGES_SHARE * np.count_nonzero(clear_edges) else unexplained
