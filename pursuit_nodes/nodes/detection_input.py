"""The subscription to a detector, of whichever type it publishes and is installed."""

from collections.abc import Callable

from pursuit_nodes.interfaces import DETECTION_TYPES
from pursuit_nodes.messages.detections import Report, report_from
from pursuit_nodes.nodes.conversions import installed, ros_type
from pursuit_nodes.nodes.stage_node import MATCH_PERIOD_S, StageNode
from pursuit_nodes.nodes.topics import Input
from pursuit_nodes.tracking.guidance.identities import assignment_solver

TOPIC = "detections"


class DetectionInput:
    """A topic has one type in a process. So where both are installed, it waits for a publisher to say which."""

    def __init__(self, node: StageNode, callback: Callable[[Report], None]) -> None:
        self._node, self._callback, self._name = node, callback, node.resolve_topic_name(TOPIC)
        self._kinds = list(filter(installed, DETECTION_TYPES))
        self._input: Input | None = None
        if self._kinds:
            assignment_solver()  # now, and not while a head moves
        if len(self._kinds) == 1:
            self._subscribe(self._kinds[0])
        elif self._kinds:
            self._timer = node.steady_timer(MATCH_PERIOD_S, self._match_type)

    def why_silent(self) -> str:
        """Empty while detections come."""
        if self._input:
            return self._input.why_silent() if self._input.silent else ""
        if offered := self._offered():
            readable = " or ".join(DETECTION_TYPES)
            return f"{self._name} is published as {offered[0]}; it needs {readable}, with its package installed"
        if not self._kinds:
            return f"{self._name} cannot be heard: install and source vision_msgs, or yolo_msgs for yolo_ros"
        return f"nothing publishes {self._name}; remap it to the detector's topic"

    def _offered(self) -> list[str]:
        return [each.topic_type for each in self._node.get_publishers_info_by_topic(self._name)]

    def _match_type(self) -> None:
        if kind := next((kind for kind in self._offered() if kind in self._kinds), None):
            self._timer.cancel()
            self._subscribe(kind)

    def _subscribe(self, kind: str) -> None:
        self._input = self._node.subscribe(ros_type(kind), TOPIC, lambda m: self._callback(report_from(m)), depth=1)
