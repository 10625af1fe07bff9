"""A commander on a simulated head that can be made to fail, on a clock that the test controls."""

from dataclasses import replace

import numpy as np

from pursuit_nodes.control.commander import STEP_PERIOD_S, Commander
from pursuit_nodes.control.settings import CommanderSettings
from pursuit_nodes.sim.head import SimulatedHead


class Bench:
    """`rival` is what a second publisher of joint states says, at 10 Hz. A head that is `stalled` obeys nothing."""

    def __init__(self, start=(0.0, 0.0), delay=0.05, joint_hz=50, **chosen):
        self.commander = Commander(CommanderSettings(**chosen))
        self.head = SimulatedHead(delay, start=start, max_speed=50)
        self.now, self.sent, self.path = 0.0, [], []
        self.clock_error, self.stalled, self.rival, self._steps = 0.0, False, None, round(1 / STEP_PERIOD_S / joint_hz)

    def configure(self, **changes):
        self.commander.configure(replace(self.commander.settings, **changes))

    def faults(self):
        return {joint.fault(self.now) for joint in self.commander.joints} - {None}

    def run(self, seconds, rate=None, state=None, report=lambda angles: angles):
        """Returns the commands of this stretch. No twist comes if `rate` is None."""
        first = len(self.sent)
        for _ in range(round(seconds / STEP_PERIOD_S)):
            self.now += STEP_PERIOD_S
            now, publishers = self.now + self.clock_error, 1 + bool(self.rival)
            self.path.append(self.head.angles(self.now))
            if report and (len(self.path) - 1) % self._steps == 0 and (angles := report(self.path[-1])):
                self.commander.observe_head(now, *angles, publishers)
            if self.rival and len(self.path) % 5 == 3:
                self.commander.observe_head(now, *self.rival, publishers)
            if state:
                self.commander.observe_state(now, state)
            if rate:
                self.commander.observe_rate(now, *rate)
            self.obey(self.commander.step(now))
        return [command for _, command in self.sent[first:]]

    def obey(self, command):
        if command:
            self.sent.append((self.now, command))
        if self.stalled:
            self.head.command_velocity(self.now, 0.0, 0.0)
        elif command and self.commander.settings.mode == "position":
            self.head.command_position(self.now, *command.positions)
        elif command:
            self.head.command_velocity(self.now, *command.velocities)

    def stuck_encoder(self, noise=0.0):
        """A `report` that stays at the present angles."""
        angles, rng = self.head.angles(self.now), np.random.default_rng(0)
        return lambda _: tuple(angles + rng.normal(0, noise, 2))
