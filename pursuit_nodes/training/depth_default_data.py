"""Training samples for the `default` DBN: rendered flights, seen through the real first stage."""

import multiprocessing
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from tqdm import tqdm

from pursuit_nodes.depth.motion_energy import SweptEnergy
from pursuit_nodes.depth.packets import Energy
from pursuit_nodes.depth.settings import DepthSettings
from pursuit_nodes.depth.sweep import flow_lines, nearness_of
from pursuit_nodes.frames import as_grey
from pursuit_nodes.geometry.camera import Camera
from pursuit_nodes.geometry.poses import inverse
from pursuit_nodes.sim.flight import Flight, random_flight
from pursuit_nodes.sim.paths import log_uniform
from pursuit_nodes.training.depth_default_flaws import Shot, bent, mirrored, odometry, regraded

THIN, MOVING = 1, 2
FIELDS = ("evidence", "peaks", "nearness", "flags")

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
FRAMES = 13
PASSES = 3
SAMPLES_A_PASS = 6


def render_samples(folder: Path, seeds: Sequence[int], photos: Path | None) -> list[Path]:
    """One file of `FIELDS` for each seed, on every core. Files that a killed run left are kept."""
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"{seed}.npz" for seed in seeds]
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as pool:
        jobs = pool.map(partial(_write_flight, photos=photos), seeds, paths)
        for _ in tqdm(jobs, "rendering", total=len(seeds), mininterval=1.0):
            pass
    return paths


def flight_samples(seed: int, photos: Path | None) -> Iterator[tuple[np.ndarray, ...]]:
    """The `FIELDS` of some frames of one flight. It is rendered once, and flown several times with different flaws."""
    rng = np.random.default_rng(seed)
    kind, width, height = SCENES[seed % len(SCENES)]
    driving = width > 3 * height and rng.random() < 0.7
    flight = random_flight(
        seed,
        kind,
        photos,
        width,
        height,
        motion="forward" if driving else None,
        altitude=rng.uniform(1.2, 2.2) if driving else None,
        field_of_view=rng.uniform(50, 110),
        target=rng.random() < 0.08,
    )
    interval = _interval(flight, rng)
    times = rng.uniform(0, flight.duration - interval * (FRAMES - 1)) + interval * np.arange(FRAMES)
    rendered = [_shot(flight, float(time)) for time in times]
    for number in range(PASSES):
        shots = rendered[::-1] if number == 1 else rendered
        for axis, chance in ((1, 0.5), (0, 0.04)):
            shots = mirrored(shots, axis) if rng.random() < chance else shots
        shots = bent(shots, flight.camera, rng) if rng.random() < 0.5 else shots
        shots = regraded(shots, rng) if rng.random() < 0.8 else shots
        yield from _fly(shots, flight.camera, interval, rng)


def _write_flight(seed: int, path: Path, photos: Path | None) -> None:
    if path.exists():
        return
    cv2.setNumThreads(1)
    columns = zip(*flight_samples(seed, photos), strict=True)
    unfinished = path.with_suffix(".partial.npz")
    np.savez(unfinished, **{name: np.stack(column) for name, column in zip(FIELDS, columns, strict=False)})
    unfinished.replace(path)


def _interval(flight: Flight, rng: np.random.Generator) -> float:
    """Seconds between frames that give a few pixels of flow, since the DBN sees baselines and not rates."""
    moment, middle = 0.02, flight.duration / 2
    depth = np.median(np.minimum(flight.view(middle).depth, 100))
    lines = flow_lines(flight.camera, inverse(flight.pose(middle)) @ flight.pose(middle + moment), 1 / depth)
    pixel = np.array([flight.camera.width / 4, flight.camera.height / 4, 1])
    turned, moved = lines[:, :3] @ pixel, lines @ [*pixel, 1]
    parallax, turn = np.linalg.norm(moved / moved[2] - turned / turned[2]), np.linalg.norm(turned / turned[2] - pixel)
    wanted = moment * min(log_uniform(rng, 1.2, 12) / (parallax + 1e-6), 30 / (turn + 1e-6))
    return float(min(wanted, 0.99 * flight.duration / (FRAMES - 1)))


def _shot(flight: Flight, time: float) -> Shot:
    view = flight.view(time)
    return Shot(
        as_grey(view.image), 1 / view.depth, (THIN * view.thin + MOVING * view.moving).astype(np.uint8), view.pose
    )


def _fly(
    shots: Sequence[Shot], camera: Camera, interval: float, rng: np.random.Generator
) -> Iterator[tuple[np.ndarray, ...]]:
    stage, posed = SweptEnergy(camera, DepthSettings().width), rng.random() < 0.75
    later = np.arange(FRAMES) ** 0.7
    wanted = rng.choice(FRAMES, SAMPLES_A_PASS, replace=False, p=later / later.sum())
    for index, (shot, pose) in enumerate(zip(shots[: wanted.max() + 1], odometry(shots, rng), strict=False)):
        energy = stage.update(shot.grey, index * interval, pose if posed else None)
        if index in wanted and energy.evidence is not None and energy.peaks is not None:
            nearness, flags = _truth(shot, energy)
            if not posed:
                nearness *= _unit(energy.peaks[0], nearness[::2, ::2])
            yield energy.evidence, energy.peaks.astype(np.float16), np.minimum(nearness, 100).astype(np.float16), flags


def _truth(shot: Shot, energy: Energy) -> tuple[np.ndarray, np.ndarray]:
    """At the depth map's size. Of each 2x2 block the second nearest pixel stands, which keeps a line one pixel wide."""
    depths, flags = (
        np.stack([a[y::2, x::2] for y in (0, 1) for x in (0, 1)]) for a in (shot.inverse_depth, shot.flags)
    )
    chosen = np.argsort(depths, 0)[2:3]
    return np.take_along_axis(depths, chosen, 0)[0] / energy.viewpoint.typical, np.take_along_axis(flags, chosen, 0)[0]


def _unit(peak: np.ndarray, nearness: np.ndarray) -> float:
    """Without poses the unit is the ego-motion's own: the factor that takes the truth to it."""
    near = nearness > 0.5 * np.median(nearness)
    return max(float(np.median(nearness_of(peak[near]) / nearness[near])), 1e-3) if near.any() else 1.0
