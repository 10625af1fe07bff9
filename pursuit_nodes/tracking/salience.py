"""Chooses a target by itself: the strongest mover, once it has lasted and has come into view."""

import math
from collections import deque

import cv2
import numpy as np

from pursuit_nodes.tracking.boxes import bounds_of, centre_of, side_of, touches_edge
from pursuit_nodes.tracking.movers import HISTORY_FRAMES, MIN_FRAME_GAP_S, moving_boxes, small_grey

CONFIRMATIONS = 3  # detections in a row
EDGE_CONFIRMATIONS = 25  # for a mover that the frame cuts, which is given time to come in whole
MAX_JUMP_SHARE = 0.11  # between two of them, of the frame's size
# Of the frame's size. A small mover's box is coarse, or only the part of it that moves, so it is clicked on.
MAX_CLICKED_SHARE = 0.08
PART_INSIDE_SHARE = 0.5  # of a part's box, in the box of the whole
UNCHANGED_SHARE = 0.7  # of the pixels of a mover that has come to rest
CHANGE_LEVELS = 20


class Salience:
    def __init__(self) -> None:
        self._history: deque[np.ndarray] = deque(maxlen=HISTORY_FRAMES)
        self._track: deque[np.ndarray] = deque(maxlen=EDGE_CONFIRMATIONS)
        self._stamp = -np.inf
        self._whole: tuple[np.ndarray, np.ndarray] | None = None  # the last mover's box, and the thumbnail it was in

    def update(self, frame: np.ndarray, stamp: float) -> np.ndarray | None:
        """The mover's box (x, y, w, h) or a pixel on it (x, y), once it is confirmed."""
        if 0 < stamp - self._stamp < MIN_FRAME_GAP_S:
            return None
        self._stamp, bounds = stamp, bounds_of(frame)
        self._history.appendleft(small_grey(frame))
        boxes = moving_boxes(list(self._history), bounds)
        if not boxes:
            self._track.clear()
            return None
        box = np.array(boxes[0])
        if self._track and math.dist(centre_of(box), centre_of(self._track[-1])) > MAX_JUMP_SHARE * side_of(bounds):
            self._track.clear()
        self._track.append(box)
        whole = self._whole_of(box, bounds)
        if len(self._track) < (EDGE_CONFIRMATIONS if touches_edge(box, bounds) else CONFIRMATIONS):
            return None
        return whole if side_of(whole[2:]) > MAX_CLICKED_SHARE * side_of(bounds) else centre_of(box)

    def _whole_of(self, box: np.ndarray, bounds: np.ndarray) -> np.ndarray:
        """Someone who has stopped moves only an arm. The box that they came in stands while its picture does."""
        now = self._history[0]
        if self._whole is not None:
            whole, then = self._whole
            shared = np.minimum(box[:2] + box[2:], whole[:2] + whole[2:]) - np.maximum(box[:2], whole[:2])
            left, top, width, height = np.rint(whole * np.tile(bounds_of(now) / bounds, 2)).astype(int)
            change = cv2.absdiff(now, then)[top : top + height, left : left + width]
            is_part = whole[2:].prod() > box[2:].prod() and shared.clip(0).prod() > PART_INSIDE_SHARE * box[2:].prod()
            if is_part and np.mean(change < CHANGE_LEVELS) > UNCHANGED_SHARE:
                return whole
        self._whole = box, now
        return box
