"""Camera paths that make nearly the same pictures, and so are separate local minima of the bundle adjustment."""

import numpy as np

from pursuit_nodes.geometry.poses import inverse

NECKER_MIRROR = np.array([-1.0, -1.0, 1.0])


def ambiguous_paths(poses: np.ndarray, rays: np.ndarray, inverse_depth: np.ndarray) -> list[np.ndarray]:
    """Two other paths (views, 4, 4) for landmarks at `rays` (n, 3) and `inverse_depth` (n,) in the first view.

    Before a plane, the direction of travel and the plane's normal can swap (Longuet-Higgins's two solutions). In a
    narrow view, the relief and the sideways motion can both be reversed (the Necker cube).
    """
    local = inverse(poses[0]) @ poses
    centres = local[:, :3, 3]
    plane = np.linalg.lstsq(rays, inverse_depth, rcond=None)[0]
    heading = centres[-1] / (np.linalg.norm(centres[-1]) + 1e-12) * (1 if centres[-1, 2] > 0 else -1)
    seen = (rays - (rays @ plane)[:, None] * centres[:, None]) @ local[:, :3, :3]
    paths = []
    swapped, mirrored = (heading, np.outer(centres @ heading, plane)), (NECKER_MIRROR * plane, NECKER_MIRROR * centres)
    for other_plane, other_centres in (swapped, mirrored):
        unturned = rays - (rays @ other_plane)[:, None] * other_centres[:, None]
        path = local.copy()
        path[:, :3, :3], path[:, :3, 3] = _best_turns(seen, unturned), other_centres
        length = np.mean(np.maximum(rays @ other_plane, 0)) / (np.mean(inverse_depth) + 1e-12)
        path[:, :3, 3] *= length
        paths.append(poses[0] @ path)
    return paths


def _best_turns(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """The rotations (views, 3, 3) that take the directions `source` nearest to `target`, both (views, n, 3)."""
    source, target = (each / np.linalg.norm(each, axis=2, keepdims=True) for each in (source, target))
    left, _, right = np.linalg.svd(target.transpose(0, 2, 1) @ source)
    left[:, :, 2] *= np.linalg.det(left @ right)[:, None]
    return left @ right
