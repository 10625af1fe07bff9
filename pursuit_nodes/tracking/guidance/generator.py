"""The gaze generator under a detector: a box is applied to the frame that it was made on, and the track catches up."""

import math
from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from pursuit_nodes.errors import InputError
from pursuit_nodes.tracking.boxes import bounds_of, centre_of, centred, check_in_view, checked_numbers, iou
from pursuit_nodes.tracking.catch_up.pursuit import COASTING_S, SEARCHING_S
from pursuit_nodes.tracking.contrast import has_contrast
from pursuit_nodes.tracking.gaze import Gaze
from pursuit_nodes.tracking.gaze_generator import GazeGenerator
from pursuit_nodes.tracking.guidance.detection import Detection, DetectionSettings
from pursuit_nodes.tracking.guidance.history import MAX_AGE_S, History, Moment
from pursuit_nodes.tracking.guidance.identities import MAX_LOOK_COST, Identities, Sighting
from pursuit_nodes.tracking.motion_encoder import MotionEncoder
from pursuit_nodes.tracking.packets import Fixation, MotionCode, checked_stamp
from pursuit_nodes.tracking.settings import TrackerSettings

AGREEING_IOU = 0.7  # of a detection with the track, which it then confirms
EXACT_IOU = 0.8  # and has nothing to teach it
SAME_OBJECT_IOU = 0.4
CLICKED_PART_IOU = 0.1  # a click may have taken only a part of the object
SECOND_OPINION_S = 0.25  # one stray box does not move a live track, if the next is due within this
MAX_CATCH_UP_FRAMES = 6  # of a longer way, frames are skipped
MAX_DETECTIONS = 32  # in one frame
MAX_EARLY_FRAMES = 32  # whose detections wait for them
MAX_NAMED_CLASSES = 8

TOO_LATE = "detections come too late for their frames, or are not stamped as the images are"
TOO_EARLY = "detections are stamped later than the images; they need their image's stamp"
OUTSIDE = "detections lie outside the image, or are under a pixel wide; they need to be in its pixels"


