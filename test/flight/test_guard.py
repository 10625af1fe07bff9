"""The flight guard with perfect ranges, on a vehicle that lags."""

import math
from dataclasses import replace

import numpy as np
import pytest

from pursuit_nodes import InputError
from pursuit_nodes.control.flight import guard as rules
from pursuit_nodes.control.flight.avoidance import BLIND, BRAKING, STEERING
from pursuit_nodes.control.flight.guard import FlightGuard
from pursuit_nodes.control.flight.settings import GuardSettings
from pursuit_nodes.control.flight.velocity import STOP, Velocity
from pursuit_nodes.obstacles.bearings import ANGLES_RAD
from pursuit_nodes.obstacles.situation import Situation

IN_VIEW = np.abs(ANGLES_RAD) < 0.6
OPEN = Situation(seen=IN_VIEW, world_frame="odom")
AHEAD = Velocity(1.5)
PERIOD_S = 0.05


def wall(x, half_width=12):
    return [(x + 0.1, y, 0.1) for y in np.arange(-half_width, half_width, 0.1)]


class Vehicle:
    """Among upright `posts` (x, y, radius). It is as slow to answer and to brake as its settings state."""

    def __init__(self, posts=(), target=None, **settings):
        self.guard = FlightGuard(GuardSettings(**settings))
        self.posts, self.target, self.time = np.reshape(posts, (-1, 3)), target, 0.0
        self.place = self.velocity = 0j
        self.yaw = self.yaw_rate = 0.0
        self.clearance, self.decisions, self.distances = math.inf, [], []

    def situation(self):
        to_body = np.exp(-1j * self.yaw)
        posts = (self.posts[:, 0] + 1j * self.posts[:, 1] - self.place) * to_body
        along = posts * np.exp(-1j * ANGLES_RAD[:, None])
        hit = (along.real > 0) & (abs(along.imag) < self.posts[:, 2] + 0.01 * along.real)
        ranges = np.where(hit, abs(posts) - self.posts[:, 2], np.inf).min(axis=1, initial=np.inf)
        self.clearance = min(self.clearance, ranges.min() - self.guard.settings.vehicle_radius)
        velocity, place = plane(self.velocity * to_body), plane(self.place)
        seen = replace(OPEN, ranges=ranges, velocity=velocity, yaw_rate=self.yaw_rate, position=place, heading=self.yaw)
        seen = replace(seen, stamp=self.time)
        if self.target is None:
            return seen
        place = (self.target(self.time) - self.place) * to_body
        pace = (self.target(self.time) - self.target(self.time - 0.3)) / 0.3 * to_body
        self.distances.append(abs(place))
        return replace(seen, target_bearing=np.angle(place), target=plane(place), target_velocity=plane(pace))

    def fly(self, seconds, wanted=None):
        settings = self.guard.settings
        for _ in range(round(seconds / PERIOD_S)):
            self.time += PERIOD_S
            self.guard.observe_situation(self.time, self.situation(), 0.0)
            if wanted:
                self.guard.observe_wanted(self.time, wanted(self) if callable(wanted) else wanted)
            self.decisions.append(self.guard.decide(self.time))
            ahead, left, _, yaw_rate = self.decisions[-1].allowed
            push = (complex(ahead, left) * np.exp(1j * self.yaw) - self.velocity) / settings.vehicle_delay
            self.velocity += push / max(abs(push) / settings.vehicle_deceleration, 1) * PERIOD_S
            self.yaw_rate += (yaw_rate - self.yaw_rate) * PERIOD_S / settings.vehicle_delay
            self.yaw += self.yaw_rate * PERIOD_S
            if not settings.moves_sideways:
                self.velocity = (self.velocity * np.exp(-1j * self.yaw)).real * np.exp(1j * self.yaw)
            self.place += self.velocity * PERIOD_S
        return self

    @property
    def limits(self):
        return {limit for decision in self.decisions for limit in decision.limits}


def plane(value):
    return np.array([value.real, value.imag])


def decided(wanted=AHEAD, situation=OPEN, latency=0.0, world_frame="", **settings):
    guard = FlightGuard(GuardSettings(**settings), world_frame)
    guard.observe_situation(10.0, situation, latency)
    if wanted:
        guard.observe_wanted(10.0, wanted)
    return guard.decide(10.0)


def test_a_command_passes_untouched_in_the_open():
    wanted = Velocity(2.7, -0.6, 0.3, 1.9)
    assert (decided(wanted).allowed, decided(wanted).limits) == (wanted, ())
    assert decided(Velocity(0.7, yaw_rate=-1.9), moves_sideways=False).allowed == Velocity(0.7, yaw_rate=-1.9)


def test_nothing_moves_unasked():
    with_target = replace(OPEN, target_bearing=0.4, target=np.array([9.0, 3.0]))
    assert (decided(None, with_target).state, decided(None, with_target).allowed) == ("idle", STOP)


