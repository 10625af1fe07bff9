"""Rendered flights with exact depth and poses: `random_flight` to learn from, `demo_flight` to watch."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from pursuit_nodes.errors import InputError
from pursuit_nodes.frames import check_size
from pursuit_nodes.geometry.camera import Camera
from pursuit_nodes.geometry.flow import flow_along, flow_lines
from pursuit_nodes.geometry.poses import OPTICAL_TO_BODY, inverse
from pursuit_nodes.sim.builder import Builder, Route
from pursuit_nodes.sim.forest import Woodland, build_forest, rolling_ground
from pursuit_nodes.sim.lens import Lens, smeared
from pursuit_nodes.sim.paths import MOTIONS, FlightPath, Ground, Sway, level_ground, log_uniform, random_path
from pursuit_nodes.sim.room import build_room
from pursuit_nodes.sim.scene import MOVING, TARGET, THIN, Scene, Weather
from pursuit_nodes.sim.street import build_street
from pursuit_nodes.sim.target import Target
from pursuit_nodes.sim.textures import Photos
from pursuit_nodes.sim.trees import Species
from pursuit_nodes.sim.walker import Walker

FRAME_RATES_HZ = (5, 10, 10, 15, 20, 25, 30, 30, 30, 60)
MOTION_SHARES = (0.4, 0.15, 0.08, 0.17, 0.05, 0.15)  # of MOTIONS
MID_GREY_LEVEL = 110.0
EDGE_LOG_DEPTH_STEP = 0.04  # between neighbours, which calls for more rays


@dataclass(frozen=True)
class Kind:
    """A kind of world, and the ranges of the flights through it, in metres and seconds."""

    build: Callable[[Builder, Ground], None]
    ground: Callable[[np.random.Generator], Ground]
    speeds: tuple[float, float]
    heights: tuple[float, float]
    leeway: float
    clearance: float


KINDS = {
    "forest": Kind(build_forest, rolling_ground, (0.8, 10), (0.9, 14), math.inf, 0.6),
    "street": Kind(build_street, lambda _: level_ground, (1.5, 15), (1.1, 9), 1.0, 0.6),
    "room": Kind(build_room, lambda _: level_ground, (0.15, 2), (0.4, 1.9), 0.3, 0.35),
}


@dataclass(frozen=True)
class View:
    """One picture and its truth. The truth is that of the ray through each pixel's centre."""

    image: np.ndarray  # uint8 BGR (h, w, 3)
    depth: np.ndarray  # float32 (h, w), metres along the optical axis, +Inf for sky
    pose: np.ndarray  # 4x4, optical frame to world
    target_box: tuple[float, float, float, float] | None  # x, y, w, h of what shows of the target
    thin: np.ndarray  # bool (h, w): poles, branches and wires
    moving: np.ndarray  # bool (h, w): things that move by themselves


