"""Trees and undergrowth. Detail falls with the distance from the route, so that far leaves do not flicker."""

import math
from dataclasses import dataclass

import numpy as np

from pursuit_nodes.sim import shapes, textures
from pursuit_nodes.sim.builder import Builder, Part
from pursuit_nodes.sim.scene import THIN
from pursuit_nodes.sim.shapes import UP, unit

THIN_RADIUS_M = 0.1  # a trunk below it counts as a pole
DETAIL_RANGE_M = 22.0  # from the route
BARK_WORDS = ("bark", "wood")
LEAF_WORDS = ("leaf", "leaves", "grass", "flower", "foliage", "moss")


@dataclass(frozen=True)
class Species:
    conifer: bool
    height: float  # metres
    girth: float  # trunk radius over height
    bare: float  # share of the height below the lowest bough
    leafiness: float  # 0 in winter, 1 in summer
    bark: textures.Colour
    leaf: textures.Colour

    @classmethod
    def random(cls, rng: np.random.Generator, winter: bool = False) -> "Species":
        conifer = rng.random() < 0.45
        autumn = not conifer and rng.random() < 0.25
        leaf = np.array((0.12, 0.38, 0.6) if autumn else (0.14, 0.3, 0.17) if conifer else (0.15, 0.44, 0.28))
        bark = np.array((0.22, 0.29, 0.36)) if rng.random() < 0.8 else np.array((0.6, 0.62, 0.64))
        leafiness = 0.0 if winter and not conifer else rng.uniform(0.5, 1)
        form = rng.uniform(6, 18), rng.uniform(0.01, 0.028), rng.uniform(0.1, 0.45), leafiness
        return cls(conifer, *form, bark * rng.uniform(0.6, 1.3), leaf * rng.uniform(0.75, 1.25, 3))


def plant_trees(builder: Builder, species: Species, feet: np.ndarray, shadows: float) -> None:
    """A tree at each of `feet` (n, 3) where its trunk is out of the way."""
    rng = builder.rng
    texture = builder.photos.instead_of(rng, textures.mottled(rng, species.bark, 0.35, 5), 0.8, BARK_WORDS)
    bark = builder.material(texture, rng.uniform(0.7, 1.6), stains=0.5, shadows=shadows)
    heights = species.height * rng.uniform(0.5, 1.25, len(feet))
    radii = species.girth * heights * rng.uniform(0.6, 1.2, len(feet))
    away = builder.distance_in_plan(feet)
    kept = away > builder.route.clearance + 1.5 * radii + 0.2
    feet, heights, radii, away = feet[kept], heights[kept], radii[kept], away[kept]
    stems = heights[:, None] * (UP + rng.normal(0, 0.04, feet.shape) * (1, 1, 0))

    rise, taper = np.array([-0.05, 0.04, 0.3, 0.6, 1]), np.array([1.7, 1, 0.8, 0.55, 0.08])
    spines = (
        feet[:, None] + rise[:, None] * stems[:, None] + rng.normal(0, 0.3, (len(feet), 5, 3)) * radii[:, None, None]
    )
    for label, chosen in ((THIN, radii < THIN_RADIUS_M), (0, radii >= THIN_RADIUS_M)):
        trunks = shapes.tubes(spines[chosen], radii[chosen, None] * taper, 7)
        builder.add(Part(trunks, bark, _tints(rng, chosen.sum()), label))

    tree = np.repeat(np.arange(len(feet)), np.where(away < DETAIL_RANGE_M, 40 if species.conifer else 16, 24))
    up_crown, bearing = rng.uniform(0, 1, len(tree)), rng.uniform(0, math.tau, len(tree))
    roots = feet[tree] + (species.bare + (0.97 - species.bare) * up_crown)[:, None] * stems[tree]
    slope = rng.normal(-0.25 if species.conifer else 0.55, 0.15, len(tree))
    lengths = heights[tree] * (0.22 * (1.05 - up_crown) if species.conifer else 0.28 - 0.14 * up_crown)
    boughs = lengths[:, None] * unit(np.column_stack([np.cos(bearing), np.sin(bearing), slope]))
    near = away[tree] < DETAIL_RANGE_M * (1 if species.leafiness else 2)
    _add_branches(builder, bark, roots[near], boughs[near])
    if species.leafiness:
        sizes = (0.3 if species.conifer else 0.22) + 0.036 * away[tree]
        counts = np.ceil(species.leafiness * (1.6 if species.conifer else 1.1) * (lengths / sizes) ** 1.7)
        bough = np.repeat(np.arange(len(tree)), np.minimum(counts, 70).astype(int))
        scatter = rng.normal(0, 0.05 if species.conifer else 0.13, (len(bough), 3)) * lengths[bough, None]
        stalks = roots[bough] + rng.uniform(0.1 if species.conifer else 0.4, 1, (len(bough), 1)) * boughs[bough]
        ways = unit(boughs[bough]) + rng.normal(0, 0.45 if species.conifer else 1.2, scatter.shape) - 0.4 * UP
        leaf = leaf_material(builder, species.leaf, shadows)
        tints = _tints(rng, len(feet))[tree[bough]]
        add_leaves(builder, leaf, stalks + scatter, unit(ways) * 1.5 * sizes[bough, None], 0.3, tints)


