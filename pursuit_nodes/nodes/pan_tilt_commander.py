"""The pan_tilt_commander node: twists to commands that a head can safely obey."""

import time

from geometry_msgs.msg import Twist, TwistStamped
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray, String

from pursuit_nodes.control import gimbal
from pursuit_nodes.control.commander import STEP_PERIOD_S, Commander, HeadCommand
from pursuit_nodes.control.drivers import DriverSettings, Head, RightOfWay
from pursuit_nodes.control.joint import Fault, Joint
from pursuit_nodes.control.settings import CommanderSettings
from pursuit_nodes.errors import InputError
from pursuit_nodes.geometry.frame_info import Header
from pursuit_nodes.interfaces import Message
from pursuit_nodes.messages.gaze import TwistSettings
from pursuit_nodes.messages.head import head_fields, joint_angles, limits_fields
from pursuit_nodes.nodes.conversions import ros_type, to_ros
from pursuit_nodes.nodes.diagnostics import Status
from pursuit_nodes.nodes.stage_node import StageNode
from pursuit_nodes.nodes.topics import advertise
from pursuit_nodes.settings import Settings

IDLE_S = 2.0  # without twists or commands, after which the timer sleeps
MEASURED_PERIOD_S = 0.008  # joint states are passed on no faster than this
YAW_FROM_NORTH = "counts the yaw from north; if it is really the servo's own, as with PX4, set gimbal_yaw_from_nose"


