"""Points of the scene as the views of a window see them. Each lies on its ray in the first view that saw it."""

from dataclasses import dataclass, replace

import numpy as np

from pursuit_nodes.kernels import kernel
from pursuit_nodes.odometry.features import Rows

MIN_DEPTH_RATIO = 0.05  # to the depth in the first view, below which a landmark is behind the camera


@dataclass
class Landmarks(Rows):
    rays: np.ndarray  # (n, views, 2) x and y at z = 1
    information: np.ndarray  # (n, views, 3) inverse covariance of a ray as xx, xy, yy; zero where unseen
    inverse_depth: np.ndarray  # (n,) in the first view that saw it
    expected: np.ndarray  # (n,) the prior, for where the views do not determine it
    known: np.ndarray  # (n,) whether they do determine it

    @classmethod
    def unseen(cls, count: int, views: int, inverse_depth: float) -> "Landmarks":
        rays, information = np.zeros((count, views, 2)), np.zeros((count, views, 3))
        prior = np.full(count, inverse_depth)
        return cls(rays, information, prior.copy(), prior, np.zeros(count, bool))

    @property
    def seen(self) -> np.ndarray:
        return self.information[..., 0] > 0

    @property
    def tracked(self) -> np.ndarray:
        """(n,) whether the last view sees each."""
        return self.information[:, -1, 0] > 0

    def stretched(self, factors: np.ndarray) -> "Landmarks":
        """With each ray so many times as far from the axis: (n, views), or (views,) for all alike."""
        factors = factors[..., None]
        return replace(self, rays=self.rays * factors, information=self.information / factors**2)

    def inverse_depth_in(self, poses: np.ndarray, view: int | np.ndarray, chosen: np.ndarray) -> np.ndarray:
        """Inverse depth of the `chosen` landmarks in one view, or each in its own."""
        rows = chosen.nonzero()[0]
        views = np.zeros_like(rows) + view
        return _inverse_depth_in(poses, self.rays, self.information, self.inverse_depth, rows, views)

    def in_views(self, poses: np.ndarray, views: np.ndarray) -> "Landmarks":
        """What is left when only these views are kept: the landmarks that are tracked or seen twice."""
        seen = self.seen[:, views]
        useful = seen[:, -1] | (seen.sum(axis=1) > 1)
        hosts, known = views[seen[useful].argmax(axis=1)], self.known[useful]
        inverse_depth = self.inverse_depth_in(poses, hosts, useful)
        rays, information = (each[useful].take(views, axis=1) for each in (self.rays, self.information))
        return Landmarks(rays, information, inverse_depth, np.where(known, inverse_depth, self.expected[useful]), known)


@kernel(fastmath=True, inline="always")
def place(pose: np.ndarray, x: float, y: float, near: float) -> tuple[float, float, float]:
    """A landmark in the world, times its inverse depth `near`, from its ray in the view at `pose`."""
    return (
        pose[0, 0] * x + pose[0, 1] * y + pose[0, 2] + near * pose[0, 3],
        pose[1, 0] * x + pose[1, 1] * y + pose[1, 2] + near * pose[1, 3],
        pose[2, 0] * x + pose[2, 1] * y + pose[2, 2] + near * pose[2, 3],
    )


@kernel(fastmath=True, inline="always")
def project(pose: np.ndarray, point: tuple[float, float, float], near: float) -> tuple[float, float, float]:
    """Such a landmark's ray in the view at `pose`, and its depth there over that in the first."""
    a, b, c = point[0] - near * pose[0, 3], point[1] - near * pose[1, 3], point[2] - near * pose[2, 3]
    z = max(pose[0, 2] * a + pose[1, 2] * b + pose[2, 2] * c, MIN_DEPTH_RATIO)
    x, y = pose[0, 0] * a + pose[1, 0] * b + pose[2, 0] * c, pose[0, 1] * a + pose[1, 1] * b + pose[2, 1] * c
    return x / z, y / z, z


@kernel(fastmath=True)
def _inverse_depth_in(
    poses: np.ndarray, rays: np.ndarray, information: np.ndarray, nears: np.ndarray, rows: np.ndarray, views: np.ndarray
) -> np.ndarray:
    found = np.zeros(len(rows))
    for k in range(len(rows)):
        n, host = rows[k], 0
        while information[n, host, 0] <= 0 and host < len(poses) - 1:
            host += 1
        point = place(poses[host], rays[n, host, 0], rays[n, host, 1], nears[n])
        found[k] = nears[n] / max(project(poses[views[k]], point, nears[n])[2], 0.1)
    return found
