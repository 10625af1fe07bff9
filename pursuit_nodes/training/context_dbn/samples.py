"""Training samples for the `default` DBN: rendered flights, seen through the real first stage."""

import math
import multiprocessing
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from tqdm import tqdm

from pursuit_nodes.depth.plane_sweep.energy import SweptEnergy
from pursuit_nodes.depth.plane_sweep.packets import Energy
from pursuit_nodes.depth.plane_sweep.tunings import inverse_depth_of
from pursuit_nodes.depth.settings import DepthSettings
from pursuit_nodes.depth.telemetry import Telemetry
from pursuit_nodes.frames import as_grey
from pursuit_nodes.geometry.camera import Camera
from pursuit_nodes.geometry.flow import flow_lines
from pursuit_nodes.geometry.poses import inverse, rigid, turned
from pursuit_nodes.interruption import end_with_parent
from pursuit_nodes.sim.flight import Flight, View, random_flight
from pursuit_nodes.sim.paths import log_uniform
from pursuit_nodes.sim.scene import MOVING, THIN
from pursuit_nodes.training.context_dbn import augmentations
from pursuit_nodes.training.context_dbn.augmentations import RenderedFrame

MAX_INVERSE_DEPTH = 100  # in units of the scene's; the truth is capped to fit float16

# A flight's seed picks its scene from this cycle. Each size is a working picture's own.
SCENES = (
    ("room", 320, 240),
    ("street", 512, 156),
    ("forest", 320, 240),
    ("room", 320, 240),
    ("street", 320, 240),
    ("room", 320, 240),
    ("street", 512, 156),
    ("room", 320, 240),
    ("forest", 384, 216),
    ("room", 384, 216),
)
ROOM_MOTIONS = ("forward", "forward", "sideways", "sideways", "backward", "turning", "handheld", "handheld", "handheld")
PARALLAX_RANGE_PX_PER_FRAME = (1.2, 30.0)
MAX_TURN_PX_PER_FRAME = 40.0
FLIGHT_FRAMES = 12
PASSES_PER_FLIGHT = 3
SAMPLES_PER_PASS = 6


def render_samples(folder: Path, seeds: Sequence[int], photos: Path | None) -> list[Path]:
    """One file of samples for each seed, on every core. Files that a killed run left are kept."""
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"{seed}.npz" for seed in seeds]
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn"), initializer=end_with_parent) as pool:
        jobs = pool.map(partial(_write_flight, photos=photos), seeds, paths)
        for _ in tqdm(jobs, "rendering", total=len(seeds), mininterval=1.0):
            pass
    return paths


def flight_samples(seed: int, photos: Path | None) -> Iterator[tuple[np.ndarray, ...]]:
    """Evidence, peaks, true inverse depth and flags, for some frames of one flight.

    It is rendered once, and run several times with different augmentations.
    """
    rng = np.random.default_rng(seed)
    kind, width, height = SCENES[seed % len(SCENES)]
    driving = width > 3 * height and rng.random() < 0.7
    flight = random_flight(
        seed,
        kind,
        photos,
        width,
        height,
        motion="forward" if driving else rng.choice(ROOM_MOTIONS) if kind == "room" else None,
        altitude=rng.uniform(1.2, 2.2) if driving else None,
        field_of_view=rng.uniform(50, 110),
        target=rng.random() < 0.08,
    )
    askew, fixating = (not driving and rng.random() < chance for chance in (0.5, 0.3))
    pose_at, depth = _head(flight, rigid(turned(rng.normal((-0.4, 0, 0), (0.3, 0.3, 0.35)) * askew)), fixating)
    middle = flight.duration / 2
    interval = min(_interval(flight.camera, pose_at, middle, depth, rng), 0.99 * flight.duration / (FLIGHT_FRAMES - 1))
    times = middle + interval * (np.arange(FLIGHT_FRAMES) - (FLIGHT_FRAMES - 1) / 2)
    rendered = [_rendered_frame(flight.view(time, pose_at(time))) for time in times.tolist()]
    for number in range(PASSES_PER_FLIGHT):
        frames = _augmented(rendered[::-1] if number == 1 else rendered, flight.camera, kind == "room", rng)
        yield from _fly(frames, flight.camera, interval, rng)


def _augmented(
    frames: list[RenderedFrame], camera: Camera, indoors: bool, rng: np.random.Generator
) -> list[RenderedFrame]:
    chances = (
        (0.3 if indoors else 0.12, partial(augmentations.with_plain_floor, camera=camera, rng=rng)),
        (0.5, partial(augmentations.mirrored, axis=1)),
        (0.04, partial(augmentations.mirrored, axis=0)),
        (0.45, partial(augmentations.distorted, camera=camera, rng=rng)),
        (0.45 if indoors else 0.15, partial(augmentations.with_plain_walls, camera=camera, rng=rng)),
        (0.8, partial(augmentations.tone_mapped, rng=rng)),
        (0.1, partial(augmentations.glitched, rng=rng)),
    )
    for chance, augment in chances:
        if rng.random() < chance:
            frames = list(augment(frames))
    return frames


