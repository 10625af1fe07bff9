"""A robot for the live nodes, on a clock that the test controls."""

import math
import threading

import numpy as np
from ros_graph import CommanderClock
from scenes import Wall, odometry_message

from pursuit_nodes.interfaces import DIAGNOSTICS, FLOAT_ARRAY, REGION, STAMPED_TWIST
from pursuit_nodes.messages.gaze import STATE
from pursuit_nodes.recordings.typestore import build, image_message, serialise

WALL = Wall()
TICK_S = 0.05
STOP_S = 0.2
BY_RATE = {"mode": "velocity", "pan_travel": "continuous", "tilt_limits": [0.0, 0.0]}


class Robot:
    """Publishes a camera, odometry and a pan joint, until the test ends. `faults` spoil them.

    Make it before the nodes start: the commander's clock moves with its ticks, for as long as `budget` lasts.
    The joint obeys rates, positions or nothing, as `by_rate` is true, false or None.
    The picture trembles about a target to the right or, if `moving`, slides along.
    """

    def __init__(self, graph, moving=False, by_rate=True):
        self.index, self.faults, self.pan, self.budget = 0, {}, 0.0, math.inf
        self._graph, self._moving, self._by_rate = graph, moving, by_rate
        self._clock, self._done, self._lock = CommanderClock(graph), threading.Event(), threading.Lock()
        self._publishers = {t: graph.advertise(m.__msgtype__, t, 0) for t, m in self.messages(0).items()}
        self.commands, self.twists, self.states, self.reports = (
            graph.listen(kind, topic, matched=False)
            for kind, topic in (
                (FLOAT_ARRAY, "pan_tilt/commands"),
                (STAMPED_TWIST, "gaze/twist"),
                (STATE, "gaze/state"),
                (DIAGNOSTICS, "/diagnostics"),
            )
        )
        self._thread = threading.Thread(target=self._run)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._done.set()
        self._thread.join()

    def messages(self, index):
        place, header = index if self._moving else index % 3, WALL.header(index)
        frame = WALL.frame(place)
        if not self._moving:  # without sensor noise, trembling would be a driver's loop of old pictures
            frame ^= np.random.default_rng(index).integers(0, 2, frame.shape, np.uint8)
        return {
            "camera_info": WALL.info(index),
            "odom": odometry_message(header, "base_link", WALL.body_pose(place)),
            "joint_states": WALL.joints(index, self.pan),
            "image": image_message(header, frame),
        }

    def _run(self):
        while not self._done.wait(TICK_S):
            with self._lock:
                step = min(TICK_S, self.budget)
                self._clock.advance(step)
                self.budget -= step
            if self._by_rate is not None and (last := self.commands[-1:]):
                self.pan = self.pan + last[0].data[0] * step if self._by_rate else last[0].data[0]
            self.index += 1
            for topic, message in self.messages(self.index).items():
                if (spoilt := self.faults.get(topic, lambda same: same)(message)) is not None:
                    self._publishers[topic].publish(serialise(spoilt))

    def allow(self, seconds):
        """Let the commander's clock run for just so long."""
        with self._lock:
            self.budget = seconds

    def fly(self, frames):
        end = self.index + frames
        self._graph.until(lambda: self.index >= end)

    def select(self):
        self._graph.publish("target", build(REGION, x_offset=220, y_offset=60, width=40, height=40))

    def says(self, words):
        self.reports.clear()
        self._graph.until(lambda: any(words in report.status[0].message for report in self.reports), words)

    @property
    def turning(self):
        return any(value for command in self.commands[-1:] for value in command.data)

    def turn(self):
        """Get the head turning, then hold the commander's clock."""

        def turns_while_held():
            self.allow(math.inf)
            self.select()
            self.fly(4)
            self.allow(0)
            self.fly(3)
            return len(self.commands) > first and self.turning

        first = len(self.commands)
        self._graph.until(turns_while_held, "motion", 90)

    def assert_stops(self, seconds=STOP_S):
        """With the clock held since the failure. A commander that needed longer would never get the time."""
        self.fly(6)  # for the twists that were on their way
        self.allow(seconds)
        self._graph.until(lambda: self.budget < 1e-9 and not self.turning, "a stop")
        self.allow(math.inf)
        self.fly(6)
        assert not self.turning
