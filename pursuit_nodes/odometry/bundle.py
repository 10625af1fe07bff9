"""Bundle adjustment of a few views: Gauss-Newton on poses and inverse depths, with the depths eliminated.

A pose is moved by a turn and a shift in the world frame, so a residual between two views has the same Jacobian for
both, but for its sign. A parameter of the lens lengthens each ray by some share, which the caller gives.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pursuit_nodes.geometry.quantile import quantile
from pursuit_nodes.kernels import kernel
from pursuit_nodes.odometry.landmarks import MIN_DEPTH_RATIO, Landmarks, place, project

LANDMARK_OUTLIER_CHI2 = 2.0  # at which a landmark has half its weight
PRIOR_OUTLIER_CHI2 = 25.0  # the same for a relative-pose prior
CONVERGED_SHARE = 0.01  # of the cost, which a step must gain for another to follow
BEHIND_CAMERA_CHI2 = 1e4
ZOOM_SIGMA = 0.05  # of the logarithm, from one view to the next


@dataclass
class Fit:
    poses: np.ndarray  # (views, 4, 4)
    inverse_depth: np.ndarray  # (n,)
    precision: np.ndarray  # (n,) inverse variance of the inverse depth, were the poses exact
    errors: np.ndarray  # (n, views) squared standard deviations
    costs: np.ndarray  # (n,) robust
    zooms: np.ndarray  # (views,) logarithms of further zoom, zero unless that was fitted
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
    zoom_links: int = 0,
) -> Fit:
    """Refine all poses (views, 4, 4) but the first, the inverse depths, and the zoom along the last `zoom_links`.

    `links` (views - 1, 4, 4) are priors on each view's pose in the one before, to within `sigmas` (views - 1, 2): a
    standard deviation in radians and one in the poses' unit. `depth_sigma` is that of `landmarks.expected`. The first
    `depth_steps` of the `steps` move the landmarks alone.
    """
    poses, inverse_depth, origin = poses.copy(), landmarks.inverse_depth.copy(), poses[-1, :3, 3].copy()
    poses[:, :3, 3] -= origin
    latest, precision, cost, seen = landmarks.tracked, np.zeros(len(inverse_depth)), np.inf, landmarks
    # A zoom between two views holds for all later ones.
    later, zooms = (
        np.arange(len(poses))[:, None] >= np.arange(len(poses) - zoom_links, len(poses)),
        np.zeros(zoom_links),
    )
    derivatives = np.zeros((len(inverse_depth), 1, 1)) - later
    for step in range(steps + 1):
        errors, mean_chi2, costs = _errors(poses, seen.rays, seen.information, inverse_depth)
        cost, before = costs.sum(), cost
        if step == steps or (step > depth_steps and abs(before - cost) < CONVERGED_SHARE * cost):
            break
        weights = _weights(mean_chi2, latest)
        normal, gradient, precision, inverse_depth, shares = _linearise(
            poses, seen.rays, seen.information, derivatives, inverse_depth, seen.expected, depth_sigma, weights, True
        )
        if step >= depth_steps:
            _add_links(poses, links, sigmas, normal, gradient)
            if zoom_links:
                normal[-zoom_links:, -zoom_links:] += np.eye(zoom_links) / ZOOM_SIGMA**2
                gradient[-zoom_links:] += zooms / ZOOM_SIGMA**2
            change = -np.linalg.solve(normal[6:, 6:], gradient[6:])
            inverse_depth -= shares[:, 6:] @ change
            _move(poses, change)
            if zoom_links:
                zooms += change[-zoom_links:]
                seen = landmarks.stretched(np.exp(-(later @ zooms)))
        inverse_depth = np.maximum(inverse_depth, 0)
    poses[:, :3, 3] += origin
    return Fit(poses, inverse_depth, precision, errors, costs, later @ zooms)


def normal_equations(
    fit: Fit, landmarks: Landmarks, derivatives: np.ndarray, links: np.ndarray, sigmas: np.ndarray, depth_sigma: float
) -> tuple[np.ndarray, np.ndarray]:
    """The matrix and gradient at a fit, for each pose but the first and then for each parameter of the lens.

    `derivatives` (n, views, parameters) are the shares by which these lengthen each ray. A pose has a turn about the
    last view's place and a shift, both along the world's axes. The other arguments are those of `adjust`.
    """
    poses, rays, information = fit.poses.copy(), landmarks.rays, landmarks.information
    poses[:, :3, 3] -= fit.poses[-1, :3, 3]
    weights = _weights(_errors(poses, rays, information, fit.inverse_depth)[1], landmarks.tracked)
    # A wrong lens presses many landmarks against infinity. Held there, they would oppose any change of it.
    normal, gradient, *_ = _linearise(
        poses, rays, information, derivatives, fit.inverse_depth, landmarks.expected, depth_sigma, weights, False
    )
    _add_links(poses, links, sigmas, normal, gradient)
    return normal[6:, 6:], gradient[6:]


def _weights(mean_chi2: np.ndarray, latest: np.ndarray) -> np.ndarray:
    # While the newest pose is still far off, nothing can be called an outlier.
    width = max(LANDMARK_OUTLIER_CHI2, quantile(mean_chi2[latest]))
    return width / (width + mean_chi2)


@kernel(fastmath=True, error_model="numpy")
def _errors(
    poses: np.ndarray, rays: np.ndarray, information: np.ndarray, inverse_depth: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The squared errors (n, views), and each landmark's mean of them and robust cost."""
    count, views = len(inverse_depth), len(poses)
    errors, means, costs, point = np.zeros((count, views)), np.zeros(count), np.zeros(count), (0.0, 0.0, 0.0)
    for n in range(count):
        observations, total = -1, 0.0
        for view in range(views):
            xx, xy, yy = information[n, view, 0], information[n, view, 1], information[n, view, 2]
            if xx <= 0:
                continue
            observations += 1
            if not observations:
                point = place(poses[view], rays[n, view, 0], rays[n, view, 1], inverse_depth[n])
                continue
            x, y, z = project(poses[view], point, inverse_depth[n])
            x, y = x - rays[n, view, 0], y - rays[n, view, 1]
            errors[n, view] = xx * x * x + 2 * xy * x * y + yy * y * y if z > MIN_DEPTH_RATIO else BEHIND_CAMERA_CHI2
            total += errors[n, view]
        if observations > 0:
            means[n] = total / observations
            costs[n] = observations * np.log1p(means[n] / LANDMARK_OUTLIER_CHI2)
    return errors, means, costs


