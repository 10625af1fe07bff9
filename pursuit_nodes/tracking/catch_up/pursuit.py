"""The `default` preset: smooth pursuit at the RBMs' velocity, and catch-up saccades from the appearance memory."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from pursuit_nodes.tracking.boxes import bounds_of, box_around, centre_of, side_of
from pursuit_nodes.tracking.catch_up.appearance import AppearanceMemory, View
from pursuit_nodes.tracking.catch_up.loss import detail_of, loss_reason
from pursuit_nodes.tracking.catch_up.pyramid import target_retina
from pursuit_nodes.tracking.catch_up.readout import CLEAR_SIGMA_PX, VAGUE_SIGMA_PX, PopulationReadout
from pursuit_nodes.tracking.catch_up.search import Gallery, sweeps
from pursuit_nodes.tracking.gaze import Gaze
from pursuit_nodes.tracking.packets import NOMINAL_PERIOD_S, Fixation, MotionCode, pair
from pursuit_nodes.tracking.rbms import GazeRbm

# SIZES are multiples of the target's size. A confidence is the network's; a score is that times the prior.
MIN_CONSTANCY = 0.3  # for the RBMs' shift to be used
MIN_STATIC_CONSTANCY = 0.6  # the same for a patch that moves with the scene, which may be an occluder
MIN_MOTION_SIZES = 0.06  # in one frame, against the scene; a slower patch is static
MAX_HELD_SIZE_CHANGE = 0.08  # relative; beyond it the retina is cut anew
VELOCITY_GAIN = 0.3  # of its low-pass filter, for one frame
VELOCITY_DECAY_S = 0.65  # while the target is unseen

STEADY_CHECK_S = 0.085  # the network's period while pursuit is steady, which means above all of these:
STEADY_WEIGHT = 0.5
STEADY_SIDE_PX = 20.0
STEADY_CONFIDENCE = 0.95

PRIOR_SIGMA_SIZES = 0.8  # of the Gaussian prior on the target's position
PRIOR_GROWTH_SIZES_PER_S = 3.0  # while the target is unseen
PRIOR_FLOOR = 0.025
SHAPE_PENALTY = 0.5  # on the squared log ratios of width and height
SACCADE_SCORE = 0.012  # the best cell is mostly right even when its score is low
KEEP_SCORE = 0.2  # a seen target stays seen
REGAIN_SCORE = 0.7  # an unseen one is seen again; a weaker detection is as often background
CANDIDATE_SCORE = 0.5  # a detection that is likely to be the target

DEAD_ZONE_SIZES = 0.05
SMALL_SACCADE_SIZES = 0.1
SACCADE_DAMPING = 0.7  # the share of a small error that is left uncorrected
LONG_MOVE_SIZES = 0.7
SIZE_SMOOTHING_S = 0.08
MIN_SIDE_PX = 4.0

TEMPLATE_CONFIDENCE = 0.67  # for a detection to become a template
TEMPLATE_PERIOD_S = 0.06  # at full constancy
MIN_TEMPLATE_PACE = 0.5  # share of that rate; a target that keeps changing needs new templates too
DETAILED_SIDE_PX = 40.0  # smaller targets get new templates less often

COASTING_S = 0.45  # the times unseen at which these states end
SEARCHING_S = 5.0
# Thresholds near the predicted position and far from it. Each second unseen counts as one target size of distance.
REDETECTION_DISTANCES_SIZES = (1.5, 4.0)
REDETECTION_SCORES = (0.7, 0.9)
REDETECTION_SIMILARITIES = (0.55, 0.75)


@dataclass(frozen=True)
class Detection:
    """The likeliest target in a view. `score` is its confidence times the prior on position and shape."""

    view: View
    centre: np.ndarray
    size: np.ndarray
    confidence: float
    score: float


class CatchUpPursuit:
    """Follows one target. Its velocity is the target's own, in pixels a second, without the camera's."""

    _centre: np.ndarray
    _size: np.ndarray
    _velocity: np.ndarray
    _on_target: bool
    _unchecked: float  # seconds since the network last ran
    _held: tuple[np.ndarray, np.ndarray] | None  # the retina, and the size it was cut for
    _sweeps: Iterator[tuple[np.ndarray, np.ndarray]] | None

    def __init__(self, gaze: GazeRbm, memory: AppearanceMemory) -> None:
        self._readout, self._memory = PopulationReadout(gaze), memory

    def extent_at(self, frame: np.ndarray, pixel: np.ndarray) -> np.ndarray:
        """The box of what lies at `pixel`."""
        return np.array(box_around(*np.split(self._memory.extent_at(frame, pixel), 2)))

    def start(self, frame: np.ndarray, box: np.ndarray) -> None:
        self._reset(centre_of(box), _clamped(box[2:], frame))
        self._score, self._confidence = 1.0, 1.0
        self._unseen = self._template_age = 0.0
        self._memory.initialise(frame, self._centre, self._size)
        self._gallery = Gallery(frame, self._centre, self._size)
        self._detail, self._reason = detail_of(frame), ""

    def learn(self, frame: np.ndarray, box: np.ndarray) -> None:
        """Take a recent template from a `frame`, perhaps a past one, in which the target's `box` is known."""
        centre, size = centre_of(box), _clamped(box[2:], frame)
        self._memory.add_template(self._memory.view(frame, centre, size).template(centre, size))

    def restart(self, zoom: np.ndarray) -> None:
        """After a backward stamp or a new frame size: the image is now `zoom` (x, y) times as large."""
        self._reset(self._centre * zoom, np.maximum(self._size * zoom, MIN_SIDE_PX))

    def update(self, motion: MotionCode, period: float) -> Gaze:
        before, camera_velocity = self._centre, np.divide(motion.camera_shift, period)
        rbm_weight = self._pursue(motion, period)
        self._unchecked += period
        self._template_age += max(motion.constancy, MIN_TEMPLATE_PACE) * period
        if self._unseen > COASTING_S:
            self._search(motion.frame)
        elif not (self._on_target and rbm_weight > STEADY_WEIGHT and self._unchecked < STEADY_CHECK_S):
            self._catch_up(motion.frame, before, rbm_weight)

        seen, slip = self._score > (REGAIN_SCORE if self._unseen else KEEP_SCORE), (self._centre - before) / period
        if self._unseen:  # the jump back onto a target is not its velocity
            self._velocity = self._velocity * math.exp(-period / VELOCITY_DECAY_S)
            slip = self._velocity + camera_velocity
        elif seen:
            rate = VELOCITY_GAIN * min(period / NOMINAL_PERIOD_S, 1.0)  # stamps in a burst must not inflate it
            self._velocity = self._velocity + rate * (slip - camera_velocity - self._velocity)
        else:
            last_slip = self._velocity + camera_velocity
            self._reason = loss_reason(motion.frame, self._detail, before, self._size, last_slip)
        self._unseen = 0.0 if seen else self._unseen + period
        if self._unseen > COASTING_S:
            return Gaze(motion.stamp, "lost" if self._unseen > SEARCHING_S else "searching", reason=self._reason)
        confidence = min(self._confidence if seen else self._score, 1.0)
        box = box_around(self._centre, self._size)
        if seen:
            return Gaze(motion.stamp, "pursuing", box, confidence, pair(slip))
        return Gaze(motion.stamp, "coasting", box, confidence, pair(slip), self._reason)

    def fixation(self, frame: np.ndarray, stamp: float, target: int) -> Fixation:
        """The retina is held for as long as it fits, so that errors of the RBMs' velocity do not add up."""
        if self._held is None or np.abs(self._size / self._held[1] - 1).max() > MAX_HELD_SIZE_CHANGE:
            self._held = target_retina(frame, self._centre, self._size), self._size
        retina, size = self._held
        return Fixation(stamp, target, pair(self._centre), pair(size), pair(self._velocity), retina)

    def _pursue(self, motion: MotionCode, period: float) -> float:
        """Move with the target. Returns the weight (0 to 1) of the RBMs' shift against the predicted one."""
        at_rest = self._centre + motion.camera_shift
        centre, rbm_weight = at_rest + self._velocity * period, 0.0
        if motion.code is not None and not self._unseen:
            slip, sigma = self._readout.read(motion.code)
            measured = motion.centre + slip * motion.step
            moves = math.dist(measured, at_rest) > MIN_MOTION_SIZES * side_of(self._size)
            if motion.constancy > (MIN_CONSTANCY if moves else MIN_STATIC_CONSTANCY):
                rbm_weight = min(max((VAGUE_SIGMA_PX - sigma) / (VAGUE_SIGMA_PX - CLEAR_SIGMA_PX), 0.0), 1.0)
            centre += rbm_weight * (measured - centre)
        if rbm_weight < 1:
            self._held = None
        self._centre = np.minimum(np.maximum(centre, 0), bounds_of(motion.frame))
        return rbm_weight

    def _catch_up(self, frame: np.ndarray, before: np.ndarray, rbm_weight: float) -> None:
        """Detect the target, make the saccade, and update the templates."""
        detection, side = self._detect_nearby(frame, before), side_of(self._size)
        self._score, self._confidence, self._on_target = detection.score, detection.confidence, False
        if detection.score < SACCADE_SCORE:
            return
        error = detection.centre - self._centre
        distance = math.hypot(*error) / side
        if distance > DEAD_ZONE_SIZES or self._held is None:
            # A small error is partly the network's own, so it is damped while the RBMs' shift is reliable.
            damping = SACCADE_DAMPING * rbm_weight * math.exp(-((distance / SMALL_SACCADE_SIZES) ** 2))
            self._centre, self._held = self._centre + (1 - damping) * error, None
        rate = detection.confidence * -math.expm1(-self._unchecked / SIZE_SMOOTHING_S)
        self._size = _clamped(self._size * (detection.size / self._size) ** rate, frame)
        reliable = detection.confidence > STEADY_CONFIDENCE and side > STEADY_SIDE_PX
        self._on_target = reliable and distance < SMALL_SACCADE_SIZES
        self._unchecked = 0.0
        self._update_templates(frame, detection)

    def _detect_nearby(self, frame: np.ndarray, before: np.ndarray) -> Detection:
        """Search where the gaze has moved to and, if that finds little after a long move, where it was `before`."""
        sigma = PRIOR_SIGMA_SIZES + PRIOR_GROWTH_SIZES_PER_S * self._unseen
        ahead = self._detect(frame, self._centre, self._size, sigma)
        if ahead.score >= CANDIDATE_SCORE or math.dist(before, self._centre) <= LONG_MOVE_SIZES * side_of(self._size):
            return ahead
        behind = self._detect(frame, before, self._size, sigma)
        return behind if behind.score > max(2 * ahead.score, KEEP_SCORE) else ahead

    def _update_templates(self, frame: np.ndarray, detection: Detection) -> None:
        """As in eq. 15, retinal constancy sets the pace of learning.

        A small target is updated less often: it changes little, and background is easily taken for it.
        """
        due = self._template_age > TEMPLATE_PERIOD_S * max(1.0, DETAILED_SIDE_PX / side_of(self._size)) ** 2
        if due and detection.confidence > TEMPLATE_CONFIDENCE:
            self._memory.add_template(detection.view.template(detection.centre, detection.size))
            self._gallery.add(frame, self._centre, self._size)
            self._template_age, self._detail = 0.0, detail_of(frame)

    def _search(self, frame: np.ndarray) -> None:
        """Search the predicted position and sweep the image. A second, centred view must confirm a detection."""
        self._sweeps = self._sweeps or sweeps(self._centre, self._size, bounds_of(frame))
        for centre, size in ((self._centre, self._size), next(self._sweeps)):
            detection = self._detect(frame, centre, size, math.inf)
            if detection.confidence > CANDIDATE_SCORE:
                detection = self._detect(frame, detection.centre, detection.size, PRIOR_SIGMA_SIZES)
            if self._is_the_target(frame, detection):
                self._reset(detection.centre, _clamped(detection.size, frame))
                self._score, self._confidence = detection.score, detection.confidence
                return

    def _is_the_target(self, frame: np.ndarray, detection: Detection) -> bool:
        distance = math.dist(detection.centre, self._centre) / side_of(self._size) + self._unseen
        if detection.score < np.interp(distance, REDETECTION_DISTANCES_SIZES, REDETECTION_SCORES):
            return False
        similarity = self._gallery.similarity(frame, detection.centre, detection.size)
        return bool(similarity > np.interp(distance, REDETECTION_DISTANCES_SIZES, REDETECTION_SIMILARITIES))

    def _detect(self, frame: np.ndarray, aim: np.ndarray, size: np.ndarray, sigma: float) -> Detection:
        view = self._memory.view(frame, aim, size)
        distance = np.square(view.boxes[:, :2] - aim) @ np.full(2, 0.5 / (sigma * side_of(size)) ** 2)
        shape_change = np.square(np.log(view.boxes[:, 2:] / size)) @ np.full(2, SHAPE_PENALTY)
        scores = view.confidences * (PRIOR_FLOOR + (1 - PRIOR_FLOOR) * np.exp(-distance)) * np.exp(-shape_change)
        cell = int(scores.argmax())
        box = view.box_at(cell)
        return Detection(view, box[:2], box[2:], float(view.confidences[cell]), float(scores[cell]))

    def _reset(self, centre: np.ndarray, size: np.ndarray) -> None:
        self._centre, self._size, self._velocity = centre, size, np.zeros(2)
        self._on_target, self._unchecked = False, 0.0
        self._held = self._sweeps = None


def _clamped(size: np.ndarray, frame: np.ndarray) -> np.ndarray:
    return np.maximum(np.minimum(size, bounds_of(frame)), MIN_SIDE_PX)
