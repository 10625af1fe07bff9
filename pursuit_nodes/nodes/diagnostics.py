"""A node's account of itself, on `/diagnostics` and in the log."""

import time
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.node import Node

from pursuit_nodes.geometry.frame_info import NANOSECONDS, Header
from pursuit_nodes.messages.diagnostics import ERROR, OK, WARN, diagnostics_fields
from pursuit_nodes.nodes.conversions import to_ros
from pursuit_nodes.nodes.topics import advertise

REPEAT_S = 30.0
HISTORY_FRAMES = 15


class Status(NamedTuple):
    """`concerns` say what is amiss; empty ones are left out. A `remark` is for the summary, and is no warning."""

    state: str = "running"
    concerns: Sequence[str] = ()
    details: Mapping[str, object] = {}
    remark: str = ""


class Diagnostics:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._publisher = advertise(node, DiagnosticArray, "/diagnostics", depth=5)
        self._since = time.monotonic()
        self._handled = self._dropped = self._refused = 0
        self._age_ms, self._fault = 0.0, ""
        self._logged: dict[str, float] = {}
        self._last = Header(0, "")
        self._periods: list[int] = []

    def handled(self, header: Header) -> None:
        """Count an input. The middleware drops frames without a word, so drops are read from gaps in the stamps."""
        self._handled += 1
        self._age_ms = (self._node.get_clock().now().nanoseconds - header.nanoseconds) / 1e6
        period = header.nanoseconds - self._last.nanoseconds
        if 0 < period < 5 * NANOSECONDS:
            self._periods = [*self._periods[-HISTORY_FRAMES:], period]
            usual = sorted(self._periods)[len(self._periods) // 4]
            self._dropped += max(round(period / usual) - 1, 0)
        self._last = header

    def refused(self, cause: str) -> None:
        self._refused, self._fault = self._refused + 1, cause
        self.warn(cause)

    def warn(self, text: str) -> None:
        """Log a line, unless it was logged a moment ago."""
        now = time.monotonic()
        self._logged = {line: at for line, at in self._logged.items() if now - at < REPEAT_S}
        if text not in self._logged and len(self._logged) < 20:
            self._logged[text] = now
            self._node.get_logger().warning(text)

    def report(self, status: Status) -> None:
        concerns = list(dict.fromkeys(filter(None, status.concerns)))
        for concern in concerns:
            self.warn(concern)
        now = time.monotonic()
        values = {
            "state": status.state,
            "rate (Hz)": self._handled / (now - self._since),
            "age (ms)": self._age_ms,
            "dropped": self._dropped,
            "refused": self._refused,
            **status.details,
        }
        level = ERROR if self._fault and not self._handled else WARN if self._fault or concerns else OK
        ordinary = f"{status.state}: {status.remark}" if status.remark else status.state
        summary = "; ".join(filter(None, [self._fault, *concerns])) or ordinary
        header = Header(self._node.get_clock().now().nanoseconds, self._last.frame_id)
        name = self._node.get_fully_qualified_name().lstrip("/")
        self._publisher.publish(to_ros(DiagnosticArray, diagnostics_fields(header, name, level, summary, values)))
        self._since, self._handled, self._fault = now, 0, ""
