"""A scene and a camera that the shipped DBN never saw: crop rows from above, through analogue video at dusk."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from pursuit_nodes.evaluation.true_depth import PNG_UNITS_PER_METRE
from pursuit_nodes.geometry.camera import Camera
from pursuit_nodes.geometry.poses import to_quaternion
from pursuit_nodes.sim import shapes, textures, trees
from pursuit_nodes.sim.builder import Builder, Part, Route
from pursuit_nodes.sim.flight import Flight, View
from pursuit_nodes.sim.lens import Lens
from pursuit_nodes.sim.paths import level_ground, random_path
from pursuit_nodes.sim.scene import Weather

FIELD_OF_VIEW_DEG = 75
CAMERA = Camera.from_field_of_view(320, 240, FIELD_OF_VIEW_DEG)
FPS = 30
SPEED_M_S = 3.5
ALTITUDE_M = 3.5
PITCH_RAD = 0.9
ROW_SPACING_M = 2.0
PLANT_SPACING_M = 0.8
REACH_M = 22.0
DUSK_GAIN = 0.5  # of full brightness
PIXEL_NOISE_LEVELS = 7.0
LINE_NOISE_LEVELS = 4.0


def field_flight(seed: int, seconds: float) -> Flight:
    rng = np.random.default_rng(seed)
    path = random_path(rng, "forward", SPEED_M_S, ALTITUDE_M, 1.0, level_ground)
    path = replace(path, look=(0.0, PITCH_RAD, rng.normal(0, 0.1)))
    times = np.array([0, seconds])
    ends = np.array([path.position(time) for time in times])
    builder = Builder(rng, textures.Photos(None), Route(times, ends, ends, 0.3))
    soil = builder.material(textures.littered(rng, (0.3, 0.4, 0.48), 0.25), 3.0, stains=0.3)
    builder.add_shell(Part(shapes.box((-300, -300, -1), (300, 300, 0)), soil))

    along, across = np.arange(-4, ends[1, 0] + REACH_M, PLANT_SPACING_M), np.arange(-REACH_M, REACH_M, ROW_SPACING_M)
    x, y = (axis.ravel() for axis in np.meshgrid(along, across + rng.uniform(0, ROW_SPACING_M)))
    radii = rng.uniform(0.75, 1.25, (len(x), 3)) * (0.5, 0.4, 0.7)
    centres = np.column_stack([x, y + rng.normal(0, 0.08, len(x)), radii[:, 2]])
    standing = rng.random(len(x)) < 0.85
    leaf = trees.leaf_material(builder, (0.17, 0.4, 0.27), 0.3)
    builder.add(Part(shapes.ellipsoids(centres[standing], radii[standing], 4), leaf))
    weather = Weather(np.array([0.3, 0.4, 0.3]), 0.8, np.full((2, 3), 0.8), 500, 0.5)
    return Flight(CAMERA, FPS, seconds, path, builder.finish(weather), Lens(gain=DUSK_GAIN), None, seed)


def field_views(seed: int, frames: int) -> Iterator[View]:
    """The odd lines are taken half a frame later than the even ones, which the pose and the depth belong to."""
    flight, rng = field_flight(seed, frames / FPS), np.random.default_rng(seed)
    half = replace(CAMERA, height=CAMERA.height // 2, fy=CAMERA.fy / 2)
    fields = [replace(flight, camera=replace(half, cy=(CAMERA.cy - odd) / 2)) for odd in (0, 1)]
    for index in range(frames):
        even, odd = (field.view((index + late / 2) / FPS) for late, field in enumerate(fields))
        woven = np.stack([even.image, odd.image], 1).reshape(CAMERA.height, CAMERA.width, 3).mean(2)
        snow = cv2.blur(rng.normal(0, PIXEL_NOISE_LEVELS * 2**0.5, woven.shape), (2, 1))
        picture = woven + snow + rng.normal(0, LINE_NOISE_LEVELS, (CAMERA.height, 1))
        yield replace(even, image=np.clip(picture, 0, 255).astype(np.uint8))


def write_sequence(folder: Path, views: Iterable[View]) -> None:
    """As `pursuit evaluate depth` reads it. One that is already there is kept."""
    if (folder / "poses.txt").exists():
        return
    for name in ("images", "depth"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    (folder / "camera.yaml").write_text("".join(f"{k}: {v}\n" for k, v in list(vars(CAMERA).items())[:6]))
    poses = []
    for index, view in enumerate(views):
        truth = np.where(view.depth < 200, view.depth * PNG_UNITS_PER_METRE, 0).astype(np.uint16)
        cv2.imwrite(str(folder / "images" / f"{index:06d}.png"), view.image)
        cv2.imwrite(str(folder / "depth" / f"{index:06d}.png"), truth)
        poses.append([index / FPS, *view.pose[:3, 3], *to_quaternion(view.pose)])
    np.savetxt(folder / "poses.txt", poses)
