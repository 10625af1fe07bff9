"""Forests: rolling ground, two kinds of tree, bushes, grass, rocks and fallen logs."""

import math
from dataclasses import dataclass

import numpy as np

from pursuit_nodes.sim import shapes, textures, trees
from pursuit_nodes.sim.builder import Builder, Part
from pursuit_nodes.sim.paths import Ground, log_uniform
from pursuit_nodes.sim.shapes import UP, unit
from pursuit_nodes.sim.trees import Species

GROUND_WORDS = ("ground", "grass", "gravel", "sand", "moss")
HORIZON_M = 600.0
SOILS_BGR = ((0.17, 0.33, 0.27), (0.2, 0.3, 0.38), (0.33, 0.45, 0.52), (0.16, 0.38, 0.24))
SNOW_BGR = (0.66, 0.63, 0.6)


@dataclass(frozen=True)
class Woodland:
    species: tuple[Species, ...]
    spacing: float  # metres between trees
    soil: textures.Colour
    soil_contrast: float
    undergrowth: float  # 0 to 1
    shadows: float  # 0 to 1

    @classmethod
    def random(cls, rng: np.random.Generator) -> "Woodland":
        winter = rng.random() < 0.2
        soil = np.array(SNOW_BGR) if winter else SOILS_BGR[rng.integers(len(SOILS_BGR))] * rng.uniform(0.92, 1.1, 3)
        contrast = rng.uniform(0.03, 0.12) if winter else rng.uniform(0.15, 0.4)
        species = Species.random(rng, winter), Species.random(rng, winter)
        undergrowth = rng.uniform(0, 0.2 if winter else 1)
        return cls(species, log_uniform(rng, 4, 13), soil, contrast, undergrowth, rng.uniform(0.3, 1))


def rolling_ground(rng: np.random.Generator) -> Ground:
    wavelengths = np.geomspace(25, 500, 7)
    waves = math.tau / wavelengths[:, None] * unit(rng.normal(0, 1, (7, 2)))
    heights, phases = wavelengths * rng.uniform(0.002, 0.013), rng.uniform(0, math.tau, 7)

    def ground(x: np.ndarray, y: np.ndarray) -> np.ndarray:
        return np.sin(np.stack([x, y], -1) @ waves.T + phases) @ heights

    return ground


def build_forest(builder: Builder, ground: Ground, woodland: Woodland | None = None) -> None:
    rng = builder.rng
    woodland = woodland or Woodland.random(rng)
    shadows = woodland.shadows
    _add_terrain(builder, ground, woodland)
    for species in woodland.species:
        feet = _scatter(builder, ground, 1 / woodland.spacing**2 / len(woodland.species), 110, thinning=25)
        trees.plant_trees(builder, species, feet, shadows)

    leaf = trees.leaf_material(builder, woodland.species[0].leaf, shadows)
    trees.plant_bushes(builder, leaf, _scatter(builder, ground, 0.05 * woodland.undergrowth, 30))
    tufts = np.repeat(_scatter(builder, ground, 0.7 * woodland.undergrowth, 9), 7, 0)
    blades = (UP + rng.normal(0, 0.4, tufts.shape)) * rng.uniform(0.15, 0.4, (len(tufts), 1))
    trees.add_leaves(builder, leaf, tufts, blades, 0.08, 1.15)

    texture = builder.photos.instead_of(rng, textures.mottled(rng, (0.38, 0.4, 0.41), 0.25), 0.8, ("rock", "stone"))
    stone = builder.material(texture, 2.0, stains=0.5, shadows=shadows)
    rocks = _scatter(builder, ground, rng.uniform(0.002, 0.015), 40)
    radii = np.exp(rng.normal(-1, 0.55, (len(rocks), 1))) * rng.uniform(0.6, 1.3, rocks.shape)
    builder.add(Part(shapes.ellipsoids(rocks, radii, 4), stone))

    butts = _scatter(builder, ground, rng.uniform(0, 0.005), 30)
    tips = butts + rng.normal(0, 2.5, butts.shape)
    tips[:, 2] = ground(tips[:, 0], tips[:, 1]) + rng.exponential(0.3, len(tips))
    spines = np.stack([butts, butts, tips, tips], 1)
    logs = shapes.tubes(spines, rng.uniform(0.12, 0.3, (len(tips), 1)) * (0, 1, 0.7, 0), 6)
    builder.add(Part(logs, stone, np.array([0.55, 0.7, 0.9])))


def _add_terrain(builder: Builder, ground: Ground, woodland: Woodland) -> None:
    """A grid that is fine around the route and coarse toward the horizon."""
    rng, route = builder.rng, builder.route.keep_clear
    outward = np.geomspace(2, HORIZON_M, 36)
    x, y = np.meshgrid(
        *(
            np.concatenate([low - outward[::-1], np.linspace(low, high, 2 + int(high - low) // 2), high + outward])
            for low, high in zip(route.min(0)[:2] - 1, route.max(0)[:2] + 1, strict=True)
        )
    )
    z = ground(x, y)
    normals = unit(np.stack([z - ground(x + 1, y), z - ground(x, y + 1), np.ones_like(z)], -1))
    texture = textures.littered(rng, woodland.soil, woodland.soil_contrast, woodland.soil_contrast / 4)
    texture = builder.photos.instead_of(rng, texture, min(0.8, 3 * woodland.soil_contrast), GROUND_WORDS)
    soil = builder.material(texture, rng.uniform(2, 5), stains=1.5 * woodland.soil_contrast, shadows=woodland.shadows)
    builder.add_shell(Part(shapes.sheets(np.stack([x, y, z], -1)[None], normals[None]), soil))


def _scatter(builder: Builder, ground: Ground, density: float, reach: float, thinning: float = math.inf) -> np.ndarray:
    """Points (n, 3) on the ground within `reach` of the route: `density` a square metre, fewer past `thinning`."""
    rng, route = builder.rng, builder.route.keep_clear[:, :2]
    low, high = route.min(0) - reach, route.max(0) + reach
    points = rng.uniform(low, high, (int(density * np.prod(high - low)), 2))
    away = builder.distance_in_plan(points)
    points = points[(away < reach) & (away * rng.random(len(points)) < thinning)]
    return np.column_stack([points, ground(*points.T)])
