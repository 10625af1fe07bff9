"""Perception and the guard fly the simulated drone through a rendered forest."""

import math

import numpy as np
import pytest
from rigs.flight_loop import CLIMB_S, FlightLoop

from pursuit_nodes.control.flight.avoidance import STEERING
from pursuit_nodes.control.flight.velocity import STOP, Velocity
from pursuit_nodes.messages.surroundings import FROZEN_ODOMETRY
from pursuit_nodes.obstacles.bearings import ANGLES_RAD

WIDTH_PX = 200


@pytest.mark.parametrize("vehicle", [{"head": True}, {"poses": False}], ids=["with a head", "by speed alone"])
def test_it_follows_the_walker(vehicle):
    loop = FlightLoop(width=WIDTH_PX, follow_distance=4, **vehicle)
    loop.fly(CLIMB_S)
    log = loop.fly(7)
    assert 3 < min(log.distances) < max(log.distances) < 5.5
    assert min(log.clearances) > 0.1
    assert np.mean(abs(np.array(log.range_ratios) - 1) < 0.15) > 0.9


def test_a_pilot_who_aims_at_a_tree_is_led_round_it():
    loop = FlightLoop(seed=1, width=WIDTH_PX)
    loop.fly(CLIMB_S, STOP)
    start = loop.drone.pose(loop.time)
    ranges = loop.flight.scan(0.0, start, ANGLES_RAD)
    aim = np.where((abs(ANGLES_RAD) > 0.1) & (abs(ANGLES_RAD) < 0.45) & (ranges > 3), ranges, np.inf).argmin()
    log = loop.fly(ranges[aim] / 1.5 + 2.5, Velocity(1.5).turned(ANGLES_RAD[aim]))
    assert min(log.clearances) > 0.1
    assert any(STEERING in decision.limits for decision in log.decisions)
    assert math.dist(loop.drone.pose(loop.time)[:2, 3], start[:2, 3]) > ranges[aim]


def test_frozen_odometry_stops_the_drone():
    loop = FlightLoop(seed=1, width=WIDTH_PX)
    assert loop.fly(2.5, Velocity(1)).decisions[-1].allowed.ahead > 0.5
    loop.frozen_pose = loop.drone.pose(loop.time)
    loop.fly(0.2, Velocity(1))
    decisions = loop.fly(1, Velocity(1)).decisions
    assert {(decision.allowed, decision.limits) for decision in decisions} == {(STOP, (FROZEN_ODOMETRY,))}
    assert loop.fly(2.5, Velocity(1)).decisions[-1].allowed == STOP  # by now on the pictures' word
    assert math.dist(loop.drone.pose(loop.time)[:2, 3], loop.frozen_pose[:2, 3]) < 2


@pytest.mark.parametrize(("fault", "seconds"), [("covered", 0.2), ("frozen", 0.6)])
def test_a_camera_that_fails_stops_the_drone_until_it_works_again(fault, seconds):
    loop, last = FlightLoop(width=WIDTH_PX, follow_distance=4), []
    loop.spoil = lambda picture: last.append(picture) or picture
    assert loop.fly(3).decisions[-1].allowed.ahead > 0.3
    loop.spoil = lambda picture: last[-1] if fault == "frozen" else 0 * picture
    loop.fly(seconds)
    assert {decision.allowed for decision in loop.fly(1).decisions} == {STOP}
    loop.spoil = lambda picture: picture
    assert loop.fly(1.5).decisions[-1].allowed.ahead > 0.3
