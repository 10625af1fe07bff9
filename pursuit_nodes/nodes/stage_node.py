"""What the six nodes have in common: settings, services, hand-overs, and living through bad input."""

import traceback
from collections.abc import Callable
from typing import Any

import numpy as np
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.publisher import Publisher
from rclpy.timer import Timer
from std_srvs.srv import SetBool, Trigger

from pursuit_nodes.errors import InputError
from pursuit_nodes.nodes.declared import DeclaredSettings
from pursuit_nodes.nodes.health import Health
from pursuit_nodes.nodes.packets import FORMAT, Packet, pack, unpack
from pursuit_nodes.nodes.shared_process import SharedProcess
from pursuit_nodes.nodes.wiring import Inlet, advertise, camera_topic, info_topic
from pursuit_nodes.outputs.output import Output
from pursuit_nodes.recordings.cdr import (
    CAMERA_INFO,
    COMPRESSED_IMAGE,
    IMAGE,
    NANOSECONDS,
    TYPES,
    Message,
    build,
    serialise,
)
from pursuit_nodes.settings import Settings

# None for a node alone in its process, whose packets go through the middleware.
Links = SharedProcess | None

UPKEEP_SECONDS = 0.5
REPORT_EVERY = 2


class StageNode(Node):
    """A subclass sets `STAGE`, makes its stage in `restart`, and calls `open` last."""

    STAGE: str

    def __init__(self, links: Links) -> None:
        super().__init__(self.STAGE)
        self.settings = DeclaredSettings(self, self.STAGE, self.reconfigure)
        self.health = Health(self)
        self.enabled = True
        self._links = links
        self._inlets: list[Inlet] = []
        self._needed: list[Inlet] = []
        self._outlets: dict[str, Publisher] = {}
        self._steady = Clock(clock_type=ClockType.STEADY_TIME)
        self._upkeeps = 0

    def restart(self) -> None:
        """Make the stage afresh from the settings."""
        raise NotImplementedError

    def reconfigure(self, changed: set[type[Settings]]) -> None:
        self.restart()

    def halt(self) -> None:
        """Stop whatever this node has set moving."""

    def status(self) -> tuple[str, list[str], dict[str, object]]:
        """For diagnostics: the state, what is amiss, and further figures."""
        return "running", [], {}

    def open(self) -> None:
        """Start work. The services come last, so that others can wait on them."""
        self.restart()
        self.steady_timer(UPKEEP_SECONDS, self._upkeep)
        self.create_service(Trigger, "~/reset", self._reset)
        self.create_service(SetBool, "~/enable", self._enable)

    def now(self) -> float:
        """ROS time in seconds."""
        return self.get_clock().now().nanoseconds / NANOSECONDS

    def steady_timer(self, seconds: float, callback: Callable[[], None]) -> Timer:
        """Runs on when simulated time stands still, as a watchdog must."""
        return self.create_timer(seconds, lambda: self._guarded(callback), clock=self._steady)

    def listen(
        self,
        kind: str,
        topic: str,
        callback: Callable[[Any], None],
        depth: int = 10,
        needed: bool = False,
        raw: bool = False,
    ) -> Inlet:
        """Subscribe. The node complains while all of its `needed` inputs are silent."""
        inlet = Inlet(self, kind, topic, lambda message: self._guarded(callback, message), depth, raw)
        self._inlets.append(inlet)
        if needed:
            self._needed.append(inlet)
        return inlet

    def listen_to_camera(self, callback: Callable[[Message], None]) -> None:
        """The newest of `image` or `image/compressed`. A driver may offer both; the raw one is then used."""

        def listen(kind: str, topic: str, unless: Inlet | None = None) -> Inlet:
            def receive(data: bytes) -> None:
                if self.enabled and not (unless and unless.offered and not unless.silent):
                    callback(TYPES.deserialize_cdr(data, kind))  # a view of the bytes, where rclpy would copy them

            return self.listen(kind, topic, receive, depth=1, needed=True, raw=True)

        wants_raw = camera_topic(self) == self.resolve_topic_name("image")
        listen(COMPRESSED_IMAGE, f"{camera_topic(self)}/compressed", listen(IMAGE, "image") if wants_raw else None)

    def listen_to_camera_info(self, callback: Callable[[Message], None]) -> Inlet:
        return self.listen(CAMERA_INFO, info_topic(self), callback, depth=1)

    def receive_packets(self, topic: str, callback: Callable[[Packet], None], needed: bool = True) -> None:
        def receive(packet: Packet) -> None:
            if self.enabled:
                callback(packet)

        if self._links is None:
            self.listen(COMPRESSED_IMAGE, topic, lambda data: receive(_packet_in(data)), 1, needed, raw=True)
        else:
            self._links.receivers[topic] = lambda packet: self._guarded(receive, packet)

    def packet_sender(self, topic: str) -> Callable[[Packet], None]:
        if (links := self._links) is not None:
            return lambda packet: links.receivers[topic](packet)
        publisher = advertise(self, COMPRESSED_IMAGE, topic, depth=1)

        def send(packet: Packet) -> None:
            data = np.frombuffer(pack(packet), np.uint8)
            publisher.publish(serialise(build(COMPRESSED_IMAGE, header=packet.shot.header, format=FORMAT, data=data)))

        return send

    def outlet(self, kind: str, topic: str) -> Publisher:
        if topic not in self._outlets:
            self._outlets[topic] = advertise(self, kind, topic)
        return self._outlets[topic]

    def offer(self, outputs: list[Output]) -> list[Output]:
        for output in outputs:
            self.outlet(output.kind, output.topic)
        return outputs

    def publish(self, outputs: list[Output], result: object) -> None:
        for output in outputs:
            publisher = self._outlets[output.topic]
            wanted = not output.for_show or publisher.get_subscription_count()
            if wanted and (message := output.message(result)) is not None:
                publisher.publish(serialise(message))

    def _guarded(self, callback: Callable[..., None], *arguments: object) -> None:
        try:
            callback(*arguments)
        except InputError as error:
            self.health.refused(str(error))
        except Exception:
            # A node that dies leaves the head moving. Stop, say what broke, and start over.
            self.health.refused(traceback.format_exc(limit=-3))
            self.halt()
            self.restart()

    def _upkeep(self) -> None:
        for inlet in self._inlets:
            inlet.match()
        self._upkeeps += 1
        if self._upkeeps % REPORT_EVERY:
            return
        state, concerns, details = self.status() if self.enabled else ("disabled", [], {})
        if self.enabled and self._needed and all(inlet.silent for inlet in self._needed):
            state, concerns = "waiting", [max(self._needed, key=lambda inlet: inlet.offered).why_silent()]
        self.health.report(state, concerns, details)

    def _enable(self, request: SetBool.Request, response: SetBool.Response) -> SetBool.Response:
        self.enabled = request.data
        if not self.enabled:
            self.halt()
        response.success, response.message = True, "enabled" if self.enabled else "disabled"
        return response

    def _reset(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        self.halt()
        try:
            self.restart()
            response.success = True
        except InputError as error:
            response.message = str(error)
        return response


def _packet_in(data: bytes) -> Packet:
    message: Message = TYPES.deserialize_cdr(data, COMPRESSED_IMAGE)
    return unpack(message.data.tobytes())
