"""The tracker's result for one frame."""

from dataclasses import dataclass
from typing import Literal

Box = tuple[float, float, float, float]
State = Literal["idle", "pursuing", "coasting", "searching", "lost"]


@dataclass(frozen=True)
class Gaze:
    """`box` is x, y, w, h in the frame's pixels, from its top-left corner; None unless pursuing or coasting.

    `stamp` is the frame's, in seconds; `confidence` runs from 0 to 1; `velocity` is the target's slip across
    the image, x and y, in pixels a second. `reason` says why a target is not seen: "hidden", "left the picture"
    or "bad frame". While idle, it says why the last choice was refused, if it was.
    """

    stamp: float
    state: State
    box: Box | None = None
    confidence: float = 0.0
    velocity: tuple[float, float] = (0.0, 0.0)
    reason: str = ""
