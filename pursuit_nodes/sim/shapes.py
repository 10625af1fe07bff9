"""Triangle meshes of simple shapes, many at a time. Positions are (n, 3) in metres."""

import math
from dataclasses import dataclass

import numpy as np

from pursuit_nodes.geometry.poses import turned

UP = np.array([0.0, 0.0, 1.0])


@dataclass(frozen=True)
class Shapes:
    """n shapes of one kind: `vertices` and `normals` (n, v, 3), and the `faces` (f, 3) that all of them share."""

    vertices: np.ndarray
    normals: np.ndarray
    faces: np.ndarray

    def turned_about(self, point: np.ndarray, yaw: float) -> "Shapes":
        rotation = turned((0, 0, yaw))
        return Shapes((self.vertices - point) @ rotation.T + point, self.normals @ rotation.T, self.faces)


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-12)


def sheets(points: np.ndarray, normals: np.ndarray) -> Shapes:
    """Surfaces through grids of points, (n, rows, columns, 3)."""
    count, rows, columns = points.shape[:3]
    corner = np.arange(rows * columns).reshape(rows, columns)[:-1, :-1].reshape(-1, 1, 1)
    faces = corner + np.array([[0, 1, columns], [1, columns + 1, columns]])
    flat = (count, rows * columns, 3)
    return Shapes(points.reshape(flat), np.broadcast_to(normals, points.shape).reshape(flat), faces.reshape(-1, 3))


def tubes(spines: np.ndarray, radii: np.ndarray | float, sides: int) -> Shapes:
    """Open tubes along `spines` (n, joints, 3), with `radii` that broadcast to (n, joints)."""
    axis = unit(spines[:, -1] - spines[:, 0])
    across = unit(np.cross(axis, (0.31, 0.57, 0.76)))
    angle = np.linspace(0, math.tau, sides + 1)[:, None]
    normals = (across[:, None] * np.cos(angle) + np.cross(axis, across)[:, None] * np.sin(angle))[:, None]
    return sheets(spines[:, :, None] + np.asarray(radii)[..., None, None] * normals, normals)


def ellipsoids(centres: np.ndarray, radii: np.ndarray, rings: int = 5) -> Shapes:
    """`radii` (n, 3) lie along the axes."""
    down, around = np.meshgrid(np.linspace(0, math.pi, rings + 1), np.linspace(0, math.tau, 2 * rings + 1))
    sphere = np.stack([np.sin(down) * np.cos(around), np.sin(down) * np.sin(around), np.cos(down)], -1)
    return sheets(centres[:, None, None] + radii[:, None, None] * sphere, unit(sphere / radii[:, None, None]))


def leaves(roots: np.ndarray, lengths: np.ndarray, widths: np.ndarray) -> Shapes:
    """Diamonds that run from `roots` along the vectors `lengths`, and spread by the vectors `widths` each way."""
    belly = roots + 0.4 * lengths
    corners = np.stack([roots, belly + widths, belly - widths, roots + lengths], 1)
    return sheets(corners.reshape(-1, 2, 2, 3), unit(np.cross(lengths, widths))[:, None, None])


def boxes(lows: np.ndarray, highs: np.ndarray) -> Shapes:
    """Boxes along the axes, between opposite corners."""
    square = np.array([[[side, a, b] for a in (0, 1) for b in (0, 1)] for side in (0, 1)])
    corners = np.concatenate([np.roll(square, axis, -1) for axis in range(3)]).reshape(24, 3)
    vertices = np.where(corners, highs[:, None], lows[:, None])
    faces = 4 * np.arange(6)[:, None, None] + np.array([[0, 1, 2], [1, 3, 2]])
    return Shapes(vertices, np.broadcast_to(np.repeat(np.eye(3), 8, 0), vertices.shape), faces.reshape(-1, 3))


def box(low: tuple[float, float, float] | np.ndarray, high: tuple[float, float, float] | np.ndarray) -> Shapes:
    return boxes(np.array([low], float), np.array([high], float))
