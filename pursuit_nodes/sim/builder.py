"""Collects shapes into a scene, leaving out whatever would stand in the flight's way."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.spatial import cKDTree

from pursuit_nodes.sim.scene import MOVING, PART, Body, Mover, Scene, Weather
from pursuit_nodes.sim.shading import mip_chain
from pursuit_nodes.sim.shapes import Shapes
from pursuit_nodes.sim.textures import Photos, noise


@dataclass(frozen=True)
class Part:
    """Shapes with their material. `tints` multiplies the texture, and broadcasts to (shapes, vertices, 3)."""

    shapes: Shapes
    material: int
    tints: np.ndarray | float = 1.0
    label: int = 0


@dataclass(frozen=True)
class Route:
    """Where the camera is (n, 3) at `times` (n,), and the points (m, 3) from which things keep `clearance` metres."""

    times: np.ndarray
    positions: np.ndarray
    keep_clear: np.ndarray
    clearance: float


class Builder:
    def __init__(self, rng: np.random.Generator, photos: Photos, route: Route) -> None:
        self.rng, self.photos, self.route = rng, photos, route
        self._clear = cKDTree(route.keep_clear)
        self._clear_plan = cKDTree(route.keep_clear[:, :2])
        self._still: list[tuple[Part, np.ndarray]] = []
        self._movers: list[Mover] = []
        self._textures: list[np.ndarray] = []
        self._materials: list[tuple[float, float, float, float]] = []
        for pattern in (0.5 + 0.18 * noise(rng, 1.5), 0.5 + 1.5 * noise(rng, 1.3)):  # STAIN_TEXTURE, SHADOW_TEXTURE
            self.material(np.dstack([pattern] * 3), 1.0)

    def material(
        self, texture: np.ndarray, tile: float, *, stains: float = 0.0, shadows: float = 0.0, gloss: float = 0.0
    ) -> int:
        """A texture that repeats every `tile` metres. The other three are strengths from 0 to 1."""
        self._textures.append(mip_chain(texture))
        self._materials.append((1 / tile, stains, shadows, gloss))
        return len(self._materials) - 1

    def distance_in_plan(self, points: np.ndarray) -> np.ndarray:
        """From points (n, 2 or 3) to the route, seen from above."""
        return self._clear_plan.query(points[:, :2], eps=0.05)[0] / 1.05

    def add_shell(self, part: Part) -> None:
        """Ground, walls and the like, which the route avoids by itself."""
        self._still.append((part, np.ones(len(part.shapes.vertices), bool)))

    def add(self, part: Part) -> None:
        """Those of the part's shapes that are out of the way."""
        self._still.append((part, self._out_of_the_way(part.shapes)))

    def add_whole(self, parts: list[Part]) -> bool:
        """All the parts of one thing or, if any is in the way, none. Says which."""
        fits = all(self._out_of_the_way(part.shapes).all() for part in parts)
        for part in parts if fits else ():
            self.add_shell(part)
        return fits

    def add_mover(self, parts: list[Part], pose: Callable[[float], np.ndarray], label: int = 0) -> None:
        """A thing that moves by itself, unless it would hit the camera."""
        body = _joined([(part, np.ones(len(part.shapes.vertices), bool)) for part in parts], MOVING | label)
        poses = np.array([pose(t) for t in self.route.times])
        camera = np.einsum("nji,nj->ni", poses[:, :3, :3], self.route.positions - poses[:, :3, 3])
        if _gaps(body.positions.min(0), body.positions.max(0), camera).min() > self.route.clearance:
            self._movers.append(Mover(body, pose))

    def finish(self, weather: Weather) -> Scene:
        table = np.array(self._materials, np.float32)
        return Scene(_joined(self._still), self._movers, table, np.stack(self._textures), weather)

    def _out_of_the_way(self, shapes: Shapes) -> np.ndarray:
        """For each shape, whether its bounding box is clear of the route."""
        lows, highs = shapes.vertices.min(1), shapes.vertices.max(1)
        reach = np.linalg.norm(highs - lows, axis=1) / 2 + self.route.clearance
        nearest = self._clear.query((lows + highs) / 2, distance_upper_bound=reach.max(initial=0))[0]
        clear = nearest > reach
        for i in np.flatnonzero(~clear & (nearest > self.route.clearance)):
            clear[i] = _gaps(lows[i], highs[i], self.route.keep_clear).min() > self.route.clearance
        return clear


def _gaps(low: np.ndarray, high: np.ndarray, points: np.ndarray) -> np.ndarray:
    """From a box to each of the points."""
    return np.linalg.norm(points - np.clip(points, low, high), axis=1)


def _joined(parts: list[tuple[Part, np.ndarray]], label: int = 0) -> Body:
    """One mesh of the shapes that each part's mask keeps."""
    positions, attributes, faces, labels, start = [], [], [], [], 0
    for number, (part, kept) in enumerate(parts):
        shapes = part.shapes
        vertices, tints = shapes.vertices[kept], np.broadcast_to(part.tints, shapes.vertices.shape)[kept]
        count, each = vertices.shape[:2]
        corners = (start + each * np.arange(count)[:, None, None] + shapes.faces).reshape(-1, 3)
        positions.append(vertices.reshape(-1, 3))
        attributes.append(np.concatenate([shapes.normals[kept], tints], -1, dtype=np.float32).reshape(-1, 6))
        faces.append(np.column_stack([corners, np.full(len(corners), part.material)]))
        labels.append(np.full(len(corners), part.label | label | number * PART % 256, np.uint8))
        start += count * each
    mesh = np.concatenate(positions, dtype=np.float32), np.concatenate(faces, dtype=np.int32)
    return Body(*mesh, np.concatenate(attributes), np.concatenate(labels))