@dataclass(frozen=True)
class Flight:
    """A pinhole camera on a path through a z-up world. The way is clear from time 0 to `duration`, in seconds."""

    camera: Camera
    fps: float
    duration: float
    path: FlightPath
    scene: Scene
    lens: Lens
    target: Target | Walker | None
    seed: int

    def body_pose(self, t: float) -> np.ndarray:
        """4x4, body frame (x ahead, y left, z up) to world."""
        return self.path.body_pose(t)

    def pose(self, t: float) -> np.ndarray:
        """4x4, optical frame to world, of a camera that is fixed to the body."""
        return self.body_pose(t) @ OPTICAL_TO_BODY

    def target_position(self, t: float) -> np.ndarray:
        if self.target is None:
            raise InputError("this flight has no target")
        return self.target.pose(t)[:3, 3]

    def view(self, t: float, pose: np.ndarray | None = None) -> View:
        """The picture at time `t`, from the flight's own camera pose or from `pose` (optical frame to world)."""
        pose = self.pose(t) if pose is None else pose
        rows, columns = np.indices((self.camera.height, self.camera.width), np.float32)
        light, depth, labels = self._trace(t, pose, columns, rows)
        light = self._antialiased(t, pose, light, depth, labels)
        if self.lens.shutter:
            while_open = inverse(self.pose(t + self.lens.shutter)) @ self.pose(t)
            light = smeared(light, flow_along(flow_lines(self.camera, while_open), 1 / depth))
        image = self.lens.develop(light, t, np.random.default_rng([self.seed, round(abs(t) * 1e6)]))
        x, y, w, h = map(float, cv2.boundingRect(labels & TARGET))
        return View(image, depth, pose, (x, y, w, h) if w else None, labels & THIN > 0, labels & MOVING > 0)

    def scan(self, t: float, body: np.ndarray, bearings: np.ndarray) -> np.ndarray:
        """The true level ranges (n,) from a `body` (4x4) on these `bearings` from its nose; +Inf for none."""
        angles = math.atan2(body[1, 0], body[0, 0]) + bearings
        rays = np.column_stack([np.cos(angles), np.sin(angles), 0 * angles]).astype(np.float32)
        _, ranges, _ = self.scene.trace(t, body[:3, 3], rays, 0.01)
        return np.where(ranges < 0, np.float32(np.inf), ranges)

    def _trace(self, t: float, pose: np.ndarray, columns: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, ...]:
        """Light, depth and labels at these pixel positions, in their shape."""
        camera, shape = self.camera, columns.shape
        x, y = (columns.ravel() - camera.cx) / camera.fx, (rows.ravel() - camera.cy) / camera.fy
        z = 1 / np.sqrt(x * x + y * y + 1)
        rays = np.stack([x * z, y * z, z]).T @ pose[:3, :3].T.astype(np.float32)
        light, distances, labels = self.scene.trace(t, pose[:3, 3], rays, 1 / camera.fx)
        depth = np.where(distances < 0, np.float32(np.inf), distances * z)
        return light.reshape(*shape, 3), depth.reshape(shape), labels.reshape(shape)

    def _antialiased(
        self, t: float, pose: np.ndarray, light: np.ndarray, depth: np.ndarray, labels: np.ndarray
    ) -> np.ndarray:
        """Each pixel mixed with its four corners, which get rays of their own where an outline passes."""
        square = np.ones((2, 2), np.uint8)
        steps = cv2.morphologyEx(np.log(np.minimum(depth, 1e4)), cv2.MORPH_GRADIENT, square) > EDGE_LOG_DEPTH_STEP
        rows, columns = np.nonzero(steps | (cv2.morphologyEx(labels, cv2.MORPH_GRADIENT, square) > 0))
        corners = cv2.blur(light, (2, 2), borderType=cv2.BORDER_REPLICATE)  # each pixel's upper left one
        x, y = np.array([columns, rows], np.float32) - 0.5
        corners[rows, columns], _, _ = self._trace(t, pose, x, y)
        return cv2.addWeighted(light, 0.4, cv2.blur(corners, (2, 2), anchor=(0, 0)), 0.6, 0)


def random_flight(
    seed: int,
    kind: str = "forest",
    photos: Path | str | None = None,
    width: int = 320,
    height: int = 240,
    *,
    motion: str | None = None,
    duration: float = 4.0,
    fps: float | None = None,
    speed: float | None = None,
    altitude: float | None = None,
    field_of_view: float | None = None,
    clean: bool = False,
    target: bool = False,
) -> Flight:
    """A flight through a new world of one of `KINDS`. The seed chooses whatever is left at None.

    `photos` is a folder of pictures to use as textures. `motion` is one of `MOTIONS`; `speed` is in m/s, `altitude`
    in metres above the ground and `field_of_view` in degrees across. A `clean` flight has a flawless lens.
    """
    if kind not in KINDS or motion not in (None, *MOTIONS):
        raise InputError(f"a flight is one of {', '.join(KINDS)} and {', '.join(MOTIONS)}, not {kind} and {motion}")
    if not 0 < duration < math.inf:
        raise InputError(f"a flight's duration must be a positive number of seconds, not {duration}")
    world = KINDS[kind]
    rng = np.random.default_rng([seed, list(KINDS).index(kind)])
    check_size(width, height)
    camera = Camera.from_field_of_view(width, height, field_of_view or rng.uniform(50, 100))
    motion = motion or str(rng.choice(MOTIONS, p=MOTION_SHARES))
    fps = fps or float(rng.choice(FRAME_RATES_HZ))
    speed = log_uniform(rng, *world.speeds) if speed is None else speed
    lowest, highest = world.heights
    altitude = altitude or lowest * (highest / lowest) ** (rng.random() ** (1 if highest < 3 else 2))
    ground = world.ground(rng)
    path = random_path(rng, motion, speed, altitude, world.leeway, ground)

    ball = None
    if target:
        distance = world.clearance * rng.uniform(4, 7)
        weave, tumble = Sway.random(rng, (0.35, 0.12, 0.2), 0.1, 0.4), Sway.random(rng, (1, 1, 1), 0.05, 0.2)
        ball = Target(path, distance, distance * rng.uniform(0.03, 0.09), weave, tumble)
    builder = Builder(rng, Photos(photos), _route(path, duration, world.clearance, ball, sight_line=False))
    world.build(builder, ground)
    if ball:
        ball.add_to(builder)
    scene = builder.finish(Weather.random(rng))
    lens = Lens() if clean else Lens.random(rng, fps)
    return _metered(Flight(camera, fps, duration, path, scene, lens, ball, seed))


