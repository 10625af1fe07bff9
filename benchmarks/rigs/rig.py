"""A camera on a simulated head, in closed loop with any controller, faster than real time."""

import heapq
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from pursuit_nodes.geometry.poses import pan_tilt
from pursuit_nodes.sim.head import SimulatedHead, head_rotation
from rigs.motions import DURATION_S, Motion

SETTLED_S = 2.0  # after which errors count
ENCODER_STEP_RAD = math.tau / 4096


class Controller(Protocol):
    """Everything between the sensors and the head. It commands the head that it is handed."""

    def on_frame(self, head: SimulatedHead, now: float, stamp: float, rotation: np.ndarray, exposed: float) -> None: ...
    def on_joints(self, now: float, pan: float, tilt: float) -> None: ...
    def on_timer(self, head: SimulatedHead, now: float) -> None: ...


@dataclass(frozen=True)
class Trace:
    """At each exposure: the time (n,), and pan and tilt (n, 2) of the target and of the line of sight, in the world."""

    times: np.ndarray
    target: np.ndarray
    sight: np.ndarray

    @property
    def errors(self) -> np.ndarray:
        """The angle between the line of sight and the target, (n,)."""
        (pan, tilt), (aim_pan, aim_tilt) = self.target.T, self.sight.T
        haversine = (
            np.sin((tilt - aim_tilt) / 2) ** 2 + np.cos(tilt) * np.cos(aim_tilt) * np.sin((pan - aim_pan) / 2) ** 2
        )
        return 2 * np.arcsin(np.sqrt(haversine))

    @property
    def wobble(self) -> float:
        """The RMS motion of the line of sight about its mean."""
        return float(np.sqrt(self.sight[self.times >= SETTLED_S].var(axis=0).sum()))

    def rms(self, start: float = SETTLED_S) -> float:
        return float(np.sqrt(np.mean(self.errors[self.times >= start] ** 2)))

    def gain(self, hertz: float) -> float:
        """The amplitude of the head's pan over the target's, at this frequency."""
        late = self.times >= SETTLED_S
        phase = math.tau * hertz * self.times[late]
        basis = np.column_stack([np.sin(phase), np.cos(phase), np.ones(len(phase))])
        fit = np.linalg.lstsq(basis, np.column_stack([self.sight[late, 0], self.target[late, 0]]), rcond=None)[0]
        head, target = np.hypot(*fit[:2])
        return float(head / target)


@dataclass(frozen=True)
class Rig:
    """`delay` runs from exposure to motion. A fifth passes before the image is stamped, a fifth before it arrives,
    and the rest in the head, `lag` included. From `change_at` on, the delay is `change` times as long.
    """

    delay: float
    lag: float = 0.01
    fps: float = 30.0
    joint_rate: float = 50.0
    timer_period: float = 0.02
    change_at: float = math.inf
    change: float = 1.0

    def run(self, motion: Motion, controller: Controller, duration: float = DURATION_S) -> Trace:
        """The head starts out looking near the target."""
        pan, tilt = motion.at(0.0)[0] + (0.05, -0.03)
        head = SimulatedHead(lag=self.lag, start=(pan, tilt))
        samples = []

        def ticks(kind: str, period: float, when: Callable[[float], float]) -> Iterator[tuple[float, str, float]]:
            return ((when(time), kind, time) for time in np.arange(0, duration, period).tolist())

        events = heapq.merge(
            ticks("frame", 1 / self.fps, lambda time: time + 0.4 * self._delay_at(time)),
            ticks("joints", 1 / self.joint_rate, lambda time: time + 0.001) if self.joint_rate else (),
            ticks("timer", self.timer_period, lambda time: time + 0.007),
        )
        now = 0.0
        for due, kind, time in events:
            now = max(now, due)
            head.delay = max(0.6 * self._delay_at(now) - self.lag, 0.0)
            if kind == "frame":
                target, base = motion.at(time)
                rotation = pan_tilt(*base)[:3, :3] @ head_rotation(*head.angles(time))
                ahead, left, up = rotation[:, 2]
                samples.append((time, *target, math.atan2(left, ahead), -math.asin(up)))
                controller.on_frame(head, now, time + 0.2 * self._delay_at(time), rotation, time)
            elif kind == "joints":
                controller.on_joints(
                    now, *(round(angle / ENCODER_STEP_RAD) * ENCODER_STEP_RAD for angle in head.angles(now))
                )
            else:
                controller.on_timer(head, now)
        table = np.array(samples)
        return Trace(table[:, 0], table[:, 1:3], table[:, 3:])

    def _delay_at(self, time: float) -> float:
        return self.delay * (self.change if time >= self.change_at else 1.0)
