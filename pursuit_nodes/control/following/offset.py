"""From a box in the picture to the angles by which the head would have to turn. Rad, in REP 103 signs."""

import math

import numpy as np

from pursuit_nodes.geometry.camera import Camera
from pursuit_nodes.tracking.gaze import Gaze

SLIP_STEP_S = 1e-3


def offset_and_slip(gaze: Gaze, camera: Camera, tilt: float) -> tuple[np.ndarray, np.ndarray] | None:
    """The target's offset (2,) in pan and tilt, and its rate (2,) in rad/s; None without a target that makes sense."""
    if gaze.box is None or not all(map(math.isfinite, gaze.box)):
        return None
    x, y, width, height = gaze.box
    x, y = x + (width - 1) / 2, y + (height - 1) / 2
    slip_x, slip_y = gaze.velocity if math.isfinite(sum(gaze.velocity)) else (0.0, 0.0)
    rays = camera.rays(np.array([(x, y), (x + SLIP_STEP_S * slip_x, y + SLIP_STEP_S * slip_y)]))
    if not np.isfinite(rays).all():
        return None
    offset, later = (joint_offset(ray, tilt) for ray in rays)
    return offset, (later - offset) / SLIP_STEP_S


def joint_offset(ray: np.ndarray, tilt: float) -> np.ndarray:
    """By how much pan and tilt must change to look along `ray` (optical frame, z = 1), from this tilt."""
    right, below = ray[:2].tolist()
    ahead, down = math.cos(tilt) - math.sin(tilt) * below, math.sin(tilt) + math.cos(tilt) * below
    upright = math.copysign(1, math.cos(tilt))  # a head tilted past the vertical stays so
    wanted_tilt = math.atan2(down, upright * math.hypot(ahead, right))
    return np.array([math.atan2(-upright * right, upright * ahead), math.remainder(wanted_tilt - tilt, math.tau)])
