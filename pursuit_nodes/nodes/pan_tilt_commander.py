"""The pan_tilt_commander node: twists to commands that a head can safely obey."""

import time
from typing import Any

from pursuit_nodes.control import gimbal
from pursuit_nodes.control.commander import STEP_PERIOD_S, Commander, HeadCommand
from pursuit_nodes.control.settings import CommanderSettings
from pursuit_nodes.control.drivers import DriverSettings, Fields, Head, RightOfWay
from pursuit_nodes.errors import InputError
from pursuit_nodes.geometry.frame_info import Header
from pursuit_nodes.messages.gaze import STATE, TwistSettings
from pursuit_nodes.messages.motion_feed import head_angles
from pursuit_nodes.messages.types import JOINT_STATE, TYPES, Message, build, head_message, serialise
from pursuit_nodes.nodes.stage_node import Links, StageNode
from pursuit_nodes.nodes.wiring import ros_type
from pursuit_nodes.settings import Settings

IDLE_SECONDS = 2.0  # without twists or commands, after which the timer sleeps
MEASURED_PERIOD = 0.008  # joint states are passed on no faster than this


class PanTiltCommanderNode(StageNode):
    STAGE = "pan_tilt_commander"

    def __init__(self, links: Links) -> None:
        super().__init__(links)
        link = self.settings[DriverSettings]
        self._head = Head(link, self.settings[CommanderSettings])
        self._encoded(HeadCommand((0.0, 0.0), (0.0, 0.0)), 0)  # better refused now than when a stop is due
        self._commands = self.outlet(self._head.driver.kind, link.command_topic)
        # These two have REP 103's signs and fixed names, whatever the driver's are.
        self.outlet(JOINT_STATE, "pan_tilt/measured")
        self.outlet(JOINT_STATE, "pan_tilt/commanded")
        self._commander, self._right_of_way = Commander(self._head.joints), RightOfWay()
        self._timer = self.steady_timer(STEP_PERIOD_S, self._step)
        self._busy_at = self._measured_at = 0.0
        self._unusable = ""
        if self._head.driver.kind == gimbal.COMMAND:
            self._reports = self.listen(gimbal.STATUS, gimbal.status_topic(link.command_topic), self._on_attitude)
        else:
            self._reports = self.listen(JOINT_STATE, "joint_states", self._on_joint_states)
        self.listen_at_once(STATE, "gaze/state", self._on_state)
        self.listen_at_once(self.settings[TwistSettings].kind, "gaze/twist", self._on_twist, depth=1, needed=True)
        self.open()

    def restart(self) -> None:
        # Only the commander knows where a head without feedback stands, so that one is kept.
        if not self._commander.settings.starts_at_home:
            self._commander = Commander(self._head.joints)

    def reconfigure(self, changed: set[type[Settings]]) -> None:
        if self._commander.settings.starts_at_home or self.settings[CommanderSettings].starts_at_home:
            raise InputError("with starts_at_home the head's position would be forgotten; set this at the start")
        head = Head(self._head.link, self.settings[CommanderSettings])
        self.halt()
        self._head = head
        self.restart()

    def halt(self) -> None:
        self._send(self._commander.stop(time.monotonic()))

    def status(self) -> tuple[str, list[str], dict[str, object]]:
        state, concerns = "resting" if self._timer.is_canceled() else "running", []
        expects_driver = self._head.link != DriverSettings()
        if expects_driver and not self._commands.get_subscription_count():
            concerns.append(f"no driver listens to {self._commands.topic_name} as {self._head.driver.kind}")
        if self._commander.measured is None and not self._head.joints.starts_at_home:
            effect = "no commands" if self._head.by_position else "no limits on the angles"
            state = "waiting" if self._head.by_position else state
            cause = self._unusable or self._reports.why_silent()
            concerns.append(f"{effect} until the head's position is known: {cause}")
        elif self._commander.measured is not None and self._reports.silent:
            concerns.append(self._reports.why_silent())
        return state, concerns, {}

    def _on_joint_states(self, state: Message) -> None:
        names = self._head.joints.names
        if angles := head_angles(state, names):
            self._observe_head(Header.of(state), angles)
        elif self._commander.measured is None:
            self._unusable = f"{self._reports.name} has {list(state.name)}, but no angles for {' and '.join(names)}"

    def _on_attitude(self, status: Message) -> None:
        if angles := gimbal.reported_angles(status):
            self._observe_head(Header.of(status), angles)
        else:
            self._unusable = f"{self._reports.name} gives no yaw relative to the vehicle"

    def _observe_head(self, header: Header, angles: tuple[float, float]) -> None:
        now = time.monotonic()
        self._commander.observe_head(now, *angles)
        if self._commander.measured and now - self._measured_at > MEASURED_PERIOD:
            self._measured_at = now
            stamp = header.nanoseconds or self.get_clock().now().nanoseconds
            self.send("pan_tilt/measured", head_message(Header(stamp, ""), self._commander.measured))

    def _on_state(self, state: Message) -> None:
        now = time.monotonic()
        self._commander.observe_state(now, state.data)
        if self.enabled:
            self._right_of_way.observe_state(now, state.data)

    def _on_twist(self, message: Message) -> None:
        if not self.enabled:
            return
        angular = (message.twist if hasattr(message, "twist") else message).angular
        self._busy_at = time.monotonic()
        self._commander.observe_rate(self._busy_at, angular.z, angular.y)
        self._step()
        self.health.handled(Header.of(message) if hasattr(message, "header") else self._header())

    def _step(self) -> None:
        now = time.monotonic()
        self._timer.reset()
        if command := self._commander.step(now):
            self._busy_at = now
            self._send(command)
        elif now - self._busy_at > IDLE_SECONDS:
            self._timer.cancel()

    def _send(self, command: HeadCommand | None) -> None:
        if command is None or (self._head.driver.piloted and not self._right_of_way.allows(time.monotonic(), command)):
            return
        header = self._header()
        self._commands.publish(self._encoded(command, header.nanoseconds))
        self.send("pan_tilt/commanded", head_message(header, self._commander.commanded))

    def _encoded(self, command: HeadCommand, nanoseconds: int) -> Any:
        """Bytes for a standard type; for a driver's own type, a message of the installed class."""
        kind, fields = self._head.driver.kind, self._head.fields(command, nanoseconds)
        if kind in TYPES.types:
            return serialise(build(kind, **fields))
        try:
            return _filled(ros_type(kind)(), fields)
        except AttributeError as error:
            raise InputError(f"the installed {kind} is not the one that we know: {error}") from error

    def _header(self) -> Header:
        return Header(self.get_clock().now().nanoseconds, "")


def _filled(message: Message, fields: Fields) -> Message:
    for name, value in fields.items():
        setattr(message, name, _filled(getattr(message, name), value) if isinstance(value, dict) else value)
    return message
