"""Data association: which detection is the target, and which are its rivals.

The rivals are followed too, so that a box is taken for the target only if no rival explains it better. Costs are
negative log likelihoods, each with a ceiling, so that any one cue may fail.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from pursuit_nodes.tracking.boxes import centre_of, centred, iou
from pursuit_nodes.tracking.catch_up.search import colours_of
from pursuit_nodes.tracking.guidance.detection import Detection
from pursuit_nodes.tracking.guidance.history import Moment

# SIZES are multiples of the object's size.
PLACE_SIGMA_SIZES = 0.15  # of a detection's centre
SPEED_SIGMA_SIZES_PER_S = 4.0  # of a new object
SPEED_DRIFT_SIZES_PER_S = 1.0  # in one second
TAIL = 3.0  # the cost from which a misfit grows only by its logarithm, as in Student's t
# The most for the position of a box that the tracker is on, by the time since the target's last detection.
TRACKED_AGES_S, TRACKED_COSTS = (0.0, 1.0), (1.5, 3.0)
TRACKED_IOU = 0.2
MAX_POSITION_COST = 6.0
SHAPE_SIGMA = 0.3  # of the log ratios of width and height
MAX_SHAPE_COST = 1.5
COLOUR_WEIGHT = 15.0  # on one minus the Bhattacharyya coefficient
MAX_LOOK_COST = 7.0  # for shape and colour, which change together when a part is hidden
LABEL_COST = 2.0  # for another class, and for another id
SAME_ID_COST = -3.0  # no more, since detectors exchange ids at crossings too
WANTED_ID_COST = -1000.0
MISS_COST = 10.0  # of leaving an object without a detection
CLEAR_LEAD = 1.0  # in cost, of the object that takes a box over one that gets none

SMOOTHING_S = 0.4  # of size and colours
DUPLICATE_IOU = 0.5  # a second box on the target is no rival
RIVAL_SIGHTINGS = 3  # beside the target, from which a rival is surely another object
RIVAL_MEMORY_S = 2.0
MAX_TENTATIVE_MISSES = 3
MAX_RIVALS = 48


def assignment_solver() -> Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]:
    """Loaded on first use: it takes nearly as long to load as all the rest of the tracker."""
    from scipy.optimize import linear_sum_assignment

    return linear_sum_assignment


@dataclass(frozen=True)
class Sighting:
    """A detection in its frame. `place` is its centre less the scene's shift, so the camera's turns do not move it."""

    detection: Detection
    stamp: float
    place: np.ndarray
    size: np.ndarray
    colours: np.ndarray

    @classmethod
    def of(cls, detection: Detection, moment: Moment) -> "Sighting":
        box = np.array(detection.box)
        centre, size = centre_of(box), box[2:]
        return cls(detection, moment.stamp, centre - moment.scene_shift, size, colours_of(moment.frame, centre, size))


class Identity:
    """One object, under a Kalman filter of constant velocity. `apart` counts its detections beside the target's."""

    last: Sighting

    def __init__(self, first: Sighting) -> None:
        self.apart, self._colours = 0, np.array([first.colours] * 2)  # the first, and the recent
        self._size, self.misses = first.size, 0  # reports in a row without it
        self._place_at(first)

    def is_stale(self, stamp: float) -> bool:
        """As a rival. A false box must be gone before it can claim a true one."""
        unproven = self.apart < RIVAL_SIGHTINGS and self.misses > MAX_TENTATIVE_MISSES
        return unproven or stamp - self.last.stamp > RIVAL_MEMORY_S

    def observe(self, seen: Sighting, alone: bool) -> None:
        """Colours are learned only from a box that is `alone`: another that overlaps it may be in front."""
        rate = -math.expm1(-max(seen.stamp - self.last.stamp, 0.0) / SMOOTHING_S)
        self._size, self.misses = self._size * (seen.size / self._size) ** rate, 0
        self._colours[1] += alone * rate * (seen.colours - self._colours[1])
        self._colours[1] /= np.linalg.norm(self._colours[1])
        if self.position_costs(seen.place, seen.stamp) >= MAX_POSITION_COST:
            self._place_at(seen)
            return
        state, covariance = self._predicted(seen.stamp)
        gain = covariance[0] / (covariance[0, 0] + PLACE_SIGMA_SIZES**2)
        self._state = state + np.outer(gain, seen.place - state[0])
        self._covariance, self.last = covariance - np.outer(gain, covariance[0]), seen

    def position_costs(self, places: np.ndarray, stamp: float) -> np.ndarray:
        state, covariance = self._predicted(stamp)
        spread = 1 + covariance[0, 0] / PLACE_SIGMA_SIZES**2
        misfit = np.square((places - state[0]) / (self._size * PLACE_SIGMA_SIZES)).sum(-1) / spread
        return np.minimum(TAIL * np.log1p(misfit / 2 / TAIL) + math.log(spread), MAX_POSITION_COST)

    def colour_costs(self, colours: np.ndarray) -> np.ndarray:
        return COLOUR_WEIGHT * (1 - (colours @ self._colours.T).max(-1))

    def appearance_costs(self, detections: Sequence[Detection], sizes: np.ndarray, colours: np.ndarray) -> np.ndarray:
        misfit = np.square(np.log(sizes / self._size) / SHAPE_SIGMA).sum(1)
        names = [_name_cost(self.last.detection, each) for each in detections]
        look = np.minimum(misfit / 2, MAX_SHAPE_COST) + self.colour_costs(colours)
        return np.minimum(look, MAX_LOOK_COST) + names

    def _place_at(self, seen: Sighting) -> None:
        self.last, self._state = seen, np.array([seen.place, (0.0, 0.0)])  # place and velocity, by x and y; pixels
        self._covariance = np.diag([PLACE_SIGMA_SIZES, SPEED_SIGMA_SIZES_PER_S]) ** 2  # of either axis; sizes

    def _predicted(self, stamp: float) -> tuple[np.ndarray, np.ndarray]:
        t = max(stamp - self.last.stamp, 0.0)
        step, noise = np.array([[1, t], [0, 1]]), np.array([[t**3 / 3, t**2 / 2], [t**2 / 2, t]])
        return step @ self._state, step @ self._covariance @ step.T + SPEED_DRIFT_SIZES_PER_S**2 * noise