@pytest.mark.parametrize(
    ("wanted", "situation"),
    [(Velocity(left=2), OPEN), (Velocity(-2), OPEN), (Velocity(up=-2), OPEN), (AHEAD, Situation())],
)
def test_unseen_space_is_entered_slowly(wanted, situation):
    decision = decided(wanted, situation, blind_speed=0.3)
    assert decision.allowed == pytest.approx(np.multiply(wanted, 0.3 / math.hypot(*wanted)))
    assert decision.limits == (BLIND,)


@pytest.mark.parametrize(
    ("speed", "braking", "delay", "radius"), [(1.5, 2, 0.4, 0.3), (6, 3, 0.2, 0.3), (3, 0.7, 1, 1)]
)
def test_it_stops_before_a_wall_and_does_not_slide_along_it(speed, braking, delay, radius):
    vehicle = Vehicle(wall(20), vehicle_deceleration=braking, vehicle_delay=delay, vehicle_radius=radius)
    vehicle.fly(22, Velocity(speed))
    assert 0.1 < vehicle.clearance < 0.8
    assert abs(vehicle.place.imag) < 0.5
    assert BRAKING in vehicle.limits
    assert vehicle.fly(2, Velocity(-1)).velocity.real < -0.3


@pytest.mark.parametrize("moves_sideways", [True, False])
@pytest.mark.parametrize("distance", [1.2, 8])
def test_it_steers_round_a_pole(moves_sideways, distance):
    vehicle = Vehicle([(distance, 0, 0.1)], moves_sideways=moves_sideways).fly(9, AHEAD)
    assert vehicle.place.real > distance + 1
    assert vehicle.clearance > 0.1
    assert STEERING in vehicle.limits
    assert moves_sideways or not any(decision.allowed.left for decision in vehicle.decisions)


@pytest.mark.parametrize("moves_sideways", [True, False])
@pytest.mark.parametrize("speed", [1, -1])
def test_it_can_leave_a_corridor_that_is_narrower_than_its_margin(moves_sideways, speed):
    sides = [(x, y, 0.02) for x in np.arange(-1, 1, 0.02) for y in (-0.42, 0.42)]
    vehicle = Vehicle(sides, moves_sideways=moves_sideways).fly(5, Velocity(speed))
    assert vehicle.place.real * speed > 1.3
    assert vehicle.clearance > 0.05


def test_it_squeezes_through_a_door():
    door = [post for post in wall(4) if abs(post[1]) > 0.55]
    vehicle = Vehicle(door, vehicle_radius=0.25).fly(10, AHEAD)
    assert vehicle.place.real > 5
    assert vehicle.clearance > 0.1


@pytest.mark.parametrize("seed", range(12))
def test_an_erratic_pilot_in_a_thicket_hits_nothing_and_is_never_sped_up(seed):
    rng = np.random.default_rng(seed)
    posts = [(x, y, rng.uniform(0.03, 0.3)) for x, y in rng.uniform(-12, 12, (110, 2)) if math.hypot(x, y) > 1.2]
    vehicle = Vehicle(posts, moves_sideways=bool(seed % 3))
    for _ in range(8):
        vehicle.fly(rng.uniform(0.5, 2.5), Velocity(rng.uniform(-1, 4), *rng.normal(0, (0.7, 0.3, 0.6))))
    assert vehicle.clearance > 0
    for decision in vehicle.decisions:
        assert math.hypot(*decision.allowed[:3]) <= math.hypot(*decision.wanted[:3]) + 1e-9


@pytest.mark.parametrize("moves_sideways", [True, False])
def test_it_follows_at_the_distance_and_faces_the_target(moves_sideways):
    def circling(t):
        return 12 * np.exp(1j * (t / 12 - 1)) + 10j

    vehicle = Vehicle([(6, 0.3, 0.15)], circling, follow_distance=4, moves_sideways=moves_sideways).fly(20)
    assert vehicle.distances[-100:] == pytest.approx([4] * 100, abs=0.2)
    assert abs(vehicle.situation().target_bearing) < 0.05
    assert vehicle.clearance > 0.1
    assert not any(decision.allowed.up for decision in vehicle.decisions)


def test_it_keeps_the_minimum_distance_when_a_runner_stops_dead():
    vehicle = Vehicle([], lambda t: 3 + 3 * min(t, 8) + 0j, follow_distance=3, min_distance=3, follow_speed=5).fly(14)
    assert min(vehicle.distances) >= 3 - 1e-6


def test_an_uncertain_range_widens_the_minimum_distance_and_then_counts_as_unknown():
    def ahead(error):
        seen = replace(OPEN, target_bearing=0.0, target=np.array([4.0, 0]), target_velocity=np.array([1.0, 0]))
        return decided(None, replace(seen, target_range_error=error), follow_distance=3, min_distance=3)

    assert ahead(0.1).allowed.ahead > 1
    assert (ahead(1.1).allowed.ahead, ahead(1.1).limits) == (0, (BRAKING,))
    assert ahead(2.0).limits == (rules.NO_RANGE,)


def test_a_blind_vehicle_is_not_steered_forward():
    beside = np.where(abs(ANGLES_RAD - 1.8) < 0.2, 0.9, np.nan)
    assert decided(Velocity(left=0.5), Situation(ranges=beside)).allowed.ahead > 0
    assert decided(Velocity(left=0.5), Situation("dark", True, beside)).allowed == STOP


