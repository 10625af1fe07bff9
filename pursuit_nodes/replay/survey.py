"""Where the camera went and what it saw, in one world: `trajectory.txt` and `map.ply`."""

from array import array
from pathlib import Path
from typing import Any

import numpy as np

from pursuit_nodes.geometry.frame_info import NANOSECONDS, FrameInfo
from pursuit_nodes.geometry.poses import between, inverse, rigid, to_quaternion, turned
from pursuit_nodes.messages.route import Location, World
from pursuit_nodes.odometry.findings import NO_FINDINGS, Findings
from pursuit_nodes.replay.frame_result import UNCERTAIN_MOTION, DepthFrame
from pursuit_nodes.replay.voxel_map import VoxelMap, write_ply

# Two views lie as far apart as the parallax or the turn between them. A hover or a way flown again adds none.
SAME_VIEW_RADIANS, NEAR_VIEW_RADIANS = 0.03, 0.3
MAX_NEAR_VIEWS = 10
REMEMBERED_VIEWS = 4096
MIN_CONFIRMING_VIEWS = 5  # of confident depth; a repair of the poses that comes later is a change in flight
MIN_SHARED_PIXELS = 100  # between two depth maps, for the ratio of their units
NOTHING: tuple[np.ndarray, ...] = np.empty(0, int), np.empty((0, 4, 4)), np.empty((0, 3)), np.empty((0, 3), np.uint8)


class Stretch:
    """The frames in one world. `first_depth` and `last_depth` are the first and last maps that were of any use."""

    def __init__(self, world: World, start_s: float) -> None:
        self.world, self.start_s, self.map = world, start_s, VoxelMap()
        self.stamps, self._poses = array("q"), array("d")
        self.first_depth = self.last_depth = np.empty(0, np.float32)
        self._views: np.ndarray = np.empty((0, 2, 3))  # the position and the optical axis of each that was mapped
        self._findings = NO_FINDINGS

    @property
    def poses(self) -> np.ndarray:
        return np.array(self._poses).reshape(-1, 4, 4)

    def add(self, location: Location, depth: DepthFrame) -> None:
        if depth.result.nav.pose is not None and len(self._views) < MIN_CONFIRMING_VIEWS:
            self._repair(depth.result.depth_map.findings)
        self.stamps.append(_nanoseconds(location.info))
        self._poses.extend(location.pose.ravel().tolist())
        if depth.useless or depth.result.depth_map.metric != location.metric or not len(points := depth.result.points):
            return
        self.last_depth = depth.result.confident_depth
        self.first_depth = self.first_depth if self.first_depth.size else self.last_depth
        pose = location.pose
        view = np.array([[pose[:3, 3], pose[:3, 2]]])
        apart = (np.linalg.norm(self._views - view, axis=2) / (np.median(points[:, 2]), 1)).max(axis=1)
        if not (apart < SAME_VIEW_RADIANS).any() and (apart < NEAR_VIEW_RADIANS).sum() < MAX_NEAR_VIEWS:
            self._views = np.concatenate([view, self._views[:REMEMBERED_VIEWS]])
            self.map.add(points @ pose[:3, :3].T + pose[:3, 3], _colours(depth, points), points[:, 2])

    def _repair(self, findings: Findings) -> None:
        """Poses that were inverted, or of other axes, were so before the pictures could show it."""
        earlier, self._findings = self._findings, findings
        if (earlier.inverted, earlier.mount_turn) != (findings.inverted, findings.mount_turn):
            poses = self.poses @ rigid(turned(earlier.mount_turn).T)
            poses = np.linalg.inv(poses) if earlier.inverted != findings.inverted else poses
            self._poses = array("d", (poses @ rigid(turned(findings.mount_turn))).ravel())
            self.map, self._views = VoxelMap(), self._views[:0]

    def unit_in(self, later: "Stretch") -> float | None:
        """This stretch's unit in that of the next, from the depths that both saw where they meet."""
        if self.world.scaled and later.world.scaled:
            return 1.0
        if self.last_depth.shape != later.first_depth.shape:
            return None
        both = np.isfinite(self.last_depth) & np.isfinite(later.first_depth)
        ratios = later.first_depth[both] / self.last_depth[both]
        return float(np.median(ratios)) if len(ratios) >= MIN_SHARED_PIXELS else None

    def pose_at(self, nanoseconds: int) -> np.ndarray:
        """Just after the last one, at the same velocity."""
        poses, period = self.poses[-2:], self.stamps[-1] - self.stamps[-2:][0]
        steps = np.clip((nanoseconds - self.stamps[-1]) / period, 0, 1) if period > 0 else 0
        return between(poses[0], poses[-1], 1 + steps)