def plant_bushes(builder: Builder, leaf: int, feet: np.ndarray) -> None:
    rng = builder.rng
    radii = rng.uniform(0.25, 0.9, (len(feet), 1)) * rng.uniform(0.8, 1.2, feet.shape)
    tints = _tints(rng, len(feet))
    builder.add(Part(shapes.ellipsoids(feet, 0.8 * radii, 3), leaf, 0.7 * tints))
    sizes = 0.2 + 0.02 * builder.distance_in_plan(feet)
    bush = np.repeat(np.arange(len(feet)), (25 * radii[:, 0] / sizes).astype(int))
    outward = unit(rng.normal(0, 1, (len(bush), 3)))
    outward[:, 2] = np.abs(outward[:, 2])
    ways = unit(outward + rng.normal(0, 0.6, outward.shape)) * sizes[bush, None]
    add_leaves(builder, leaf, feet[bush] + 0.8 * radii[bush] * outward, ways, 0.25, tints[bush])


def leaf_material(builder: Builder, colour: textures.Colour, shadows: float) -> int:
    texture = builder.photos.instead_of(builder.rng, textures.littered(builder.rng, colour, 0.35), 0.5, LEAF_WORDS)
    return builder.material(texture, builder.rng.uniform(1.5, 3), shadows=shadows / 2)


def add_leaves(
    builder: Builder, material: int, stalks: np.ndarray, ways: np.ndarray, width: float, tints: np.ndarray | float
) -> None:
    """Leaves from `stalks` along `ways`, both (n, 3), that spread by `width` of their length each way."""
    across = np.cross(ways, unit(builder.rng.normal(0, 1, ways.shape) + UP))
    across = unit(across) * width * np.linalg.norm(ways, axis=1, keepdims=True)
    shade = builder.rng.uniform(0.8, 1.2, (len(ways), 1, 1))
    builder.add(Part(shapes.leaves(stalks, ways, across), material, tints * shade))


def _add_branches(builder: Builder, bark: int, roots: np.ndarray, boughs: np.ndarray) -> None:
    """Each bough, bent at its middle, and a twig that forks there."""
    lengths = np.linalg.norm(boughs, axis=1, keepdims=True)
    forks = roots + boughs / 2 + builder.rng.normal(0, 0.04, roots.shape) * lengths
    tips = forks + boughs / 3 + builder.rng.normal(0, 0.18, roots.shape) * lengths
    radii = 0.008 + 0.012 * lengths
    bent = shapes.tubes(np.stack([roots, forks, roots + boughs], 1), radii * (1, 0.7, 0.25), 3)
    builder.add(Part(bent, bark, label=THIN))
    builder.add(Part(shapes.tubes(np.stack([forks, tips], 1), radii * (0.5, 0.2), 3), bark, label=THIN))


def _tints(rng: np.random.Generator, count: int) -> np.ndarray:
    return rng.uniform(0.75, 1.25, (count, 1, 1)) * rng.uniform(0.92, 1.08, (count, 1, 3))
