"""The flight_guard node: a wanted velocity, or the target, to a velocity that hits nothing."""

import math
import time

from geometry_msgs.msg import TwistStamped
from std_msgs.msg import UInt8MultiArray

from pursuit_nodes.control.flight.guard import MAX_LATENCY_S, Decision, FlightGuard
from pursuit_nodes.control.flight.settings import GuardSettings, VehicleSettings
from pursuit_nodes.control.flight.velocity import STOP
from pursuit_nodes.errors import InputError
from pursuit_nodes.geometry.frame_info import NANOSECONDS, Header
from pursuit_nodes.geometry.poses import BODY_FRAME
from pursuit_nodes.messages.flight import SITUATION_TOPIC, GuardResult, flight_outputs, velocity_from
from pursuit_nodes.messages.packets import packet_from
from pursuit_nodes.messages.route import own_world
from pursuit_nodes.nodes.diagnostics import Status
from pursuit_nodes.nodes.stage_node import StageNode
from pursuit_nodes.nodes.topics import OutputPublishers
from pursuit_nodes.settings import Settings

LONGEST_PAUSE_S = 0.1  # between commands, since autopilots take silence for a lost link
RELEASE_S = 0.25  # for which a disabled guard repeats its stop, since a link may drop one


class FlightGuardNode(StageNode):
    """Runs on the steady clock, and in a process of its own, so that it outlives whatever looks at pictures."""

    def __init__(self) -> None:
        super().__init__("flight_guard")
        self._outputs = OutputPublishers(self, flight_outputs(self.settings[VehicleSettings]))
        self._frame, self._world, self._enabled_at = BODY_FRAME, BODY_FRAME, -math.inf
        self._decision, self._limits = Decision("idle"), dict[str, None]()
        self._timer = self.steady_timer(LONGEST_PAUSE_S, self._step)
        self.subscribe(TwistStamped, "flight/wanted", self._on_wanted, depth=1)
        self.required.append(self.subscribe(UInt8MultiArray, SITUATION_TOPIC, self._on_situation, depth=1))
        self.start()

    def restart(self) -> None:
        self._wanted_at = -math.inf  # in ROS time
        self._guard = FlightGuard(self.settings[GuardSettings], self.settings[VehicleSettings].vehicle_frame)

    def reconfigure(self, changed: set[type[Settings]]) -> None:
        self._guard.settings = self.settings[GuardSettings]

    def halt(self) -> None:
        if time.monotonic() - self._enabled_at < RELEASE_S:
            self._publish(Decision("stopped"))

    def status(self) -> Status:
        """Steering and braking are the guard's ordinary work, so only a stop is a concern."""
        decision, limits, self._limits = self._decision, list(self._limits), {}
        concerns = [*decision.limits] * (decision.state == "stopped")
        if topic := self.settings[VehicleSettings].vehicle_topic:
            driver = self._outputs.publishers[topic]
            concerns += [f"no driver listens to {driver.topic_name}"] * (not driver.get_subscription_count())
        speeds = {
            f"{name} (m/s)": math.hypot(*velocity[:3])
            for name, velocity in (("wanted", decision.wanted), ("allowed", decision.allowed))
        }
        return Status(decision.state, concerns, {"limited by": "; ".join(limits), **speeds}, "; ".join(limits))

    def _on_wanted(self, message: TwistStamped) -> None:
        stamp, self._wanted_at = Header.of(message).seconds, self.now()
        off_clock = stamp and abs(self.now() - stamp) > MAX_LATENCY_S
        self._guard.observe_wanted(time.monotonic(), STOP if off_clock else velocity_from(message.twist))
        self._step()
        if off_clock:
            raise InputError(f"flight/wanted is stamped over {MAX_LATENCY_S:g} s from ROS time, so it counts as a stop")

    def _on_situation(self, message: UInt8MultiArray) -> None:
        packet = packet_from(message)
        self._frame = packet.nav.level_frame or self._frame
        self._world = packet.nav.world_frame or own_world(packet.info.header.frame_id)
        self._guard.observe_situation(time.monotonic(), packet.content, self.now() - packet.info.sensor_time)
        if self.get_parameter("use_sim_time").value:
            self._guard.limit_wanted_age(time.monotonic(), abs(self.now() - self._wanted_at))
        self._step()
        self.diagnostics.handled(packet.info.header)

    def _step(self) -> None:
        now = time.monotonic()
        self._timer.timer_period_ns = math.ceil(min(self._guard.deadline(now) - now, LONGEST_PAUSE_S) * NANOSECONDS)
        self._timer.reset()
        if self.enabled:
            self._enabled_at = now
            self._publish(self._guard.decide(now))
        else:
            self.halt()

    def _publish(self, decision: Decision) -> None:
        header = Header(self.get_clock().now().nanoseconds, self._frame)
        self._outputs.publish(GuardResult(header, decision, self._guard.situation, self._world))
        self._decision = decision
        self._limits |= dict.fromkeys(decision.limits)
