"""What a detector reports, and which of it is wanted."""

import math
from dataclasses import dataclass
from numbers import Real

from pursuit_nodes.errors import InputError
from pursuit_nodes.settings import Settings, setting
from pursuit_nodes.tracking.boxes import checked_numbers
from pursuit_nodes.tracking.gaze import Box

ANY_CLASS = "any"


@dataclass(frozen=True)
class Detection:
    """`box` is x, y, w, h in the frame's pixels. `label` is the class; `id` is the same for one object in every frame.

    Numbers will do for both, and either may be empty.
    """

    box: Box
    label: str = ""
    score: float = 1.0
    id: str = ""

    def __post_init__(self) -> None:
        if not (isinstance(self.score, Real) and math.isfinite(self.score)):
            raise InputError(f"a detection's score must be a finite number, not {self.score!r}")
        object.__setattr__(self, "box", tuple(checked_numbers(self.box, "x, y, w, h", "a detection").tolist()))
        for name in ("label", "id"):
            object.__setattr__(self, name, "" if (value := getattr(self, name)) is None else str(value))


@dataclass(frozen=True)
class DetectionSettings(Settings):
    target_class: str = setting(
        "", "Follow one of the `detections` of this class, such as person or 0; any for every class", numbered=True
    )
    target_id: str = setting("", "Follow the detection with this id", numbered=True)
    min_detection_score: float = setting(0.4, "A detection that scores less may keep a target, but not be one", 0, 1)

    @property
    def chooses(self) -> bool:
        """Whether detections may choose a target, and not only keep the user's."""
        return bool(self.target_class or self.target_id)

    def fits_class(self, detection: Detection) -> bool:
        return self.target_class.casefold() in ("", ANY_CLASS, detection.label.casefold())

    def wants(self, detection: Detection) -> bool:
        fits = self.fits_class(detection) and self.target_id in ("", detection.id)
        return fits and detection.score >= self.min_detection_score
