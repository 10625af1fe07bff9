"""Corner features tracked from frame to frame without drift.

Pyramidal Lucas-Kanade finds each feature to about a pixel. The template that was cut when the feature was first seen
is then fitted there with an affine warp, a gain and an offset, so errors do not add up and exposure does not matter.
"""

from dataclasses import dataclass, replace
from typing import Any, TypeVar

import cv2
import numpy as np

from pursuit_nodes.geometry.camera import Camera
from pursuit_nodes.kernels import kernel

GRID_CELLS = 150  # at most one new feature in each
MAX_FEATURES_PER_CELL = 2  # the oldest stay
RADIUS_PX = 5  # of a template
# A corner's smaller eigenvalue, as cv2.cornerMinEigenVal scales it. Weak ones are taken only while good ones are few.
WEAK_EIGENVALUE = 4e-5
GOOD_EIGENVALUE = 1.6e-4
ENOUGH_CORNERS = 40
MIN_CORRELATION = 0.8  # with the template, below which a feature is lost
STALE_CORRELATION = 0.93  # and below which its template is cut anew
STALE_WARP = 0.4  # as it is when an entry of its warp is this far from the identity's
# How far a warp may be from the expected one. With enough warping, a template fits much that is not its feature.
INLIER_WARP_ERROR = 0.25
MAX_WARP_ERROR = 0.8
MIN_NOISE_PX = 0.1
REPEAT_PX = 0.05
MAX_FIT_STEPS = 8
CONVERGED_PX = 0.04
# Added to the fit's normal equations (shift, then warp), so that a feature on an edge does not slide along it.
DAMPING = (0.003, 0.003, 0.15, 0.15, 0.15, 0.15)
IDENTITY = np.eye(2)
COARSEST_PX = 32  # the side of the pyramid's top
LUCAS_KANADE: dict[str, Any] = {
    "winSize": (9, 9),
    "criteria": (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 0.1),
    "flags": cv2.OPTFLOW_USE_INITIAL_FLOW,
}

_Rows = TypeVar("_Rows", bound="Rows")


@dataclass
class Rows:
    """Arrays that have one row for each feature."""

    def where(self: _Rows, chosen: np.ndarray | slice) -> _Rows:
        rows = np.arange(len(next(iter(vars(self).values()))))[chosen]
        return type(self)(*[array.take(rows, axis=0) for array in vars(self).values()])

    def joined(self: _Rows, other: _Rows) -> _Rows:
        return type(self)(*map(np.concatenate, zip(vars(self).values(), vars(other).values(), strict=True)))


