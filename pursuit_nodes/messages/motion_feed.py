"""The messages that tell of the robot's motion, read into a Navigation."""

import math

import numpy as np

from pursuit_nodes.geometry.frame_info import Header
from pursuit_nodes.geometry.joints import JointSettings
from pursuit_nodes.geometry.navigation import MountSettings, Navigation
from pursuit_nodes.geometry.poses import from_quaternion, inverse, rigid
from pursuit_nodes.geometry.transform_tree import TransformTree
from pursuit_nodes.interfaces import POSE_TOPICS, Message
from pursuit_nodes.messages.head import joint_angles

SOURCE_TIMEOUT_S = 2.0
NED_TO_ENU = rigid(np.array([[0, 1, 0], [1, 0, 0], [0, 0, -1]]))
FLU_TO_FRD = rigid(np.diag([1, -1, -1]))
EARLIEST_WALL_TIME_S = 1e9
TELLO_M_PER_S = 0.1  # tello_ros passes the drone's decimetres a second on, though its message says metres


def vector(value: Message) -> np.ndarray:
    return np.array([value.x, value.y, value.z])


def pose_from(orientation: Message, position: Message | None = None) -> np.ndarray | None:
    """4x4; None where the quaternion is unset or a number is not finite."""
    xyzw = [*vector(orientation), orientation.w]
    return _checked_pose(xyzw, [0, 0, 0] if position is None else vector(position).tolist())


def read_transforms(tree: TransformTree, message: Message, static: bool) -> None:
    for link in message.transforms:
        if (pose := pose_from(link.transform.rotation, link.transform.translation)) is not None:
            tree.add(link.header.frame_id, link.child_frame_id, None if static else Header.of(link).seconds, pose)


class MotionFeed:
    def __init__(self, mount: MountSettings, joints: JointSettings) -> None:
        self.navigation = Navigation(mount)
        self._joints = joints
        self._pose_heard: dict[str, float] = {}
        self._px4_resets: int | None = None
        self._px4_offset = np.eye(4)

    def observe(self, topic: str, message: Message, arrival: float) -> None:
        """Take a message of one of MOTION_TOPICS that came at `arrival` seconds."""
        if topic in ("/tf", "/tf_static"):
            read_transforms(self.navigation.tree, message, static=topic == "/tf_static")
        elif topic == "vehicle_odometry":
            self._px4(message, arrival)
        else:
            getattr(self, f"_{topic}")(message, Header.of(message).seconds or arrival)

    def _odom(self, message: Message, stamp: float) -> None:
        pose = pose_from(message.pose.pose.orientation, message.pose.pose.position)
        speed = float(np.linalg.norm(vector(message.twist.twist.linear)))
        # Drivers that know only a velocity leave the position at exactly zero.
        if speed > 0 and (pose is None or not pose[:3, 3].any()):
            self.navigation.observe_speed(stamp, speed)
        else:
            self._observe_pose("odom", stamp, pose, message.child_frame_id.lstrip("/"), Header.of(message).frame_id)

    def _pose(self, message: Message, stamp: float) -> None:
        pose = pose_from(message.pose.orientation, message.pose.position)
        self._observe_pose("pose", stamp, pose, world=Header.of(message).frame_id)

    def _velocity(self, message: Message, stamp: float) -> None:
        self.navigation.observe_speed(stamp, float(np.linalg.norm(vector(message.twist.linear))))

    def _flight_data(self, message: Message, stamp: float) -> None:
        self.navigation.observe_speed(stamp, TELLO_M_PER_S * math.hypot(message.vgx, message.vgy, message.vgz))

    def _imu(self, message: Message, stamp: float) -> None:
        frame, attitude = Header.of(message).frame_id, pose_from(message.orientation)
        if attitude is not None and message.orientation_covariance[0] != -1 and message.orientation.w != 1:
            self.navigation.observe_attitude(stamp, attitude[:3, :3], frame)
        elif np.isfinite(rate := vector(message.angular_velocity)).all():
            self.navigation.observe_turn_rate(stamp, rate, frame)

    def _joint_states(self, message: Message, stamp: float) -> None:
        self.navigation.observe_head(
            stamp, *np.multiply(joint_angles(message, self._joints.names), self._joints.scales)
        )

    def _px4(self, message: Message, arrival: float) -> None:
        stamp = (message.timestamp_sample or message.timestamp) / 1e6
        if stamp < EARLIEST_WALL_TIME_S < arrival:  # counted from the autopilot's boot
            stamp = arrival
        w, x, y, z = map(float, message.q)
        in_ned = _checked_pose([x, y, z, w], [float(value) for value in message.position])
        if in_ned is None:
            self.navigation.observe_speed(stamp, float(np.linalg.norm(message.velocity)))
            return
        pose = NED_TO_ENU @ in_ned @ FLU_TO_FRD
        if message.reset_counter != self._px4_resets:
            # The estimate has jumped but the drone has not: carry on from where it was heading.
            expected = None if self._px4_resets is None else self.navigation.body_pose(stamp)
            self._px4_offset = np.eye(4) if expected is None else expected @ inverse(pose)
            self._px4_resets = message.reset_counter
        self._observe_pose("vehicle_odometry", stamp, self._px4_offset @ pose)

    def _observe_pose(self, topic: str, stamp: float, pose: np.ndarray | None, body: str = "", world: str = "") -> None:
        if pose is None:
            return
        self._pose_heard[topic] = stamp
        speaking = (
            name for name in POSE_TOPICS if abs(stamp - self._pose_heard.get(name, math.inf)) < SOURCE_TIMEOUT_S
        )
        if next(speaking) == topic:
            self.navigation.observe_pose(stamp, pose, body, world)


def _checked_pose(xyzw: list[float], position: list[float]) -> np.ndarray | None:
    return from_quaternion(xyzw, position) if 0.5 < math.hypot(*xyzw) < 2 and math.isfinite(sum(position)) else None
