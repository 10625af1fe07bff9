"""What stands around the vehicle: at most one point a voxel, each with the evidence that it is there."""

import cv2
import numpy as np

from pursuit_nodes.geometry.camera import Camera
from pursuit_nodes.geometry.poses import inverse
from pursuit_nodes.kernels import kernel

HALF_GRID_VOXELS = 64  # from the camera to each side of the cube that is remembered
MAX_POINTS = 40_000  # beyond it those with the least evidence go
STEP_PX = 2  # of each block of pixels the nearest is taken
# Evidence runs from 0 to 1. A pixel of no error adds or takes it at these rates, and the rates fall with its error.
HIT_PER_S, MISS_PER_S = 10.0, 20.0
HALF_HIT_ERROR = 0.15
REFUTING_ERRORS = 4.0
LIFETIME_S = 60.0  # out of sight, since odometry drifts and things move
BELIEVED_EVIDENCE = 0.3
MAX_INTERVAL_S = 0.1  # that one frame counts for
AGREEMENT_SHARE = (0.03, 0.2)  # of the depth: a point this near the surface is on it. In between, the pixel's error
NEIGHBOURS = np.ones((3, 3), np.uint8)


class ObstacleMemory:
    """`reach` is in metres from the camera."""

    def __init__(self, reach: float) -> None:
        self.voxel = reach / HALF_GRID_VOXELS
        self.points: np.ndarray = np.empty((0, 4))  # x, y, z in the world, and the evidence
        self._latest = self.points
        self._position: np.ndarray = np.zeros(3)
        self._stamp = -np.inf

    def with_latest(self) -> np.ndarray:
        """The believed points (n, 3), and the last map's, since a thing that moves gathers no evidence in one place."""
        believed = self.points.compress(self.points[:, 3] >= BELIEVED_EVIDENCE, axis=0)
        points = np.concatenate([believed, self._latest])
        points[:, 3] = 1
        return _one_a_voxel(points, self._position, self.voxel)[:, :3]

    def update(
        self, stamp: float, surface: np.ndarray, error: np.ndarray, solid: np.ndarray, camera: Camera, pose: np.ndarray
    ) -> None:
        """Take a map of depths (NaN for unknown), their relative errors and where they are not sky, each (h, w).

        `pose` is 4x4, optical frame to world. A pixel of infinite error leaves nothing in the memory.
        """
        elapsed, self._stamp = stamp - self._stamp, stamp
        self._position = pose[:3, 3].copy()
        self.points[:, 3] -= (1 - BELIEVED_EVIDENCE) * elapsed / LIFETIME_S
        interval = min(abs(elapsed), MAX_INTERVAL_S)
        # A point is seen to be gone only if the pixels around it agree, so that a small error of pose erases no pole.
        nearest, worst = cv2.erode(np.nan_to_num(surface, nan=0), NEIGHBOURS), cv2.dilate(error, NEIGHBOURS)
        _weigh(self.points, camera.matrix @ inverse(pose)[:3], nearest, worst, interval)
        to_world = np.column_stack([pose[:3, :3] @ np.linalg.inv(camera.matrix), pose[:3, 3]])
        self._latest = _seen_points(np.where(solid, surface, np.float32(np.nan)), error, to_world, interval)
        points = _one_a_voxel(np.concatenate([self.points, self._latest]), self._position, self.voxel)
        self.points = (
            points[np.argpartition(-points[:, 3], MAX_POINTS)[:MAX_POINTS]] if len(points) > MAX_POINTS else points
        )


@kernel()
def _hit(error: float, interval: float) -> float:
    return HIT_PER_S * interval / (1 + (error / HALF_HIT_ERROR) ** 2)


@kernel(error_model="numpy")
def _weigh(points: np.ndarray, to_pixels: np.ndarray, depth: np.ndarray, error: np.ndarray, interval: float) -> None:
    """Add evidence to the points on the surface, and take it from those in front. Hidden ones keep theirs."""
    (ux, uy, uz, u0), (vx, vy, vz, v0), (wx, wy, wz, w0) = to_pixels[0], to_pixels[1], to_pixels[2]
    for point in points:
        x, y, z, evidence = point
        ahead = wx * x + wy * y + wz * z + w0
        u, v = (ux * x + uy * y + uz * z + u0) / ahead + 0.5, (vx * x + vy * y + vz * z + v0) / ahead + 0.5
        if ahead > 0 and 0 <= u < depth.shape[1] and 0 <= v < depth.shape[0]:
            found, expected = depth[int(v), int(u)], error[int(v), int(u)]
            gap, tolerated = 1 - ahead / found, min(max(expected, AGREEMENT_SHARE[0]), AGREEMENT_SHARE[1])
            if gap > tolerated:
                # Steeper than a hit: an unsure pixel shows that something is there far better than that nothing is.
                point[3] = evidence - MISS_PER_S * interval / (1 + (REFUTING_ERRORS * expected / max(gap, 0.5)) ** 6)
            elif gap > -tolerated:
                point[3] = min(evidence + _hit(expected, interval), 1)


@kernel()
def _seen_points(depth: np.ndarray, error: np.ndarray, to_world: np.ndarray, interval: float) -> np.ndarray:
    points, count = np.empty((depth.size // STEP_PX**2, 4)), 0
    for top in range(0, depth.shape[0] - STEP_PX + 1, STEP_PX):
        for left in range(0, depth.shape[1] - STEP_PX + 1, STEP_PX):
            near, x, y = np.inf, 0, 0
            for row in range(top, top + STEP_PX):
                for column in range(left, left + STEP_PX):
                    if depth[row, column] < near:
                        near, x, y = depth[row, column], column, row
            if near < np.inf:
                for axis in range(3):
                    ray = to_world[axis, 0] * x + to_world[axis, 1] * y + to_world[axis, 2]
                    points[count, axis] = ray * near + to_world[axis, 3]
                points[count, 3] = min(_hit(error[y, x], interval), 1)
                count += 1
    return points[:count]


@kernel()
def _one_a_voxel(points: np.ndarray, centre: np.ndarray, voxel: float) -> np.ndarray:
    """The first point of each voxel of the cube around `centre`, of those that have any evidence left."""
    side = 2 * HALF_GRID_VOXELS
    taken, corner, count = np.zeros(side**3 // 8, np.uint8), np.floor(centre / voxel) - HALF_GRID_VOXELS, 0
    for point in points:
        x, y, z = point[0] / voxel - corner[0], point[1] / voxel - corner[1], point[2] / voxel - corner[2]
        if point[3] > 0 and min(x, y, z) >= 0 and max(x, y, z) < side:
            byte, bit = divmod((int(z) * side + int(y)) * side + int(x), 8)
            if not taken[byte] >> bit & 1:
                taken[byte] |= 1 << bit
                for field in range(4):
                    points[count, field] = point[field]
                count += 1
    return points[:count]
