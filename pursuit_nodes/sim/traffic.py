"""Cars and people, standing or moving."""

import numpy as np

from pursuit_nodes.geometry.poses import rigid
from pursuit_nodes.sim import shapes, textures
from pursuit_nodes.sim.builder import Builder, Part

GLASS_TINT = 0.15
RUBBER_TINT = 0.08
RED_TINT = np.array([0.3, 0.3, 1])
LAMP_HALF_SIZE_M = np.array([0.02, 0.17, 0.07])


def car(builder: Builder, paint: int, at: np.ndarray) -> list[Part]:
    """A car or van along the x axis, with the middle of its footprint `at`."""
    rng = builder.rng
    length, width = rng.uniform(1.9, 2.5), rng.uniform(0.82, 0.95)  # from the middle
    waist = rng.uniform(0.85, 1.05)
    roof = waist + (rng.uniform(0.45, 0.65) if rng.random() < 0.8 else rng.uniform(0.9, 1.5))
    colour = textures.any_colour(rng, 0.1, 1, rng.choice([0.03, 0.5]))
    cabin = shapes.box(at + np.array([-0.85 * length, -width, waist]), at + np.array([0.55 * length, width, roof]))
    top = cabin.vertices[0, :, 2] > at[2] + waist + 0.1
    cabin.vertices[0, top, :2] = at[:2] + (cabin.vertices[0, top, :2] - at[:2]) * (0.7, 0.82)
    corners = np.array([(x, y, 1) for x in (-1, 1) for y in (-1, 1)])
    lamps = at + corners * (length, 0.7 * width, 0.78 * waist)
    wheels = shapes.ellipsoids(
        at + corners * (0.62 * length, width - 0.06, 0.32), np.tile((0.33, 0.13, 0.33), (4, 1)), 4
    )
    return [
        Part(shapes.box(at + np.array([-length, -width, 0.25]), at + np.array([length, width, waist])), paint, colour),
        Part(cabin, paint, np.where(cabin.normals[..., 2:] > 0, colour, GLASS_TINT)),
        Part(wheels, paint, RUBBER_TINT),
        Part(shapes.boxes(lamps - LAMP_HALF_SIZE_M, lamps + LAMP_HALF_SIZE_M), paint, RED_TINT),
    ]


def add_driving_car(builder: Builder, paint: int, start: np.ndarray, speed: float) -> None:
    _add_gliding(builder, car(builder, paint, np.zeros(3)), start, np.array([speed, 0, 0]))


def add_walker(builder: Builder, cloth: int, start: np.ndarray, velocity: np.ndarray) -> None:
    centres = np.array([(0, -0.1, 0.45), (0, 0.1, 0.45), (0, 0, 1.15), (0, 0, 1.63)])
    radii = np.array([(0.11, 0.1, 0.5), (0.11, 0.1, 0.5), (0.17, 0.25, 0.4), (0.1, 0.09, 0.13)])
    trousers, shirt = textures.any_colour(builder.rng, 0.1, 0.5), textures.any_colour(builder.rng)
    tints = np.array([trousers, trousers, shirt, np.array([0.5, 0.62, 0.8]) * builder.rng.uniform(0.4, 1.2)])
    _add_gliding(builder, [Part(shapes.ellipsoids(centres, radii), cloth, tints[:, None])], start, velocity)


def _add_gliding(builder: Builder, parts: list[Part], start: np.ndarray, velocity: np.ndarray) -> None:
    builder.add_mover(parts, lambda t: rigid(np.eye(3), start + t * velocity))
