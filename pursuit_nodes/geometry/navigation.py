"""Where the camera was when it took a picture, from whatever the robot tells of its motion."""

import math
from dataclasses import dataclass

import numpy as np

from pursuit_nodes.geometry.image_axes import WORLD_FRAMES, ImageAxes, carrier
from pursuit_nodes.geometry.pose_buffer import MAX_POSE_GAP_S, PoseBuffer
from pursuit_nodes.geometry.poses import BODY_FRAME, OPTICAL_TO_BODY, from_angles, inverse, pan_tilt, rigid, turned
from pursuit_nodes.geometry.transform_tree import TransformTree
from pursuit_nodes.settings import Settings, setting

SPEED_SPAN_S = 0.1
NO_TURN = np.eye(4)
STATED_SPEED = "the stated speed"


@dataclass(frozen=True)
class MountSettings(Settings):
    body_frame: str = setting(BODY_FRAME, "The frame whose pose a PoseStamped gives; the image's own for a camera pose")
    mount_position: tuple[float, ...] = setting(
        (0.0, 0.0, 0.0), "Camera (or head) in the body frame when TF does not say: ahead, left, up in metres", -100, 100
    )
    mount_angles: tuple[float, ...] = setting(
        (0.0, 0.0, 0.0), "Its roll, pitch (down) and yaw (left) in radians; zero looks ahead", -math.tau, math.tau
    )
    speed: float = setting(0.0, "A steady speed in m/s that gives the scale when nothing else does; 0 for none", 0, 400)


@dataclass(frozen=True)
class NavState:
    """`pose` (4x4, optical frame to world), `speed` (m/s) and `attitude` (3x3) are as DepthEstimator takes them.

    `mount` is the optical frame in `level_frame`, 4x4: the body's frame, or empty if that is unknown. `source`
    says in words where these came from. `world_frame` is the frame of `pose`, or empty. With `direct`, the poses are
    given for the image's frame itself, and so owe nothing to the mount. It is `late` if a source was extrapolated.
    """

    pose: np.ndarray | None
    speed: float | None
    attitude: np.ndarray | None
    mount: np.ndarray
    level_frame: str
    source: str
    world_frame: str = ""
    direct: bool = False
    late: bool = False
    stated_body: np.ndarray | None = None  # 4x4, which no repair changes


NO_NAVIGATION = NavState(None, None, None, np.eye(4), "", "the images alone")


