"""Points of the scene as the views of a window see them. Each lies on its ray in the first view that saw it."""

from dataclasses import dataclass

import numpy as np

from pursuit_nodes.odometry.features import Rows


@dataclass
class Landmarks(Rows):
    rays: np.ndarray  # (n, views, 2) x and y at z = 1
    information: np.ndarray  # (n, views, 3) inverse covariance of a ray as xx, xy, yy; zero where unseen
    nearness: np.ndarray  # (n,) inverse depth in the first view that saw it
    expected: np.ndarray  # (n,) the nearness to assume where the views do not tell
    known: np.ndarray  # (n,) whether they do tell

    @classmethod
    def unseen(cls, count: int, views: int, nearness: float) -> "Landmarks":
        rays, information = np.zeros((count, views, 2)), np.zeros((count, views, 3))
        return cls(rays, information, np.full(count, nearness), np.full(count, nearness), np.zeros(count, bool))

    @property
    def seen(self) -> np.ndarray:
        return self.information[..., 0] > 0

    @property
    def followed(self) -> np.ndarray:
        """(n,) whether the last view sees each."""
        return self.information[:, -1, 0] > 0

    def nearness_in(self, poses: np.ndarray, view: int | np.ndarray, chosen: np.ndarray) -> np.ndarray:
        """Inverse depth of the `chosen` landmarks in one view, or each in its own."""
        host, nearness = self.seen.argmax(axis=1)[chosen], self.nearness[chosen]
        x, y = self.rays[chosen, host].T
        a, b, c, d = (np.linalg.inv(poses)[:, 2] @ poses)[host, view].T
        return nearness / np.maximum(a * x + b * y + c + d * nearness, 0.1)

    def in_views(self, poses: np.ndarray, views: np.ndarray) -> "Landmarks":
        """What is left when only these views are kept: the landmarks that are followed or seen twice."""
        seen = self.seen[:, views]
        useful = seen[:, -1] | (seen.sum(axis=1) > 1)
        nearness, known = self.nearness_in(poses, views[seen[useful].argmax(axis=1)], useful), self.known[useful]
        rays, information = (each[useful].take(views, axis=1) for each in (self.rays, self.information))
        return Landmarks(rays, information, nearness, np.where(known, nearness, self.expected[useful]), known)
