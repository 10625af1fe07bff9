"""How far, and so how fast, the vehicle may go in each direction. Directions are radians to the left of ahead."""

import math

import numpy as np

from pursuit_nodes.control.flight.settings import GuardSettings
from pursuit_nodes.kernels import kernel
from pursuit_nodes.obstacles.bearings import ANGLES_RAD, BEARING_RAD, BEARINGS
from pursuit_nodes.obstacles.situation import Situation

STANDOFF_M = 0.4  # at which it has stopped
SEEN_MARGIN_BEARINGS = 3  # the picture's edge shows too little of a way along it
KNOWN_WIDTH_RAD = 0.1
_RAYS = np.column_stack([np.cos(ANGLES_RAD), np.sin(ANGLES_RAD)])
_NEIGHBOURS = np.arange(-SEEN_MARGIN_BEARINGS, SEEN_MARGIN_BEARINGS + 1)


class FreeSpace:
    """As the camera showed it `age` seconds ago.

    It is `gap` metres from the nearest thing, and has made a `turn` since.
    Following sets three more: the target is an obstacle of the radius `keep_off`,
    nothing beyond `reach` metres is worth a detour, and the direction `known` counts as seen.
    """

    def __init__(self, situation: Situation, age: float, settings: GuardSettings) -> None:
        self.situation, self.age, self._settings = situation, age, settings
        self.turn, self._delay = situation.yaw_rate * age, settings.vehicle_delay + age
        finite = np.isfinite(situation.ranges)
        self._points = _RAYS[finite] * situation.ranges[finite, None]
        self.gap = float(situation.ranges[finite].min(initial=math.inf)) - settings.vehicle_radius
        self.keep_off, self.reach, self.known = 0.0, math.inf, math.nan

    def distances(self, directions: np.ndarray, margin: float) -> np.ndarray:
        """Metres along each until something comes within `margin` of the vehicle; infinite if nothing does."""
        found = self._until(self._points, self._settings.vehicle_radius + margin, directions)
        if self.keep_off and (target := self.situation.target) is not None:
            found = np.minimum(found, self._until(target[None], self.keep_off, directions) + STANDOFF_M)
        return found

    def seen(self, directions: np.ndarray) -> np.ndarray:
        bearings = np.round((directions + self.turn + math.pi) / BEARING_RAD).astype(int)
        in_view = self.situation.seen[(bearings[:, None] + _NEIGHBOURS) % BEARINGS].all(axis=1)
        return in_view | (np.cos(directions - self.known) > math.cos(KNOWN_WIDTH_RAD))

    def braking_speed(self, direction: float, margin: float) -> float:
        """The top speed from which the vehicle stops in time, given what it does until the command acts."""
        distance, braking = float(self.distances(np.array([direction]), margin)[0]), self._settings.vehicle_deceleration
        angle = direction + self.turn
        closing = max(float(self.situation.velocity @ (math.cos(angle), math.sin(angle))), 0)
        room = max(distance - STANDOFF_M - closing * self._delay, 0)
        # The half delay softens the last decimetres, where a pure braking curve has infinite gain.
        slack = braking * self._delay / 2
        return math.sqrt(slack**2 + 2 * braking * room) - slack

    def _until(self, points: np.ndarray, radius: float, directions: np.ndarray) -> np.ndarray:
        (ahead, left), braking = self.situation.velocity.tolist(), self._settings.vehicle_deceleration
        return contact_distances(points, radius, directions + self.turn, ahead, left, self._delay, braking)


@kernel("f8[::1](f8[:, ::1], f8, f8[::1], f8, f8, f8, f8)")
def contact_distances(
    points: np.ndarray, radius: float, directions: np.ndarray, ahead: float, left: float, delay: float, braking: float
) -> np.ndarray:
    """How far a disc goes in each direction before it touches one of `points` (n, 2).

    It starts at the velocity `ahead`, `left`, and so drifts aside until that has been turned into the direction.
    """
    distances = np.full(len(directions), np.inf)
    for index, direction in enumerate(directions):
        cosine, sine = math.cos(direction), math.sin(direction)
        forward, aside = cosine * ahead + sine * left, cosine * left - sine * ahead
        turning = delay + abs(aside) / (2 * braking)
        drift, turned_at = aside * turning, max(forward * turning, 1e-3)
        for x, y in points:
            along, across = cosine * x + sine * y, cosine * y - sine * x
            # The drift widens the way and never clears it, or the vehicle would swerve back before it has passed.
            reached = drift * min(along / turned_at, 1)
            across -= min(max(across, min(reached, 0)), max(reached, 0))
            if along > 0 and abs(across) < radius:
                distances[index] = min(distances[index], max(along - math.sqrt(radius**2 - across**2), 0))
    return distances
