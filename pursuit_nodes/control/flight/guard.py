"""The flight guard without ROS: whose velocity counts, whether the inputs allow any, and what is left of it."""

import math
from dataclasses import dataclass, replace

from pursuit_nodes.control.flight.avoidance import Avoidance
from pursuit_nodes.control.flight.following import along_trail, following_velocity
from pursuit_nodes.control.flight.free_space import FreeSpace
from pursuit_nodes.control.flight.settings import GuardSettings
from pursuit_nodes.control.flight.trail import Trail
from pursuit_nodes.control.flight.velocity import STOP, Velocity
from pursuit_nodes.obstacles.situation import Situation

OVERRIDE_S = 1.0  # after the pilot's last zero, before following resumes
BLIND_STOP_S = 1.0  # for which a blind camera stops everything
MAX_LATENCY_S = 1.0
MAX_RANGE_ERROR = 0.35  # relative; beyond it the range counts as unknown
NO_FRAMES = "no depth arrives: the images, the odometry or the depth nodes have stopped"
OFF_CLOCK = f"the images are stamped over {MAX_LATENCY_S:g} s from ROS time: they lag, or use_sim_time is wrong"
OTHER_FRAME = "the driver takes velocities in the frame {!r}, and the odometry is in {!r}"
NO_PILOT = "the wanted velocity has stopped coming, and was not zero"
NOT_FINITE = "the wanted velocity is not a finite number"
NO_TARGET = "there is no target in sight"
NO_RANGE = "the target's range is unknown, so the vehicle only turns; target_height would give it"


@dataclass(frozen=True)
class Decision:
    """`state` is idle, piloted, following or stopped. `limits` say why `allowed` is not `wanted`, or why that is zero.

    `heading` is the present yaw in the odometry's frame.
    """

    state: str
    wanted: Velocity = STOP
    allowed: Velocity = STOP
    limits: tuple[str, ...] = ()
    heading: float = 0.0


class FlightGuard:
    """Times are seconds on a steady clock. `world_frame`, if given, is the only odometry frame to move by."""

    def __init__(self, settings: GuardSettings, world_frame: str = "") -> None:
        self.settings, self._world_frame = settings, world_frame
        self._avoidance, self._trail = Avoidance(), Trail()
        self._wanted, self._wanted_at = STOP, -math.inf
        self.situation, self._latency, self._good_at = Situation(), 0.0, -math.inf
        self._faulty, self._fault_at = Situation(), -math.inf

    def observe_wanted(self, now: float, wanted: Velocity) -> None:
        self._wanted, self._wanted_at = wanted, now

    def limit_wanted_age(self, now: float, age: float) -> None:
        """The wanted velocity is at most this old, by a simulation's clock that runs slower than ours."""
        self._wanted_at = max(self._wanted_at, now - age)

    def observe_situation(self, now: float, situation: Situation, latency: float) -> None:
        """`latency` has passed since the exposure. A faulty frame counts as none, so that one glitch jolts nothing."""
        if abs(latency) > MAX_LATENCY_S:
            situation = Situation(OFF_CLOCK)
        elif self._world_frame not in ("", situation.world_frame) and (situation.blind or not situation.fault):
            situation = Situation(OTHER_FRAME.format(self._world_frame, situation.world_frame))
        if situation.fault:
            self._faulty, self._fault_at = situation, now
        else:
            self.situation, self._latency, self._good_at = situation, max(latency, 0.0), now
            self._trail.update(situation)

    def deadline(self, now: float) -> float:
        """When the next input expires; infinite if all have."""
        ends = (heard + self.settings.input_timeout for heard in (self._good_at, self._fault_at, self._wanted_at))
        return min((end for end in ends if end > now), default=math.inf)

    def decide(self, now: float) -> Decision:
        # A pilot who falls silent while asking for motion has not handed over.
        piloted = any(self._wanted) or now - self._wanted_at < OVERRIDE_S
        if not all(map(math.isfinite, self._wanted)):
            return Decision("stopped", limits=(NOT_FINITE,))
        if any(self._wanted) and not self._is_fresh(self._wanted_at, now):
            return Decision("stopped", limits=(NO_PILOT,))
        if not self._is_fresh(self._good_at, now):
            return self._without_sight(now)
        space = self._space(self.situation, self._latency + now - self._good_at)
        if piloted:
            return self._guarded("piloted", self._wanted, space)
        return self._follow(space) if self.settings.follow_distance else Decision("idle")

    def _without_sight(self, now: float) -> Decision:
        """After its stop it may turn, back away or land, or it would stand before a plain wall for good."""
        faulty = self._faulty
        fault = faulty.fault if now - self._fault_at < OVERRIDE_S else NO_FRAMES
        if any(self._wanted) and faulty.blind and self._is_fresh(self._fault_at, now):
            retreat = self._guarded("piloted", self._wanted, self._space(faulty, now - self._fault_at), fault)
            if now - self._good_at > BLIND_STOP_S and max(self._wanted.ahead, retreat.allowed.ahead) <= 0:
                return retreat
        return Decision("stopped", self._wanted, limits=(fault,))

    def _follow(self, space: FreeSpace) -> Decision:
        situation, settings = space.situation, self.settings
        if situation.target is not None and situation.target_range_error > MAX_RANGE_ERROR * math.hypot(
            *situation.target
        ):
            situation = replace(situation, target=None)
        wanted = following_velocity(situation, space.age, settings)
        if situation.target is None:
            limit = NO_TARGET if situation.target_bearing is None else NO_RANGE
            return self._guarded("following", wanted, space, limit)
        space.keep_off = settings.min_distance + situation.target_range_error
        space.reach = max(math.hypot(*situation.target) - space.keep_off, 0)
        if retreat := along_trail(wanted, self._trail.way_back(situation), settings):
            wanted, space.known = retreat, math.atan2(retreat.left, retreat.ahead)
        return self._guarded("following", wanted, space)

    def _space(self, situation: Situation, age: float) -> FreeSpace:
        return FreeSpace(situation, age, self.settings)

    def _guarded(self, state: str, wanted: Velocity, space: FreeSpace, limit: str = "") -> Decision:
        allowed = self._avoidance.update(wanted, space, self.settings)
        limits = tuple(dict.fromkeys(filter(None, [limit, *self._avoidance.limits])))
        return Decision(state, wanted, allowed, limits, space.situation.stated_heading + space.turn)

    def _is_fresh(self, heard_at: float, now: float) -> bool:
        return now < heard_at + self.settings.input_timeout
