"""Points of the scene as the views of a window see them. Each lies on its ray in the first view that saw it."""

from dataclasses import dataclass, replace

import numpy as np

from pursuit_nodes.odometry.features import Rows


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
        host, inverse_depth = self.seen.argmax(axis=1)[chosen], self.inverse_depth[chosen]
        x, y = self.rays[chosen, host].T
        a, b, c, d = (np.linalg.inv(poses)[:, 2] @ poses)[host, view].T
        return inverse_depth / np.maximum(a * x + b * y + c + d * inverse_depth, 0.1)

    def in_views(self, poses: np.ndarray, views: np.ndarray) -> "Landmarks":
        """What is left when only these views are kept: the landmarks that are tracked or seen twice."""
        seen = self.seen[:, views]
        useful = seen[:, -1] | (seen.sum(axis=1) > 1)
        hosts, known = views[seen[useful].argmax(axis=1)], self.known[useful]
        inverse_depth = self.inverse_depth_in(poses, hosts, useful)
        rays, information = (each[useful].take(views, axis=1) for each in (self.rays, self.information))
        return Landmarks(rays, information, inverse_depth, np.where(known, inverse_depth, self.expected[useful]), known)
