"""Bundle adjustment of a few views: Gauss-Newton on poses and inverse depths, with the depths eliminated.

A pose is moved by a turn and a shift in the world frame, so a residual between two views has the same Jacobian for
both, but for its sign.
"""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from pursuit_nodes.geometry.quantile import quantile
from pursuit_nodes.kernels import kernel
from pursuit_nodes.odometry.landmarks import Landmarks

LANDMARK_OUTLIER_CHI2 = 2.0  # at which a landmark has half its weight
PRIOR_OUTLIER_CHI2 = 25.0  # the same for a relative-pose prior
CONVERGED_SHARE = 0.01  # of the cost, which a step must gain for another to follow
BEHIND_CAMERA_CHI2 = 1e4


@dataclass
class Fit:
    poses: np.ndarray  # (views, 4, 4)
    inverse_depth: np.ndarray  # (n,)
    precision: np.ndarray  # (n,) inverse variance of the inverse depth, were the poses exact
    errors: np.ndarray  # (n, views) squared standard deviations
    costs: np.ndarray  # (n,) robust
    still: bool = False  # whether all views are in one place

    @cached_property
    def cost(self) -> float:
        return float(self.costs.sum())


def adjust(
    poses: np.ndarray,
    landmarks: Landmarks,
    links: np.ndarray,
    sigmas: np.ndarray,
    depth_sigma: float,
    steps: int,
    depth_steps: int = 0,
) -> Fit:
    """Refine all poses (views, 4, 4) but the first, and the landmarks' inverse depths.

    `links` (views - 1, 4, 4) are priors on each view's pose in the one before, to within `sigmas` (views - 1, 2): a
    standard deviation in radians and one in the poses' unit. `depth_sigma` is that of `landmarks.expected`. The first
    `depth_steps` of the `steps` move the landmarks alone.
    """
    poses, inverse_depth, origin = poses.copy(), landmarks.inverse_depth.copy(), poses[-1, :3, 3].copy()
    poses[:, :3, 3] -= origin
    observations, latest = np.maximum(landmarks.seen.sum(axis=1) - 1, 1), landmarks.tracked
    linearise = partial(_linearise, poses, landmarks.rays, landmarks.information)
    no_weights, precision, cost = np.zeros(len(inverse_depth)), np.zeros(len(inverse_depth)), np.inf
    for step in range(steps + 1):
        errors = linearise(inverse_depth, no_weights)[0]
        mean_chi2 = errors.sum(axis=1) / observations
        costs = observations * np.log1p(mean_chi2 / LANDMARK_OUTLIER_CHI2)
        cost, before = costs.sum(), cost
        if step == steps or (step > depth_steps and abs(before - cost) < CONVERGED_SHARE * cost):
            break
        # While the newest pose is still far off, nothing can be called an outlier.
        width = max(LANDMARK_OUTLIER_CHI2, quantile(mean_chi2[latest]))
        weights = 1 / (1 + mean_chi2 / width)
        _, normal, gradient, coupling, precision, depth_gradient = linearise(inverse_depth, weights)
        _add_links(poses, links, sigmas, normal, gradient)
        curvature = precision + depth_sigma**-2
        depth_gradient += (inverse_depth - landmarks.expected) * depth_sigma**-2
        # A landmark that presses against infinity stays there.
        curvature[(inverse_depth <= 0) & (depth_gradient > 0)] = np.inf
        if step < depth_steps:
            inverse_depth = np.maximum(inverse_depth - depth_gradient / curvature, 0)
            continue
        coupling = coupling[:, 6:]
        shares = coupling.T / curvature
        reduced = normal[6:, 6:] - shares @ coupling
        reduced.flat[:: len(reduced) + 1] *= 1 + 1e-7  # the scale is almost free
        change = np.linalg.solve(reduced, shares @ depth_gradient - gradient[6:])
        inverse_depth = np.maximum(inverse_depth - depth_gradient / curvature - change @ shares, 0)
        _move(poses, change)
    poses[:, :3, 3] += origin
    return Fit(poses, inverse_depth, precision, errors, costs)