def test_it_backs_away_quickly_only_along_the_way_that_it_came():
    def there_and_back(t):
        return 4 + 1.1 * (6 - abs(t - 6)) + 0j

    returning = Vehicle([], there_and_back, follow_distance=4).fly(10)
    assert min(returning.distances) > 2.5
    oncoming = Vehicle([], lambda t: 5 - t + 0j, follow_distance=4).fly(4)
    assert min(decision.allowed.ahead for decision in oncoming.decisions) == pytest.approx(-0.5)


def test_it_only_turns_to_a_target_of_unknown_range_and_stops_without_one():
    decision = decided(None, replace(OPEN, target_bearing=0.3), follow_distance=4)
    assert (decision.allowed[:3], decision.limits) == ((0, 0, 0), (rules.NO_RANGE,))
    assert decision.allowed.yaw_rate > 0
    decision = decided(None, follow_distance=4)
    assert (decision.allowed, decision.limits) == (STOP, (rules.NO_TARGET,))


def test_a_pilot_overrides_following_even_with_zeros():
    vehicle = Vehicle([], lambda t: 30 + 0j, follow_distance=4).fly(1)
    assert vehicle.decisions[-1].allowed.ahead > 1
    assert vehicle.fly(2, STOP).decisions[-1].allowed == STOP
    assert vehicle.fly(1, Velocity(left=0.3)).decisions[-1].allowed == Velocity(left=0.3)
    assert {decision.limits for decision in vehicle.fly(3).decisions[-56:]} == {(rules.NO_PILOT,)}
    assert vehicle.fly(0.05, STOP).fly(1.1).decisions[-1].state == "following"


@pytest.mark.parametrize("fault", [None, Situation("no metres"), Situation("dark", blind=True)])
def test_failed_perception_stops_it_at_the_deadline_but_one_glitch_does_not(fault):
    guard = FlightGuard(GuardSettings())
    guard.observe_situation(0.0, OPEN, 0.0)
    guard.observe_wanted(0.1, AHEAD)
    if fault:
        guard.observe_situation(0.1, fault, 0.0)
    assert guard.decide(0.1).allowed == AHEAD
    assert guard.deadline(0.1) == 0.15
    decision = guard.decide(guard.deadline(0.1))
    assert (decision.allowed, decision.limits) == (STOP, (fault.fault if fault else rules.NO_FRAMES,))


@pytest.mark.parametrize(("wanted", "allowed"), [(AHEAD, STOP), (Velocity(-2, 0, 0, 0.5), Velocity(-0.5, 0, 0, 0.5))])
@pytest.mark.parametrize("blind", [True, False])
def test_after_its_stop_a_blind_vehicle_may_back_away(wanted, allowed, blind):
    guard, commands = FlightGuard(GuardSettings()), []
    guard.observe_situation(0.0, OPEN, 0.0)
    for now in (0.2, 0.9, 1.1):
        guard.observe_situation(now, Situation("a fault", blind), 0.0)
        guard.observe_wanted(now, wanted)
        commands.append(guard.decide(now).allowed)
    assert commands[:2] == [STOP, STOP]
    assert commands[2] == pytest.approx(allowed if blind else STOP)


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"wanted": Velocity(math.nan)}, "finite"),
        ({"wanted": Velocity(1, yaw_rate=math.inf)}, "finite"),
        ({"latency": 5.0}, "ROS time"),
        ({"latency": -1e9}, "ROS time"),
        ({"world_frame": "map"}, "frame 'map'"),
    ],
)
def test_what_cannot_be_trusted_stops_it(given, words):
    decision = decided(**given)
    assert (decision.state, decision.allowed) == ("stopped", STOP)
    assert words in decision.limits[0]


def test_a_slow_simulations_commands_age_by_its_own_clock():
    guard, allowed = FlightGuard(GuardSettings()), []
    guard.observe_wanted(0.0, AHEAD)
    for frame in (1, 2, 4):
        guard.observe_situation(0.2 * frame, OPEN, 0.0)
        guard.limit_wanted_age(0.2 * frame, 0.05 * frame)
        allowed.append(guard.decide(0.2 * frame).allowed)
    assert allowed == [AHEAD, AHEAD, STOP]


def test_a_late_picture_lengthens_the_braking():
    near_wall = replace(OPEN, ranges=np.where(IN_VIEW, 2.5 / np.cos(ANGLES_RAD), np.nan), velocity=np.array([1.5, 0]))
    prompt, late = (decided(Velocity(3), near_wall, latency, blind_speed=0).allowed.ahead for latency in (0.0, 0.5))
    assert late < prompt - 0.5


@pytest.mark.parametrize("settings", [{"min_distance": 0.5}, {"follow_distance": 2, "min_distance": 3}])
def test_the_minimum_distance_can_only_be_raised(settings):
    with pytest.raises(InputError, match="min_distance"):
        GuardSettings(**settings)
