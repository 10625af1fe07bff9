"""A world of textured meshes, some of them moving, and the rays cast into it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from embreex.mesh_construction import TriangleMesh
from embreex.rtcore_scene import EmbreeScene

from pursuit_nodes.sim.shading import add_air, shade_surfaces

# Bits of a ray's label.
THIN = 1
MOVING = 2
TARGET = 4
PART = 8  # the bits from here up tell neighbouring parts apart


@dataclass(frozen=True)
class Weather:
    sun: np.ndarray  # toward the sun, as long as it is strong
    ambient: float
    sky: np.ndarray  # BGR of the horizon and of the zenith
    visibility: float  # metres at which haze hides half
    clouds: float  # 0 to 1

    @classmethod
    def random(cls, rng: np.random.Generator) -> "Weather":
        overcast = rng.uniform(0, 1) ** 2
        toward = np.append(rng.normal(0, 0.7, 2), rng.uniform(0.5, 1.2))
        sky = (1 - overcast) * np.array([[0.93, 0.86, 0.78], [0.9, 0.55, 0.3]]) + overcast * rng.uniform(0.7, 1.05)
        sun = toward / np.linalg.norm(toward) * (1 - 0.75 * overcast)
        return cls(sun, 0.6 + 0.35 * overcast, sky, 1200 ** rng.uniform(0.68, 1), rng.uniform(0, 1))


class Body:
    """A rigid mesh. `faces` and `attributes` are `shade_surfaces`'s `faces` and `vertices`; `labels` is per face."""

    def __init__(self, positions: np.ndarray, faces: np.ndarray, attributes: np.ndarray, labels: np.ndarray) -> None:
        self.positions, self.faces, self.attributes, self.labels = positions, faces, attributes, labels
        self.radius = float(np.linalg.norm(positions, axis=1).max())
        self.embree = EmbreeScene()
        TriangleMesh(self.embree, positions, np.ascontiguousarray(faces[:, :3]))


@dataclass(frozen=True)
class Mover:
    body: Body
    pose: Callable[[float], np.ndarray]  # time to the 4x4 from its own frame to the world


@dataclass(frozen=True)
class Scene:
    """`materials` and `atlas` are as `shade_surfaces` takes them; a material's fourth number is its share of mirror."""

    still: Body
    movers: list[Mover]
    materials: np.ndarray
    atlas: np.ndarray
    weather: Weather

    def trace(self, t: float, eye: np.ndarray, rays: np.ndarray, spread: float) -> tuple[np.ndarray, ...]:
        """What float32 unit `rays` (n, 3) from `eye` see: BGR (n, 3), metres (n,; negative for sky) and labels (n,)."""
        weather = self.weather
        origins = _repeated(eye, len(rays))
        colours, distances, faces, normals = self._cast(self.still, origins, rays, weather.sun, spread)
        labels = self.still.labels[faces] * (faces >= 0)
        if self.materials[:, 3].any():
            gloss = self.materials[self.still.faces[faces, 3], 3] * (faces >= 0)
            shiny = np.flatnonzero(gloss)
            points = origins[shiny] + rays[shiny] * (0.999 * distances[shiny, None])
            image, grazing = self._reflection(points, rays[shiny], normals[shiny], spread)
            colours[shiny] += gloss[shiny, None] * grazing * (image - colours[shiny])
        for mover in self.movers:
            pose = mover.pose(t).astype(np.float32)
            rotation, offset = pose[:3, :3], pose[:3, 3] - eye.astype(np.float32)
            squared_tangent = offset @ offset - mover.body.radius**2
            aimed = np.flatnonzero(rays @ offset >= (np.sqrt(squared_tangent) if squared_tangent > 0 else -np.inf))
            own_origins, own_rays = _repeated(-offset @ rotation, len(aimed)), rays[aimed] @ rotation
            colour, distance, face, _ = self._cast(mover.body, own_origins, own_rays, weather.sun @ rotation, spread)
            nearer = (face >= 0) & ((distance < distances[aimed]) | (distances[aimed] < 0))
            seen = aimed[nearer]
            colours[seen], distances[seen] = colour[nearer], distance[nearer]
            labels[seen] = mover.body.labels[face[nearer]]
        self._add_air(colours, rays, distances)
        return colours, distances, labels

    def _cast(
        self, body: Body, origins: np.ndarray, rays: np.ndarray, sun: np.ndarray, spread: float
    ) -> tuple[np.ndarray, ...]:
        found = body.embree.run(origins, rays, output=True)
        hits = found["primID"], found["tfar"], found["u"], found["v"], found["Ng"]
        light = sun, self.weather.ambient
        colours = shade_surfaces(
            origins, rays, hits, body.faces, body.attributes, self.materials, self.atlas, *light, spread
        )
        return colours, np.where(hits[0] < 0, np.float32(-1), hits[1]), hits[0], hits[4]

    def _reflection(
        self, points: np.ndarray, rays: np.ndarray, normals: np.ndarray, spread: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """The BGR (n, 3) of one bounce, and its weight (n, 1), which is greatest at a grazing angle."""
        normals = normals / np.linalg.norm(normals, axis=1, keepdims=True)
        cosine = np.einsum("ij,ij->i", rays, normals)[:, None]
        bounced = rays - 2 * cosine * normals
        image, distances, _, _ = self._cast(self.still, points, bounced, self.weather.sun, 6 * spread)
        self._add_air(image, bounced, distances)
        return image, 1 - np.abs(cosine)

    def _add_air(self, colours: np.ndarray, rays: np.ndarray, distances: np.ndarray) -> None:
        weather = self.weather
        add_air(colours, rays, distances, weather.sky, self.atlas, np.array([weather.visibility, weather.clouds]))


def _repeated(point: np.ndarray, count: int) -> np.ndarray:
    return np.repeat(point[None].astype(np.float32), count, 0)
