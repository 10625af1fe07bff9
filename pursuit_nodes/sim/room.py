"""Rooms and corridors along the x axis: plain walls, doors, pictures, lamps and furniture."""

from dataclasses import replace

import numpy as np

from pursuit_nodes.sim import shapes, textures, traffic
from pursuit_nodes.sim.builder import Builder, Part
from pursuit_nodes.sim.paths import Ground, log_uniform
from pursuit_nodes.sim.scene import THIN

WALL_THICKNESS_M = 0.2
GLOSSY_SHARE = 0.3
LAMP_TINT = 4.0  # it burns out


def build_room(builder: Builder, ground: Ground) -> None:
    """`ground` must be level."""
    rng, route = builder.rng, builder.route.keep_clear
    corridor = rng.random() < 0.45
    low, high = route.min(0), route.max(0)
    low[:2] -= rng.uniform((3, 0.55), (25, 1.5)) if corridor else rng.uniform(0.9, 4, 2)
    high[:2] += rng.uniform((3, 0.55), (25, 1.5)) if corridor else rng.uniform(1.2, 4.5, 2)
    low[2], high[2] = 0, max(high[2] + 0.5, rng.uniform(2.4, 3.8))

    paint = _add_shell(builder, low, high)
    finishes = [_finish(builder) for _ in range(6)]
    perimeter, area = 2 * (high - low)[:2].sum(), np.prod((high - low)[:2])
    for _ in range(int(perimeter * rng.uniform(0.25, 0.9))):
        _add_to_wall(builder, low, high, rng.choice(finishes), paint)
    for _ in range(int(min(area, 80) * rng.uniform(0, 0.12) if corridor else area * rng.uniform(0.15, 0.6))):
        _add_table(builder, rng.uniform(low, high) * (1, 1, 0), finishes)
    for _ in range(rng.integers(4)):  # pipes and cables
        foot = rng.uniform(low, high)
        axis = np.arange(3) == rng.integers(3)
        spine = np.array([[np.where(axis, low, foot), np.where(axis, high, foot)]])
        builder.add(Part(shapes.tubes(spine, rng.uniform(0.006, 0.04), 6), paint, rng.uniform(0.1, 0.9), THIN))
    if rng.random() < 0.25:
        start = rng.uniform(low + 0.3, high - 0.3) * (1, 1, 0)
        traffic.add_walker(builder, rng.choice(finishes), start, np.array([rng.uniform(-1, 1), 0, 0]))


def _add_shell(builder: Builder, low: np.ndarray, high: np.ndarray) -> int:
    """Floor, ceiling, walls and lamps around the box from `low` to `high`. Returns the walls' material."""
    rng = builder.rng
    colour = textures.any_colour(rng, 0.4, 0.7, 0.06)
    plaster = textures.mottled(rng, colour, log_uniform(rng, 0.004, 0.06))
    if rng.random() < 0.2:
        plaster = builder.photos.instead_of(rng, textures.tiled(rng, colour, 0.08), 0.4, ("brick", "wall"))
    paint = builder.material(plaster, rng.uniform(1, 2.5), stains=rng.uniform(0.03, 0.3))
    pattern = textures.tiled if rng.random() < 0.55 else textures.mottled
    flooring = pattern(rng, textures.any_colour(rng, 0.15, 0.55, 0.12), log_uniform(rng, 0.02, 0.25))
    gloss = rng.uniform(0.15, 0.55) * (rng.random() < GLOSSY_SHARE)
    floor = builder.material(
        builder.photos.instead_of(rng, flooring, 0.2), rng.uniform(1, 2.5), stains=0.2, gloss=gloss
    )
    ceiling = builder.material(textures.tiled(rng, (0.7, 0.7, 0.7), 0.015), 2.4) if rng.random() < 0.4 else paint
    outer_low, outer_high = low - WALL_THICKNESS_M, high + WALL_THICKNESS_M
    for axis, materials in enumerate(((paint, paint), (paint, paint), (floor, ceiling))):
        across = np.arange(3) == axis
        builder.add_shell(Part(shapes.box(outer_low, np.where(across, low, outer_high)), materials[0]))
        builder.add_shell(Part(shapes.box(np.where(across, high, outer_low), outer_high), materials[1]))
    for y in (low[1], high[1]):
        skirting = shapes.box((low[0], y - 0.015, 0), (high[0], y + 0.015, 0.09))
        builder.add_shell(Part(skirting, paint, 0.5))
    x = np.arange(low[0] + 1, high[0], rng.uniform(2, 4))
    lamps = np.column_stack([x, np.full_like(x, (low[1] + high[1]) / 2), np.full_like(x, high[2])])
    half = np.append(rng.uniform(0.08, 0.5, 2), 0.05)
    builder.add(Part(shapes.boxes(lamps - half, lamps + half), paint, LAMP_TINT))
    return paint