def _write_flight(seed: int, path: Path, photos: Path | None) -> None:
    if path.exists():
        return
    cv2.setNumThreads(1)
    columns = zip(*flight_samples(seed, photos), strict=True)
    unfinished = path.with_suffix(".partial.npz")
    np.savez(unfinished, *map(np.stack, columns))
    unfinished.replace(path)


def _head(flight: Flight, mount: np.ndarray, fixating: bool) -> tuple[Callable[[float], np.ndarray], float]:
    """The camera's pose at each time, and the median depth halfway. A fixating head keeps one point in the middle."""
    middle = flight.duration / 2
    halfway = flight.pose(middle) @ mount
    preview = replace(flight, camera=flight.camera.resized(32, 24)).view(middle, halfway)
    depth = float(np.median(np.minimum(preview.depth, 100)))

    def pose_at(time: float) -> np.ndarray:
        pose = flight.pose(time) @ mount
        if fixating:
            x, y, z = (inverse(pose) @ halfway @ (0, 0, depth, 1))[:3]
            pose = pose @ rigid(turned((-math.atan2(y, max(z, depth / 2)), math.atan2(x, max(z, depth / 2)), 0)))
        return pose

    return pose_at, depth


def _interval(
    camera: Camera, pose_at: Callable[[float], np.ndarray], time: float, depth: float, rng: np.random.Generator
) -> float:
    """Seconds between frames that give a chosen parallax, since the DBN sees baselines and not rates."""
    moment = 0.02
    lines = flow_lines(camera, inverse(pose_at(time)) @ pose_at(time + moment), 1 / depth)
    pixel = np.array([camera.width / 4, camera.height / 4, 1])
    far, near = lines[:, :3] @ pixel, lines @ [*pixel, 1]
    parallax, turn = math.dist(near / near[2], far / far[2]), math.dist(far / far[2], pixel)
    wanted = log_uniform(rng, *PARALLAX_RANGE_PX_PER_FRAME)
    return moment * min(wanted / (parallax + 1e-6), MAX_TURN_PX_PER_FRAME / (turn + 1e-6))


def _rendered_frame(view: View) -> RenderedFrame:
    flags = (THIN * view.thin + MOVING * view.moving).astype(np.uint8)
    return RenderedFrame(as_grey(view.image), 1 / view.depth, flags, view.pose)


def _fly(
    frames: list[RenderedFrame], camera: Camera, interval: float, rng: np.random.Generator
) -> Iterator[tuple[np.ndarray, ...]]:
    stage, posed = SweptEnergy(camera, DepthSettings().width), rng.random() < 0.75
    later = np.arange(FLIGHT_FRAMES) ** 0.7
    wanted = rng.choice(FLIGHT_FRAMES, SAMPLES_PER_PASS, replace=False, p=later / later.sum())
    poses = list(augmentations.noisy_odometry(frames, rng))
    for index, frame in enumerate(frames[: wanted.max() + 1]):
        energy = stage.update(frame.grey, Telemetry(index * interval, poses[index] if posed else None))
        if index in wanted and energy.evidence is not None and energy.peaks is not None:
            inverse_depth, flags = _truth(frame, energy)
            if not posed:
                by_cell = inverse_depth[::2, ::2]
                near = by_cell > 0.5 * np.median(by_cell)
                inverse_depth *= unit_of(energy.peaks[0][near], by_cell[near])
            inverse_depth = np.minimum(inverse_depth, MAX_INVERSE_DEPTH)
            yield energy.evidence, energy.peaks.astype(np.float16), inverse_depth.astype(np.float16), flags


def _truth(frame: RenderedFrame, energy: Energy) -> tuple[np.ndarray, np.ndarray]:
    """At the depth map's size. Of each 2x2 block the second nearest pixel stands, or the nearest if it is thin."""
    depths, flags = (
        np.stack([a[y::2, x::2] for y in (0, 1) for x in (0, 1)]) for a in (frame.inverse_depth, frame.flags)
    )
    order = np.argsort(depths, 0)
    chosen = np.where(np.take_along_axis(flags, order[3:], 0) & THIN, order[3:], order[2:3])
    depths, flags = (np.take_along_axis(each, chosen, 0)[0] for each in (depths, flags))
    return depths / energy.viewpoint.scene_inverse_depth, flags


def unit_of(tuning: np.ndarray, inverse_depth: np.ndarray) -> float:
    """Without a scale the unit is the ego-motion's own: the factor that takes the true `inverse_depth` (n,) to it."""
    return max(float(np.median(inverse_depth_of(tuning) / inverse_depth)), 1e-3) if inverse_depth.size else 1.0