class PanTiltCommanderNode(StageNode):
    """Runs on the steady clock, and in a process of its own, so that it outlives whatever looks at pictures."""

    def __init__(self) -> None:
        super().__init__("pan_tilt_commander")
        link = self.settings[DriverSettings]
        self._head = Head(link, self.settings[CommanderSettings])
        self._commander, self._right_of_way = Commander(self._head.joints), RightOfWay()
        self._busy_at = self._measured_at = 0.0
        self._unusable = self._owner = ""
        self._commands = advertise(self, ros_type(self._head.driver.kind), link.command_topic)
        self._encoded(HeadCommand((0.0, 0.0), (0.0, 0.0)), 0)  # better refused now than when a stop is due
        # These three have REP 103's signs and fixed names, whatever the driver's are.
        self._measured = advertise(self, JointState, "pan_tilt/measured")
        self._commanded = advertise(self, JointState, "pan_tilt/commanded")
        self._limits = advertise(self, Float64MultiArray, "pan_tilt/limits", depth=1, latched=True)
        self._timer = self.steady_timer(STEP_PERIOD_S, self._step)
        if self._head.driver.kind == gimbal.COMMAND:
            attitude, manager = (gimbal.sibling_topic(link.command_topic, name) for name in gimbal.STATUS_TOPICS)
            self._reports = self.subscribe(ros_type(gimbal.STATUS), attitude, self._on_attitude)
            self.subscribe(ros_type(gimbal.MANAGER_STATUS), manager, self._on_manager_status)
        else:
            self._reports = self.subscribe(JointState, "joint_states", self._on_joint_states)
        self.subscribe(String, "gaze/state", self._on_state)
        twist = TwistStamped if self.settings[TwistSettings].stamped_twist else Twist
        self.required.append(self.subscribe(twist, "gaze/twist", self._on_twist, depth=1))
        self.reconfigure({CommanderSettings})
        self.start()

    def restart(self) -> None:
        for joint in self._commander.joints:
            joint.clear_fault()

    def reconfigure(self, changed: set[type[Settings]]) -> None:
        self._head = Head(self._head.link, self.settings[CommanderSettings])
        self._commander.configure(self._head.joints)
        self._limits.publish(to_ros(Float64MultiArray, limits_fields(self._head.joints.gaze_limits)))

    def halt(self) -> None:
        self._send(self._commander.stop(time.monotonic()))

    def status(self) -> Status:
        concerns = list(map(self._concern, self._head.joints.names, self._commander.joints))
        state = "waiting" if any(concerns) or self._owner else "resting" if self._timer.is_canceled() else "running"
        if self._owner:
            concerns = [f"{self._owner} has taken the gimbal; to follow, claim it again through manager/configure"]
        if self._head.link != DriverSettings() and not self._commands.get_subscription_count():
            concerns.append(f"no driver listens to {self._commands.topic_name} as {self._head.driver.kind}")
        return Status(state, concerns)

    def _concern(self, name: str, joint: Joint) -> str:
        fault, topic = joint.fault(time.monotonic()), self._reports.name
        if fault is Fault.DISPUTED:
            names = sorted(f"{each.node_namespace.rstrip('/')}/{each.node_name}" for each in self._reports.publishers())
            return f"no motion until the publishers of {topic} are seen to agree on {name}: {', '.join(names)}"
        if fault is Fault.STUCK:
            cause = "the gimbal is not claimed" if self._head.driver.kind == gimbal.COMMAND else "it is a recording"
            return f"stopped: {topic} shows no motion of {name}; its motor stalls, its encoder is stuck, or {cause}"
        if fault is Fault.SILENT or not (joint.known or joint.moves_unplaced):
            return f"no motion while the head's position is unknown: {self._unusable or self._reports.why_silent()}"
        return ""

    def _on_joint_states(self, state: JointState) -> None:
        names = self._head.joints.names
        absent = f"has {list(state.name)}, but no usable angles for {' and '.join(names)}"
        self._observe_head(Header.of(state), joint_angles(state, names), absent)

    def _on_attitude(self, status: Message) -> None:
        angles = gimbal.reported_angles(status, self._head.link.gimbal_yaw_from_nose)
        self._observe_head(Header.of(status), angles, YAW_FROM_NORTH)

    def _observe_head(self, header: Header, angles: tuple[float, float], otherwise: str) -> None:
        now = time.monotonic()
        self._commander.observe_head(now, *angles, self.count_publishers(self._reports.name))
        if not any(joint.feedback.time == now for joint in self._commander.joints):
            self._unusable = f"{self._reports.name} {otherwise}"
        elif (measured := self._commander.measured(now)) and now - self._measured_at > MEASURED_PERIOD_S:
            self._measured_at, self._unusable = now, ""
            stamped = Header(header.nanoseconds, "") if header.nanoseconds else self._header()
            self._measured.publish(to_ros(JointState, head_fields(stamped, measured)))

    def _on_manager_status(self, status: Message) -> None:
        owner = gimbal.other_owner(status, self._head.link.mavros_component)
        if owner and not self._owner:
            self.halt()
        self._owner = owner

    def _on_state(self, state: String) -> None:
        now = time.monotonic()
        self._commander.observe_state(now, state.data)
        if self.enabled:
            self._right_of_way.observe_state(now, state.data)

    def _on_twist(self, message: Twist | TwistStamped) -> None:
        if not self.enabled or self._owner:
            return
        twist, header = (message, self._header()) if isinstance(message, Twist) else (message.twist, Header.of(message))
        self._busy_at = time.monotonic()
        self._commander.observe_rate(self._busy_at, twist.angular.z, twist.angular.y)
        self._step()
        self.diagnostics.handled(header)

    def _step(self) -> None:
        now = time.monotonic()
        self._timer.reset()
        if command := self._commander.step(now):
            self._busy_at = now
            self._send(command)
        elif now - self._busy_at > IDLE_S:
            self._timer.cancel()

    def _send(self, command: HeadCommand | None) -> None:
        if command is None or self._owner:
            return
        if not self._head.driver.piloted or self._right_of_way.allows(time.monotonic(), command):
            header = self._header()
            self._commands.publish(self._encoded(command, header.nanoseconds))
            self._commanded.publish(to_ros(JointState, head_fields(header, self._commander.commanded)))

    def _encoded(self, command: HeadCommand, nanoseconds: int) -> Message:
        try:
            return to_ros(self._commands.msg_type, self._head.fields(command, nanoseconds))
        except AttributeError as error:
            raise InputError(f"the installed {self._head.driver.kind} is not the one that we know: {error}") from error

    def _header(self) -> Header:
        return Header(self.get_clock().now().nanoseconds, "")