@kernel(fastmath=True)
def _linearise(
    poses: np.ndarray, rays: np.ndarray, information: np.ndarray, inverse_depth: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Squared errors, and the normal equations of the landmarks that have weight.

    These are the poses' matrix and gradient, each landmark's coupling to the poses, and its own curvature and gradient.
    """
    count, views = len(inverse_depth), len(poses)
    errors, coupling = np.zeros((count, views)), np.zeros((count, 6 * views))
    precision, depth_gradient = np.zeros(count), np.zeros(count)
    blocks = np.zeros((views, views, 6, 8))
    point, local, jacobian, axis = np.zeros(3), np.zeros(3), np.zeros(8), np.zeros(3)
    for n in range(count):
        host, near = -1, inverse_depth[n]
        for view in range(views):
            if information[n, view, 0] <= 0:
                continue
            if host < 0:
                host = view
                for k in range(3):
                    ray = poses[host, k, 0] * rays[n, host, 0] + poses[host, k, 1] * rays[n, host, 1]
                    point[k] = ray + poses[host, k, 2] + near * poses[host, k, 3]
                continue
            for k in range(3):
                local[k] = 0
                for m in range(3):
                    local[k] += poses[view, m, k] * (point[m] - near * poses[view, m, 3])
            if local[2] < 0.05:
                errors[n, view] = BEHIND_CAMERA_CHI2
                continue
            x, y = local[0] / local[2], local[1] / local[2]
            # The Cholesky factor of the information makes two independent residuals.
            first = np.sqrt(information[n, view, 0])
            mixed = information[n, view, 1] / first
            for p, q in ((first, mixed), (0.0, np.sqrt(max(information[n, view, 2] - mixed * mixed, 0.0)))):
                residual = p * (x - rays[n, view, 0]) + q * (y - rays[n, view, 1])
                errors[n, view] += residual * residual
                if weights[n] == 0:
                    continue
                lever = 0.0
                for k in range(3):
                    axis[k] = p * poses[view, k, 0] + q * poses[view, k, 1] - (p * x + q * y) * poses[view, k, 2]
                    axis[k] /= local[2]
                    lever += axis[k] * (poses[host, k, 3] - poses[view, k, 3])
                    jacobian[3 + k] = -near * axis[k]
                jacobian[0] = axis[1] * point[2] - axis[2] * point[1]
                jacobian[1] = axis[2] * point[0] - axis[0] * point[2]
                jacobian[2] = axis[0] * point[1] - axis[1] * point[0]
                jacobian[6] = residual
                precision[n] += weights[n] * lever * lever
                depth_gradient[n] += weights[n] * lever * residual
                for k in range(6):
                    weighted = weights[n] * jacobian[k]
                    coupling[n, 6 * view + k] += weighted * lever
                    coupling[n, 6 * host + k] -= weighted * lever
                    for m in range(8):
                        blocks[host, view, k, m] += weighted * jacobian[m]
    normal, gradient = np.zeros((6 * views, 6 * views)), np.zeros(6 * views)
    for view in range(views):
        for host in range(view):
            _add_block(blocks[host, view], host, view, normal, gradient)
    return errors, normal, gradient, coupling, precision, depth_gradient


# NumPy could do the rest for 5 % more of the first stage's time. But it rounds differently, which the almost free
# scale amplifies: without poses, maps then change by up to 0.3 % in the median.
@kernel()
def _add_block(block: np.ndarray, first: int, second: int, normal: np.ndarray, gradient: np.ndarray) -> None:
    """Add the equations between two views: a 6x6 matrix for the second, then a column with its gradient."""
    for k in range(6):
        gradient[6 * second + k] += block[k, 6]
        gradient[6 * first + k] -= block[k, 6]
        for m in range(6):
            normal[6 * first + k, 6 * first + m] += block[k, m]
            normal[6 * second + k, 6 * second + m] += block[k, m]
            normal[6 * first + k, 6 * second + m] -= block[k, m]
            normal[6 * second + k, 6 * first + m] -= block[k, m]


@kernel()
def _add_links(
    poses: np.ndarray, links: np.ndarray, sigmas: np.ndarray, normal: np.ndarray, gradient: np.ndarray
) -> None:
    """Add the equations that hold each view where its link to the one before puts it."""
    for view in range(len(links)):
        linked, pose = _product(poses[view], links[view]), poses[view + 1]
        rows, block = np.zeros((6, 7)), np.zeros((6, 8))
        for k in range(3):
            after, last = (k + 1) % 3, (k + 2) % 3
            rows[k, k] = rows[3 + k, 3 + k] = 1
            for m in range(3):
                rows[k, 6] += (linked[after, m] * pose[last, m] - linked[last, m] * pose[after, m]) / 2
            rows[3 + k, after], rows[3 + k, last] = pose[last, 3], -pose[after, 3]
            rows[3 + k, 6] = pose[k, 3] - linked[k, 3]
        for part in range(2):
            squared_error = rows[3 * part, 6] ** 2 + rows[3 * part + 1, 6] ** 2 + rows[3 * part + 2, 6] ** 2
            weight = 1 / (sigmas[view, part] ** 2 + squared_error / PRIOR_OUTLIER_CHI2)
            for row in range(3 * part, 3 * part + 3):
                for k in range(6):
                    for m in range(7):
                        block[k, m] += weight * rows[row, k] * rows[row, m]
        _add_block(block, view, view + 1, normal, gradient)


@kernel()
def _move(poses: np.ndarray, change: np.ndarray) -> None:
    """Turn (by Cayley's formula) and shift each pose but the first by its six numbers of `change`, in place."""
    for view in range(1, len(poses)):
        step, motion = change[6 * view - 6 :], np.zeros((4, 4))
        squared = (step[0] ** 2 + step[1] ** 2 + step[2] ** 2) / 4
        for k in range(3):
            after, last = (k + 1) % 3, (k + 2) % 3
            motion[k, k] = (1 - squared + step[k] ** 2 / 2) / (1 + squared)
            motion[k, after] = (step[k] * step[after] / 2 - step[last]) / (1 + squared)
            motion[k, last] = (step[k] * step[last] / 2 + step[after]) / (1 + squared)
            motion[k, 3] = step[3 + k]
        moved = _product(motion, poses[view])
        for k in range(3):
            for m in range(4):
                poses[view, k, m] = moved[k, m]


@kernel()
def _product(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The top three rows of a product of 4x4 matrices. Numba's `@` would add seconds to the first start."""
    product = np.zeros((3, 4))
    for k in range(3):
        for m in range(4):
            for inner in range(4):
                product[k, m] += first[k, inner] * second[inner, m]
    return product
