"""What the six nodes have in common: settings, services, hand-overs, and living through bad input."""

import threading
import traceback
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.publisher import Publisher
from rclpy.timer import Timer
from std_srvs.srv import SetBool, Trigger

from pursuit_nodes.errors import InputError
from pursuit_nodes.geometry.frame_info import NANOSECONDS
from pursuit_nodes.messages.output import Output
from pursuit_nodes.messages.types import CAMERA_INFO, COMPRESSED_IMAGE, Message, serialise
from pursuit_nodes.nodes.camera_input import CameraInput, OnImage
from pursuit_nodes.nodes.declared import DeclaredSettings
from pursuit_nodes.nodes.health import Health
from pursuit_nodes.nodes.packets import Packet, pack, unpack
from pursuit_nodes.nodes.precedence import Precedence
from pursuit_nodes.nodes.shared_process import SharedProcess, Shortcut
from pursuit_nodes.nodes.wiring import Inlet, advertise, info_topic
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
        self._turn = threading.RLock()  # for a Shortcut, which calls from another thread
        self.settings = DeclaredSettings(self, self.STAGE, self._reconfigure_in_turn)
        self.health = Health(self)
        self.enabled = True
        self.precedence = links.precedence if links else Precedence()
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

    def close(self) -> None:
        """For a node that was opened, once nothing spins it."""
        self.destroy_node()

    def now(self) -> float:
        """ROS time in seconds."""
        return self.get_clock().now().nanoseconds / NANOSECONDS

    def steady_timer(self, seconds: float, callback: Callable[[], object]) -> Timer:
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

    def listen_at_once(self, kind: str, topic: str, callback: Callable[[Any], None], **options: Any) -> None:
        """As `listen`, but a node in this process calls back itself, from its own thread."""
        if self._links:
            shortcut = Shortcut(self, topic, partial(self._guarded, callback))
            self._links.shortcuts[self.resolve_topic_name(topic), kind] = shortcut
            callback = shortcut.from_middleware
        self.listen(kind, topic, callback, **options)

    def listen_to_camera(self, callback: OnImage, precedence: Precedence | None = None) -> None:
        """`precedence` is claimed while an image is answered."""

        def receive(image: Message) -> np.ndarray | None:
            return callback(image) if self.enabled else None

        cameras, topic = self._links.cameras if self._links else {}, self.resolve_topic_name("image")
        if topic in cameras:
            cameras[topic].share(self, partial(self._guarded, receive))
        else:
            cameras[topic] = CameraInput(self, self.listen, receive, precedence or Precedence())
        self._needed += cameras[topic].inlets.values()

    def listen_to_camera_info(self, callback: Callable[[Message], None]) -> Inlet:
        return self.listen(CAMERA_INFO, info_topic(self), callback, depth=1)

    def receive_packets(self, topic: str, callback: Callable[[Packet], None], needed: bool = True) -> None:
        def receive(packet: Packet) -> None:
            if self.enabled:
                callback(packet)

        if self._links is None:
            self.listen(COMPRESSED_IMAGE, topic, lambda data: receive(unpack(data)), 1, needed, raw=True)
        else:
            self._links.receivers[topic] = lambda packet: self._guarded(receive, packet)

    def packet_sender(self, topic: str) -> Callable[[Packet], None]:
        if (links := self._links) is not None:
            return lambda packet: links.receivers[topic](packet)
        publisher = advertise(self, COMPRESSED_IMAGE, topic, depth=1)
        return lambda packet: publisher.publish(pack(packet))

    def outlet(self, kind: str, topic: str) -> Publisher:
        if topic not in self._outlets:
            self._outlets[topic] = advertise(self, kind, topic)
        return self._outlets[topic]

    def offer(self, outputs: list[Output]) -> list[Output]:
        for output in outputs:
            self.outlet(output.kind, output.topic)
        return outputs

    def send(self, topic: str, message: Message) -> None:
        """Publish on one of the outlets."""
        publisher = self._outlets[topic]
        if self._links and (shortcut := self._links.shortcuts.get((publisher.topic_name, message.__msgtype__))):
            shortcut.from_sender(message)
        publisher.publish(serialise(message))

    def publish(self, outputs: list[Output], result: object) -> None:
        for output in outputs:
            wanted = not output.for_show or self._outlets[output.topic].get_subscription_count()
            if wanted and (message := output.message(result)) is not None:
                self.send(output.topic, message)

    def switch(self, enabled: bool) -> None:
        """Off, the node has stopped what it moved, and starts nothing."""
        with self._turn:
            self.enabled = enabled
            if not enabled:
                self.halt()

    def _guarded(self, callback: Callable[..., object], *arguments: object) -> None:
        with self._turn:
            try:
                callback(*arguments)
            except InputError as error:
                self.health.refused(str(error))
            except Exception:
                # A node that dies leaves the head moving. Stop, say what broke, and start over.
                self.health.refused(traceback.format_exc(limit=-3))
                self.halt()
                self.restart()

    def _reconfigure_in_turn(self, changed: set[type[Settings]]) -> None:
        with self._turn:
            self.reconfigure(changed)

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
        self.switch(request.data)
        response.success, response.message = True, "enabled" if self.enabled else "disabled"
        return response

    def _reset(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        try:
            with self._turn:
                self.halt()
                self.restart()
            response.success = True
        except InputError as error:
            response.message = str(error)
        return response
