"""The nodes' steering and commander, on a simulated rig."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from pursuit_nodes.control.babbling.babbler import Babbler
from pursuit_nodes.control.commander import Commander
from pursuit_nodes.control.following.follower import Follower, GazeRate
from pursuit_nodes.control.steering import Steering
from pursuit_nodes.geometry.camera import Camera
from pursuit_nodes.geometry.frame_info import NANOSECONDS, OPTICAL_FRAME, FrameInfo, Header
from pursuit_nodes.sim.head import SimulatedHead, head_rotation
from pursuit_nodes.tracking.gaze import Gaze
from rigs.motions import HIDDEN_FOR_S, Motion

# From the stamp, the camera's rotation and the time of the exposure, to what a tracker reports.
# One that renders keeps its last `frame`, so that steering can check the picture.
Eye = Callable[[float, np.ndarray, float], Gaze]


class CommandedHead:
    """The commander's part of a `Controller`. It tells the `steering` what the node publishes."""

    commander: Commander
    steering: Steering | Babbler

    def on_joints(self, now: float, pan: float, tilt: float) -> None:
        self.commander.observe_head(now, pan, tilt)
        if measured := self.commander.measured(now):
            self.steering.observe_head(now, *measured)

    def on_timer(self, head: SimulatedHead, now: float) -> None:
        if not (command := self.commander.step(now)):
            return
        if self.commander.settings.mode == "position":
            head.command_position(now, *command.positions)
        else:
            head.command_velocity(now, *command.velocities)
        self.steering.observe_command(now, *self.commander.commanded)


@dataclass
class Loop(CommandedHead):
    """A `Controller` for `Rig.run`. It keeps the twists, one a frame."""

    eye: Eye
    camera: Camera
    follower: Follower = field(default_factory=Follower)
    commander: Commander = field(default_factory=Commander)
    twists: list[GazeRate] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.steering: Steering = Steering(self.follower)
        self.follower.limits = self.commander.settings.gaze_limits

    def on_frame(self, head: SimulatedHead, now: float, stamp: float, rotation: np.ndarray, exposed: float) -> None:
        gaze = self.eye(stamp, rotation, exposed)
        info = FrameInfo(Header(round(stamp * NANOSECONDS), OPTICAL_FRAME), stamp, stamp, self.camera)
        rate = self.steering.update(getattr(self.eye, "frame", None), info, gaze, now)
        self.twists.append(rate or GazeRate())
        self.commander.observe_state(now, gaze.state)
        if rate is not None:
            self.commander.observe_rate(now, *rate)
        self.on_timer(head, now)


class NoisyEye:
    """An `Eye` without images: the true position plus white noise of `noise` pixels and a slow wander twice as wide."""

    SIDE = 40.0
    WANDER_KEPT = 0.9

    def __init__(self, motion: Motion, camera: Camera, noise: float = 0.25, seed: int = 0) -> None:
        self._motion, self._camera, self._noise = motion, camera, noise
        self._rng = np.random.default_rng(seed)
        self._wander = np.zeros(2)
        self._last: tuple[float, np.ndarray] | None = None

    def __call__(self, stamp: float, rotation: np.ndarray, exposed: float) -> Gaze:
        ray = rotation.T @ head_rotation(*self._motion.at(exposed)[0])[:, 2]
        white, push = self._rng.normal(0, self._noise, (2, 2))
        self._wander = self.WANDER_KEPT * self._wander + (1 - self.WANDER_KEPT**2) ** 0.5 * 2 * push
        pixel = self._camera.project(ray)[0] + white + self._wander
        if ray[2] <= 0 or not (0 <= pixel[0] < self._camera.width and 0 <= pixel[1] < self._camera.height):
            return Gaze(stamp, "lost")
        then, before = self._last or (stamp - 1, pixel)
        hidden = abs(self._motion.since_covered(exposed)) < HIDDEN_FOR_S / 2
        pixel = before if hidden else pixel
        self._last = (stamp, pixel)
        x, y = pixel + 0.5 - self.SIDE / 2
        slip_x, slip_y = (pixel - before) / (stamp - then)
        return Gaze(stamp, "coasting" if hidden else "pursuing", (x, y, self.SIDE, self.SIDE), 1.0, (slip_x, slip_y))
