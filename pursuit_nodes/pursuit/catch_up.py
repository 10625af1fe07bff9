"""The `default` preset: smooth pursuit at the RBMs' velocity, and catch-up saccades from the appearance memory."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from pursuit_nodes.pursuit.appearance import AppearanceMemory, View
from pursuit_nodes.pursuit.boxes import bounds_of, box_around, centre_of
from pursuit_nodes.pursuit.gaze import Gaze
from pursuit_nodes.pursuit.packets import Fixation, MotionCode, pair
from pursuit_nodes.pursuit.pyramid import target_retina
from pursuit_nodes.pursuit.rbms import GazeRbm, PopulationReadout
from pursuit_nodes.pursuit.search import sweeps

# Distances are in target sizes, times in seconds, rates a share for each frame.
TRUSTED_CONSTANCY = (0.45, 0.65)  # between these the RBMs' motion takes over from the prediction
PRIOR_SPREAD, PRIOR_GROWTH, PRIOR_FLOOR = 0.8, 3.0, 0.15  # of the target's place around the aim; grows while unseen
SEEN, FOUND_AGAIN = 0.2, 0.8  # confidences
SMALL_SACCADE, SMALL_SACCADE_GAIN = 0.1, 0.3
SIZE_RATE, VELOCITY_RATE = 0.26, 0.4
VELOCITY_MEMORY = 0.65  # an unseen target's velocity fades over this time
LEARNING_CONFIDENCE, LEARNING_CONSTANCY = 0.67, 0.11  # a look is kept once constancy over time adds up to this
COASTING, SEARCHING = 0.45, 5.0
SMALLEST = 4.0  # pixels


@dataclass(frozen=True)
class Sighting:
    """The likeliest target in a view. `belief` is its confidence, less for an unexpected place or shape."""

    view: View
    centre: np.ndarray
    size: np.ndarray
    confidence: float
    belief: float


class CatchUpPursuit:
    """Follows one target. Its velocity is the target's own, in pixels a second, without the camera's."""

    def __init__(self, gaze: GazeRbm, memory: AppearanceMemory) -> None:
        self._readout, self._memory = PopulationReadout(gaze), memory

    def extent_at(self, frame: np.ndarray, pixel: np.ndarray) -> np.ndarray:
        return np.array(box_around(*np.split(self._memory.extent_at(frame, pixel), 2)))

    def start(self, frame: np.ndarray, box: np.ndarray) -> None:
        self._centre, self._size = centre_of(box), np.maximum(np.minimum(box[2:], bounds_of(frame)), SMALLEST)
        self._unseen = self._constancy_since_learning = 0.0
        self.restart(np.ones(2))
        self._memory.memorise(frame, self._centre, self._size)

    def restart(self, zoom: np.ndarray) -> None:
        """The stream broke, and the image is now `zoom` (x, y) times as large."""
        self._centre, self._size = self._centre * zoom, np.maximum(self._size * zoom, SMALLEST)
        self._velocity = np.zeros(2)
        self._sweeps: Iterator[tuple[np.ndarray, np.ndarray]] | None = None

    def update(self, motion: MotionCode, period: float) -> Gaze:
        before, bounds = self._centre, bounds_of(motion.frame)
        aim, trust = self._pursue(motion, period)
        self._centre = aim = np.minimum(np.maximum(aim, 0), bounds)
        sighting = self._sight(motion.frame, aim, self._size, PRIOR_SPREAD + PRIOR_GROWTH * self._unseen)
        if self._unseen > COASTING:
            return self._search(motion, sighting, period)

        if sighting.belief > SEEN:
            self._saccade(sighting, trust, bounds)
            if not self._unseen:
                self._velocity += VELOCITY_RATE * (
                    (self._centre - before - motion.camera_shift) / period - self._velocity
                )
            self._learn(sighting, motion.constancy * period)
            self._unseen = 0.0
        else:
            self._miss(period)
        caught_up = sighting.belief > SEEN
        return self._gaze(
            motion.stamp, sighting.confidence if caught_up else sighting.belief, (self._centre - before) / period
        )

    def fixation(self, frame: np.ndarray, stamp: float, target: int) -> Fixation:
        retina = target_retina(frame, self._centre, self._size)
        return Fixation(stamp, target, pair(self._centre), pair(self._size), pair(self._velocity), retina)

    def _pursue(self, motion: MotionCode, period: float) -> tuple[np.ndarray, float]:
        """Where the target should be, and how far that rests on the RBMs rather than on its past velocity."""
        predicted = self._centre + motion.camera_shift + self._velocity * period
        if motion.code is None or self._unseen:
            return predicted, 0.0
        low, high = TRUSTED_CONSTANCY
        trust = min(max((motion.constancy - low) / (high - low), 0.0), 1.0)
        measured = motion.centre + self._readout.shift(motion.code) * motion.step
        return predicted + trust * (measured - predicted), trust

    def _sight(self, frame: np.ndarray, aim: np.ndarray, size: np.ndarray, spread: float) -> Sighting:
        view = self._memory.view(frame, aim, size)
        distance = np.square(view.boxes[:, :2] - aim) @ np.full(2, 0.5 / (spread**2 * size[0] * size[1]))
        misshape = np.square(np.log(view.boxes[:, 2:] / size)) @ np.ones(2)
        beliefs = view.confidences * (PRIOR_FLOOR + (1 - PRIOR_FLOOR) * np.exp(-distance)) * np.exp(-misshape)
        cell = int(beliefs.argmax())
        box = view.box_at(cell)
        return Sighting(view, box[:2], box[2:], float(view.confidences[cell]), float(beliefs[cell]))

    def _saccade(self, sighting: Sighting, trust: float, bounds: np.ndarray) -> None:
        """Remove the position error. A small one is as likely the network's, so it goes gently if pursuit is sound."""
        error = sighting.centre - self._centre
        smallness = np.exp(-(error @ error) / (SMALL_SACCADE**2 * self._size[0] * self._size[1]))
        self._centre = self._centre + error * (1 - (1 - SMALL_SACCADE_GAIN) * trust * smallness)
        size = self._size * (sighting.size / self._size) ** (SIZE_RATE * sighting.confidence)
        self._size = np.maximum(np.minimum(size, bounds), SMALLEST)

    def _learn(self, sighting: Sighting, constancy: float) -> None:
        """As in eq. 15, retinal constancy sets the pace: what flickers or is being covered is not memorised."""
        self._constancy_since_learning += constancy
        if self._constancy_since_learning > LEARNING_CONSTANCY and sighting.confidence > LEARNING_CONFIDENCE:
            self._memory.refresh(sighting.view.look(self._centre, self._size))
            self._constancy_since_learning = 0.0

    def _miss(self, period: float) -> None:
        self._unseen += period
        self._velocity = self._velocity * np.exp(-period / VELOCITY_MEMORY)

    def _search(self, motion: MotionCode, sighting: Sighting, period: float) -> Gaze:
        """Watch the predicted place and sweep the image. A find counts only if a second, centred view bears it out."""
        frame = motion.frame
        self._sweeps = self._sweeps or sweeps(self._centre, self._size, bounds_of(frame))
        if sighting.confidence < SEEN:
            sighting = self._sight(frame, *next(self._sweeps), np.inf)
        if sighting.confidence > SEEN:
            sighting = self._sight(frame, sighting.centre, sighting.size, PRIOR_SPREAD)
        if sighting.belief > FOUND_AGAIN:
            self._centre, self._size, self._unseen = sighting.centre, sighting.size, 0.0
            self.restart(np.ones(2))
        else:
            self._miss(period)
        return self._gaze(motion.stamp, sighting.confidence, np.zeros(2))

    def _gaze(self, stamp: float, confidence: float, slip: np.ndarray) -> Gaze:
        if self._unseen > COASTING:
            return Gaze(stamp, "lost" if self._unseen > SEARCHING else "searching")
        box = box_around(self._centre, self._size)
        return Gaze(stamp, "coasting" if self._unseen else "pursuing", box, min(confidence, 1.0), pair(slip))