@kernel(fastmath=True, error_model="numpy")
def _linearise(
    poses: np.ndarray,
    rays: np.ndarray,
    information: np.ndarray,
    derivatives: np.ndarray,
    inverse_depth: np.ndarray,
    expected: np.ndarray,
    depth_sigma: float,
    weights: np.ndarray,
    bounded: bool,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The matrix and gradient of the poses and the lens, with the depths eliminated (the Schur complement).

    Also each landmark's precision, its best inverse depth as things stand, and how that falls with each unknown.
    If `bounded`, a landmark that presses against infinity stays there.
    """
    count, views, parameters = derivatives.shape
    size = 6 * views + parameters
    normal, gradient, lens = np.zeros((size, size)), np.zeros(size), np.zeros(parameters)
    precision, settled, shares = np.zeros(count), np.zeros(count), np.zeros((count, size))
    blocks, coupling = np.zeros((views, views, 6, 8)), np.zeros(size)
    point, jacobian, axis = (0.0, 0.0, 0.0), np.zeros(8), np.zeros(3)
    for n in range(count):
        host, near = -1, inverse_depth[n]
        prior = 1 / (depth_sigma**2 + (near - expected[n]) ** 2)  # Cauchy
        depth_gradient = pull = prior * (near - expected[n])
        for view in range(views):
            if information[n, view, 0] <= 0:
                continue
            if host < 0:
                host, point = view, place(poses[view], rays[n, view, 0], rays[n, view, 1], near)
                continue
            x, y, z = project(poses[view], point, near)
            if z <= MIN_DEPTH_RATIO:
                continue
            # The Cholesky factor of the information makes two independent residuals.
            first = np.sqrt(information[n, view, 0])
            mixed = information[n, view, 1] / first
            for p, q in ((first, mixed), (0.0, np.sqrt(max(information[n, view, 2] - mixed * mixed, 0.0)))):
                residual, lever = p * (x - rays[n, view, 0]) + q * (y - rays[n, view, 1]), 0.0
                for k in range(3):
                    axis[k] = (p * poses[view, k, 0] + q * poses[view, k, 1] - (p * x + q * y) * poses[view, k, 2]) / z
                    lever += axis[k] * (poses[host, k, 3] - poses[view, k, 3])
                    jacobian[3 + k] = -near * axis[k]
                jacobian[0] = axis[1] * point[2] - axis[2] * point[1]
                jacobian[1] = axis[2] * point[0] - axis[0] * point[2]
                jacobian[2] = axis[0] * point[1] - axis[1] * point[0]
                jacobian[6] = residual
                precision[n] += weights[n] * lever * lever
                depth_gradient += weights[n] * lever * residual
                for k in range(6):
                    weighted = weights[n] * jacobian[k]
                    coupling[6 * view + k] += weighted * lever
                    coupling[6 * host + k] -= weighted * lever
                    for m in range(8):
                        blocks[host, view, k, m] += weighted * jacobian[m]
                if not parameters:
                    continue
                outward = 0.0
                for k in range(3):
                    outward += axis[k] * (poses[host, k, 0] * rays[n, host, 0] + poses[host, k, 1] * rays[n, host, 1])
                for j in range(parameters):
                    # By the predicted ray, not the seen one: else shorter rays would always seem to fit better.
                    lens[j] = outward * derivatives[n, host, j] - (p * x + q * y) * derivatives[n, view, j]
                for j in range(parameters):
                    row, weighted = 6 * views + j, weights[n] * lens[j]
                    gradient[row] += weighted * residual
                    coupling[row] += weighted * lever
                    for m in range(parameters):
                        normal[row, 6 * views + m] += weighted * lens[m]
                    for k in range(6):
                        normal[row, 6 * view + k] += weighted * jacobian[k]
                        normal[row, 6 * host + k] -= weighted * jacobian[k]
        variance = 0.0 if bounded and near <= 0 < depth_gradient else 1 / (precision[n] + prior)
        settled[n] = near - variance * depth_gradient
        for k in range(size):
            shares[n, k] = variance * coupling[k]
            coupling[k] = 0
        # The prior's pull is kept from the poses. Else new landmarks nearer than expected would lengthen the move.
        _eliminate(shares[n], 1 / max(variance, 1e-300), depth_gradient - pull, normal, gradient)
    for row in range(size):
        for k in range(row):
            normal[k, row] = normal[row, k]
    for view in range(views):
        for host in range(view):
            _add_block(blocks[host, view], host, view, normal, gradient)
    return normal, gradient, precision, settled, shares


@kernel(fastmath=True, inline="always")
def _eliminate(
    shares: np.ndarray, curvature: float, depth_gradient: float, normal: np.ndarray, gradient: np.ndarray
) -> None:
    """Take one landmark out of the gradient and the matrix."""
    for row in range(len(shares)):
        if shares[row] != 0:
            gradient[row] -= shares[row] * depth_gradient
            coupling, entries = shares[row] * curvature, normal[row]
            for k in range(len(shares)):
                entries[k] -= coupling * shares[k]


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
    for k in range(len(normal)):
        normal[k, k] *= 1 + 1e-7  # the scale is almost free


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
