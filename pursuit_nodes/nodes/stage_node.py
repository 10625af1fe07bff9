"""What our nodes have in common: parameters, two services, diagnostics, and living through bad input."""

import traceback
from collections.abc import Callable
from functools import partial
from typing import TypeVar

from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.timer import Timer
from std_srvs.srv import SetBool, Trigger

from pursuit_nodes.errors import InputError
from pursuit_nodes.geometry.frame_info import NANOSECONDS
from pursuit_nodes.nodes.diagnostics import Diagnostics, Status
from pursuit_nodes.nodes.parameters import DeclaredSettings
from pursuit_nodes.nodes.topics import Input
from pursuit_nodes.settings import Settings

M = TypeVar("M")

MATCH_PERIOD_S, REPORT_PERIOD_S = 0.5, 1.0


class StageNode(Node):
    """A subclass makes its stage in `restart`, and calls `start` last."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.settings = DeclaredSettings(self, name, self.reconfigure)
        self.diagnostics = Diagnostics(self)
        self.enabled = True
        self.required: list[Input] = []  # the node complains while all of these are silent
        self._inputs: list[Input] = []

    def restart(self) -> None:
        """Make the stage afresh from the settings."""

    def reconfigure(self, changed: set[type[Settings]]) -> None:
        self.restart()

    def halt(self) -> None:
        """Stop whatever this node has set moving."""

    def status(self) -> Status:
        return Status()

    def start(self) -> None:
        """The services come last, so that others can wait on them."""
        self.restart()
        self.steady_timer(MATCH_PERIOD_S, self._match_qos)
        self.steady_timer(REPORT_PERIOD_S, self._report)
        self.create_service(Trigger, "~/reset", self._reset)
        self.create_service(SetBool, "~/enable", self._enable)

    def now(self) -> float:
        """ROS time in seconds."""
        return self.get_clock().now().nanoseconds / NANOSECONDS

    def subscribe(
        self, kind: type[M], topic: str, callback: Callable[[M], object], depth: int = 10, lasting: bool = False
    ) -> Input:
        self._inputs.append(Input(self, kind, topic, partial(self.guarded, callback), depth, lasting))
        return self._inputs[-1]

    def steady_timer(self, seconds: float, callback: Callable[[], object]) -> Timer:
        """Runs on when simulated time stands still, as a watchdog must."""
        return self.create_timer(seconds, lambda: self.guarded(callback), clock=Clock(clock_type=ClockType.STEADY_TIME))

    def guarded(self, callback: Callable[..., object], *arguments: object) -> None:
        try:
            callback(*arguments)
        except InputError as error:
            self.diagnostics.refused(str(error))
        except Exception:
            # A node that dies may leave the head moving. Stop, say what broke, and start over.
            self.diagnostics.refused(traceback.format_exc(limit=-3))
            self.halt()
            self.restart()

    def set_enabled(self, enabled: bool) -> None:
        self.enabled = enabled
        if not enabled:
            self.halt()

    def _match_qos(self) -> None:
        for each in self._inputs:
            each.match_qos()

    def _report(self) -> None:
        status = self.status() if self.enabled else Status("disabled")
        if self.enabled and self.required and all(each.silent for each in self.required):
            silence = max(self.required, key=lambda each: each.offered).why_silent()
            status = Status("waiting", [silence, *status.concerns])
        self.diagnostics.report(status)

    def _enable(self, request: SetBool.Request, response: SetBool.Response) -> SetBool.Response:
        self.set_enabled(request.data)
        response.success, response.message = True, "enabled" if self.enabled else "disabled"
        return response

    def _reset(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        try:
            self.halt()
            self.restart()
            response.success = True
        except InputError as error:
            response.message = str(error)
        return response
