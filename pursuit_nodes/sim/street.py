"""Streets along the x axis: road, facades, cars, people, trees, poles and wires."""

import numpy as np

from pursuit_nodes.sim import shapes, textures, traffic, trees
from pursuit_nodes.sim.builder import Builder, Part
from pursuit_nodes.sim.forest import GROUND_WORDS, HORIZON_M
from pursuit_nodes.sim.paths import Ground
from pursuit_nodes.sim.scene import THIN

STREET_MARGIN_M = 90.0  # of street past each end of the route
KERB_HEIGHT_M = 0.12
WALL_WORDS = ("brick", "wall", "city", "street", "building")


def build_street(builder: Builder, ground: Ground) -> None:
    """`ground` must be level."""
    rng, route = builder.rng, builder.route.keep_clear
    ends = route[:, 0].min() - STREET_MARGIN_M, route[:, 0].max() + STREET_MARGIN_M
    kerbs = -rng.uniform(3, 6), rng.uniform(3.5, 10)  # y of the right one and of the left
    shadows, built_up = rng.uniform(0, 1), rng.choice([0.15, 0.7, 1, 1])
    plain = builder.material(textures.mottled(rng, (0.75, 0.75, 0.75), 0.06), 3.0, stains=0.4, shadows=shadows)
    _add_road(builder, ends, kerbs, plain, shadows)
    facades = [_facade(builder, shadows) for _ in range(4)]
    for kerb in kerbs:
        side, pavement = np.sign(kerb), rng.uniform(1.5, 4)
        _add_buildings(builder, ends, kerb + side * pavement, built_up, facades, plain)
        _add_poles(builder, ends, kerb + side * 0.4, plain)
        _add_greenery(builder, ends, kerb + side * pavement / 2, built_up, shadows)
        for x in _along(rng, ends, 6.0, rng.uniform(0, 1) ** 2):
            builder.add_whole(traffic.car(builder, plain, np.array([x, kerb - side * rng.normal(0.6, 0.15), 0])))
        for _ in range(rng.integers(3)):
            start = np.array([rng.uniform(0, 30), kerb + side * pavement * rng.uniform(0.2, 0.8), KERB_HEIGHT_M])
            traffic.add_walker(builder, plain, start, np.array([rng.uniform(-1.6, 1.6), 0, 0]))
    for end in ends:
        if rng.random() < built_up:
            builder.add(Part(shapes.box((end - 5, -50, 0), (end + 5, 50, rng.uniform(6, 25))), facades[0]))
    own_speed = route[:, 0].max() / builder.route.times[-1]
    for _ in range(rng.integers(5)):
        lane = rng.choice([0, 3, 3])
        speed = own_speed * rng.uniform(0.7, 1.3) if rng.random() < 0.5 or not lane else -rng.uniform(3, 14)
        traffic.add_driving_car(builder, plain, np.array([rng.uniform(7, 40) - 2 * min(speed, 0), lane, 0]), speed)


def _along(rng: np.random.Generator, ends: tuple[float, float], pitch: float, share: float = 1.0) -> np.ndarray:
    """Places about `pitch` metres apart, of which `share` are kept."""
    places = np.arange(ends[0] + rng.uniform(0, pitch), ends[1], pitch)
    return (places + rng.uniform(-0.08, 0.08, len(places)) * pitch)[rng.random(len(places)) < share]


def _add_road(
    builder: Builder, ends: tuple[float, float], kerbs: tuple[float, float], paint: int, shadows: float
) -> None:
    rng = builder.rng
    verge = builder.photos.instead_of(rng, textures.littered(rng, (0.2, 0.36, 0.3), 0.2), 0.7, GROUND_WORDS)
    land = shapes.box((-HORIZON_M, -HORIZON_M, -1), (HORIZON_M, HORIZON_M, -0.02))
    builder.add_shell(Part(land, builder.material(verge, 4.0, stains=0.5, shadows=shadows)))
    asphalt = textures.mottled(rng, textures.any_colour(rng, 0.2, 0.5, 0.02), rng.uniform(0.02, 0.14))
    asphalt = builder.photos.instead_of(rng, asphalt, 0.15, ("gravel", "asphalt", "sand"))
    tarmac = builder.material(asphalt, rng.uniform(1.5, 5), stains=rng.uniform(0.05, 0.5), shadows=shadows)
    builder.add_shell(Part(shapes.box((-HORIZON_M, kerbs[0], -1), (HORIZON_M, kerbs[1], 0)), tarmac))
    slabs = builder.material(textures.tiled(rng, textures.any_colour(rng, 0.3, 0.55, 0.05), 0.08), 2.0, shadows=shadows)
    for kerb in kerbs:
        near, far = sorted((kerb, kerb + 4 * np.sign(kerb)))
        builder.add_shell(Part(shapes.box((ends[0], near, -1), (ends[1], far, KERB_HEIGHT_M)), slabs))
    for y in (-1.7, 1.6, 4.8):
        if y < kerbs[1] and rng.random() < 0.6:
            x = _along(rng, ends, 8.0)
            lows = np.column_stack([x, np.full_like(x, y), np.full_like(x, -0.1)])
            builder.add_shell(Part(shapes.boxes(lows, lows + np.array([rng.choice([3, 6.7]), 0.14, 0.104])), paint))