def _finish(builder: Builder) -> int:
    """What furniture and pictures are covered with: plain, grained or printed."""
    rng, colour = builder.rng, textures.any_colour(builder.rng, 0.12, 0.7, 0.22)
    if rng.random() < 0.6:
        texture = textures.mottled(rng, colour, log_uniform(rng, 0.01, 0.2), rng.choice([1, 8]))
    else:
        texture = builder.photos.instead_of(rng, textures.littered(rng, colour, 0.4, 0.2), 0.8)
    return builder.material(texture, rng.uniform(0.6, 2), stains=0.2)


def _add_to_wall(builder: Builder, low: np.ndarray, high: np.ndarray, finish: int, paint: int) -> None:
    """A door, picture, window, cupboard, shelf or pillar."""
    rng, centre = builder.rng, builder.rng.uniform(low, high)
    axis = int(rng.random() * (high - low)[:2].sum() < high[0] - low[0])
    centre[axis] = rng.choice([low[axis], high[axis]])
    sill, size = rng.uniform(0.9, 1.5), rng.uniform(0.2, 1.1)
    half_width, depth, bottom, top, material, tint = (
        (0.45, 0.04, 0, 2.05, finish, 1),
        (0.6 * size, 0.02, sill, sill + size, finish, 1),
        (size, 0.01, sill, high[2] - 0.3, paint, rng.choice([0.3, LAMP_TINT])),
        (size, rng.uniform(0.3, 0.6), 0, rng.uniform(0.6, 2), finish, 1),
        (size, 0.3, sill + 0.4, sill + 0.4 + rng.choice([0.03, 0.6]), finish, 1),
        (0.2, rng.uniform(0.1, 0.4), 0, high[2], paint, 0.95),
    )[rng.choice(6, p=(0.22, 0.28, 0.08, 0.2, 0.1, 0.12))]
    half = np.roll((depth + rng.uniform(0, 0.02), half_width), axis)  # faces in one plane would flicker
    fitting = shapes.box(np.append(centre[:2] - half, bottom), np.append(centre[:2] + half, top))
    builder.add(Part(fitting, material, tint))


def _add_table(builder: Builder, at: np.ndarray, finishes: list[int]) -> None:
    """A table or stool with things on it, or a solid block such as a sofa, turned any way."""
    rng = builder.rng
    half, height = np.append(rng.uniform(0.2, 0.8, 2), 0), rng.uniform(0.4, 0.95)
    top, solid = at + height * shapes.UP, rng.random() < 0.35
    parts = [Part(shapes.box(top - half - (0, 0, height if solid else 0.04), top + half), rng.choice(finishes))]
    if not solid:
        feet = at + 0.9 * half * np.array([(x, y, 0) for x in (-1, 1) for y in (-1, 1)])
        legs = shapes.tubes(np.stack([feet, feet + (height - 0.01) * shapes.UP], 1), rng.uniform(0.012, 0.03), 5)
        parts.append(Part(legs, rng.choice(finishes), 0.7, THIN))
    for _ in range(rng.integers(5)):
        size = np.exp(rng.normal(-2.4, 0.55, (1, 3)))
        centre = top + rng.uniform(-0.8, 0.8, 3) * half + size * shapes.UP
        thing = shapes.boxes(centre - size, centre + size) if rng.random() < 0.7 else shapes.ellipsoids(centre, size)
        parts.append(Part(thing, rng.choice(finishes), rng.uniform(0.5, 1.4)))
    yaw = rng.choice([0, rng.uniform(0, np.pi)])
    builder.add_whole([replace(part, shapes=part.shapes.turned_about(at, yaw)) for part in parts])