class Survey:
    """`remarks` say where the files are less than the whole truth; they are complete after `write`."""

    def __init__(self) -> None:
        self.remarks: list[str] = []
        self._stretches: list[Stretch] = []
        self._lost = self._unscaled = self._doubtful = 0
        self._first_lost_s = 0.0

    def add(self, depth: DepthFrame, seconds: float) -> None:
        if (location := depth.location) is None:
            self._first_lost_s = self._first_lost_s if self._lost else seconds
            self._lost += not depth.energy.repeats
            return
        if not self._stretches or location.world != self._stretches[-1].world:
            self._stretches.append(Stretch(location.world, seconds))
        self._stretches[-1].add(location, depth)
        self._unscaled += location.world.scaled and not location.metric
        self._doubtful += depth.useless == UNCERTAIN_MOTION and depth.result.nav.pose is None

    @property
    def doubtful(self) -> bool:
        """Whether the pictures left the motion uncertain in most frames, with no poses to help."""
        return self._doubtful > sum(len(stretch.stamps) for stretch in self._stretches) / 2

    def write(self, trajectory: Path, cloud: Path) -> dict[str, Any]:
        """Write both files, and give their figures for the summary."""
        stamps, poses, points, colours = self._joined()
        world = self._stretches[-1].world if self._stretches else World()
        with trajectory.open("w", encoding="utf-8") as file:
            unit = "metres" if world.scaled else "a unit of its own, not metres"
            file.write(f"# The optical frame in the world, in {unit}\n# timestamp tx ty tz qx qy qz qw\n")
            for stamp, pose in zip(stamps.tolist(), poses, strict=True):
                numbers = " ".join(f"{number:.6f}" for number in (*pose[:3, 3], *to_quaternion(pose)))
                file.write(f"{stamp_text(stamp)} {numbers}\n")
        write_ply(cloud, points, colours)
        self._remark_on_frames(len(stamps))
        return {
            "world_frame": world.frame,
            "metric": world.scaled,
            "poses": len(stamps),
            "length": round(float(np.linalg.norm(np.diff(poses[:, :3, 3], axis=0), axis=1).sum()), 3),
            "bounds": [bound(poses[:, :3, 3], axis=0).round(3).tolist() for bound in (np.min, np.max) if len(poses)],
            "map_points": len(points),
        }

    def _joined(self) -> tuple[np.ndarray, ...]:
        """Stamps, poses, points and colours in the last world. Each stretch is moved to meet the one after it."""
        joined, fates = NOTHING, {}
        for earlier, stretch in zip([None, *self._stretches], self._stretches, strict=False):
            if earlier and (unit := earlier.unit_in(stretch)) is not None:
                stamps, poses, points, colours = joined
                meeting = earlier.pose_at(stretch.stamps[0])
                for lengths in (meeting[:3, 3], poses[:, :3, 3], points):
                    lengths *= unit
                move = stretch.poses[0] @ inverse(meeting)
                joined = stamps, move @ poses, points @ move[:3, :3].T + move[:3, 3], colours
                fates["had a world of its own, and is fitted to what follows"] = stretch.start_s
            elif earlier:
                joined, fates = NOTHING, {"is left out, as nothing ties its unit to what follows": stretch.start_s}
            more = np.array(stretch.stamps), stretch.poses, *stretch.map.cloud()
            joined = tuple(np.concatenate(pair) for pair in zip(joined, more, strict=True))
        self.remarks += [f"the trajectory before {seconds:.2f} s {fate}" for fate, seconds in fates.items()]
        return joined

    def _remark_on_frames(self, placed: int) -> None:
        if self._lost and not placed:
            self.remarks.append("the trajectory and the map are empty: no frame could be placed without poses")
        elif self._lost:
            self.remarks.append(
                f"the trajectory lacks {self._lost} frame(s), the first at {self._first_lost_s:.2f} s, in which the "
                "pictures lost track; its way across them may be a guess"
            )
        if self._unscaled:
            self.remarks.append(f"for {self._unscaled} frame(s) nothing held the trajectory's unit to metres")
        if self.doubtful:
            self.remarks.append("the trajectory may be wrong: in most frames the pictures left the motion uncertain")


def stamp_text(nanoseconds: int) -> str:
    """Seconds, with every digit."""
    seconds, rest = divmod(abs(nanoseconds), NANOSECONDS)
    return f"{'-' * (nanoseconds < 0)}{seconds}.{rest:09d}"


def _nanoseconds(info: FrameInfo) -> int:
    """The input's own stamp, unless that stands still."""
    header = info.header
    return header.nanoseconds if header.seconds == info.stamp else round(info.stamp * 1e9)


def _colours(depth: DepthFrame, points: np.ndarray) -> np.ndarray:
    """Of `points` (n, 3) in the optical frame: uint8 BGR (n, 3)."""
    found, (height, width) = depth.result.depth_map, depth.picture.shape[:2]
    lens = (found.findings.camera or depth.result.info.camera).resized(width, height)
    columns, rows = np.clip(lens.project(points).round(), 0, (width - 1, height - 1)).astype(int).T
    return depth.picture[rows, columns]