def demo_flight(width: int = 320, height: int = 240) -> Flight:
    """An endless round through a summer forest at 3 m/s, behind a ball that no tree hides."""
    check_size(width, height)
    rng, lap, speed = np.random.default_rng(3), 70.0, 3.0
    ground = rolling_ground(rng)
    drift, turn = Sway.random(rng, (0, 1.2, 0.3), 0.07, 0.2, lap), Sway.random(rng, (0.03, 0.015, 0.08), 0.07, 0.3, lap)
    steady = Sway(*np.zeros((3, 3, 1)))
    path = FlightPath(ground, 1.9, speed, math.tau / (speed * lap), drift, (0.0, 0.0, 0.0), turn, steady)
    weave, tumble = Sway.random(rng, (0.52, 0.1, 0.1), 0.1, 0.3, lap), Sway.random(rng, (0.8, 0.4, 0.4), 0.03, 0.1, lap)
    ball = Target(path, 3.2, 0.22, weave, tumble)

    builder = Builder(rng, Photos(None), _route(path, lap, 0.7, ball, sight_line=True))
    beech = Species(False, 11.0, 0.022, 0.28, 0.7, (0.27, 0.35, 0.43), (0.15, 0.42, 0.3))
    fir = Species(True, 13.0, 0.016, 0.25, 0.8, (0.18, 0.26, 0.38), (0.15, 0.29, 0.16))
    build_forest(builder, ground, Woodland((beech, fir), 5.5, (0.17, 0.36, 0.34), 0.3, 0.5, 0.85))
    ball.add_to(builder)
    return summer_flight(width, height, path, builder, ball)


def summer_flight(width: int, height: int, path: FlightPath, builder: Builder, target: Target | Walker) -> Flight:
    weather = Weather(np.array([-0.45, -0.35, 0.8]), 0.72, np.array([[0.95, 0.9, 0.8], [0.92, 0.6, 0.32]]), 350, 0.45)
    camera, lens = Camera.from_field_of_view(width, height, 70), Lens(vignette=0.15, noise=1.0)
    return Flight(camera, 30.0, math.inf, path, builder.finish(weather), lens, target, 0)


def _metered(flight: Flight) -> Flight:
    """The flight with its lens's gain scaled as an automatic exposure would."""
    meter = replace(flight, camera=flight.camera.resized(24, 18), lens=Lens())
    grey = np.mean([meter.view(t).image for t in np.linspace(0, flight.duration, 3)])
    gain = flight.lens.gain * MID_GREY_LEVEL / max(float(grey), MID_GREY_LEVEL / 4)
    return replace(flight, lens=replace(flight.lens, gain=gain))


def _route(path: FlightPath, duration: float, clearance: float, target: Target | None, sight_line: bool) -> Route:
    """The camera's way and the target's; with `sight_line`, also the air between them."""
    times = np.linspace(0, duration, 2 + int(duration * max(path.speed, 1) * 2 / clearance))
    keep_clear = positions = np.array([path.position(t) for t in times])
    if target:
        ahead = np.array([target.pose(t)[:3, 3] for t in times])
        keep_clear = np.linspace(positions, ahead, 5 if sight_line else 2).reshape(-1, 3)
    return Route(times, positions, keep_clear, clearance)