class GuidedGenerator:
    """Without detections it is `GazeGenerator`, and keeps no frame. Call `apply_detections` after each `update`.

    `remark` says what was amiss with the last detections.
    """

    _identities: Identities | None  # from the target's first detection on
    _chosen_at: float  # the stamp of the track's first frame
    _on_rival_since: float  # and of the first in which it lay on a rival, while the target is undetected
    _disowned: bool
    _disagreed: bool  # with the last detection

    def __init__(self, settings: TrackerSettings, wanted: DetectionSettings) -> None:
        self._generator, self._encoder = GazeGenerator(settings), MotionEncoder(settings)
        self._wanted, self._history = wanted, History()
        self._waiting: deque[tuple[list[Detection], float | None]] = deque(maxlen=MAX_EARLY_FRAMES)
        self.keeps_frames, self.remark = wanted.chooses, ""
        self._other_classes: str | None = None  # those of the first report, until the wanted one occurs
        self._applied_at = math.inf  # the stamp of the last detections' frame; before those, of the first frame kept
        self._forget_target()

    @property
    def fixation(self) -> Fixation | None:
        return self._generator.fixation

    @property
    def detection(self) -> Detection | None:
        """The last one that was the target."""
        return self._identities.target.last.detection if self._identities else None

    def follow(self, wanted: DetectionSettings) -> None:
        """Another class or id releases the target."""
        if replace(wanted, min_detection_score=0) != replace(self._wanted, min_detection_score=0):
            self.release()
        self._wanted, self.remark, self._other_classes = wanted, "", None
        self.keeps_frames |= wanted.chooses

    def select(self, box: Sequence[float], frame: np.ndarray | None = None) -> None:
        self._generator.select(box, frame)
        self._forget_target()

    def select_pixel(self, x: float, y: float, frame: np.ndarray | None = None, stamp: float | None = None) -> None:
        """A pixel of the next frame or, while that is still kept, of the frame of `stamp`."""
        way = [] if stamp is None else self._history.since(stamp)
        self.keeps_frames |= stamp is not None
        if way:
            check_in_view(pixel := checked_numbers((x, y), "x, y"), bounds_of(way[0].frame))
        else:
            self._generator.select_pixel(x, y, frame)
        self._forget_target()
        self._clicked = True
        if way:
            self._catch_up(way, pixel)

    def release(self) -> None:
        self._generator.release()
        self._forget_target()

    def update(self, motion: MotionCode) -> Gaze:
        """While it `keeps_frames`, the caller must leave this frame as it is."""
        gaze = self._generator.update(motion)
        if self.keeps_frames:
            last = self._history.moments[-1:]
            if last and (motion.stamp < last[0].stamp or motion.frame.shape[:2] != last[0].frame.shape[:2]):
                self._history, self._applied_at = History(), math.inf
                self._waiting.clear()
                self._forget_target()
            self._history.add(motion.frame, gaze, motion.camera_shift)
            self._chosen_at, self._applied_at = min(self._chosen_at, motion.stamp), min(self._applied_at, motion.stamp)
        unseen = gaze.stamp - self._on_rival_since
        if self._disowned and gaze.state != "idle":
            return Gaze(gaze.stamp, "lost" if unseen > SEARCHING_S else "searching", reason=gaze.reason or "hidden")
        return gaze

    def observe(self, detections: Iterable[Detection], stamp: float | None) -> None:
        """All that was detected in the frame of `stamp`; None stands for the newest frame."""
        detections = list(detections)
        if not all(isinstance(each, Detection) for each in detections):
            raise InputError("detections must be a list of pursuit_nodes.Detection")
        stamp = None if stamp is None else checked_stamp(stamp)
        if len(self._waiting) == MAX_EARLY_FRAMES and self._history.moments:
            self.remark = TOO_EARLY
        self.keeps_frames = True
        self._waiting.append((detections, stamp))
        self.apply_detections()

    def apply_detections(self) -> None:
        """Apply the newest whose frame has come. It takes about as long as ten frames do, at most."""
        if not (self._waiting and self._history.moments):
            return
        newest = self._history.moments[-1].stamp
        stamped = [(found, newest if stamp is None else stamp) for found, stamp in self._waiting]
        self._waiting.clear()
        self._waiting.extend(each for each in stamped if self._history.is_ahead(each[1]))
        if any(stamp > newest + MAX_AGE_S for _, stamp in stamped):
            self.remark = TOO_EARLY
        if due := [each for each in stamped if not self._history.is_ahead(each[1])]:
            detections, stamp = due[-1]
            if way := self._history.since(stamp):
                self._apply(self._usable(detections, way[0]), way)
                self._applied_at = way[0].stamp
                self._history.forget_before(way[0].stamp)
            elif stamp > self._applied_at or stamp < newest - MAX_AGE_S:  # else overtaken, or from before the start
                self.remark = TOO_LATE

    def _usable(self, detections: list[Detection], moment: Moment) -> list[Detection]:
        """Those of the wanted class, cut to the frame, the likeliest targets first."""
        bounds, usable = bounds_of(moment.frame), []
        fitting = list(filter(self._wanted.fits_class, detections))
        for detection in fitting:
            box = np.array(detection.box)
            start, end = np.clip([box[:2], box[:2] + box[2:]], 0, bounds)
            if (end - start >= 1).all():
                usable.append(replace(detection, box=(*start, *(end - start))))
        self.remark = OUTSIDE * (len(usable) < len(fitting))
        if fitting:
            self._other_classes = ""
        elif detections and self._other_classes is None:
            self._other_classes = ", ".join(sorted({repr(each.label) for each in detections})[:MAX_NAMED_CLASSES])
        if self._other_classes:
            self.remark = f"no detection was of the class {self._wanted.target_class!r} yet, but {self._other_classes}"
        track = None if moment.gaze.box is None else centre_of(np.array(moment.gaze.box))

        def rank(each: Detection) -> tuple[bool, float]:
            priority = _prominence(each) if track is None else -math.dist(centre_of(np.array(each.box)), track)
            return each.id == self._wanted.target_id, priority

        return sorted(usable, key=rank, reverse=True)[:MAX_DETECTIONS]

    def _apply(self, detections: list[Detection], way: list[Moment]) -> None:
        """`way` runs from the frame of the detections to the newest."""
        then = way[0]
        if self._generator.is_chosen or (self.fixation is not None and then.stamp < self._chosen_at):
            return  # the user has chosen since
        found = self._identities.update(detections, then) if self._identities else self._recognise(detections, then)
        if found is None and self._is_free(way) and (found := self._choose(detections, then)):
            self._catch_up(way, np.array(found.box))
        elif found:
            self._confirm_or_repair(found, way)
        elif self._identities:
            self._disagreed = False
            self._watch_rivals(self._identities.rivals_in(then), then)

    def _recognise(self, detections: list[Detection], then: Moment) -> Detection | None:
        """The detection of a target that the user chose."""
        if self.fixation is None or not detections:
            return None
        overlaps = [_overlap(each, then.gaze) * (self._wanted.target_id in ("", each.id)) for each in detections]
        best, just_clicked = int(np.argmax(overlaps)), self._clicked and then.stamp < self._chosen_at + MAX_AGE_S
        if overlaps[best] < (CLICKED_PART_IOU if just_clicked else SAME_OBJECT_IOU):
            return None
        self._identities = Identities(detections, best, then, self._wanted.target_id)
        return detections[best]

    def _is_free(self, way: list[Moment]) -> bool:
        """Whether there is no target to keep: none at all, a lost one, or a track on something unlike it."""
        then, now = way[0], way[-1]
        if self.fixation is None or now.gaze.state == "lost":
            return True
        if not self._identities or then.stamp - self._identities.target.last.stamp < SEARCHING_S:
            return False
        if self._disowned or then.gaze.box is None:
            return True
        colours = Sighting.of(Detection(then.gaze.box), then).colours
        return bool(self._identities.target.colour_costs(colours) >= MAX_LOOK_COST)

    def _choose(self, detections: list[Detection], then: Moment) -> Detection | None:
        wanted = sorted(filter(self._wanted.wants, detections), key=_prominence, reverse=True) * self._wanted.chooses
        if (chosen := next((each for each in wanted if has_contrast(then.frame, np.array(each.box))), None)) is None:
            return None
        self._forget_target()
        self._identities = Identities(detections, detections.index(chosen), then, self._wanted.target_id)
        return chosen

    def _confirm_or_repair(self, found: Detection, way: list[Moment]) -> None:
        then, now, box = way[0], way[-1], np.array(found.box)
        live, overlap = now.gaze.state == "pursuing" and not self._disowned, _overlap(found, then.gaze)
        agrees = overlap >= AGREEING_IOU
        waits = live and not self._disagreed and then.stamp - self._applied_at < SECOND_OPINION_S
        self._on_rival_since, self._disowned, self._disagreed = math.inf, False, waits and not agrees
        # A box that would be refused must not end the track.
        if not (waits or (agrees and live)) and has_contrast(then.frame, box):
            self._catch_up(way, box)
        elif SAME_OBJECT_IOU < overlap < EXACT_IOU:
            self._generator.learn(then.frame, box)

    def _watch_rivals(self, rivals: list[Detection], then: Moment) -> None:
        """A track that stays on a rival while the target is undetected is disowned, until the target is detected."""
        if any(_overlap(rival, then.gaze) >= SAME_OBJECT_IOU for rival in rivals):
            self._on_rival_since = min(self._on_rival_since, then.stamp)
            self._disowned |= then.stamp - self._on_rival_since > COASTING_S
        elif rivals and not self._disowned:
            self._on_rival_since = math.inf

    def _catch_up(self, way: list[Moment], target: np.ndarray) -> None:
        """Start on a box or a pixel in the first frame, and track to the last. What was made of each is corrected."""
        stops = np.unique(np.linspace(0, len(way) - 1, MAX_CATCH_UP_FRAMES + 1).round().astype(int)).tolist()
        if len(target) == 4:
            self._generator.select(target.tolist())
        else:
            self._generator.select_pixel(*target)
        way[0].gaze = self._generator.update(MotionCode(way[0].stamp, way[0].frame))
        self._encoder.begin(way[0].frame, way[0].stamp)
        for before, stop in pairwise(stops):
            moment = way[stop]
            moment.gaze = self._generator.update(self._encoder.encode(moment.frame, moment.stamp, self.fixation))
            for skipped in way[before + 1 : stop]:
                skipped.gaze = _between(way[before].gaze, moment.gaze, skipped.stamp)
        self._chosen_at = way[0].stamp

    def _forget_target(self) -> None:
        self._identities = None
        self._chosen_at = self._on_rival_since = math.inf
        self._clicked = self._disagreed = self._disowned = False


def _prominence(detection: Detection) -> float:
    return detection.score * math.sqrt(detection.box[2] * detection.box[3])


def _overlap(detection: Detection, gaze: Gaze) -> float:
    return 0.0 if gaze.box is None else float(iou(centred(detection.box)[None], centred(gaze.box))[0])


def _between(before: Gaze, after: Gaze, stamp: float) -> Gaze:
    if before.box is None or after.box is None or after.stamp <= before.stamp:
        return replace(after, stamp=stamp)
    share = (stamp - before.stamp) / (after.stamp - before.stamp)
    return replace(after, stamp=stamp, box=tuple(np.add(before.box, share * np.subtract(after.box, before.box))))
