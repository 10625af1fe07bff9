"""Camera paths that make nearly the same pictures, between which a bundle adjustment cannot find its way."""

import numpy as np

from pursuit_nodes.geometry.poses import inverse

MIRROR = np.array([-1.0, -1.0, 1.0])


def look_alikes(poses: np.ndarray, rays: np.ndarray, nearness: np.ndarray) -> list[np.ndarray]:
    """Two other paths (views, 4, 4) for landmarks that lie at `rays` (n, 3) and `nearness` (n,) in the first view.

    Before a plane, the direction of travel and the plane's normal can swap (Longuet-Higgins's two solutions). In a
    narrow view, the relief and the sideways motion can both be reversed (the Necker cube).
    """
    local = inverse(poses[0]) @ poses
    centres = local[:, :3, 3]
    plane = np.linalg.lstsq(rays, nearness, rcond=None)[0]
    heading = centres[-1] / (np.linalg.norm(centres[-1]) + 1e-12) * (1 if centres[-1, 2] > 0 else -1)
    seen = (rays - (rays @ plane)[:, None] * centres[:, None]) @ local[:, :3, :3]
    paths = []
    for other_plane, other_centres in (
        (heading, np.outer(centres @ heading, plane)),
        (MIRROR * plane, MIRROR * centres),
    ):
        unturned = rays - (rays @ other_plane)[:, None] * other_centres[:, None]
        path = local.copy()
        path[:, :3, :3], path[:, :3, 3] = _best_turns(seen, unturned), other_centres
        length = np.mean(np.maximum(rays @ other_plane, 0)) / (np.mean(nearness) + 1e-12)
        path[:, :3, 3] *= length
        paths.append(poses[0] @ path)
    return paths


def _best_turns(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """The rotations (views, 3, 3) that take the directions `source` nearest to `target`, both (views, n, 3)."""
    source, target = (each / np.linalg.norm(each, axis=2, keepdims=True) for each in (source, target))
    left, _, right = np.linalg.svd(target.transpose(0, 2, 1) @ source)
    left[:, :, 2] *= np.linalg.det(left @ right)[:, None]
    return left @ right
