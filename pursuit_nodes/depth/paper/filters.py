"""The thesis's first stage: the last 20 frames in, the motion energy of the centre one out."""

import math
from collections import deque

import numpy as np

from pursuit_nodes.depth.paper import motion_model as model
from pursuit_nodes.depth.paper.motion_model import C2_CELL_PX, CENTRE, FRAMES
from pursuit_nodes.depth.paper.packets import BankEnergy, ClipInfo
from pursuit_nodes.depth.retina import Retina
from pursuit_nodes.depth.telemetry import Telemetry
from pursuit_nodes.geometry.camera import Camera
from pursuit_nodes.geometry.poses import turn_angle

WARMING_UP = f"warming up: the filters need {FRAMES} frames"
STANDING_STILL = "no parallax: the camera is standing still"
TOO_FAST = "the camera moves farther between frames than this preset has learnt"
NOT_FORWARD = "not in straight forward flight, the only motion that this preset knows"

RETINA_WIDTH_PX = 80  # for a picture of 160x120 pixels, or about as many in another shape
MIN_STEP_M = 0.001  # between frames
MAX_STEP_M = 0.4  # training goes up to 0.3; past that, near things outrun the filters and read as far
MAX_HEADING_RAD = math.radians(25)  # between the optical axis and the way flown
MAX_TURN_RAD = math.radians(8)  # over a clip


class FilterBankEnergy:
    """Answers ten frames late, under the stamp of the frame described.

    While the clip fills, packets are empty. The first nine carry their own frames' stamps, since those frames are
    never a centre; the next ten repeat the ninth's, so that stamps never run backward.
    """

    def __init__(self, camera: Camera) -> None:
        self._retina = Retina(camera, RETINA_WIDTH_PX)
        working, seen = self._retina.camera, self._retina.seen
        self._cells = working.resized(working.width // C2_CELL_PX, working.height // C2_CELL_PX)
        self._seen = None if seen is None else ~model.max_pool(~seen)
        self._clip: deque[Telemetry] = deque(maxlen=FRAMES)
        size = working.height, working.width
        self._responses = np.empty((FRAMES, len(model.WAVELENGTHS_PX), model.ORIENTATION_COUNT, *size), np.complex64)
        self._oldest = 0  # of the responses, which are a ring
        self._size: tuple[int, ...] = ()

    def update(self, frame: np.ndarray, telemetry: Telemetry) -> BankEnergy:
        self.observe(frame, telemetry)
        return self.energy()

    def observe(self, frame: np.ndarray, telemetry: Telemetry) -> None:
        """Add a frame to the clip."""
        if frame.shape[:2] != self._size or telemetry.stamp < self._clip[-1].stamp:
            self._size, self._oldest = frame.shape[:2], 0
            self._clip.clear()
        self._clip.append(telemetry if telemetry.pose is None else telemetry._replace(attitude=telemetry.pose[:3, :3]))
        self._responses[self._oldest] = model.gabor_responses(self._retina.picture(frame))
        self._oldest = (self._oldest + 1) % FRAMES

    def energy(self) -> BankEnergy:
        clip = list(self._clip)
        step = _step(clip)
        if len(clip) < FRAMES:
            return BankEnergy(clip[:CENTRE][-1].stamp, ClipInfo(self._cells, self._seen, step, WARMING_UP))
        if step is not None and step < MIN_STEP_M:
            return BankEnergy(clip[CENTRE].stamp, ClipInfo(self._cells, self._seen, step, STANDING_STILL))
        reason = TOO_FAST if (step or 0) > MAX_STEP_M else "" if _seems_forward(clip[0], clip[-1]) else NOT_FORWARD
        c2 = model.motion_energy(self._responses, self._oldest)
        return BankEnergy(clip[CENTRE].stamp, ClipInfo(self._cells, self._seen, step, reason), c2.astype(np.float16))


def _step(clip: list[Telemetry]) -> float | None:
    """Metres a frame, from the outermost poses or else from the mean speed."""
    places = [(number, frame.pose[:3, 3]) for number, frame in enumerate(clip) if frame.pose is not None]
    if 2 * len(places) > len(clip):
        (first, start), (last, end) = places[0], places[-1]
        return float(np.linalg.norm(end - start)) / max(last - first, 1)
    speeds = [frame.speed for frame in clip if frame.speed is not None]
    return float(np.mean(speeds)) * (clip[-1].stamp - clip[0].stamp) / max(len(clip) - 1, 1) if speeds else None


def _seems_forward(first: Telemetry, last: Telemetry) -> bool:
    """False if what is known of the motion shows a turn, or a heading away from the optical axis."""
    turn = 0 if first.attitude is None or last.attitude is None else turn_angle(first.attitude.T @ last.attitude)
    if turn > MAX_TURN_RAD:
        return False
    if first.pose is None or last.pose is None:
        return True
    way = last.pose[:3, 3] - first.pose[:3, 3]
    return bool(way @ first.pose[:3, 2] >= np.linalg.norm(way) * math.cos(MAX_HEADING_RAD))
