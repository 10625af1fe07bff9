"""Second stage of pursuit: chooses the target, and turns each motion code into gaze."""

from collections.abc import Sequence

import numpy as np

from pursuit_nodes.errors import InputError
from pursuit_nodes.tracking.boxes import bounds_of, box_around, centre_of, check_in_view, checked_numbers
from pursuit_nodes.tracking.catch_up.appearance import AppearanceMemory
from pursuit_nodes.tracking.catch_up.pursuit import CatchUpPursuit
from pursuit_nodes.tracking.contrast import has_contrast
from pursuit_nodes.tracking.gaze import Gaze
from pursuit_nodes.tracking.packets import Fixation, MotionCode, interval
from pursuit_nodes.tracking.paper.pursuit import PaperPursuit
from pursuit_nodes.tracking.rbms import load_rbms
from pursuit_nodes.tracking.salience import Salience
from pursuit_nodes.tracking.settings import TrackerSettings

NOTHING_TO_FOLLOW = "nothing to follow in the box"


class GazeGenerator:
    """`fixation` is what the encoder needs for the next frame; None while there is no target."""

    def __init__(self, settings: TrackerSettings) -> None:
        _, gaze = load_rbms(settings.weights)
        self._pursuit = (
            PaperPursuit(gaze)
            if settings.preset == "paper"
            else CatchUpPursuit(gaze, AppearanceMemory(settings.weights, settings.device))
        )
        self._chosen: np.ndarray | None = None  # a box or a pixel that waits for the next frame
        self._auto_select, self._salience = settings.auto_select, Salience()
        self._target, self._gaze = 0, Gaze(0.0, "idle")
        self._refusal = ""
        self._bounds: np.ndarray | None = None
        self._stamp = 0.0
        self.fixation: Fixation | None = None

    @property
    def is_chosen(self) -> bool:
        """Whether a choice waits for the next frame."""
        return self._chosen is not None

    def select(self, box: Sequence[float], frame: np.ndarray | None = None) -> None:
        """Follow what lies in `box` (x, y, w, h) on the next frame. It must fit `frame`, or else the last one seen."""
        numbers = checked_numbers(box, "x, y, w, h")
        if (numbers[2:] < 1).any():
            raise InputError(f"a target must be at least 1 pixel wide and high, not {numbers[2]:g}x{numbers[3]:g}")
        self._choose(numbers, frame)

    def select_pixel(self, x: float, y: float, frame: np.ndarray | None = None) -> None:
        """Follow the thing at this pixel of the next frame, finding its extent."""
        self._choose(checked_numbers((x, y), "x, y"), frame)

    def learn(self, frame: np.ndarray, box: np.ndarray) -> None:
        """The target lay in `box` (x, y, w, h) of this earlier frame. The track goes on as it is."""
        self._pursuit.learn(frame, box)

    def release(self) -> None:
        self._chosen = self.fixation = None
        self._refusal = ""

    def update(self, motion: MotionCode) -> Gaze:
        """Raises InputError, once, if a target chosen earlier turns out to lie outside this frame."""
        period, bounds = interval(self._stamp, motion.stamp), bounds_of(motion.frame)
        discontinuous = self._bounds is not None and (motion.stamp < self._stamp or (bounds != self._bounds).any())
        if discontinuous:
            self._salience = Salience()
        if discontinuous and self.fixation is not None:
            self._pursuit.restart(bounds / self._bounds)
        if discontinuous or motion.target != self._target:
            motion = MotionCode(motion.stamp, motion.frame)
        self._stamp, self._bounds = motion.stamp, bounds

        chosen, self._chosen = self._chosen, None
        if chosen is None and self._auto_select and (self.fixation is None or self._gaze.box is None):
            # Movers are watched during a search too, so that one that stops meanwhile is known whole.
            mover = self._salience.update(motion.frame, motion.stamp)
            chosen = mover if self.fixation is None or self._gaze.state == "lost" else None
        if chosen is not None:
            check_in_view(chosen, bounds)
            gaze = self._start(motion, chosen)
        elif self.fixation is not None:
            gaze = self._pursuit.update(motion, period)
        else:
            gaze = Gaze(motion.stamp, "idle", reason=self._refusal)
        self._gaze = gaze
        if gaze.box is not None:
            self._salience = Salience()
        self.fixation = (
            None if gaze.state == "idle" else self._pursuit.fixation(motion.frame, motion.stamp, self._target)
        )
        return gaze

    def _choose(self, target: np.ndarray, frame: np.ndarray | None) -> None:
        bounds = self._bounds if frame is None else bounds_of(frame)
        if bounds is not None:
            check_in_view(target, bounds)
        self._chosen = target

    def _start(self, motion: MotionCode, chosen: np.ndarray) -> Gaze:
        box = chosen if len(chosen) == 4 else self._pursuit.extent_at(motion.frame, chosen)
        self._refusal = "" if has_contrast(motion.frame, box) else NOTHING_TO_FOLLOW
        if self._refusal:
            return Gaze(motion.stamp, "idle", reason=self._refusal)
        self._target += 1
        self._pursuit.start(motion.frame, box)
        return Gaze(motion.stamp, "pursuing", box_around(centre_of(box), box[2:]), 1.0)