def _facade(builder: Builder, shadows: float) -> int:
    rng = builder.rng
    colour = textures.any_colour(rng, 0.35, 0.7, 0.07) * np.array([0.85, 1, 1.12])
    wall = textures.mottled(rng, colour, rng.uniform(0.01, 0.12))
    wall = builder.photos.instead_of(rng, wall, 0.3, WALL_WORDS)
    if rng.random() < 0.15:
        return builder.material(textures.tiled(rng, colour, 0.15), rng.uniform(1.5, 4), stains=0.3, shadows=shadows)
    return builder.material(textures.with_windows(rng, wall), rng.uniform(5.5, 7), stains=0.3, shadows=shadows / 2)


def _add_buildings(
    builder: Builder, ends: tuple[float, float], line: float, built_up: float, facades: list[int], plain: int
) -> None:
    """A row of houses behind y = `line`, with balconies, awnings and signs."""
    rng, x, side = builder.rng, ends[0], np.sign(line)
    tallest = rng.uniform(7, 28)
    while x < ends[1]:
        length, height, front = rng.uniform(7, 24), rng.uniform(0.4, 1) * tallest, line + side * rng.exponential(1.5)
        if rng.random() < built_up:
            near, far = sorted((front, front + side * rng.uniform(8, 20)))
            house = shapes.box((x, near, -0.5), (x + length, far, height))
            builder.add(Part(house, rng.choice(facades), textures.any_colour(rng, 0.75, 1, 0.04)))
            count = rng.integers(7)
            centres = rng.uniform((x + 1, front, 0.3), (x + length - 1, front, height - 0.5), (count, 3))
            halves = rng.uniform((0.1, 0.2, 0.1), (1.8, 1.0, 0.7), (count, 3))
            tints = rng.uniform(0.2, 1, (count, 1, 1)) * rng.uniform(0.75, 1.1, (count, 1, 3))
            builder.add(Part(shapes.boxes(centres - halves, centres + halves), plain, tints))
        x += length + rng.choice([0, 0, rng.uniform(2, 12)])


def _add_poles(builder: Builder, ends: tuple[float, float], y: float, metal: int) -> None:
    """Tall poles joined by wires along and across the street, and short ones with signs."""
    rng = builder.rng
    grey = rng.uniform(0.15, 0.7)
    x = _along(rng, ends, rng.uniform(12, 28))
    tops = np.column_stack([x, np.full_like(x, y), np.full_like(x, rng.uniform(4, 8))])
    x = _along(rng, ends, rng.uniform(3, 15), 0.5)
    posts = np.column_stack([x, np.full_like(x, y), rng.choice([1.0, 2.6], len(x))])
    for heads, radius in ((tops, rng.uniform(0.05, 0.1)), (posts, 0.035)):
        builder.add(Part(shapes.tubes(np.stack([heads * (1, 1, 0), heads], 1), radius, 6), metal, grey, THIN))
    signs, half = posts[posts[:, 2] > 2], np.array([0.04, 0.3, 0.3])
    builder.add(Part(shapes.boxes(signs - half, signs + half), metal, rng.uniform(0.1, 1.2, (len(signs), 1, 3))))
    if rng.random() < 0.7:
        starts = np.concatenate([tops[:-1], tops[:-1] - (0, 0, 0.5), tops[::2]])
        stops = np.concatenate([tops[1:], tops[1:] - (0, 0, 0.5), tops[::2] * (1, -1.6, 1)])
        share = np.linspace(0, 1, 9)[:, None]
        spines = starts[:, None] + share * (stops - starts)[:, None] - share * (1 - share) * 2.5 * shapes.UP
        builder.add(Part(shapes.tubes(spines, rng.uniform(0.008, 0.025), 3), metal, 0.12, THIN))


def _add_greenery(builder: Builder, ends: tuple[float, float], y: float, built_up: float, shadows: float) -> None:
    """An avenue on the pavement at `y`, and more trees behind it where houses are few."""
    rng = builder.rng
    avenue = _along(rng, ends, rng.uniform(7, 16), rng.choice([0, 0.4, 0.9]))
    behind = rng.uniform(*ends, int(120 * (1 - built_up) ** 2))
    x = np.concatenate([avenue, behind])
    across = y + np.sign(y) * np.concatenate([np.zeros_like(avenue), 2 + rng.exponential(15, len(behind))])
    feet = np.column_stack([x, across, np.zeros_like(x)])
    species = trees.Species.random(rng, winter=rng.random() < 0.2)
    trees.plant_trees(builder, species, feet, shadows)
    bushes = feet + rng.normal(0, 2, feet.shape) * (1, 0.2, 0)
    trees.plant_bushes(builder, trees.leaf_material(builder, species.leaf, shadows), bushes[::2])