class Navigation:
    """Collects poses, speeds, IMU readings, head angles and TF. Stamps are seconds on the images' clock."""

    def __init__(self, settings: MountSettings) -> None:
        self.settings = settings
        self.tree = TransformTree()
        self.stated_speed = settings.speed
        self._axes = ImageAxes(self.tree)
        self._body, self._imu, self._head, self._speed = (PoseBuffer() for _ in range(4))
        self._body_frame = self._imu_frame = self._world_frame = ""

    def observe_pose(self, stamp: float, pose: np.ndarray, body_frame: str = "", world_frame: str = "") -> None:
        self._body_frame, self._world_frame = body_frame, world_frame
        self._body.add(stamp, pose)

    def observe_speed(self, stamp: float, speed: float) -> None:
        # Only a velocity's length is used, so it does not matter which frame its driver really means.
        self._speed.add(stamp, rigid(np.eye(3), (speed, 0, 0)))

    def observe_attitude(self, stamp: float, rotation: np.ndarray, frame: str) -> None:
        self._imu_frame = frame
        self._imu.add(stamp, rigid(rotation))

    def observe_turn_rate(self, stamp: float, rate: np.ndarray, frame: str) -> None:
        """For an IMU that gives no orientation: rad/s about its own axes."""
        elapsed = stamp - self._imu.newest
        last = self._imu.at(self._imu.newest) if abs(elapsed) < MAX_POSE_GAP_S else None
        self.observe_attitude(stamp, np.eye(3) if last is None else last[:3, :3] @ turned(rate * elapsed), frame)

    def observe_head(self, stamp: float, pan: float, tilt: float) -> None:
        """Radians, +pan left and +tilt down."""
        if math.isfinite(pan + tilt):
            self._head.add(stamp, pan_tilt(pan, tilt))

    def body_pose(self, stamp: float) -> np.ndarray | None:
        return self._body.at(stamp)

    def leads(self, stamp: float, frame: str) -> dict[str, float]:
        """The sources that have stopped or use another clock, with the seconds from `stamp` to their newest."""
        buffers = {"poses": self._body, "speeds": self._speed, "IMU's readings": self._imu, "joint states": self._head}
        leads = {name: buffer.lead(stamp) for name, buffer in buffers.items()}
        top = (self._body.newest == -math.inf and self._world(frame)) or self._body_name(frame)
        leads["TF transforms"] = self.tree.lead(top, frame, stamp)
        return {name: lead for name, lead in leads.items() if lead}

    def axes(self, stamp: float, frame: str) -> np.ndarray:
        """The optical frame in the image's `frame`, 4x4."""
        if self._body_frame == frame and not self.tree.connects(self.settings.body_frame, frame):
            self._axes.observe_pose(frame, self._body.at(stamp))
        return self._axes.of(frame, stamp, self.settings.body_frame, self._body_name(frame))

    def assumes_mount(self, frame: str) -> bool:
        """Whether neither TF nor a parameter says how the camera sits on the body."""
        return not self._mount_stated and not self.tree.connects(self._body_name(frame), frame)

    def awaits(self, stamp: float, frame: str) -> bool:
        """Whether a live source has yet to report on `stamp`, so that waiting would spare an extrapolation."""
        heard = [self._body.newest, self._head.newest, self.tree.newest(self._body_name(frame), frame)]
        if self._body.newest < stamp - MAX_POSE_GAP_S:
            heard += [self._speed.newest, self._imu.newest, self.tree.newest(self._world(frame), frame)]
        return any(0 < stamp - newest < MAX_POSE_GAP_S for newest in heard)

    def state(self, stamp: float, frame: str, turn: np.ndarray = NO_TURN) -> NavState:
        """What is known of the camera whose images carry the frame id `frame`, and were `turn`ed upright (4x4)."""
        unturned = self.axes(stamp, frame)
        axes, body_name = unturned @ turn, self._body_name(frame)
        mount, mounted_by = self._mount(body_name, frame, stamp, axes)
        pose, source, world, direct = None, NO_NAVIGATION.source, "", body_name == frame
        speed = self.stated_speed or None
        if speed:
            source = STATED_SPEED
        if (measured := self._speed.at(stamp)) is not None:
            speed, source = abs(float(measured[0, 3])), "the measured speed"
        if (body := self._body.at(stamp)) is not None and mount is not None:
            pose, source = body @ mount, f"poses, with the mount from {mounted_by}"
            world = self._world_frame or WORLD_FRAMES[0]
        elif (world := self._world(frame)) and (seen := self.tree.lookup(world, frame, stamp)) is not None:
            pose, source = seen @ axes, f"TF from {world}"
            direct |= not self.tree.connects(body_name, frame)
        elif body is not None and (earlier := self._body.at(stamp - SPEED_SPAN_S)) is not None:
            speed = float(np.linalg.norm(body[:3, 3] - earlier[:3, 3])) / SPEED_SPAN_S
            source = f"the poses' speed, since the mount from {mounted_by} is silent"
        attitude = None
        if (imu := self._imu.at(stamp)) is not None:
            in_imu, _ = self._mount(self._imu_frame, frame, stamp, axes)
            attitude = None if in_imu is None else (imu @ in_imu)[:3, :3]
        is_optical = unturned[2, 2] == 1 if body_name == frame else "optical" in body_name
        if mount is None or is_optical:
            return NavState(pose, speed, attitude, np.eye(4), "", source, world, direct)
        body = None if pose is None else pose @ inverse(mount)
        return NavState(pose, speed, attitude, mount, body_name, source, world, direct, stated_body=body)

    @property
    def _mount_stated(self) -> bool:
        return any(self.settings.mount_position) or any(self.settings.mount_angles)

    def _body_name(self, frame: str) -> str:
        name = self._body_frame or self.settings.body_frame
        unknown = name == BODY_FRAME and not (self._body_frame or self._mount_stated or self.tree.connects(name, frame))
        return (unknown and carrier(self.tree, frame)) or name

    def _world(self, frame: str) -> str:
        return next((name for name in WORLD_FRAMES if self.tree.connects(name, frame)), "")

    def _mount(self, parent: str, frame: str, stamp: float, axes: np.ndarray) -> tuple[np.ndarray | None, str]:
        """The optical frame in `parent`. None while a moving mount is silent: a guess would give wrong metres."""
        if parent and self.tree.connects(parent, frame):
            found = self.tree.lookup(parent, frame, stamp)
            return None if found is None else found @ axes, "TF"
        if self._head.newest == -math.inf:
            return self._stated_mount(np.eye(4)), "mount_position and mount_angles"
        head = self._head.at(stamp)
        return None if head is None else self._stated_mount(head), "joint states"

    def _stated_mount(self, head: np.ndarray) -> np.ndarray:
        roll, pitch, yaw = self.settings.mount_angles
        return from_angles(roll, pitch, yaw, self.settings.mount_position) @ head @ OPTICAL_TO_BODY
