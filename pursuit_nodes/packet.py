"""What one stage of a pipeline hands to the next."""

from dataclasses import dataclass
from typing import Any

from pursuit_nodes.geometry.frame_info import FrameInfo
from pursuit_nodes.geometry.navigation import NO_NAVIGATION, NavState


@dataclass(frozen=True)
class Packet:
    """A stage's result, with what later stages need to know of the frame that it describes.

    The depth preset `paper` describes a past frame, and while it gathers its first ones it `repeats` one of them.
    """

    info: FrameInfo
    content: Any
    nav: NavState = NO_NAVIGATION
    repeats: bool = False
