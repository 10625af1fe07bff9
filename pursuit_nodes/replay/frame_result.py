"""What a replay finds in one frame."""

from dataclasses import dataclass

import numpy as np

from pursuit_nodes.messages.depth import DepthResult
from pursuit_nodes.messages.detections import Report
from pursuit_nodes.messages.gaze import GazeResult
from pursuit_nodes.messages.posed_frames import PosedFrame
from pursuit_nodes.messages.route import Location
from pursuit_nodes.packet import Packet

UNCERTAIN_MOTION = (
    "the camera's own motion is too uncertain: it turns more than it travels, or the scene is flat or moves"
)


@dataclass(frozen=True)
class DepthFrame:
    """All of it describes one frame, which under the preset `paper` is an earlier one.

    `picture` is that frame as uint8 BGR, shrunk. `sure_share` of the map is confident. `useless` says why next to
    nothing is, and is otherwise empty.
    """

    energy: Packet
    result: DepthResult
    location: Location | None
    picture: np.ndarray
    sure_share: float
    useless: str


@dataclass(frozen=True)
class FrameResult:
    """`seconds` count from the recording's start. The part of a pipeline that does not run is None."""

    posed: PosedFrame
    seconds: float
    gaze: GazeResult | None = None
    depth: DepthFrame | None = None
    reports: tuple[Report, ...] = ()  # the detector's, since the frame before
