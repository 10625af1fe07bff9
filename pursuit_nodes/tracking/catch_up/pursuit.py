"""The `default` preset: smooth pursuit at the RBMs' velocity, and catch-up saccades from the appearance memory."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from pursuit_nodes.tracking.boxes import bounds_of, box_around, centre_of, side_of
from pursuit_nodes.tracking.catch_up.appearance import AppearanceMemory, View
from pursuit_nodes.tracking.catch_up.pyramid import target_retina
from pursuit_nodes.tracking.catch_up.search import Portraits, sweeps
from pursuit_nodes.tracking.gaze import Gaze
from pursuit_nodes.tracking.packets import NOMINAL_PERIOD, Fixation, MotionCode, pair
from pursuit_nodes.tracking.rbms import CLEAR, VAGUE, GazeRbm, PopulationReadout

# A patch that keeps pace with the scene must stay more constant: it may be twigs in front of the target.
LEAST_CONSTANCY, LEAST_SCENERY_CONSTANCY = 0.3, 0.6
OWN_MOTION = 0.06  # target sizes a frame, against the scene
VELOCITY_RATE = 0.3  # a frame
VELOCITY_MEMORY = 0.65  # seconds over which an unseen target's velocity fades

# While pursuit is this trusted and the target this many pixels, the memory is asked only every so many seconds.
STEADY_TRUST, LEAST_STEADY, CHECK_EVERY = 0.5, 20.0, 0.085
HELD_SIZE = 0.08  # the change of size that a held retina bears

# The memory's confidence: enough to steer by, to call the target seen, and so on. Its best guess is mostly right even
# when faint, but a faint guess at a target that was unseen is as often scenery.
GLIMPSED, SEEN, WORTH_A_LOOK, WORTH_LEARNING, SEEN_AGAIN, SURE = 0.012, 0.2, 0.5, 0.67, 0.7, 0.95
# Distances are in target sizes. The target is expected within a spread that widens while it is unseen.
SPREAD, SPREAD_A_SECOND, FAR_PRIOR, SHAPE_PRIOR = 0.8, 3.0, 0.025, 0.5
FOVEA, SMALL_SACCADE, LONG_MOVE = 0.05, 0.1, 0.7
GENTLENESS = 0.7
SIZE_LAG = 0.08  # seconds
SMALLEST, DETAILED = 4.0, 40.0  # pixels
LEARN_EVERY = 0.06  # seconds at full constancy
SLOWEST_LEARNING = 0.5  # share of that pace; a target that keeps changing has to be learnt too

COASTING, SEARCHING = 0.45, 5.0  # seconds unseen at which each state ends
# To find it again takes this belief and resemblance, near where it is expected and far from there.
# Each second unseen counts as one target size of distance.
DISTANCES, BELIEFS, RESEMBLANCES = (1.5, 4.0), (0.7, 0.9), (0.55, 0.75)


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

    _centre: np.ndarray
    _size: np.ndarray
    _velocity: np.ndarray
    _on_target: bool
    _unchecked: float  # seconds since the memory was last asked
    _held: tuple[np.ndarray, np.ndarray] | None  # the retina, and the size it was cut for
    _sweeps: Iterator[tuple[np.ndarray, np.ndarray]] | None

    def __init__(self, gaze: GazeRbm, memory: AppearanceMemory) -> None:
        self._readout, self._memory = PopulationReadout(gaze), memory

    def extent_at(self, frame: np.ndarray, pixel: np.ndarray) -> np.ndarray:
        """The box of what lies at `pixel`."""
        return np.array(box_around(*np.split(self._memory.extent_at(frame, pixel), 2)))

    def start(self, frame: np.ndarray, box: np.ndarray) -> None:
        self._settle(centre_of(box), _fitted(box[2:], frame))
        self._belief, self._confidence = 1.0, 1.0
        self._unseen = self._steady_time = 0.0
        self._memory.memorise(frame, self._centre, self._size)
        self._portraits = Portraits(frame, self._centre, self._size)

    def restart(self, zoom: np.ndarray) -> None:
        """The stream broke, and the image is now `zoom` (x, y) times as large."""
        self._settle(self._centre * zoom, np.maximum(self._size * zoom, SMALLEST))

    def update(self, motion: MotionCode, period: float) -> Gaze:
        before, camera_velocity = self._centre, np.divide(motion.camera_shift, period)
        trust = self._pursue(motion, period)
        self._unchecked += period
        self._steady_time += max(motion.constancy, SLOWEST_LEARNING) * period
        if self._unseen > COASTING:
            self._search(motion.frame)
        elif not (self._on_target and trust > STEADY_TRUST and self._unchecked < CHECK_EVERY):
            self._catch_up(motion.frame, before, trust)

        seen, slip = self._belief > (SEEN_AGAIN if self._unseen else SEEN), (self._centre - before) / period
        if self._unseen:  # the step back onto a target is no part of its speed
            self._velocity = self._velocity * math.exp(-period / VELOCITY_MEMORY)
            slip = self._velocity + camera_velocity
        elif seen:
            rate = VELOCITY_RATE * min(period / NOMINAL_PERIOD, 1.0)  # stamps in a burst must not fling the gaze
            self._velocity = self._velocity + rate * (slip - camera_velocity - self._velocity)
        self._unseen = 0.0 if seen else self._unseen + period
        if self._unseen > COASTING:
            return Gaze(motion.stamp, "lost" if self._unseen > SEARCHING else "searching")
        confidence = min(self._confidence if seen else self._belief, 1.0)
        box = box_around(self._centre, self._size)
        return Gaze(motion.stamp, "pursuing" if seen else "coasting", box, confidence, pair(slip))

    def fixation(self, frame: np.ndarray, stamp: float, target: int) -> Fixation:
        """The retina is held for as long as it fits, so that errors of the RBMs' velocity do not add up."""
        if self._held is None or np.abs(self._size / self._held[1] - 1).max() > HELD_SIZE:
            self._held = target_retina(frame, self._centre, self._size), self._size
        retina, size = self._held
        return Fixation(stamp, target, pair(self._centre), pair(size), pair(self._velocity), retina)

    def _pursue(self, motion: MotionCode, period: float) -> float:
        """Move with the target. Returns how far that rests on the RBMs (0 to 1), rather than on its past velocity."""
        at_rest = self._centre + motion.camera_shift
        centre, trust = at_rest + self._velocity * period, 0.0
        if motion.code is not None and not self._unseen:
            slip, scatter = self._readout.read(motion.code)
            measured = motion.centre + slip * motion.step
            moves = math.dist(measured, at_rest) > OWN_MOTION * side_of(self._size)
            if motion.constancy > (LEAST_CONSTANCY if moves else LEAST_SCENERY_CONSTANCY):
                trust = min(max((VAGUE - scatter) / (VAGUE - CLEAR), 0.0), 1.0)
            centre += trust * (measured - centre)
        if trust < 1:
            self._held = None
        self._centre = np.minimum(np.maximum(centre, 0), bounds_of(motion.frame))
        return trust

    def _catch_up(self, frame: np.ndarray, before: np.ndarray, trust: float) -> None:
        """Ask the memory where the target is, make the saccade, and learn its present look."""
        sighting, side = self._look_around(frame, before), side_of(self._size)
        self._belief, self._confidence, self._on_target = sighting.belief, sighting.confidence, False
        if sighting.belief < GLIMPSED:
            return
        error = sighting.centre - self._centre
        distance = math.hypot(*error) / side
        if distance > FOVEA or self._held is None:
            # A small error is partly the network's own, so it goes gently while pursuit is sound.
            gentleness = GENTLENESS * trust * math.exp(-((distance / SMALL_SACCADE) ** 2))
            self._centre, self._held = self._centre + (1 - gentleness) * error, None
        rate = sighting.confidence * -math.expm1(-self._unchecked / SIZE_LAG)
        self._size = _fitted(self._size * (sighting.size / self._size) ** rate, frame)
        self._on_target = distance < SMALL_SACCADE and sighting.confidence > SURE and side > LEAST_STEADY
        self._unchecked = 0.0
        self._learn(frame, sighting)

    def _look_around(self, frame: np.ndarray, before: np.ndarray) -> Sighting:
        """Look where the gaze has moved to, and if a long move finds little, where it was `before`."""
        spread = SPREAD + SPREAD_A_SECOND * self._unseen
        ahead = self._sight(frame, self._centre, self._size, spread)
        if ahead.belief >= WORTH_A_LOOK or math.dist(before, self._centre) <= LONG_MOVE * side_of(self._size):
            return ahead
        behind = self._sight(frame, before, self._size, spread)
        return behind if behind.belief > max(2 * ahead.belief, SEEN) else ahead

    def _learn(self, frame: np.ndarray, sighting: Sighting) -> None:
        """As in eq. 15, retinal constancy sets the pace of learning.

        A target of few pixels is learnt more slowly: it changes little, and scenery is easily taken for it.
        """
        due = self._steady_time > LEARN_EVERY * max(1.0, DETAILED / side_of(self._size)) ** 2
        if due and sighting.confidence > WORTH_LEARNING:
            self._memory.refresh(sighting.view.look(sighting.centre, sighting.size))
            self._portraits.add(frame, self._centre, self._size)
            self._steady_time = 0.0

    def _search(self, frame: np.ndarray) -> None:
        """Watch the predicted place and sweep the image. A find counts only if a second, centred view bears it out."""
        self._sweeps = self._sweeps or sweeps(self._centre, self._size, bounds_of(frame))
        for centre, size in ((self._centre, self._size), next(self._sweeps)):
            sighting = self._sight(frame, centre, size, math.inf)
            if sighting.confidence > WORTH_A_LOOK:
                sighting = self._sight(frame, sighting.centre, sighting.size, SPREAD)
            if self._is_the_same(frame, sighting):
                self._settle(sighting.centre, _fitted(sighting.size, frame))
                self._belief, self._confidence = sighting.belief, sighting.confidence
                return

    def _is_the_same(self, frame: np.ndarray, sighting: Sighting) -> bool:
        distance = math.dist(sighting.centre, self._centre) / side_of(self._size) + self._unseen
        if sighting.belief < np.interp(distance, DISTANCES, BELIEFS):
            return False
        resemblance = self._portraits.resemblance(frame, sighting.centre, sighting.size)
        return bool(resemblance > np.interp(distance, DISTANCES, RESEMBLANCES))

    def _sight(self, frame: np.ndarray, aim: np.ndarray, size: np.ndarray, spread: float) -> Sighting:
        view = self._memory.view(frame, aim, size)
        distance = np.square(view.boxes[:, :2] - aim) @ np.full(2, 0.5 / (spread * side_of(size)) ** 2)
        misshape = np.square(np.log(view.boxes[:, 2:] / size)) @ np.full(2, SHAPE_PRIOR)
        beliefs = view.confidences * (FAR_PRIOR + (1 - FAR_PRIOR) * np.exp(-distance)) * np.exp(-misshape)
        cell = int(beliefs.argmax())
        box = view.box_at(cell)
        return Sighting(view, box[:2], box[2:], float(view.confidences[cell]), float(beliefs[cell]))

    def _settle(self, centre: np.ndarray, size: np.ndarray) -> None:
        self._centre, self._size, self._velocity = centre, size, np.zeros(2)
        self._on_target, self._unchecked = False, 0.0
        self._held = self._sweeps = None


def _fitted(size: np.ndarray, frame: np.ndarray) -> np.ndarray:
    return np.maximum(np.minimum(size, bounds_of(frame)), SMALLEST)
