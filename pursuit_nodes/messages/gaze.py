"""The topics under `gaze/`."""

from dataclasses import dataclass

import numpy as np

from pursuit_nodes.control.following.follower import GazeRate
from pursuit_nodes.geometry.frame_info import FrameInfo, Header
from pursuit_nodes.geometry.poses import BODY_FRAME
from pursuit_nodes.interfaces import DETECTIONS, IMAGE, STAMPED_TWIST, TWIST, Fields, Message, xyz
from pursuit_nodes.messages.arrows import MARKER, arrow_fields
from pursuit_nodes.messages.detections import detections_fields
from pursuit_nodes.messages.output import Output
from pursuit_nodes.messages.pictures import STATE_COLOURS, WHITE, gaze_picture
from pursuit_nodes.obstacles.boxes import box_centre
from pursuit_nodes.settings import Settings, setting
from pursuit_nodes.tracking.gaze import Box, Gaze
from pursuit_nodes.tracking.guidance.detection import Detection

BOX = "geometry_msgs/msg/PolygonStamped"
STATE = "std_msgs/msg/String"
RAY_M = 3.0


@dataclass(frozen=True)
class TwistSettings(Settings):
    stamped_twist: bool = setting(True, "gaze/twist is a TwistStamped; false makes it a Twist", fixed=True)

    @property
    def kind(self) -> str:
        return STAMPED_TWIST if self.stamped_twist else TWIST


@dataclass(frozen=True)
class GazeOutputSettings(TwistSettings):
    twist_frame: str = setting(BODY_FRAME, "The twist's frame id: one with x ahead, y left and z up")
    overlay_width: int = setting(640, "gaze/image is shrunk to at most this many pixels across", 64, 8192)


@dataclass(frozen=True)
class GazeResult:
    info: FrameInfo
    frame: np.ndarray
    gaze: Gaze
    rate: GazeRate | None
    detection: Detection | None = None  # the last one that was the target


def gaze_outputs(settings: GazeOutputSettings) -> list[Output[GazeResult]]:
    def twist(result: GazeResult) -> Fields | None:
        return None if result.rate is None else twist_fields(result.info.header, result.rate, settings)

    def overlay(result: GazeResult) -> Fields:
        return {"header": result.info.header, "pixels": gaze_picture(result.frame, result.gaze, settings.overlay_width)}

    # The state goes first, so that the commander knows it when the twist comes.
    return [
        Output("gaze/state", STATE, lambda result: {"data": result.gaze.state}),
        Output("gaze/twist", settings.kind, twist),
        Output("gaze/box", BOX, _box_fields),
        Output("gaze/image", IMAGE, overlay, on_demand=True),
        Output("gaze/ray", MARKER, _ray_fields, on_demand=True),
    ]


def twist_fields(header: Header, rate: GazeRate, settings: GazeOutputSettings) -> Fields:
    twist = {"angular": xyz((0, rate.tilt_rate, rate.pan_rate))}
    stamped = {"header": Header(header.nanoseconds, settings.twist_frame), "twist": twist}
    return stamped if settings.stamped_twist else twist


def box_from(message: Message) -> Box | None:
    """The box in a `gaze/box` message."""
    if len(corners := message.polygon.points) != 4:
        return None
    return corners[0].x, corners[0].y, corners[2].x - corners[0].x, corners[2].y - corners[0].y


def confidence_from(message: Message) -> float:
    """The confidence in a `gaze/box` message."""
    return max((corner.z for corner in message.polygon.points), default=0.0)


def _box_fields(result: GazeResult) -> Fields:
    """Four corners in pixels, clockwise from the top left, with the confidence as z; none without a target."""
    corners = []
    if result.gaze.box is not None:
        x, y, w, h = result.gaze.box
        corners = [xyz((x + dx, y + dy, result.gaze.confidence)) for dx, dy in ((0, 0), (w, 0), (w, h), (0, h))]
    return {"header": result.info.header, "polygon": {"points": corners}}


def _detection_fields(result: GazeResult) -> Fields:
    """Our box and confidence, under the detector's class and id; none without a target."""
    header, gaze, known = result.info.header, result.gaze, result.detection
    label, name = (known.label, known.id) if known else ("", "")
    return detections_fields(header, [Detection(gaze.box, label, gaze.confidence, name)] if gaze.box else [])


# Apart from the others, since it needs a package that may be missing.
DETECTION_OUTPUT = Output("gaze/detection", DETECTIONS, _detection_fields, on_demand=True)


def _ray_fields(result: GazeResult) -> Fields:
    header, box = result.info.header, result.gaze.box
    if box is None:
        return arrow_fields(header, "gaze", (), WHITE, 0)
    ray = result.info.axes[:3, :3] @ result.info.camera.rays(box_centre(box))[0]
    colour = np.divide(STATE_COLOURS.get(result.gaze.state, WHITE)[::-1], 255)
    return arrow_fields(header, "gaze", ((0, 0, 0), ray * RAY_M / np.linalg.norm(ray)), colour, 0.01)