class Picture:
    """A grey frame, prepared for tracking."""

    def __init__(self, grey: np.ndarray) -> None:
        self.fine = cv2.GaussianBlur(grey, (3, 3), 0.7)
        self.coarse = cv2.pyrDown(grey)
        self.brightness = cv2.mean(self.coarse)[0]

    def repeats(self, other: "Picture") -> bool:
        """Whether the two differ by less than the least movement would make them."""
        slope = cv2.norm(self.coarse[1:, 1:], self.coarse[:-1, :-1], cv2.NORM_L1) / 2
        return cv2.norm(self.coarse, other.coarse, cv2.NORM_L1) < REPEAT_PX * slope

    def spread(self, taken: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Which of the `taken` pixels (n, 2) do not crowd a grid cell, and the best corner (m, 2) of each empty one."""
        border = RADIUS_PX // 2 + 1
        strength = cv2.cornerMinEigenVal(self.coarse, 3)[border:-border, border:-border]
        side = max(2, round(np.sqrt(strength.size / GRID_CELLS)))
        rows, columns = strength.shape[0] // side, strength.shape[1] // side
        if not rows * columns:
            return np.ones(len(taken), bool), np.empty((0, 2))
        corner = (np.array(strength.shape) % side // 2)[::-1]
        grid = strength[corner[1] :, corner[0] :][: rows * side, : columns * side].reshape(rows, side, columns, side)
        cells = grid.transpose(0, 2, 1, 3).reshape(rows * columns, -1)
        best = cells.argmax(axis=1)
        peaks = cells[np.arange(len(cells)), best]
        free = peaks > np.clip(np.sort(peaks)[-ENOUGH_CORNERS:][0], WEAK_EIGENVALUE, GOOD_EIGENVALUE)
        column, row = np.clip((taken / 2 - border - corner + 0.5) // side, 0, (columns - 1, rows - 1)).astype(int).T
        places = row * columns + column
        free[places] = False
        order = np.argsort(places, kind="stable")
        kept = np.ones(len(taken), bool)
        most = MAX_FEATURES_PER_CELL
        kept[order[most:]] = places[order[most:]] != places[order[:-most]]
        (row, column), (down, across) = np.divmod(np.flatnonzero(free), columns), np.divmod(best[free], side)
        return kept, 2.0 * (np.column_stack([column * side + across, row * side + down]) + corner + border)


@dataclass
class Features(Rows):
    pixels: np.ndarray  # (n, 2)
    warps: np.ndarray  # (n, 2, 2) template to picture
    templates: np.ndarray  # (n, p) zero mean, unit length
    solvers: np.ndarray  # (n, 6, p) from a patch's difference to the step in shift and warp
    covariances: np.ndarray  # (n, 2, 2) of the shift for unit noise in the patch
    correlation: np.ndarray  # (n,) with the template; -1 outside the picture

    @classmethod
    def cut(cls, picture: Picture, pixels: np.ndarray) -> "Features":
        """Features with their templates taken at these pixels (n, 2)."""
        warps = np.zeros((len(pixels), 1, 1)) + IDENTITY
        return cls(pixels, warps, *_cut_templates(picture.fine, pixels), np.ones(len(pixels)))

    @property
    def found(self) -> np.ndarray:
        return self.correlation > MIN_CORRELATION

    def observations(self, camera: Camera) -> tuple[np.ndarray, np.ndarray]:
        """Rays (n, 2) at z = 1, and their inverse covariances (n, 3) as xx, xy, yy."""
        information = _information(self.warps, self.covariances, self.correlation)
        return camera.rays(self.pixels)[:, :2], information * (camera.fx**2, camera.fx * camera.fy, camera.fy**2)

    def track(
        self, before: Picture, after: Picture, expected: np.ndarray, warps: np.ndarray, turn: np.ndarray
    ) -> tuple["Features", int]:
        """The same features in the next picture (see `found`), and how many of them are inliers.

        `expected` (n, 2) and `warps` (n, 2, 2) are where and how deformed to look for them. `turn` is the 3x3
        homography of the camera's expected rotation, from `before` to `after`.
        """
        if not len(expected):
            return self, 0
        half = np.diag([0.5, 0.5, 1]) @ turn @ np.diag([2.0, 2.0, 1])
        earlier = cv2.warpPerspective(before.coarse, half, after.coarse.shape[::-1], borderMode=cv2.BORDER_REPLICATE)
        earlier = cv2.convertScaleAbs(earlier, alpha=(after.brightness + 1) / (before.brightness + 1))
        start = cv2.perspectiveTransform(self.pixels[None] / 2, half)[0].astype(np.float32)
        levels = max(2, round(np.log2(np.sqrt(after.coarse.size) / COARSEST_PX)))
        guess = (expected / 2).astype(np.float32)
        near, _, _ = cv2.calcOpticalFlowPyrLK(earlier, after.coarse, start, guess, maxLevel=levels, **LUCAS_KANADE)
        starts = np.stack([2 * near, expected], axis=1)
        warps = warps @ self.warps
        pixels, fitted, correlation = _fit_templates(after.fine, self.templates, self.solvers, starts, warps)
        warp_error = np.abs(fitted - warps).reshape(-1, 4).max(axis=1)
        correlation[warp_error > MAX_WARP_ERROR] = -1
        tracked = replace(self, pixels=pixels, warps=fitted, correlation=correlation)
        return tracked, int((tracked.found & (warp_error < INLIER_WARP_ERROR)).sum())

    def renew_stale(self, picture: Picture) -> None:
        """Cut anew the templates that no longer look like their feature."""
        deformation = np.abs(self.warps - IDENTITY).reshape(-1, 4).max(axis=1)
        stale = np.flatnonzero((self.correlation < STALE_CORRELATION) | (deformation > STALE_WARP))
        for name, fresh in vars(Features.cut(picture, self.pixels[stale])).items():
            getattr(self, name)[stale] = fresh


@kernel(fastmath=True)
def _sample(image: np.ndarray, x: float, y: float) -> float:
    x, y = min(max(x, 0.0), image.shape[1] - 1.001), min(max(y, 0.0), image.shape[0] - 1.001)
    column, row = np.uint32(x), np.uint32(y)
    right, below = column + np.uint32(1), row + np.uint32(1)
    u, v = x - column, y - row
    upper = (1 - u) * image[row, column] + u * image[row, right]
    return (1 - v) * upper + v * ((1 - u) * image[below, column] + u * image[below, right])


@kernel(fastmath=True)
def _normalise(patch: np.ndarray) -> float:
    """Give the patch zero mean and unit length, in place. Returns the length that it had."""
    total = squares = 0.0
    for k in range(len(patch)):
        total += patch[k]
        squares += patch[k] * np.float64(patch[k])
    length = np.sqrt(max(squares - total * total / len(patch), 1.0))
    for k in range(len(patch)):
        patch[k] = (patch[k] - total / len(patch)) / length
    return length


@kernel(fastmath=True)
def _cut_templates(image: np.ndarray, pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Templates, solvers and covariances, as `Features` holds them. Gain and offset are taken out of the Jacobians.

    It interpolates exactly as `_fit_templates` does. `cv2.getRectSubPix` is about as fast, but changes the tracks.
    """
    side = 2 * RADIUS_PX + 1
    templates = np.empty((len(pixels), side * side), np.float32)
    solvers, covariances = np.zeros((len(pixels), 6, side * side), np.float32), np.zeros((len(pixels), 2, 2))
    slope, normal = np.empty((6, side * side), np.float32), np.zeros((6, 6))
    for n in range(len(pixels)):
        patch = templates[n]
        for k in range(side * side):
            u, v = k % side - RADIUS_PX, k // side - RADIUS_PX
            x, y = pixels[n, 0] + u, pixels[n, 1] + v
            patch[k] = _sample(image, x, y)
            dx = (_sample(image, x + 1, y) - _sample(image, x - 1, y)) / 2
            dy = (_sample(image, x, y + 1) - _sample(image, x, y - 1)) / 2
            slope[0, k], slope[1, k], slope[2, k], slope[3, k] = dx, dy, dx * u, dx * v
            slope[4, k], slope[5, k] = dy * u, dy * v
        length = _normalise(patch)
        for row in range(6):
            offset = gain = 0.0
            for k in range(side * side):
                offset += slope[row, k] / (side * side)
                gain += slope[row, k] * patch[k]
            for k in range(side * side):
                slope[row, k] = (slope[row, k] - offset - gain * patch[k]) / length
            for column in range(row + 1):
                normal[row, column] = normal[column, row] = _dot(slope[row], slope[column])
            normal[row, row] += DAMPING[row]
        _invert(normal)
        for row in range(6):
            for column in range(6):
                solver, factor = solvers[n, row], np.float32(normal[row, column])
                for k in range(side * side):
                    solver[k] += factor * slope[column, k]
        for k in range(4):
            covariances[n, k // 2, k % 2] = normal[k // 2, k % 2]
    return templates, solvers, covariances


@kernel(fastmath=True)
def _invert(matrix: np.ndarray) -> None:
    """Gauss-Jordan in place, for a positive definite matrix. Numba's `inv` would add seconds to the first start."""
    for pivot in range(len(matrix)):
        scale, matrix[pivot, pivot] = 1 / matrix[pivot, pivot], 1
        for column in range(len(matrix)):
            matrix[pivot, column] *= scale
        for row in range(len(matrix)):
            if row != pivot:
                factor, matrix[row, pivot] = matrix[row, pivot], 0
                for column in range(len(matrix)):
                    matrix[row, column] -= factor * matrix[pivot, column]


@kernel(fastmath=True)
def _information(warps: np.ndarray, covariances: np.ndarray, correlation: np.ndarray) -> np.ndarray:
    """The inverse covariances (n, 3) of the features' pixels, as xx, xy, yy."""
    information = np.zeros((len(warps), 3))
    for n in range(len(warps)):
        noise = 2 * (1 - correlation[n]) / (2 * RADIUS_PX + 1)
        a, b, c, d = warps[n, 0, 0], warps[n, 0, 1], warps[n, 1, 0], warps[n, 1, 1]
        uu, uv, vv = noise * covariances[n, 0, 0], noise * covariances[n, 0, 1], noise * covariances[n, 1, 1]
        xx = a * a * uu + 2 * a * b * uv + b * b * vv + MIN_NOISE_PX**2
        yy = c * c * uu + 2 * c * d * uv + d * d * vv + MIN_NOISE_PX**2
        xy = a * c * uu + (a * d + b * c) * uv + b * d * vv
        scale = 1 / (xx * yy - xy * xy)
        information[n, 0], information[n, 1], information[n, 2] = scale * yy, -scale * xy, scale * xx
    return information


@kernel(fastmath=True)
def _fit_templates(
    image: np.ndarray, templates: np.ndarray, solvers: np.ndarray, starts: np.ndarray, warps: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Inverse-compositional fits from each of `starts` (n, tries, 2) until one is good: pixels, warps, correlation."""
    count, radius, side = len(templates), RADIUS_PX, 2 * RADIUS_PX + 1
    pixels, fitted, correlation = np.zeros((count, 2)), np.zeros((count, 2, 2)), np.zeros(count)
    seen, step = np.empty(side * side, np.float32), np.empty(6)
    for n in range(count):
        correlation[n] = -1
        for attempt in range(starts.shape[1]):
            x, y = starts[n, attempt, 0], starts[n, attempt, 1]
            a, b, c, d = warps[n, 0, 0], warps[n, 0, 1], warps[n, 1, 0], warps[n, 1, 1]
            score = -1.0
            for _ in range(MAX_FIT_STEPS):
                if not (radius <= x < image.shape[1] - 1 - radius and radius <= y < image.shape[0] - 1 - radius):
                    score = -1.0
                    break
                for v in range(-radius, radius + 1):
                    for u in range(-radius, radius + 1):
                        seen[(v + radius) * side + u + radius] = _sample(image, x + a * u + b * v, y + c * u + d * v)
                _normalise(seen)
                score = _dot(seen, templates[n])
                for row in range(6):
                    step[row] = _dot(seen, solvers[n, row])
                a, b = a - a * step[2] - b * step[4], b - a * step[3] - b * step[5]
                c, d = c - c * step[2] - d * step[4], d - c * step[3] - d * step[5]
                x, y = x - a * step[0] - b * step[1], y - c * step[0] - d * step[1]
                if step[0] ** 2 + step[1] ** 2 < CONVERGED_PX**2:
                    break
            if score > correlation[n] and a * d - b * c > 0.1:
                pixels[n, 0], pixels[n, 1], correlation[n] = x, y, min(score, 1.0)
                fitted[n, 0, 0], fitted[n, 0, 1], fitted[n, 1, 0], fitted[n, 1, 1] = a, b, c, d
            if correlation[n] > STALE_CORRELATION:
                break
    return pixels, fitted, correlation


@kernel(fastmath=True)
def _dot(first: np.ndarray, second: np.ndarray) -> float:
    total = np.float32(0)
    for k in range(len(first)):
        total += first[k] * second[k]
    return np.float64(total)