class Identities:
    """The target, which begins as `detections[chosen]`, and its rivals."""

    def __init__(self, detections: Sequence[Detection], chosen: int, moment: Moment, target_id: str) -> None:
        seen = [Sighting.of(detection, moment) for detection in detections]
        self.target, self._target_id = Identity(seen[chosen]), target_id
        self._rivals: list[Identity] = []
        self._add_rivals(seen)

    def update(self, detections: Sequence[Detection], moment: Moment) -> Detection | None:
        """The target's detection, if it is among these."""
        self._rivals = [rival for rival in self._rivals if not rival.is_stale(moment.stamp)]
        for rival in self._rivals:
            rival.misses += 1
        if not detections:
            return None
        seen, known = [Sighting.of(detection, moment) for detection in detections], [self.target, *self._rivals]
        places, boxes = np.array([each.place for each in seen]), np.array([centred(each.box) for each in detections])
        costs = np.array([each.position_costs(places, moment.stamp) for each in known])
        far = costs[1:] >= MAX_POSITION_COST
        unproven = np.array([rival.apart < RIVAL_SIGHTINGS for rival in self._rivals], bool)
        costs[1:][far & unproven[:, None]] = np.inf  # it may be a false box, which looks like anything
        if moment.gaze.box is not None:
            # The tracker follows a swerve. But it changes over at crossings, so it has no say on a rival's box.
            most = np.interp(moment.stamp - self.target.last.stamp, TRACKED_AGES_S, TRACKED_COSTS)
            tracked = (iou(boxes, centred(moment.gaze.box)) > TRACKED_IOU) & far.all(0)
            costs[0, tracked] = np.minimum(costs[0, tracked], most)
        colours = np.array([each.colours for each in seen])
        costs += [each.appearance_costs(detections, boxes[:, 2:], colours) for each in known]
        if self._target_id:
            costs[0] = np.where([each.id == self._target_id for each in detections], costs[0] + WANTED_ID_COST, np.inf)
        pairs = zip(*assignment_solver()(np.minimum(costs, MISS_COST)), strict=True)
        matches = {row: column for row, column in pairs if costs[row, column] < MISS_COST}
        # A box that an object without one explains nearly as well teaches neither: one of them hides the other.
        contest = np.delete(costs, list(matches), 0).min(0, initial=np.inf)
        strangers = [each for column, each in enumerate(seen) if column not in matches.values()]
        matches = {row: column for row, column in matches.items() if costs[row, column] + CLEAR_LEAD < contest[column]}
        for row, column in matches.items():
            known[row].observe(seen[column], alone=np.count_nonzero(iou(boxes, boxes[column])) == 1)
            known[row].apart += 0 in matches
        if 0 not in matches:
            return None  # and a stranger is no rival yet, as it may be the target, changed
        self._add_rivals(strangers)
        return detections[matches[0]]

    def rivals_in(self, moment: Moment) -> list[Detection]:
        """Those that are surely other objects, as `update` found them in this frame."""
        sure = (rival.last for rival in self._rivals if rival.apart >= RIVAL_SIGHTINGS)
        return [seen.detection for seen in sure if seen.stamp == moment.stamp]

    def _add_rivals(self, seen: Sequence[Sighting]) -> None:
        target = centred(self.target.last.detection.box)
        apart = (each for each in seen if iou(centred(each.detection.box)[None], target)[0] < DUPLICATE_IOU)
        self._rivals = sorted([*self._rivals, *map(Identity, apart)], key=lambda rival: -rival.last.stamp)[:MAX_RIVALS]


def _name_cost(known: Detection, seen: Detection) -> float:
    cost = LABEL_COST * (known.label != seen.label)
    if known.id and seen.id and known.id != known.label:  # some drivers repeat the class as the id
        cost += SAME_ID_COST if known.id == seen.id else LABEL_COST
    return cost
